/* Landing by pull request: opening it, and merging it. */
#include "github/pull.h"

#include "base/process.h"
#include "github/gates.h"
#include "github/labels.h"
#include "github/markdown.h"
#include "task/event.h"
#include "task/gate.h"

#include <string.h>

bool pull_check_settings(jv config, GError **error)
{
    jv gates = json_peek(config, "github.gates");
    json_each(gates, type)
        if (!g_strv_contains(ARGV("github-run", "pr-approval"), json_str(type, "")))
            return fail(error, "github.gates may list github-run and pr-approval, not '%s'",
                        json_str(type, ""));
    const char *method = json_str(config, "github.merge");
    return !json_has(config, "github.merge") ||
           g_strv_contains(ARGV("squash", "merge", "rebase"), method) ||
           fail(error,
                "github.merge is squash, merge or rebase, not '%s' (leave it out to merge by hand)",
                method);
}

static char *subject_of(jv task)
{
    const char *message = json_str(task, "pull.message");
    return g_strndup(message, strcspn(message, "\n"));
}

/* The task's pull request; null if it has none, nor has anyone opened one for its branch. */
static jv find(Github *github, jv task, GError **error)
{
    if (json_has(task, "pull.number"))
        return github_get(github, error, "pulls/%.0f", json_num(task, "pull.number"));
    g_autofree char *branch = g_uri_escape_string(json_str(task, "pull.branch"), nullptr, false);
    g_autofree char *target =
        g_uri_escape_string(json_str(github->project->config, "git.merge_target"), nullptr, false);
    auto_jv open = github_list(github, "", error, "pulls?head=%.*s:%s&base=%s",
                               (int)strcspn(github->repo, "/"), github->repo, branch, target);
    json_each(open, pull)
        if (json_is(pull, "head.ref", json_str(task, "pull.branch")))
            return jv_copy(pull);
    return json_ok(open) ? jv_null() : jv_invalid();
}

static bool describe(Github *github, jv task, jv *pull, GError **error)
{
    bool is_new = !json_has(*pull, "");
    g_autofree char *body = markdown_of_pull(task, is_new ? nullptr : json_str(*pull, "body"));
    g_autofree char *title = subject_of(task);
    auto_jv fields = JV_OBJECT(jv_string("body"), jv_string(body));
    if (!is_new)
        return json_is(*pull, "body", body) ||
               github_write(github, "PATCH", fields, pull, error, "pulls/%.0f",
                            json_num(*pull, "number"));
    json_set_str(&fields, "title", title);
    json_set_str(&fields, "head", json_str(task, "pull.branch"));
    json_set_str(&fields, "base", json_str(github->project->config, "git.merge_target"));
    return github_write(github, "POST", fields, pull, error, "pulls");
}

/* Gives the task a gate of this type for its pull request, unless it has one. */
static void require(jv *task, const char *type, jv config)
{
    jv gates = json_peek(*task, "gates");
    json_each(gates, gate)
        if (json_bool(gate, "pull") && json_is(gate, "type", type))
            return;
    auto_jv typed = JV_OBJECT(jv_string("type"), jv_string(type), jv_string("message"),
                              jv_copy(json_peek(*task, "pull.url")));
    json_append(task, "gates", gate_read(typed, config, nullptr));
}

static bool show(Github *github, jv *task, jv *pull, GError **error)
{
    jv config = github->project->config, types = json_peek(config, "github.gates");
    bool doubted = json_has(*task, "pull.doubts");
    if (!describe(github, *task, pull, error))
        return false;
    json_set_num(task, "pull.number", json_num(*pull, "number"));
    json_set_str(task, "pull.url", json_str(*pull, "html_url"));
    if (doubted && !labels_add(github, *pull, LABEL_ATTENTION, error))
        return false;
    json_del(task, "pull.due");
    json_each(types, type)
        require(task, json_str(type, ""), config);
    if (doubted)
        require(task, "pr-approval", config);

    g_autofree char *news = g_strdup_printf("proposed %.12s in %s", json_str(*task, "pull.commit"),
                                            json_str(*task, "pull.url"));
    auto_jv event = event_new(EVENT_INFO, *task, "pull-request", news);
    json_set_str(&event, "url", json_str(*task, "pull.url"));
    event_write(github->project, event);
    return true;
}

static bool merge(Github *github, jv *task, jv pull, GError **error)
{
    const char *body = strchrnul(json_str(*task, "pull.message"), '\n');
    g_autofree char *subject = subject_of(*task);
    auto_jv fields = jv_object(), answer = jv_null();
    json_set_str(&fields, "sha", json_str(*task, "pull.commit"));
    json_set_str(&fields, "merge_method", json_str(github->project->config, "github.merge"));
    json_set_printf(&fields, "commit_title", "%s (#%.0f)", subject, json_num(pull, "number"));
    json_set_str(&fields, "commit_message", body + strspn(body, "\n"));
    if (!github_write(github, "PUT", fields, &answer, error, "pulls/%.0f/merge",
                      json_num(pull, "number")))
        return false;
    if (!json_bool(answer, "merged"))
        return fail(error, "GitHub did not merge it: %s", json_str(answer, "message"));
    json_set_str(task, "pull.merged", json_str(answer, "sha"));
    return true;
}

bool pull_advance(Github *github, jv *task, GError **error)
{
    jv config = github->project->config;
    auto_jv pull = pull_check_settings(config, error) ? find(github, *task, error) : jv_invalid();
    if (!json_ok(pull) || gates_note_end(task, pull))
        return json_ok(pull);
    if (!gate_pull_is_current(*task) && !show(github, task, &pull, error))
        return false;
    if (json_has(pull, "base.ref") &&
        !json_is(pull, "base.ref", json_str(config, "git.merge_target")))
        return fail(error, "the pull request is now for the branch '%s', which is not the target",
                    json_str(pull, "base.ref"));
    if (gate_open_next(task, BEFORE_LANDING)) {
        gate_postpone(task, config);
        return true;
    }
    return gates_confirm(github, task, pull, error) &&
           (gate_holds(*task) || merge(github, task, pull, error));
}
