/* Showing on each issue how its task stands. The task's member `issue` has what was last shown, as
 * `label` and `note`, and the id of the `comment`. */
#include "github/mirror.h"

#include "base/process.h"
#include "github/issues.h"
#include "github/labels.h"
#include "github/markdown.h"
#include "queue/edit.h"
#include "queue/sync.h"
#include "task/gate.h"

/* The task that holds the work by now: the last resolution of its conflicts, if it has any. */
static jv bearer_of(Store *store, jv task)
{
    auto_jv child = task_state(task) == TASK_CONFLICT
                        ? store_get(store, json_str(task, "landing.resolution"))
                        : jv_null();
    return json_is(child, "parent_task_id", task_id(task)) && !states[task_state(child)].finished
               ? bearer_of(store, child)
               : jv_copy(task);
}

static const char *tell_completed(jv task, jv config, GString *note)
{
    bool published = json_has(task, "pull") || json_bool(config, "git.auto_push");
    g_string_append_printf(note, "This has landed as %s%s.\n\n", json_str(task, "commit"),
                           published ? "" : ", which is yet to be pushed");
    return published ? "" : LABEL_REVIEW;
}

/* Appends the note, and gives the label. A stranger's issue can steer the model, so what that says
 * is not published. */
static const char *tell(jv task, bool trusted, jv config, GString *note)
{
    jv gate = json_peek(task, "gate");
    if (task_state(task) == TASK_COMPLETED)
        return tell_completed(task, config, note);
    if (states[task_state(task)].finished) {
        g_string_append_printf(note, "The task %s. To try again, put the label `%s` back.\n\n",
                               task_state(task) == TASK_FAILED ? "has failed" : "was cancelled",
                               json_str(config, "github.label"));
        markdown_quote(note, "", trusted ? json_str(task, "error") : "");
        return LABEL_ATTENTION;
    }
    if (gate_needs_a_person(task) &&
        (!gate_is_on_github(gate) || json_is(gate, "status", "expired"))) {
        g_autofree char *wait = trusted ? gate_describe(gate) : g_strdup("");
        g_string_append(note,
                        "The task waits for a person, who can see why with `overseer status`.\n\n");
        markdown_quote(note, "", gate_type(gate) == GATE_CHECKOUT ? "" : wait);
        return LABEL_ATTENTION;
    }
    if (json_has(task, "pull.number") && states[task_state(task)].lane == LANE_LAND) {
        g_string_append_printf(note, "The change is in review: #%.0f.\n\n",
                               json_num(task, "pull.number"));
        return LABEL_REVIEW;
    }
    g_string_append(note, "Overseer is working on this.\n\n");
    return LABEL_PROGRESS;
}

static char *signature_of(jv task)
{
    return g_strdup_printf(ISSUE_SIGNATURE "`%s`</sub>", task_id(task));
}

/* The tasks of this clone whose issues are out of date, each with the `issue` that it should have.
 */
static jv outdated(const Project *project, GError **error)
{
    g_autoptr(Store) store = store_open(project, STORE_READ, error);
    if (!store)
        return jv_invalid();
    g_autofree char *clone = sync_clone_name(project);
    auto_jv all = store_select(store, "stem GLOB '*#[0-9]*' AND NOT deleted ORDER BY rowid"),
            tasks = jv_array();
    json_each(all, item) {
        if (!json_has(item, "issue.number") ||
            (json_has(item, "owner") && g_strcmp0(clone, json_str(item, "owner")) != 0))
            continue;
        auto_jv bearer = bearer_of(store, item), task = jv_copy(item);
        g_autoptr(GString) note = g_string_new(nullptr);
        json_set_str(&task, "issue.label",
                     tell(bearer, json_bool(item, "issue.trusted"), project->config, note));
        json_set_str(&task, "issue.note", note->str);
        if (json_equal(json_peek(task, "issue"), json_peek(item, "issue")))
            continue;
        auto_jv next = issue_next_task(store, item);
        if (!json_has(next, ""))
            json_append(&tasks, "", jv_copy(task));
    }
    return store_close(store, error) ? jv_copy(tasks) : jv_invalid();
}

