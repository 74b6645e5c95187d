/* The system in the sandbox: its folders, the harmless variables, and the network if granted. */
#include "sandbox/plan.h"

#include <stdlib.h>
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
    nullptr,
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
    nullptr,
};

static const char *const certificate_variables[] = {
    "SSL_CERT_FILE",  "SSL_CERT_DIR",        "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT",       nullptr,
};

/* Nothing may wait for a person. Python takes a .pyc for fresh if its source has the same size and
 * second, which two commits in a row easily have, so it may write none. */
static const char *const fixed_variables[] = {
    "CI=true",
    "TERM=dumb",
    "EDITOR=true",
    "PAGER=cat",
    "GIT_PAGER=cat",
    "GIT_TERMINAL_PROMPT=0",
    "GIT_OPTIONAL_LOCKS=0",
    "PYTHONDONTWRITEBYTECODE=1",
    "SHELL=/bin/sh",
    nullptr,
};

/* With no network, npm would try again for 70 seconds and pip for 8. */
static const char *const offline_variables[] = {"npm_config_fetch_retries=0", "PIP_RETRIES=0",
                                                nullptr};

/* Root owns the system's secrets, and so needs no privilege to read them. */
static void hide_from_root(Plan *plan, const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, nullptr);
        struct stat status;
        if (lstat(path, &status) == 0 && !(status.st_mode & S_IROTH) && status.st_size > 0)
            plan_hide(plan, path);
    }
}

void plan_system(Plan *plan)
{
    plan_add(plan, "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc",
             "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp");
    for (const char *const *folder = system_folders; *folder; folder++) {
        g_autofree char *link = g_file_read_link(*folder, nullptr);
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
    plan_unattended(plan);
}

void plan_unattended(Plan *plan)
{
    plan_set_all(plan, fixed_variables, false);
    if (!plan->sandbox->network)
        plan_set_all(plan, offline_variables, false);
}

void plan_network(Plan *plan)
{
    plan_add(plan, "--share-net");
    g_autofree char *resolver = realpath("/etc/resolv.conf", nullptr);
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
