/* The sandbox: what it shows, what it hides, and running bubblewrap. A later mount covers an
 * earlier one, so the order of make_plan() is the policy. */
#include "sandbox/sandbox.h"

#include "base/file.h"
#include "sandbox/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const system_folders[] = {
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/sys/devices/system/cpu",
    NULL,
};

static const char *const harmless_variables[] = {
    "PATH",
    "LANG",
    "LC_*",
    "TZ",
    "USER",
    "LOGNAME",
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "PKG_CONFIG_PATH",
    "LD_LIBRARY_PATH",
    "PYENV_VERSION",
    "RBENV_VERSION",
    "RUSTUP_TOOLCHAIN",
    NULL,
};

static const char *const certificate_variables[] = {
    "SSL_CERT_FILE",  "SSL_CERT_DIR",        "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT",       NULL,
};

/* Nothing may wait for a person. Python takes a .pyc for fresh if its source has the same size and
 * second, which two commits in a row easily have, so it may write none. */
static const char *const fixed_variables[] = {
    "CI=true",
    "TERM=dumb",
    "NO_COLOR=1",
    "EDITOR=true",
    "PAGER=cat",
    "GIT_PAGER=cat",
    "GIT_TERMINAL_PROMPT=0",
    "GIT_OPTIONAL_LOCKS=0",
    "PYTHONDONTWRITEBYTECODE=1",
    "SHELL=/bin/sh",
    NULL,
};

bool path_is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder) - g_str_has_suffix(folder, "/");
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

void plan_add_all(Plan *plan, const char *const *words)
{
    for (; *words; words++)
        g_ptr_array_add(plan->argv, g_strdup(*words));
}

static bool is_shown(const Plan *plan, const char *path)
{
    for (guint i = 0; i < plan->shown->len; i++) {
        const char *folder = plan->shown->pdata[i];
        bool under_empty_home =
            path_is_within(path, plan->home) && !path_is_within(folder, plan->home);
        if (path_is_within(path, folder) && !under_empty_home)
            return true;
    }
    return false;
}

void plan_show(Plan *plan, const char *path)
{
    if (is_shown(plan, path) || !file_exists(path))
        return;
    plan_add(plan, "--ro-bind", path, path);
    g_ptr_array_add(plan->shown, g_strdup(path));
}

static void hide(Plan *plan, const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        plan_add(plan, "--tmpfs", path);
    else if (file_exists(path))
        plan_add(plan, "--ro-bind", "/dev/null", path);
}

void plan_set(Plan *plan, const char *name, const char *value)
{
    plan->env = value ? g_environ_setenv(plan->env, name, value, true)
                      : g_environ_unsetenv(plan->env, name);
}

void plan_pass(Plan *plan, const char *const *patterns)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        for (const char *const *pattern = patterns; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, *name))
                plan_set(plan, *name, g_getenv(*name));
}

/* Sets each "KEY=value". A bare "KEY" is passed on if `granted`, and else unset. */
static void set_all(Plan *plan, const char *const *entries, bool granted)
{
    for (; entries && *entries; entries++) {
        g_auto(GStrv) parts = g_strsplit(*entries, "=", 2);
        if (parts[0])
            plan_set(plan, parts[0], parts[1] || !granted ? parts[1] : g_getenv(parts[0]));
    }
}

/* Root owns the system's secrets, and so needs no privilege to read them. */
static void hide_from_root(Plan *plan, const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0 && !(status.st_mode & S_IROTH) && status.st_size > 0)
            hide(plan, path);
    }
}

static void plan_system(Plan *plan)
{
    plan_add(plan, "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc",
             "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", "/var/tmp");
    for (const char *const *folder = system_folders; *folder; folder++) {
        g_autofree char *link = g_file_read_link(*folder, NULL);
        if (link && g_str_has_prefix(link, "usr/")) {
            plan_add(plan, "--symlink", link, *folder);
            g_ptr_array_add(plan->shown, g_strdup(*folder));
        }
        plan_show(plan, *folder);
    }
    if (geteuid() == 0)
        for (const char *const *folder = ARGV("/etc", "/etc/ssh", "/etc/ssl"); *folder; folder++)
            hide_from_root(plan, *folder);
    plan_add(plan, "--tmpfs", plan->home);

    plan_set(plan, "HOME", plan->home);
    plan_set(plan, "PATH", "/usr/local/bin:/usr/bin:/bin");
    plan_set(plan, "LANG", "C.UTF-8");
    plan_pass(plan, harmless_variables);
    set_all(plan, fixed_variables, false);
}

