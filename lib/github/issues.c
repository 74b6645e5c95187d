/* Issues as requests. Anyone can write one, so its words set nothing but a title and a description.
 */
#include "github/issues.h"

#include "base/process.h"
#include "base/text.h"
#include "github/labels.h"
#include "github/markdown.h"
#include "queue/add.h"
#include "queue/edit.h"
#include "queue/verbs.h"
#include "task/event.h"
#include "task/request.h"

#include <string.h>

constexpr int ID_DIGITS = 12;
constexpr int TITLE_COLUMNS = 256;
constexpr int COMMENT_BYTES = 16000;

static const struct {
    const char *label;
    int priority;
} priorities[] = {
    {"critical", 2}, {"p0", 2}, {"high-priority", 1}, {"p1", 1}, {"low-priority", -1}, {"p3", -1},
};

static int priority_of(jv issue)
{
    for (size_t i = 0; i < G_N_ELEMENTS(priorities); i++)
        if (labels_include(issue, priorities[i].label))
            return priorities[i].priority;
    return 0;
}

static char *id_from(const char *seed)
{
    g_autofree char *digits = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
    return g_strdup_printf("os-%.*s", ID_DIGITS, digits);
}

char *issue_task_id(jv issue)
{
    g_autofree char *seed = g_strdup_printf("github issue %.0f", json_num(issue, "id"));
    return id_from(seed);
}

jv issue_next_task(Store *store, jv task)
{
    g_autofree char *id = id_from(task_id(task));
    return store_get(store, id);
}

/* The issue's last task, or its tombstone; null if it has had none. */
static jv last_task(Store *store, jv issue)
{
    g_autofree char *id = issue_task_id(issue);
    jv task = jv_null();
    for (auto_jv next = store_get(store, id); json_has(next, "");
         json_assign(&next, issue_next_task(store, task)))
        json_assign(&task, jv_copy(next));
    return task;
}

/* We take the work label off before we show a task's end, so a label after that asks anew. Of a
 * task that was cleaned away, only the issue still says that its end was shown. */
static bool wants_task(jv issue)
{
    jv task = json_peek(issue, "task");
    if (json_bool(task, "deleted"))
        return json_is(issue, "state_reason", "reopened") ||
               labels_include(issue, LABEL_ATTENTION) || labels_include(issue, LABEL_REVIEW);
    bool shown = json_is(task, "issue.label", LABEL_REVIEW)
                     ? !json_has(task, "pull")
                     : json_has(task, "issue.label") && json_is(task, "issue.label", "");
    return !json_has(task, "") || (task_state(task) == TASK_COMPLETED && shown);
}

/* Why an issue is back is in the comments that follow our own. */
static bool append_comments(Github *github, jv issue, GString *description, GError **error)
{
    auto_jv comments =
        github_list(github, "", error, "issues/%.0f/comments", json_num(issue, "number"));
    g_autoptr(GString) said = g_string_new(nullptr);
    json_each(comments, comment) {
        const char *login = json_str(comment, "user.login");
        bool counts = json_is(issue, "user.login", login);
        if (!counts && !github_may_push(github, json_peek(comment, "user"), &counts, error))
            return false;
        g_autofree char *body = markdown_visible(json_str(comment, "body"));
        if (strstr(body, ISSUE_SIGNATURE))
            g_string_truncate(said, 0);
        else if (counts)
            g_string_append_printf(said, "\n\n%s wrote:\n\n%s", login, body);
    }
    g_autofree char *clipped = text_clip(said->str, said->len, COMMENT_BYTES);
    g_string_append_printf(description, "\n\nAn earlier task did not settle this issue.%s",
                           clipped);
    return json_ok(comments);
}

static jv request_of(Github *github, jv issue, GError **error)
{
    const char *earlier = json_str(issue, "task.id");
    g_autofree char *body = markdown_visible(json_str(issue, "body"));
    g_autoptr(GString) description = g_string_new(body);
    bool trusted = false;
    if (!github_may_push(github, json_peek(issue, "user"), &trusted, error) ||
        (*earlier && !append_comments(github, issue, description, error)))
        return jv_invalid();
    double number = json_num(issue, "number");
    g_autofree char *first = issue_task_id(issue),
                    *id = *earlier ? id_from(earlier) : g_strdup(first);
    g_autofree char *title = g_strstrip(text_line(json_str(issue, "title"), TITLE_COLUMNS));
    jv request = jv_object();
    json_set_str(&request, "id", id);
    json_set_str(&request, "title", *title ? title : "Untitled issue");
    json_set_str(&request, "description", g_strchug(description->str));
    json_set_num(&request, "priority", priority_of(issue));
    json_set_bool(&request, "requires_approval", !trusted);
    json_set_printf(&request, "source", "%s#%.0f", github->repo, number);
    json_set_printf(&request, "submitted_by", "github:%s", json_str(issue, "user.login"));
    json_set_num(&request, "issue.number", number);
    json_set_str(&request, "issue.url", json_str(issue, "html_url"));
    json_set_bool(&request, "issue.trusted", trusted);
    if (*earlier)
        json_set_str(&request, "issue.first_task", first);
    return request;
}

/* Gives each issue its last `task`. */
static jv with_tasks(const Project *project, jv issues, GError **error)
{
    g_autoptr(Store) store = store_open(project, STORE_READ, error);
    if (!store)
        return jv_invalid();
    auto_jv all = jv_array();
    json_each(issues, item) {
        jv issue = jv_copy(item);
        json_set(&issue, "task", last_task(store, item));
        json_append(&all, "", issue);
    }
    return store_close(store, error) ? jv_copy(all) : jv_invalid();
}

