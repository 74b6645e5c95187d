/* A project: its root, its configuration, and where it keeps things under .overseer/. */
#include "task/project.h"

#include "base/file.h"

#include <string.h>

const Field settings[] = {
#include "settings/agent.def"
#include "settings/fleet.def"
#include "settings/github.def"
#include "settings/mcp.def"
#include "settings/memory.def"
#include "settings/merge.def"
#include "settings/model.def"
#include "settings/queue.def"
#include "settings/remote.def"
#include "settings/serve.def"
#include "settings/slack.def"
#include "settings/subtasks.def"
#include "settings/verify.def"
    {},
};

static bool has_folder(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* If `folder` is a linked worktree, the main one; else nullptr. */
static char *main_worktree(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, ".git", nullptr);
    g_autoptr(GString) link =
        has_folder(folder, ".git") ? nullptr : file_read(path, 4 * KIB, nullptr);
    char *end = link ? g_strrstr(link->str, "/.git/worktrees/") : nullptr;
    if (!end || !g_str_has_prefix(link->str, "gitdir: "))
        return nullptr;
    *end = '\0';
    return g_canonicalize_filename(link->str + strlen("gitdir: "), folder);
}

char *project_find_root()
{
    g_autofree char *folder = g_get_current_dir();
    for (char *end = folder + strlen(folder); end && end > folder; end = strrchr(folder, '/')) {
        *end = '\0';
        char *main = main_worktree(folder);
        if (main)
            return main;
        if (has_folder(folder, ".overseer") || has_folder(folder, ".git"))
            return g_steal_pointer(&folder);
    }
    return g_get_current_dir();
}

Project *project_open(GError **error)
{
    g_autofree char *root = project_find_root();
    return project_open_at(root, error);
}

static bool is_within(const char *path, const char *section)
{
    return g_str_has_prefix(path, section) && path[strlen(section)] == '.';
}

/* Whether the unknown `path` is `known` with no section, in another, joined to its own by '_', or
 * with some of its words left out. */
static bool seems_meant_for(const char *path, const char *known)
{
    const char *dot = strrchr(path, '.'), *known_dot = strrchr(known, '.');
    const char *name = dot ? dot + 1 : path, *known_name = known_dot ? known_dot + 1 : known;
    if (g_str_equal(name, known_name))
        return true;
    if (!dot) {
        g_autofree char *joined = g_strdelimit(g_strdup(known), ".", '_');
        return is_near_miss(path, joined);
    }
    g_autofree char *part = g_strconcat("_", name, "_", nullptr);
    g_autofree char *whole = g_strconcat("_", known_name, "_", nullptr);
    return !strncmp(path, known, name - path) && strstr(whole, part);
}

/* Refuses a key that is ours but for its place. `section` is as written, with its dot. */
static bool check_places(jv members, const char *section, const Origin *origin, GError **error)
{
    json_each_member(members, key, value) {
        g_autofree char *written = g_strconcat(section, key, nullptr);
        g_autofree char *path = g_strdelimit(g_ascii_strdown(written, -1), "- ", '_');
        const Field *field = settings;
        while (field->key && !g_str_equal(field->key, path) && !is_within(field->key, path))
            field++;
        if (field->key) {
            g_autofree char *inner = g_strconcat(written, ".", nullptr);
            if (is_within(field->key, path) && !check_places(value, inner, origin, error))
                return false;
            continue;
        }
        g_autoptr(GString) meant = g_string_new(nullptr);
        for (field = settings; field->key; field++)
            if (seems_meant_for(path, field->key))
                g_string_append_printf(meant, "%s'%s'", meant->len ? " or " : "", field->key);
        if (meant->len)
            return fail(error, "%s:%d: unknown key '%s' (did you mean %s?)", origin->name,
                        origin_line(origin, written), written, meant->str);
    }
    return true;
}

static jv read_config(const Project *project, GError **error)
{
    g_autofree char *path = project_path(project, "config.yaml");
    g_auto(Origin) origin = {.name = ".overseer/config.yaml"};
    auto_jv typed = file_exists(path) ? yaml_read_file(path, &origin, error) : jv_null();
    auto_jv config = json_ok(typed) ? fields_read(settings, typed, &origin, error) : jv_invalid();
    return json_ok(config) && check_places(typed, "", &origin, error) ? jv_copy(config)
                                                                      : jv_invalid();
}

static char *configured_folder(const Project *project, const char *key)
{
    return g_canonicalize_filename(json_str(project->config, key), project->root);
}

Project *project_open_at(const char *root, GError **error)
{
    g_autoptr(Project) project = g_new0(Project, 1);
    project->root = g_canonicalize_filename(root, nullptr);
    project->config = read_config(project, error);
    if (!json_ok(project->config))
        return nullptr;
    project->requests = configured_folder(project, "paths.requests");
    project->tasks = configured_folder(project, "paths.tasks");
    project->workspaces = configured_folder(project, "paths.workspaces");
    project->logs = configured_folder(project, "paths.logs");
    return g_steal_pointer(&project);
}

void project_free(Project *project)
{
    json_clear(&project->config);
    g_free(project->root);
    g_free(project->requests);
    g_free(project->tasks);
    g_free(project->workspaces);
    g_free(project->logs);
    g_free(project);
}

char *project_path(const Project *project, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *name = g_strdup_vprintf(format, args);
    va_end(args);
    return g_build_filename(project->root, ".overseer", name, nullptr);
}

char *project_workspace(const Project *project, jv task, const char *name)
{
    return g_build_filename(project->workspaces, json_str(task, "id"), name, nullptr);
}

char *project_resource(const Project *project, const char *name)
{
    g_autofree char *own = project_path(project, "%s", name);
    return file_exists(own) ? g_steal_pointer(&own) : path_of_shared(name);
}

const char *project_relative(const Project *project, const char *path)
{
    size_t length = strlen(project->root);
    return g_str_has_prefix(path, project->root) && path[length] == '/' ? path + length + 1 : path;
}

bool project_prepare(const Project *project, GError **error)
{
    g_autofree char *path = project_path(project, ".gitignore");
    return file_exists(path) ||
           file_write(path, "/*\n!/config.yaml\n!/prompts/\n!/formulas/\n!/tools/\n", -1, error);
}
