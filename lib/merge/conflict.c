/* Conflicts: the task that resolves one, and what it is told. */
#include "merge/conflict.h"

#include "base/file.h"
#include "base/text.h"
#include "merge/history.h"
#include "merge/message.h"
#include "task/event.h"
#include "task/record.h"

#include <string.h>

constexpr int MAX_DEPTH = 8;
constexpr int MAX_PLACES = 10;
constexpr int MAX_RIVALS = 3;
constexpr int RIVAL_BYTES = 1500;

#define REQUEST_FILE "request.md"
#define SEED_MESSAGE "Merge the target, with conflicts\n"

static const char *const inherited[] = {
    "test",   "files",  "model",         "max_retries",  "requires_approval",
    "revert", "undoes", "landing.since", "submitted_by", nullptr};

static char *first_request(jv task)
{
    return json_has(task, "resolves") ? g_strdup(json_str(task, "resolves.request"))
                                      : task_request(task);
}

void conflict_keep_request(const Project *project, jv task)
{
    if (json_has(task, "author"))
        return; /* a party member's prompt must not become part of another's task */
    g_autofree char *path = project_workspace(project, task, REQUEST_FILE);
    g_autofree char *request = first_request(task);
    file_write(path, request, -1, nullptr);
}

/* Why a commit was made: its task's request while that is kept, and else its message. A party's
 * member can read the description of their own task, and so gets only the message. */
static char *request_behind(Repo *repo, jv entry, jv reader)
{
    jv ids = json_has(reader, "author") ? jv_null() : json_peek(entry, "tasks");
    json_each(ids, id) {
        g_autofree char *path =
            g_build_filename(repo->project->workspaces, json_str(id, ""), REQUEST_FILE, nullptr);
        g_autoptr(GString) request =
            task_id_is_valid(json_str(id, "")) ? file_read(path, 2 * MIB, nullptr) : nullptr;
        if (request)
            return text_clip(request->str, request->len, RIVAL_BYTES);
    }
    g_autoptr(git_commit) commit = repo_commit(repo, json_str(entry, "commit"), nullptr);
    const char *message = commit ? git_commit_message(commit) : "";
    return g_strchomp(text_clip(message, strlen(message), RIVAL_BYTES));
}

static bool touches(Repo *repo, const char *commit, jv files)
{
    g_autofree char *parent = g_strconcat(commit, "^", nullptr);
    g_autoptr(git_diff) diff = repo_changes(repo, parent, commit, nullptr);
    for (size_t i = 0; diff && i < git_diff_num_deltas(diff); i++)
        if (json_lists(files, "", git_diff_get_delta(diff, i)->new_file.path))
            return true;
    return false;
}

/* As "main.c:12, main.c:40", which also tells the agent what to show the model first. */
static void list_places(GString *text, const char *path, const GString *marked)
{
    g_auto(GStrv) lines = g_strsplit(marked ? marked->str : "", "\n", -1);
    int places = 0;
    for (int i = 0; lines[i] && places < MAX_PLACES; i++)
        if (strspn(lines[i], "<") == 7) /* libgit2 1.9 gives an empty side no label */
            g_string_append_printf(text, "%s%s:%d", places++ ? ", " : "", path, i + 1);
    g_string_append(text, !places ? path : places == MAX_PLACES ? ", ..." : "");
}

static void list_files(GString *text, Repo *repo, jv resolves)
{
    jv files = json_peek(resolves, "files");
    json_each(files, file) {
        const char *path = json_str(file, ""), *note = "";
        g_autoptr(GString) ours = repo_read(repo, json_str(resolves, "ours"), path);
        g_autoptr(GString) theirs = repo_read(repo, json_str(resolves, "theirs"), path);
        g_autoptr(GString) seed = repo_read(repo, json_str(resolves, "seed"), path);
        if (!ours || !theirs)
            note = ours ? " (theirs deleted or renamed it)" : " (ours deleted or renamed it)";
        else if (!combine_count_markers(seed))
            note = " (it cannot hold markers, and is as ours has it)";
        g_string_append(text, "- ");
        list_places(text, path, seed);
        g_string_append_printf(text, "%s\n", note);
    }
}

static char *describe(Repo *repo, jv child, jv resolves, GError **error)
{
    const char *ours = json_str(resolves, "ours");
    auto_jv history = history_read(repo, json_str(resolves, "base"), ours, error);
    auto_jv promises = json_ok(history) ? history_promises(repo, child, ours, error) : jv_invalid();
    g_autofree char *path = project_resource(repo->project, "prompts/conflict.md");
    g_autoptr(GString) text = json_ok(promises) ? file_read(path, MIB, error) : nullptr;
    if (!text)
        return nullptr;
    g_string_append(text, "\n");
    list_files(text, repo, resolves);
    json_each(promises, test)
        g_string_append_printf(text, "\nThis must still pass: %s\n", json_str(test, ""));

    g_string_append_printf(text, "\n## The request behind theirs\n\n%s\n",
                           json_str(resolves, "request"));
    int rivals = 0;
    json_each(history, entry) {
        if (rivals == MAX_RIVALS ||
            !touches(repo, json_str(entry, "commit"), json_peek(resolves, "files")))
            continue;
        g_autofree char *request = request_behind(repo, entry, child);
        g_string_append_printf(text, "\n## The request behind ours\n\n%s\n", request);
        rivals++;
    }
    return g_strdup(text->str);
}

