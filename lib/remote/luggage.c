/* What a task takes with it from home. */
#include "remote/luggage.h"

#include "agent/pass.h"
#include "memory/recall.h"
#include "model/cache.h"
#include "model/ration.h"
#include "remote/mirror.h"
#include "remote/pack.h"
#include "verify/paths.h"

#include <string.h>
#include <sys/stat.h>

/* The settings that the work lane reads. tests/remote.bats lists the rest, so none is forgotten. */
static const char *const travelling_settings[] = {
    "agent",
    "gates",
    "git",
    "github.api_url", /* these two say which gates the model may set */
    "github.pull_requests",
    "limits",
    "llama",
    "mcp",
    "memory",
    "models",
    "review",
    "routing",
    "sandbox",
    "subtasks",
    "test",
    "paths.source",
    "workers.max_handoffs",
    "workers.silence_secs",
    nullptr,
};

/* The user's own resources under .overseer/, and what of .git says how to read the objects. */
static const char *const resources[] = {"prompts", "tools", "models.yaml", "probe.yaml", nullptr};
static const char *const git_files[] = {"shallow", "info/exclude", nullptr};

jv luggage_variables(const Project *project)
{
    jv variables = jv_object(), entries = json_peek(project->config, "workers.env");
    json_each(entries, entry) {
        g_auto(GStrv) parts = g_strsplit(json_str(entry, ""), "=", 2);
        const char *value = parts[0] ? parts[1] ?: g_getenv(parts[0]) : nullptr;
        if (value)
            json_set_member(&variables, parts[0], jv_string(value));
    }
    return variables;
}

char *luggage_missing(const Project *project)
{
    auto_jv missing = jv_array();
    json_each(json_peek(project->config, "workers.env"), entry)
        if (!strchr(json_str(entry, ""), '=') && !g_getenv(json_str(entry, "")))
            json_append(&missing, "", jv_copy(entry));
    json_each(json_peek(project->config, "workers.send"), pattern) {
        g_auto(GStrv) found = path_glob(project->root, json_str(pattern, ""));
        if (!*found)
            json_append(&missing, "", jv_copy(pattern));
    }
    return json_join(missing, "", ", ");
}

/* A clone that has been deepened gets a new cache, as the old one lacks what the commits that it
 * holds now lead to. */
static char *name_of_cache(Repo *repo)
{
    g_autofree char *path =
        g_build_filename(git_repository_commondir(repo->git), "shallow", nullptr);
    g_autoptr(GString) shallow = file_read(path, 16 * MIB, nullptr);
    g_autofree char *facts = g_strjoin("\n", g_get_host_name(), repo->project->root,
                                       shallow ? shallow->str : "", nullptr);
    return cache_name(facts);
}

jv luggage_papers(Repo *repo)
{
    const Project *project = repo->project;
    g_autofree char *name = name_of_cache(repo);
    g_autoptr(git_signature) user = repo_signature(repo, "committer");
    jv papers = jv_object(), config = jv_object();
    for (const char *const *key = travelling_settings; *key; key++)
        if (json_has(project->config, *key))
            json_set(&config, *key, jv_copy(json_peek(project->config, *key)));
    /* A node may be lost at any time, and with it all that is not yet in a commit. */
    json_set_num(&config, "git.debounce_secs", 0);
    json_del(&config, "limits.group"); /* what it spends is charged here */
    /* That there is one tells a pool that it cannot see all of its servers' tasks. */
    json_set_str(&config, "workers.launcher", "elsewhere");
    json_set_str(&papers, "project", name);
    json_set(&papers, "config", config);
    json_set(&papers, "variables", luggage_variables(project));
    json_set(&papers, "usage", ration_today(project));
    json_set_str(&papers, "user.name", user->name);
    json_set_str(&papers, "user.email", user->email);
    return papers;
}

/* Files. */

static bool send_path(Wire *wire, const char *path, const char *place, bool named, GError **error);

static bool send_entries(Wire *wire, const char *folder, const char *place, GError **error)
{
    g_auto(GStrv) names = folder_list(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, nullptr);
        g_autofree char *inner = g_build_filename(place, *name, nullptr);
        if (!send_path(wire, path, inner, false, error))
            return false;
    }
    return true;
}

/* Sends what is at `path`, to be put at `place`. A link is followed only if it was itself `named`.
 * A folder goes after its entries, so that it keeps its time. */
static bool send_path(Wire *wire, const char *path, const char *place, bool named, GError **error)
{
    struct stat status;
    if ((named ? stat : lstat)(path, &status) < 0)
        return true;
    g_autoptr(GString) body = nullptr;
    if (S_ISLNK(status.st_mode)) {
        g_autofree char *target = g_file_read_link(path, nullptr);
        body = g_string_new(target);
    } else if (S_ISREG(status.st_mode)) {
        if (!(body = file_read(path, WIRE_BODY_LIMIT, error)))
            return false;
    } else if (!S_ISDIR(status.st_mode)) {
        return true;
    } else if (!send_entries(wire, path, place, error)) {
        return false;
    }
    auto_jv message = JV_OBJECT(jv_string("path"), jv_string(place));
    json_set_num(&message, "mode", status.st_mode);
    json_set_num(&message, "time", (double)status.st_mtime);
    return wire_send(wire, "file", message, body, error);
}