static jv labelled(Github *github, GError **error)
{
    const char *name = json_str(github->project->config, "github.label");
    g_autofree char *label = g_uri_escape_string(name, nullptr, false);
    auto_jv all =
        github_list(github, "", error, "issues?labels=%s&sort=created&direction=asc", label);
    auto_jv issues = jv_array(), seen = jv_object();
    for (int priority = priorities[0].priority;
         priority >= priorities[G_N_ELEMENTS(priorities) - 1].priority; priority--) {
        json_each(all, issue) {
            /* A list that changes between its pages can repeat an item. */
            const char *key = json_str(issue, "node_id");
            if (priority_of(issue) != priority || json_has(issue, "pull_request") ||
                !labels_include(issue, name) || json_has(json_peek_member(seen, key), ""))
                continue;
            json_set_member(&seen, key, jv_true());
            json_append(&issues, "", jv_copy(issue));
        }
    }
    return json_ok(all) ? with_tasks(github->project, issues, error) : jv_invalid();
}

static jv requests_of(Github *github, jv issues, GError **error)
{
    auto_jv requests = jv_array();
    json_each(issues, issue) {
        if (!wants_task(issue))
            continue;
        jv request = request_of(github, issue, error);
        if (!json_ok(request))
            return request;
        json_append(&requests, "", request);
    }
    return json_ok(issues) ? jv_copy(requests) : jv_invalid();
}

jv issues_waiting(Github *github, GError **error)
{
    auto_jv issues = labelled(github, error);
    return requests_of(github, issues, error);
}

jv issue_request(Github *github, gint64 number, GError **error)
{
    auto_jv issue = github_get(github, error, "issues/%" G_GINT64_FORMAT, number);
    auto_jv alone = JV_ARRAY(jv_copy(issue));
    auto_jv known = json_ok(issue) ? with_tasks(github->project, alone, error) : jv_invalid();
    if (!json_assign(&issue, json_ok(known) ? jv_copy(json_peek_item(known, 0)) : jv_invalid()))
        return jv_invalid();
    jv task = json_peek(issue, "task");
    if (json_has(issue, "pull_request"))
        fail(error, "#%d is a pull request, not an issue", (int)number);
    else if (!wants_task(issue))
        fail(error, "issue #%d is already %s, which is %s", (int)number, task_id(task),
             json_str(task, "state"));
    else if (!json_is(issue, "state", "open"))
        fail(error, "issue #%d is closed", (int)number);
    else
        return request_of(github, issue, error);
    return jv_invalid();
}

/* We took the work label off when we asked for attention, so a person has put it back. */
static void retry_relabelled(Store *store, jv issue, jv *tasks)
{
    auto_jv task = store_get(store, json_str(issue, "task.id"));
    if (!json_is(task, "issue.label", LABEL_ATTENTION) || !states[task_state(task)].finished ||
        !verb_retry(store, &task, &(Saying){.by = "github"}, nullptr))
        return;
    json_del(&task, "issue.label");
    edit_store(store, &task);
    json_append(tasks, "", jv_copy(task));
}

/* Those that were closed lately while we worked on them, or waited for a person. */
static jv withdrawn(Github *github, GError **error)
{
    auto_jv all = jv_array();
    for (const char *const *label = ARGV(LABEL_PROGRESS, LABEL_ATTENTION); *label; label++) {
        auto_jv page =
            github_get(github, error, "issues?labels=%s&state=closed&sort=updated", *label);
        if (!json_ok(page))
            return jv_invalid();
        json_each(page, issue)
            json_append(&all, "", jv_copy(issue));
    }
    return jv_copy(all);
}

/* Once there is a pull request, it is that which closes the issue, and decides the task's end. */
static void cancel_withdrawn(Store *store, jv issue)
{
    auto_jv task = last_task(store, issue);
    if (json_has(task, "issue") && !json_has(task, "pull.number") &&
        verb_cancel(store, &task, &(Saying){"GitHub", .text = "its issue was closed"}, nullptr))
        edit_store(store, &task);
}

jv issues_sweep(Github *github, GError **error)
{
    const Project *project = github->project;
    auto_jv issues = labelled(github, error), requests = requests_of(github, issues, error);
    auto_jv closed = json_ok(requests) ? withdrawn(github, error) : jv_invalid(),
            tasks = jv_array();
    g_autoptr(Store) store = json_ok(closed) ? store_open(project, STORE_WRITE, error) : nullptr;
    if (!store)
        return jv_invalid();
    json_each(closed, issue)
        cancel_withdrawn(store, issue);
    json_each(issues, issue)
        retry_relabelled(store, issue, &tasks);
    json_each(requests, request) {
        auto_jv draft = request_from_json(request, project->config, error);
        auto_jv added = json_ok(draft)
                            ? add_request(store, draft, &(Adding){jv_null(), false}, error)
                            : jv_invalid();
        if (!json_ok(added))
            return jv_invalid();
        jv task = jv_copy(json_peek_item(added, 0));
        json_del(&task, "context");
        json_append(&tasks, "", task);
    }
    if (!store_close(store, error))
        return jv_invalid();
    int count = json_len(tasks, "");
    g_autofree char *news =
        g_strdup_printf("queued %d issue%s of %s", count, count == 1 ? "" : "s", github->repo);
    auto_jv event = event_new(EVENT_INFO, jv_null(), "sweep", news);
    json_set_num(&event, "count", count);
    if (count)
        event_write(project, event);
    return jv_copy(tasks);
}
