/* Running a server or an executable tool in the sandbox, with what its entry grants. */
#include "mcp/launch.h"

#include "base/file.h"
#include "mcp/entry.h"
#include "mcp/package.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void launch_clear(Launch *launch)
{
    g_strfreev(launch->argv);
    g_strfreev(launch->variables);
    g_strfreev(launch->readable);
    g_strfreev(launch->writable);
    *launch = (Launch){};
}

static char *user_path(const Site *site, const char *typed)
{
    return g_str_has_prefix(typed, "~/") ? g_canonicalize_filename(typed + 2, g_get_home_dir())
                                         : g_canonicalize_filename(typed, site->project->root);
}

/* The file that a word of the command line names, if that is the program or a script. */
static char *code_named(const Site *site, const char *word, bool is_program)
{
    if (is_program && !strchr(word, '/'))
        return g_find_program_in_path(word);
    g_autofree char *path = user_path(site, word);
    bool is_code = is_program || g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) ||
                   g_regex_match_simple("\\.(py|[cm]?[jt]s|(ba)?sh|rb|pl|php|jar)$", word, 0, 0);
    return is_code && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : nullptr;
}

/* The node_modules or the virtual environment that a file belongs to, or nullptr. */
static char *installation_of(const char *path)
{
    const char *modules = strstr(path, "/node_modules/");
    if (modules)
        return g_strndup(path, modules - path + strlen("/node_modules"));
    g_autofree char *marker = g_canonicalize_filename("../../pyvenv.cfg", path);
    return file_exists(marker) ? g_path_get_dirname(marker) : nullptr;
}

/* As little as lets the code run. In a subfolder of the project it gets its neighbours too. */
static void show_code(const Site *site, jv *entry, const char *path, bool from_search_path)
{
    g_autofree char *real = realpath(path, nullptr), *folder = g_path_get_dirname(path);
    g_autofree char *shown = installation_of(path);
    if (!shown && real)
        shown = installation_of(real);
    const char *inside = project_relative(site->project, folder);
    bool own_folder = inside != folder && !g_str_equal(inside, ".overseer");
    if (shown)
        json_append(entry, "read", jv_string(shown));
    if (!from_search_path && !(shown && g_str_has_prefix(path, shown)))
        json_append(entry, "read", jv_string(own_folder ? folder : path));
}

static bool find_code(const Site *site, jv *entry, GError **error)
{
    auto_jv typed = jv_copy(json_peek(*entry, "argv"));
    json_set(entry, "argv", jv_array());
    json_each(typed, item) {
        const char *word = json_str(item, "");
        g_autofree char *path = code_named(site, word, item_index == 0);
        if (!path && item_index == 0)
            return fail(error, "'%s' is not installed%s", word,
                        strchr(word, '/') ? "" : ", or not in PATH");
        bool from_search_path =
            item_index == 0 && !strchr(word, '/') && project_relative(site->project, path) == path;
        if (path)
            show_code(site, entry, path, from_search_path);
        json_append(entry, "argv", jv_string(path && !from_search_path ? path : word));
    }
    return true;
}

bool launch_prepare(Launch *launch, const Site *site, jv entry, GError **error)
{
    auto_jv resolved = jv_copy(entry);
    if (!find_code(site, &resolved, error) || !package_provide(site->project, &resolved, error))
        return false;
    launch->argv = entry_strings(resolved, "argv");
    launch->variables = entry_strings(resolved, "env");
    launch->readable = entry_strings(resolved, "read");
    launch->writable = entry_strings(resolved, "write");
    launch->sandbox = (Sandbox){.project = site->project,
                                .tree = site->tree,
                                .read_only = !site->writable,
                                .network = json_bool(entry, "network"),
                                .variables = (const char *const *)launch->variables,
                                .readable = (const char *const *)launch->readable,
                                .writable = (const char *const *)launch->writable};
    return true;
}

char *launch_stamp(const Site *site, jv entry)
{
    g_autofree char *written = json_dump(entry);
    g_autoptr(GString) facts = g_string_new(written);
    json_each(json_peek(entry, "argv"), word) {
        g_autofree char *path = code_named(site, json_str(word, ""), word_index == 0);
        struct stat file;
        if (path && stat(path, &file) == 0)
            g_string_append_printf(facts, " %jd.%ld:%jd", (intmax_t)file.st_mtim.tv_sec,
                                   file.st_mtim.tv_nsec, (intmax_t)file.st_size);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts->str, facts->len);
}

static void add_root(jv *roots, const char *path)
{
    g_autofree char *uri = g_filename_to_uri(path, nullptr, nullptr);
    json_append(roots, "", JV_OBJECT(jv_string("uri"), jv_string(uri)));
}

jv launch_roots(const Site *site, jv entry)
{
    jv roots = jv_array();
    if (json_has(entry, "url")) {
        add_root(&roots, site->tree ? site->tree : site->project->root);
        return roots;
    }
    add_root(&roots, SANDBOX_TREE);
    if (!site->tree)
        add_root(&roots, site->project->root);

    /* Some servers forget the folders on their command line once they have roots. */
    static const char *const grants[] = {"write", "read"};
    for (size_t i = 0; i < G_N_ELEMENTS(grants); i++)
        json_each(json_peek(entry, grants[i]), typed) {
            g_autofree char *path = user_path(site, json_str(typed, ""));
            if (g_file_test(path, G_FILE_TEST_IS_DIR))
                add_root(&roots, path);
        }
    return roots;
}

char *launch_advice(const Site *site, jv entry, const char *said)
{
    static const char offline[] =
        "ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|name resolution|network is unreachable|"
        "resolve host|dns error|fetch failed|connection (refused|issue|error|attempts)|"
        "ConnectError|failed to connect|couldn't connect";
    if (json_has(entry, "url"))
        return nullptr;
    if (!json_bool(entry, "network") && g_regex_match_simple(offline, said, G_REGEX_CASELESS, 0))
        return g_strdup("it has no network; to allow that, add 'network: true' to its entry");
    if (!site->writable && g_regex_match_simple("EROFS|read-only file", said, G_REGEX_CASELESS, 0))
        return g_strdup(site->tree ? "nothing may be changed in this phase"
                                   : "outside a task, the project is read-only");
    return nullptr;
}

char *launch_start_advice(const Site *site, jv entry, const char *said)
{
    char *advice = launch_advice(site, entry, said);
    if (advice)
        return advice;
    json_each(json_peek(entry, "argv"), item) {
        const char *word = json_str(item, "");
        g_autofree char *code = code_named(site, word, item_index == 0);
        if (!code && g_path_is_absolute(word) && file_exists(word) && strstr(said, word) &&
            !json_lists(entry, "read", word) && !json_lists(entry, "write", word))
            return g_strdup_printf("to let it see that path, add 'read: [%s]' to its entry", word);
    }
    return g_strdup("it runs confined; its entry can grant 'env: [NAME]', 'read: [PATH]', "
                    "'write: [PATH]' or 'network: true'");
}