static bool send_some(Wire *wire, const char *folder, const char *place, const char *const *names,
                      GError **error)
{
    for (; *names; names++) {
        g_autofree char *path = g_build_filename(folder, *names, nullptr);
        g_autofree char *inner = g_build_filename(place, *names, nullptr);
        if (!send_path(wire, path, inner, true, error))
            return false;
    }
    return true;
}

static bool send_named(Wire *wire, const Project *project, const char *pattern, GError **error)
{
    g_auto(GStrv) found = path_glob(project->root, pattern);
    for (char **file = found; *file; file++) {
        g_autofree char *path = g_canonicalize_filename(*file, project->root);
        const char *place = project_relative(project, path);
        if (g_path_is_absolute(place) || path_matches(place, ".git") ||
            path_matches(place, ".overseer"))
            return fail_as(error, OV_LATER,
                           "workers.send: '%s' is not among the files of your checkout", pattern);
        if (!send_path(wire, path, place, true, error))
            return false;
    }
    return true;
}

static bool send_files(Wire *wire, Repo *repo, GError **error)
{
    g_autofree char *state = project_path(repo->project, "%s", "");
    jv patterns = json_peek(repo->project->config, "workers.send");
    json_each(patterns, pattern)
        if (!send_named(wire, repo->project, json_str(pattern, ""), error))
            return false;
    return send_some(wire, state, ".overseer", resources, error) &&
           send_some(wire, git_repository_commondir(repo->git), ".git", git_files, error);
}

/* Objects. */

typedef struct {
    Wire *wire;
    jv held;
    jv order; /* the message "task", in the making */
    gint64 objects;
} Shipment;

static int note_submodule(const char *folder, const git_tree_entry *entry, void *data)
{
    if (git_tree_entry_type(entry) != GIT_OBJECT_COMMIT)
        return 0;
    jv *modules = data;
    g_autofree char *path = g_strconcat(folder, git_tree_entry_name(entry), nullptr);
    jv commits = jv_copy(json_peek_member(*modules, path));
    json_append(&commits, "", jv_string(git_oid_tostr_s(git_tree_entry_id(entry))));
    json_set_member(modules, path, commits);
    return 0;
}

/* For the path of each submodule, the commits that these commits have there. */
static jv submodules_of(Repo *repo, jv commits)
{
    jv modules = jv_object();
    json_each(commits, id) {
        g_autoptr(git_tree) tree = repo_tree(repo, json_str(id, ""), nullptr);
        if (tree && git_tree_entry_byname(tree, ".gitmodules"))
            git_tree_walk(tree, GIT_TREEWALK_PRE, note_submodule, &modules);
    }
    return modules;
}

/* `repo` is the project's, or the user's copy of the submodule at `prefix`. */
static bool ship(Shipment *shipment, Repo *repo, const char *prefix, jv commits, GError **error)
{
    gint64 count = pack_send(shipment->wire, repo, commits, shipment->held, error);
    if (count < 0)
        return false;
    shipment->objects += count;
    json_each(commits, id)
        json_append(&shipment->order, "commits", jv_copy(id));

    auto_jv modules = submodules_of(repo, commits);
    json_each_member(modules, name, ids) {
        g_autofree char *place = g_build_filename(prefix, name, nullptr);
        g_autoptr(Repo) module = nullptr;
        if (!repo_open_submodule(repo->project, place, &module, error))
            return false;
        if (!module)
            continue;
        g_autofree char *text = json_dump(ids);
        auto_jv present = jv_array();
        pack_note_commits(module, text, &present);
        json_append(&shipment->order, "submodules", jv_string(place));
        if (!ship(shipment, module, place, present, error))
            return false;
    }
    return true;
}

static jv branches_for(Repo *repo, jv task)
{
    const char *names[] = {repo_target_name(repo), json_str(task, "branch"),
                           json_str(task, "subtask.branch")};
    jv branches = jv_object();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *tip = repo_branch(repo, names[i]);
        if (tip)
            json_set_member(&branches, names[i], jv_string(tip));
    }
    return branches;
}

/* Without the claim, whose token is the right to store it; and with what memory has on it. */
static jv record_to_send(const Project *project, jv task)
{
    size_t room = json_int(project->config, "memory.tokens") * BYTES_PER_TOKEN;
    g_autofree char *notes = recall_notes(project, task, room);
    jv record = jv_copy(task);
    json_del(&record, "claim");
    json_del(&record, "context.lease");
    json_set_str(&record, "context.notes", notes);
    return record;
}

gint64 luggage_send(Wire *wire, Repo *repo, jv task, const char *pipeline, jv held, GError **error)
{
    Shipment shipment = {wire, held, jv_object(), 0};
    json_set(&shipment.order, "task", record_to_send(repo->project, task));
    json_set_str(&shipment.order, "pipeline", pipeline);
    json_set(&shipment.order, "branches", branches_for(repo, task));

    g_autoptr(Mirror) workspace = mirror_new(repo->project, task);
    g_autofree char *text = json_dump(shipment.order);
    auto_jv commits = jv_array();
    pack_note_commits(repo, text, &commits);
    mirror_look(workspace, repo, &commits);
    bool sent = send_files(wire, repo, error) && mirror_send(workspace, wire, error) &&
                ship(&shipment, repo, "", commits, error) &&
                wire_send(wire, "task", shipment.order, nullptr, error);
    json_clear(&shipment.order);
    return sent ? shipment.objects : -1;
}
