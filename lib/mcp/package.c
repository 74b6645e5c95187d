/* Servers that are run by `npx PACKAGE` or `uvx PACKAGE`. */
#include "mcp/package.h"

#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"
#include "mcp/entry.h"
#include "sandbox/sandbox.h"

#include <string.h>

constexpr int INSTALL_SECS = 600;
constexpr int COMPLAINT_BYTES = 1000;

typedef struct {
    const char *name; /* share/mcp/install-NAME installs its packages */
    const char *const *idle_flags;
    const char *const *package_options; /* after one of these, the next word is the program */
    const char *const *install_options; /* these and their values are the installer's */
} Launcher;

static const Launcher launchers[] = {
    {"npx", ARGV("-y", "--yes", "-q", "--quiet", "--silent"), ARGV("-p", "--package"),
     ARGV("--registry")},
    {"uvx", ARGV("-q", "--quiet"), ARGV("--from"),
     ARGV("--with", "-p", "--python", "--index", "--default-index", "--index-url")},
};

static jv read_order(const Launcher *launcher, char **words)
{
    auto_jv order = JV_OBJECT(jv_string("launcher"), jv_string(launcher->name));
    bool has_package = false;
    for (; *words && **words == '-'; words++) {
        if (g_strv_contains(launcher->idle_flags, *words))
            continue;
        g_auto(GStrv) parts = g_strsplit(*words, "=", 2);
        const char *value = parts[1] ? parts[1] : *++words;
        bool names_package = g_strv_contains(launcher->package_options, parts[0]);
        if (!value || !(names_package || g_strv_contains(launcher->install_options, parts[0])))
            return jv_null();
        if (!names_package)
            json_append(&order, "install", jv_string(parts[0]));
        json_append(&order, "install", jv_string(value));
        has_package |= names_package;
    }
    if (!*words || strchr("./~", **words)) /* a folder is no package to install */
        return jv_null();
    if (!has_package)
        json_append(&order, "install", jv_string(*words));
    g_autofree char *bare = g_strndup(*words, 1 + strcspn(*words + 1, "@=<>[~!"));
    json_set_str(&order, "program", bare);
    while (*++words)
        json_append(&order, "rest", jv_string(*words));
    return jv_copy(order);
}

jv package_order(char **argv)
{
    g_autofree char *command = g_path_get_basename(argv[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++)
        if (g_str_equal(launchers[i].name, command))
            return read_order(&launchers[i], argv + 1);
    return jv_null();
}

static bool run_installer(const Project *project, jv order, jv entry, const char *prefix,
                          GError **error)
{
    g_autofree char *name = g_strconcat("mcp/install-", json_str(order, "launcher"), nullptr);
    g_autofree char *path = path_of_shared(name);
    g_autoptr(GString) script = file_read(path, MIB, error);
    if (!script)
        return false;
    auto_jv command =
        JV_OBJECT(jv_string("argv"), JV_ARRAY(jv_string("sh"), jv_string("-c"),
                                              jv_string(script->str), jv_string(name)));
    json_each(json_peek(order, "install"), word)
        json_append(&command, "argv", jv_copy(word));
    g_auto(GStrv) argv = entry_strings(command, "argv"), variables = entry_strings(entry, "env");
    g_autofree char *setting = g_strconcat("PREFIX=", prefix, nullptr);
    Sandbox sandbox = {.project = project,
                       .empty = true,
                       .network = true,
                       .installing = true,
                       .variables = (const char *const *)variables,
                       .writable = ARGV(prefix)};
    Process process = {.argv = (const char *const *)argv,
                       .env = ARGV(setting),
                       .merge_stderr = true,
                       .output_limit = COMPLAINT_BYTES,
                       .timeout_secs = INSTALL_SECS};
    g_auto(Outcome) outcome = {};
    if (!path_remove(prefix, error) || !folder_make(prefix, error) ||
        !sandbox_run(&sandbox, &process, &outcome, error))
        return false;
    if (outcome.timed_out)
        return fail(error, "not done after %d seconds", INSTALL_SECS);
    g_autofree char *complaint = text_line(outcome.out->str, COMPLAINT_BYTES);
    return outcome.status == 0 || fail(error, "%s", complaint);
}

static bool install_once(const Project *project, jv order, jv entry, const char *prefix,
                         GError **error)
{
    g_autofree char *mark = g_build_filename(prefix, "installed", nullptr);
    g_autofree char *lock_path = g_strconcat(prefix, ".lock", nullptr);
    if (file_exists(mark))
        return true;
    auto_fd lock = pulse_lock(lock_path, error);
    return lock >= 0 &&
           (file_exists(mark) || (run_installer(project, order, entry, prefix, error) &&
                                  file_write(mark, "", 0, error)));
}

/* The one with the package's name, or else the only one. */
static char *find_program(const char *prefix, const char *name, GError **error)
{
    g_autofree char *folder = g_build_filename(prefix, "bin", nullptr);
    g_auto(GStrv) programs = folder_list(folder);
    if (g_strv_contains((const char *const *)programs, name))
        return g_build_filename(folder, name, nullptr);
    if (g_strv_length(programs) == 1)
        return g_build_filename(folder, programs[0], nullptr);
    g_autofree char *others = g_strjoinv(", ", programs);
    fail(error, "the package has no program '%s' (it has: %s)", name, *others ? others : "none");
    return nullptr;
}

/* Whatever could change what gets installed is in the folder's name. */
static char *prefix_for(jv order, jv entry, const char *name)
{
    g_autofree char *words = json_join(order, "install", "\n");
    g_autofree char *variables = json_join(entry, "env", "\n");
    g_autofree char *facts =
        g_strjoin("\n\n", json_str(order, "launcher"), words, variables, nullptr);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    return g_strdup_printf("%s/overseer/mcp/%s-%.12s", g_get_user_data_dir(), name, sum);
}

/* Then npx would run the project's copy, and a package of that name may be a stranger's. */
static bool is_dependency(const Project *project, const char *name)
{
    g_autofree char *package = g_build_filename(project->root, "node_modules", name, nullptr);
    g_autofree char *program = g_build_filename(project->root, "node_modules/.bin", name, nullptr);
    return file_exists(package) || file_exists(program);
}

bool package_provide(const Project *project, jv *entry, GError **error)
{
    g_auto(GStrv) argv = entry_strings(*entry, "argv");
    auto_jv order = package_order(argv);
    if (!json_has(order, "") || is_dependency(project, json_str(order, "program")))
        return true;

    g_autofree char *name = g_path_get_basename(json_str(order, "program"));
    g_autofree char *prefix = prefix_for(order, *entry, name);
    if (!install_once(project, order, *entry, prefix, error))
        return fail_within(error, "cannot install %s", json_str(order, "program"));
    g_autofree char *program = find_program(prefix, name, error);
    if (!program)
        return false;
    json_set(entry, "argv", JV_ARRAY(jv_string(program)));
    json_each(json_peek(order, "rest"), word)
        json_append(entry, "argv", jv_copy(word));
    json_append(entry, "read", jv_string(prefix));
    return true;
}