/* What a resolution keeps of the task that it lands for. */
static jv new_resolves(jv task)
{
    g_autofree char *request = first_request(task), *message = message_text(task);
    const char *verdict = json_has(task, "resolves") ? "resolves.verdict" : "verdict";
    jv resolves = jv_object();
    json_set(&resolves, "tasks", jv_copy(json_peek(task, "resolves.tasks")));
    json_append(&resolves, "tasks", jv_string(task_id(task)));
    json_set_str(&resolves, "request", request);
    json_set_str(&resolves, "message", message);
    json_set(&resolves, "verdict", jv_copy(json_peek(task, verdict)));
    return resolves;
}

static jv new_child(const Project *project, jv task)
{
    g_autofree char *purpose = g_strdup_printf("conflict-%d-%d", (int)json_int(task, "round"),
                                               (int)json_int(task, "landing.conflicts"));
    g_autofree char *title = g_strconcat(
        json_has(task, "resolves") ? "" : "Resolve merge conflicts for: ", json_str(task, "title"),
        nullptr);
    jv child = task_new_child(task, purpose, title, "", project->config);
    for (const char *const *key = inherited; *key; key++)
        if (json_has(task, *key))
            json_set(&child, *key, jv_copy(json_peek(task, *key)));
    /* What a person had to approve is about to change. Asking for an undo is no such approval. */
    if (json_has(task, "approval") && !json_has(task, "revert"))
        json_set_bool(&child, "requires_approval", true);
    json_set(&child, "resolves", new_resolves(task));
    return child;
}

/* Starts the child's branch at `tree`, wherever it was, and describes the conflicts there. */
static bool seed_child(Repo *repo, jv *child, Sides sides, const char *tree, jv files,
                       GError **error)
{
    g_autofree char *seed = combine_commit(repo, tree, sides, SEED_MESSAGE, false, error);
    if (!seed)
        return false;
    auto_jv resolves = jv_copy(json_peek(*child, "resolves"));
    json_set_str(&resolves, "base", sides.base);
    json_set_str(&resolves, "ours", sides.ours);
    json_set_str(&resolves, "theirs", sides.theirs);
    json_set_str(&resolves, "seed", seed);
    json_set(&resolves, "files", jv_copy(files));

    g_autofree char *description = describe(repo, *child, resolves, error);
    const char *branch = json_str(*child, "branch");
    g_autofree char *old = repo_branch(repo, branch);
    if (!description || !repo_branch_is_free(repo, branch, error) ||
        !repo_move_branch(repo, branch, old, seed, error))
        return false;
    json_set_str(child, "description", description);
    json_set(child, "resolves", jv_copy(resolves));
    json_set(child, "conflict_files", jv_copy(files));
    json_set_str(child, "base", seed);
    json_set_str(child, "head", seed);
    return true;
}

bool conflict_open(Repo *repo, jv *task, Sides sides, const char *tree, jv files, jv *born,
                   GError **error)
{
    g_autofree char *names = json_join(files, "", ", ");
    if (json_len(*task, "resolves.tasks") >= MAX_DEPTH)
        return fail(error, "%s changed again during each of %d resolutions", names, MAX_DEPTH);
    auto_jv child = new_child(repo->project, *task);
    if (!seed_child(repo, &child, sides, tree, files, error))
        return false;

    json_append(born, "", jv_copy(child));
    json_set(task, "conflict_files", jv_copy(files));
    json_set_str(task, "landing.resolution", task_id(child));
    json_add(task, "landing.conflicts", 1);
    task_move(task, TASK_CONFLICT);
    event_log(repo->project, EVENT_WARN, *task, "conflict",
              "conflicts in %s; %s is to resolve that", names, task_id(child));
    return true;
}

/* The branch may be at a newer seed than the record, if we were killed before that was stored. */
static bool is_untouched(Repo *repo, jv child)
{
    g_autofree char *tip = repo_branch(repo, json_str(child, "branch"));
    g_autoptr(git_commit) commit = tip ? repo_commit(repo, tip, nullptr) : nullptr;
    return commit && g_str_equal(git_commit_message(commit), SEED_MESSAGE);
}

static bool catch_up(Repo *repo, jv *child, GError **error)
{
    auto_jv resolves = jv_copy(json_peek(*child, "resolves"));
    g_autofree char *target = repo_target(repo, error);
    if (!target)
        return false;
    if (json_is(resolves, "ours", target) || !is_untouched(repo, *child) ||
        !repo_contains(repo, target, json_str(resolves, "ours")))
        return true;
    Sides sides = {json_str(resolves, "base"), target, json_str(resolves, "theirs")};
    auto_jv files = jv_array();
    g_autofree char *tree = combine_trees(repo, sides, &files, error);
    return tree && seed_child(repo, child, sides, tree, files, error);
}

bool conflict_needs_plan(jv task)
{
    return json_has(task, "resolves") &&
           (task_state(task) == TASK_PENDING || task_state(task) == TASK_PLANNING);
}

bool conflict_plan(const Project *project, jv *child, GError **error)
{
    g_autoptr(Repo) repo = repo_open(project, error);
    if (!repo || !catch_up(repo, child, error))
        return false;
    task_move(child, json_len(*child, "conflict_files") ? TASK_IMPLEMENTING : TASK_TESTING);
    return true;
}

bool conflict_is_over(jv task)
{
    jv children = json_peek(task, "context.children");
    json_each(children, child)
        if (!states[task_state(child)].finished)
            return false;
    return task_state(task) == TASK_CONFLICT &&
           (json_len(children, "") || json_is(task, "context.was", "conflict"));
}