static void plan_network(Plan *plan)
{
    plan_add(plan, "--share-net");
    g_autofree char *resolver = realpath("/etc/resolv.conf", NULL);
    if (resolver)
        plan_show(plan, resolver);
    plan_pass(plan, ARGV("*_proxy", "*_PROXY"));
    plan_pass(plan, certificate_variables);
    for (const char *const *name = certificate_variables; *name; name++)
        if (g_getenv(*name) && g_path_is_absolute(g_getenv(*name)))
            plan_show(plan, g_getenv(*name));
    if (plan->sandbox->installing)
        plan_pass(plan, ARGV("PIP_*", "UV_*", "npm_config_*", "NPM_CONFIG_*", "COREPACK_*",
                             "GOPROXY", "GOSUMDB", "GOPRIVATE", "CARGO_REGISTRIES_*"));
}

/* The objects that a repository borrows from others, as after `git clone --reference`. */
static void show_alternates(Plan *plan, const char *objects)
{
    g_autofree char *path = g_build_filename(objects, "info/alternates", NULL);
    g_autoptr(GString) text = file_read(path, MIB, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_path_is_absolute(*line))
            plan_show(plan, *line);
}

/* The git folder that repo/files.c made, with the user's objects and refs put into it. */
static void plan_git(Plan *plan)
{
    const Sandbox *sandbox = plan->sandbox;
    g_autofree char *own = g_strconcat(sandbox->tree, ".git", NULL);
    g_autofree char *scratch = g_strconcat(sandbox->tree, ".scratch", NULL);
    g_autofree char *objects = g_build_filename(own, "common/objects", NULL);
    if (!file_exists(objects))
        return;
    plan_add(plan, "--ro-bind", objects, "/run/git/objects", "--bind",
             sandbox->scratch_git ? scratch : own, SANDBOX_TREE "/.git");
    show_alternates(plan, objects);
    for (const char *const *name = ARGV("refs", "packed-refs", "shallow"); *name; name++) {
        g_autofree char *real = g_build_filename(own, "common", *name, NULL);
        g_autofree char *inside = g_build_filename(SANDBOX_TREE "/.git", *name, NULL);
        if (file_exists(real))
            plan_add(plan, "--ro-bind", real, inside);
    }
    if (!sandbox->scratch_git)
        plan_add(plan, "--remount-ro", SANDBOX_TREE "/.git");
}

/* Hides the project's state below `place`, which shows our folder `source`. */
static void hide_state(Plan *plan, const char *source, const char *place)
{
    const Project *project = plan->sandbox->project;
    g_autofree char *state = g_build_filename(project->root, ".overseer", NULL);
    const char *const *folders =
        ARGV(state, project->requests, project->tasks, project->workspaces, project->logs);
    for (const char *const *folder = folders; *folder; folder++) {
        bool covered = folder > folders && path_is_within(*folder, state);
        if (covered || !path_is_within(*folder, source) || !file_exists(*folder))
            continue;
        g_autofree char *inside = g_build_filename(place, *folder + strlen(source), NULL);
        if (is_shown(plan, inside) || !g_str_equal(source, "/"))
            plan_add(plan, "--tmpfs", inside);
    }
}

static void plan_tree(Plan *plan)
{
    const Sandbox *sandbox = plan->sandbox;
    if (sandbox->empty) {
        plan_add(plan, "--dir", SANDBOX_TREE);
    } else if (sandbox->tree) {
        plan_add(plan, sandbox->read_only ? "--ro-bind" : "--bind", sandbox->tree, SANDBOX_TREE);
        plan_git(plan);
    } else {
        plan_add(plan, "--ro-bind", plan->checkout, SANDBOX_TREE);
        hide_state(plan, sandbox->project->root, SANDBOX_TREE);
    }
}

static char *granted_path(const Plan *plan, const char *typed)
{
    return g_str_has_prefix(typed, "~/") ? g_canonicalize_filename(typed + 2, plan->home)
                                         : g_canonicalize_filename(typed, plan->checkout);
}

/* True if one of the paths lies in the checkout. */
static bool grant(Plan *plan, const char *how, const char *const *paths)
{
    bool in_checkout = false;
    for (; paths && *paths; paths++) {
        g_autofree char *path = granted_path(plan, *paths);
        /* Nothing can be mounted on a link that already shows, but its target can. */
        g_autofree char *real = is_shown(plan, path) ? realpath(path, NULL) : NULL;
        plan_add(plan, how, path, real ? real : path);
        in_checkout |= path_is_within(path, plan->checkout);
    }
    return in_checkout;
}

static GStrv configured(const Plan *plan, const char *key)
{
    g_autofree char *lines = json_join(plan->sandbox->project->config, key, "\n");
    return g_strsplit(lines, "\n", -1);
}

/* Where the checkout was, the tree shows again. So whatever names the checkout (an editable
 * install, a copied virtualenv, PATH) gets the task's code, and not the user's. */