/* We may have been killed between writing the comment and noting it. */
static bool find_comment(Github *github, jv *task, jv issue, GError **error)
{
    if (json_has(*task, "issue.comment") || json_int(issue, "comments") == 0)
        return true;
    g_autofree char *signature = signature_of(*task);
    auto_jv comments =
        github_list(github, "", error, "issues/%.0f/comments", json_num(issue, "number"));
    json_each(comments, comment) {
        bool ours = json_is(comment, "user.type", "Bot");
        if (!g_str_has_suffix(json_str(comment, "body"), signature))
            continue;
        if (!ours && !github_may_push(github, json_peek(comment, "user"), &ours, error))
            return false;
        if (ours)
            json_set_num(task, "issue.comment", json_num(comment, "id"));
    }
    return json_ok(comments);
}

static bool write_comment(Github *github, jv *task, jv issue, GError **error)
{
    g_autofree char *signature = signature_of(*task);
    auto_jv fields = jv_object(), comment = jv_null();
    json_set_printf(&fields, "body", "%s%s", json_str(*task, "issue.note"), signature);
    if (json_has(*task, "issue.comment")) {
        bool edited = github_write(github, "PATCH", fields, nullptr, error, "issues/comments/%.0f",
                                   json_num(*task, "issue.comment"));
        if (edited || github->status != 404)
            return edited;
        g_clear_error(error); /* someone has deleted it */
    }
    if (!github_write(github, "POST", fields, &comment, error, "issues/%.0f/comments",
                      json_num(issue, "number")))
        return false;
    json_set_num(task, "issue.comment", json_num(comment, "id"));
    return true;
}

static bool write_labels(Github *github, jv issue, const char *wanted, GError **error)
{
    const char *work = json_str(github->project->config, "github.label");
    if (*wanted && !labels_add(github, issue, wanted, error))
        return false;
    for (const char *const *label = ARGV(work, LABEL_PROGRESS, LABEL_REVIEW, LABEL_ATTENTION);
         *label; label++)
        if (!g_str_equal(*label, wanted) && !labels_remove(github, issue, *label, error))
            return false;
    return true;
}

static bool write_issue(Github *github, jv *task, GError **error)
{
    auto_jv issue = github_get(github, error, "issues/%.0f", json_num(*task, "issue.number"));
    if (github->status == 410) /* it was deleted */
        g_clear_error(error);
    if (!json_ok(issue))
        return github->status == 410;
    g_autofree char *id = issue_task_id(issue), *label = g_strdup(json_str(*task, "issue.label"));
    /* It was moved, or the project names another repository. */
    if (!json_is(*task, "id", id) && !json_is(*task, "issue.first_task", id))
        return true;
    bool is_open = json_is(issue, "state", "open");
    /* The sweep finds a closed issue by its label, and cancels the task. */
    bool keeps_label = is_open || !states[task_state(*task)].finished;
    auto_jv closing = JV_OBJECT(jv_string("state"), jv_string("closed"), jv_string("state_reason"),
                                jv_string("completed"));
    return find_comment(github, task, issue, error) && write_comment(github, task, issue, error) &&
           write_labels(github, issue, keeps_label ? label : "", error) &&
           (*label || !is_open ||
            github_write(github, "PATCH", closing, nullptr, error, "issues/%.0f",
                         json_num(issue, "number")));
}

static bool note_shown(const Project *project, jv shown, GError **error)
{
    g_autoptr(Store) store = store_open(project, STORE_WRITE, error);
    if (!store)
        return false;
    auto_jv task = store_get(store, task_id(shown));
    if (json_has(task, "issue")) {
        json_set(&task, "issue", jv_copy(json_peek(shown, "issue")));
        edit_store(store, &task);
    }
    return store_close(store, error);
}

bool mirror_issues(Github *github, GError **error)
{
    auto_jv tasks = outdated(github->project, error);
    GError *trouble = nullptr;
    /* One issue that cannot be written, as a locked one, holds up no other. */
    json_each(tasks, item) {
        auto_jv task = jv_copy(item);
        GError *cause = nullptr;
        if (write_issue(github, &task, &cause) && note_shown(github->project, task, &cause))
            continue;
        g_clear_error(&trouble);
        trouble = cause;
        if (error_code(cause) != OV_FAILED || github->status == 401)
            break;
    }
    if (trouble)
        g_propagate_error(error, trouble);
    return json_ok(tasks) && !trouble;
}
