/* Home in the sandbox: empty, but for the user's toolchains and the tree's own caches.
 *
 * Bubblewrap makes its mount points by name, so none may lie in a folder where an earlier command
 * could have left a link. That is why home itself does not last, and each cache is a mount. */
#include "base/file.h"
#include "sandbox/plan.h"

#include <string.h>

static const char *const toolchains[] = {
    ".asdf",
    ".bun/bin",
    ".cargo/bin",
    ".deno/bin",
    ".gem/ruby",
    ".ghcup",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/gem/ruby",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".nvm",
    ".opam",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".sdkman",
    ".tool-versions",
    ".volta",
    nullptr,
};

/* Variables that say where a toolchain is. */
static const char *const toolchain_variables[] = {
    "ASDF_DATA_DIR", "CONDA_PREFIX", "DOTNET_ROOT", "GOROOT",      "JAVA_HOME",  "NVM_DIR",
    "PYENV_ROOT",    "RBENV_ROOT",   "RUSTUP_HOME", "VIRTUAL_ENV", "VOLTA_HOME", nullptr,
};

/* Downloaded packages. A tree has its own where test.setup has filled them, and else the user's. */
static const char *const stores[] = {
    ".cargo/git",     ".cargo/registry", ".gradle/caches", ".gradle/wrapper",
    ".m2/repository", "go/pkg",          nullptr,
};

/* Where packages come from. These can hold a token, and then only test.setup sees them. */
static const char *const registry_settings[] = {
    ".cargo/config",
    ".cargo/config.toml",
    ".config/go/env",
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
    ".m2/settings.xml",
    ".npmrc",
    ".pip/pip.conf",
    nullptr,
};

/* Neither a folder that holds home nor one in the checkout is a toolchain. */
static void show_toolchain(Plan *plan, const char *path)
{
    g_autofree char *clean = g_canonicalize_filename(path, "/");
    if (g_path_is_absolute(path) && !path_is_within(plan->home, clean) &&
        !path_is_within(plan->checkout, clean) && !path_is_within(clean, plan->checkout))
        plan_show(plan, clean);
}

static void show_below(Plan *plan, const char *folder, const char *const *names)
{
    for (; *names; names++) {
        g_autofree char *path = g_build_filename(folder, *names, nullptr);
        show_toolchain(plan, path);
    }
}

/* Each folder of PATH, and for PREFIX/bin what its programs need of PREFIX. */
static void show_path(Plan *plan)
{
    g_auto(GStrv) folders = g_strsplit(g_environ_getenv(plan->env, "PATH"), ":", -1);
    for (char **folder = folders; *folder; folder++) {
        show_toolchain(plan, *folder);
        if (!g_str_has_suffix(*folder, "/bin"))
            continue;
        g_autofree char *prefix = g_path_get_dirname(*folder);
        show_below(plan, prefix, ARGV("lib", "lib64", "libexec", "include", "pyvenv.cfg"));
        if (!g_str_equal(prefix, plan->home) && !g_str_has_suffix(prefix, "/.local"))
            show_below(plan, prefix, ARGV("share"));
    }
}

static char *own_cache(const Plan *plan, const char *name)
{
    g_autofree char *flat = g_strdelimit(g_strdup(name), "/", '-');
    return g_strconcat(plan->sandbox->tree, ".home/", flat, nullptr);
}

static bool is_filled(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
    return entries && g_dir_read_name(entries);
}

/* Mounts the tree's own ~/NAME, if it has one or is to get one. */
static bool mount_own(Plan *plan, const char *name, bool make)
{
    if (!plan->sandbox->tree)
        return false;
    g_autofree char *own = own_cache(plan, name);
    g_autofree char *inside = g_build_filename(plan->home, name, nullptr);
    if (!(make ? folder_make(own, nullptr) : is_filled(own)))
        return false;
    plan_add(plan, "--bind", own, inside);
    return true;
}

static void mount_caches(Plan *plan)
{
    bool installing = plan->sandbox->installing;
    mount_own(plan, ".cache", true);
    for (const char *const *store = stores; *store; store++)
        if (!mount_own(plan, *store, installing))
            show_below(plan, plan->home, ARGV(*store));

    /* With the system's Python out of reach, pip installs for the user. */
    if (mount_own(plan, ".python", installing)) {
        g_autofree char *base = g_build_filename(plan->home, ".python", nullptr);
        g_autofree char *path =
            g_strconcat(base, "/bin:", g_environ_getenv(plan->env, "PATH"), nullptr);
        plan_set(plan, "PYTHONUSERBASE", base);
        plan_set(plan, "PATH", path);
    }
}

/* Cargo cannot find even the crates that it has without knowing which registry they came from. */
static void show_registry_settings(Plan *plan)
{
    for (const char *const *name = registry_settings; *name; name++) {
        if (!plan->sandbox->installing && !g_str_has_prefix(*name, ".cargo/"))
            continue;
        g_autofree char *path = g_build_filename(plan->home, *name, nullptr);
        g_autoptr(GString) text = file_read(path, MIB, nullptr);
        if (text && (plan->sandbox->installing ||
                     !g_regex_match_simple("token|secret|password|key|://[^/]*@|\\[env", text->str,
                                           G_REGEX_CASELESS | G_REGEX_RAW, 0)))
            plan_show(plan, path);
    }
}

/* Pyenv wraps pip so as to write its shims anew, and fails the install where it cannot. */
static void unwrap_pip(Plan *plan)
{
    g_autofree char *usual = g_build_filename(plan->home, ".pyenv", nullptr);
    g_autofree char *wrappers =
        g_build_filename(g_getenv("PYENV_ROOT") ?: usual, "pyenv.d/exec/pip-rehash", nullptr);
    if (plan->sandbox->installing && plan_shows(plan, wrappers))
        plan_hide(plan, wrappers);
}

void plan_toolchains(Plan *plan)
{
    show_below(plan, plan->home, toolchains);
    plan_pass(plan, toolchain_variables);
    for (const char *const *name = toolchain_variables; *name; name++)
        if (g_getenv(*name))
            show_toolchain(plan, g_getenv(*name));
    show_path(plan);
    unwrap_pip(plan);
    mount_caches(plan);
    show_registry_settings(plan);
}