static void plan_checkout_and_grants(Plan *plan)
{
    const Sandbox *sandbox = plan->sandbox;
    g_auto(GStrv) readable = configured(plan, "sandbox.read");
    bool taken = grant(plan, "--ro-bind-try", (const char *const *)readable);
    bool visible = is_shown(plan, plan->checkout);
    for (char **path = readable; *path; path++) {
        g_autofree char *folder = granted_path(plan, *path);
        visible |= path_is_within(plan->checkout, folder);
    }
    hide_state(plan, "/", "/");
    if (!sandbox->tree && !sandbox->empty) {
        plan_add(plan, "--ro-bind", plan->checkout, plan->checkout);
        hide_state(plan, sandbox->project->root, plan->checkout);
    } else if (visible) {
        plan_add(plan, "--tmpfs", plan->checkout);
    }

    taken |= grant(plan, "--ro-bind-try", sandbox->readable);
    taken |= grant(plan, "--bind-try", sandbox->writable);
    for (const char *const *pair = sandbox->mapped; pair && *pair; pair += 2)
        taken |= path_is_within(pair[1], plan->checkout);
    taken |=
        path_is_within(plan->home, plan->checkout) || path_is_within(plan->checkout, SANDBOX_TREE);
    if (sandbox->tree && !taken)
        plan_add(plan, "--ro-bind", sandbox->tree, plan->checkout);
}

static void plan_clear(Plan *plan)
{
    g_free(plan->checkout);
    g_ptr_array_unref(plan->argv);
    g_ptr_array_unref(plan->shown);
    g_strfreev(plan->env);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

/* The process that runs `asked` in the sandbox; `plan` keeps its lists. Variables go by the
 * environment and not by arguments, which other users can see. */
static Process make_plan(Plan *plan, const Sandbox *sandbox, const Process *asked)
{
    char *checkout = realpath(sandbox->project->root, NULL);
    *plan = (Plan){
        .sandbox = sandbox,
        .home = path_is_within("/", g_get_home_dir()) ? "/home" : g_get_home_dir(),
        .checkout = checkout ? checkout : g_strdup(sandbox->project->root),
        .argv = g_ptr_array_new_with_free_func(g_free),
        .shown = g_ptr_array_new_with_free_func(g_free),
        .env = g_new0(char *, 1),
    };
    plan_system(plan);
    plan_toolchains(plan);
    if (sandbox->network)
        plan_network(plan);
    plan_checkout_and_grants(plan);
    plan_tree(plan);
    for (const char *const *pair = sandbox->mapped; pair && *pair; pair += 2)
        plan_add(plan, "--ro-bind", pair[0], pair[1]);

    g_auto(GStrv) variables = configured(plan, "sandbox.env");
    set_all(plan, sandbox->variables, true);
    set_all(plan, (const char *const *)variables, true);
    set_all(plan, asked->env, false);
    plan_add(plan, "--remount-ro", "/", "--chdir", asked->folder ? asked->folder : SANDBOX_TREE,
             "--");
    plan_add_all(plan, asked->argv);
    g_ptr_array_add(plan->argv, NULL);

    Process process = *asked;
    process.argv = (const char *const *)plan->argv->pdata;
    process.env = (const char *const *)plan->env;
    process.bare_env = true;
    process.folder = "/";
    return process;
}

static bool is_installed(GError **error)
{
    g_autofree char *program = g_find_program_in_path("bwrap");
    return program || fail_as(error, OV_LATER,
                              "nothing runs without a sandbox, and bubblewrap is not installed "
                              "(try: sudo apt install bubblewrap)");
}

bool sandbox_check(const Project *project, GError **error)
{
    Sandbox sandbox = {.project = project, .empty = true};
    g_auto(Plan) plan;
    Process probe = make_plan(&plan, &sandbox, &(Process){.argv = ARGV("/bin/sh", "-c", ":")});
    g_auto(Outcome) outcome = {0};
    if (!is_installed(error) || !process_run(&probe, &outcome, error))
        return false;
    return outcome.status == 0 ||
           fail_as(error, OV_LATER,
                   "nothing runs without a sandbox, and there is none to be had: %s (bubblewrap "
                   "needs user namespaces; `man overseer-sandbox` says how to allow them)",
                   g_strstrip(outcome.err->str));
}

bool sandbox_run(const Sandbox *sandbox, const Process *process, Outcome *outcome, GError **error)
{
    g_auto(Plan) plan;
    Process confined = make_plan(&plan, sandbox, process);
    if (!is_installed(error) || !process_run(&confined, outcome, error))
        return false;
    /* The command could have said this itself, so only a second try can tell. */
    const GString *complaint = process->merge_stderr ? outcome->out : outcome->err;
    bool suspect = outcome->status == 1 && g_str_has_prefix(complaint->str, "bwrap: ");
    return !suspect || sandbox_check(sandbox->project, error);
}

pid_t sandbox_start(const Sandbox *sandbox, const Process *process, const int streams[3],
                    GError **error)
{
    g_auto(Plan) plan;
    Process confined = make_plan(&plan, sandbox, process);
    return is_installed(error) ? process_start(&confined, streams, error) : -1;
}
