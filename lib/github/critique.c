/* Reviewing anyone's pull request: the tests in the sandbox, the guards, and the model's opinion.
 */
#include "github/critique.h"

#include "base/text.h"
#include "github/markdown.h"
#include "merge/remote.h"
#include "task/event.h"
#include "verify/guards.h"
#include "verify/opinion.h"
#include "verify/verdict.h"

constexpr int SUMMARY_COLUMNS = 200;

/* The pull request as the checks expect it: a task, with the `base` and `head` that git fetched. */
static jv as_task(Repo *repo, jv pull, GError **error)
{
    const char *branch = json_str(pull, "base.ref");
    g_autofree char *remote = remote_of_target(repo, error), *target = nullptr;
    g_autofree char *head =
        remote ? remote_fetch_pull(repo, remote, json_int(pull, "number"), error) : nullptr;
    if (!head || !remote_fetch(repo, remote, branch, &target, error) ||
        !(target || fail(error, "'%s' has no branch '%s'", remote, branch)))
        return jv_invalid();
    g_autofree char *base = repo_fork_point(repo, target, head, error);
    if (!base)
        return jv_invalid();
    g_autofree char *description = markdown_visible(json_str(pull, "body"));
    jv task = jv_object();
    json_set_printf(&task, "id", "os-pull-%.0f", json_num(pull, "number"));
    json_set_str(&task, "title", json_str(pull, "title"));
    json_set_str(&task, "description", description);
    json_set_str(&task, "base", base);
    json_set_str(&task, "head", head);
    return task;
}

/* A model that is away leaves the tests to speak alone. */
static Opinion opinion_of(Repo *repo, jv *task)
{
    Opinion opinion = {};
    g_autoptr(GError) cause = nullptr;
    if (!opinion_ask(repo, task, &(Inquiry){"review", .evidence = ""}, &opinion, &cause)) {
        opinion_clear(&opinion);
        opinion = (Opinion){OPINION_NONE, g_strdup("no model could be asked")};
    }
    return opinion;
}

static bool examine(Repo *repo, jv *task, bool trusted, bool may_approve, jv *critique,
                    GError **error)
{
    static const char *const outcomes[] = {[VERDICT_FAILED] = "fails the tests",
                                           [VERDICT_PASSED] = "passes the tests",
                                           [VERDICT_UNJUDGED] = "cannot be judged by the tests"};
    g_autofree char *head = g_strdup(json_str(*task, "head"));
    g_auto(Verdict) verdict = {};
    if (!verdict_judge(repo, *task, head, &verdict, error))
        return false;
    json_set(task, "verdict", verdict_to_json(&verdict, head));
    auto_jv judged = jv_copy(*task);
    g_autoptr(Change) change = change_read(repo, judged, head, error);
    g_autofree char *objections = change ? guards_check(change, error) : nullptr;
    if (!objections)
        return false;
    bool passed = verdict.kind == VERDICT_PASSED, failed = verdict.kind == VERDICT_FAILED;
    g_auto(Opinion) opinion =
        failed ? (Opinion){OPINION_NONE, g_strdup("")} : opinion_of(repo, task);

    g_autoptr(GString) body = g_string_new(nullptr), details = g_string_new(nullptr);
    g_string_printf(body, "**%.12s %s.**\n\n", head, outcomes[verdict.kind]);
    GString *findings = trusted ? body : details;
    markdown_verdict(findings, json_peek(*task, "verdict"));
    markdown_quote(findings, "What failed:", verdict.feedback);
    markdown_quote(findings, "A person should look at this:", objections);
    markdown_quote(body, "A model's opinion:", opinion.reasons);
    g_string_append(body, "<sub>Reviewed by Overseer</sub>");

    bool sound = passed && !*objections && opinion.kind == OPINION_APPROVE;
    g_autofree char *reason = text_line(verdict.reason, SUMMARY_COLUMNS);
    json_set_str(critique, "commit", head);
    json_set_bool(critique, "passed", passed);
    json_set_str(critique, "event",
                 failed                 ? "REQUEST_CHANGES"
                 : sound && may_approve ? "APPROVE"
                                        : "COMMENT");
    json_set_printf(critique, "summary", "#%.0f %s: %s%s%s", json_num(*critique, "number"),
                    outcomes[verdict.kind], reason, *objections ? "; a guard objects" : "",
                    opinion.kind == OPINION_REFUSE ? "; the model objects" : "");
    json_set_str(critique, "body", body->str);
    if (details->len)
        json_set_str(critique, "details", details->str);
    return true;
}

jv critique_make(Github *github, gint64 number, bool may_approve, GError **error)
{
    auto_jv pull = github_get(github, error, "pulls/%" G_GINT64_FORMAT, number),
            critique = jv_object();
    bool trusted = false;
    if (!json_ok(pull) ||
        !(json_is(pull, "state", "open") ||
          fail(error, "pull request #%d is closed", (int)number)) ||
        !github_may_push(github, json_peek(pull, "user"), &trusted, error))
        return jv_invalid();
    json_set_num(&critique, "number", number);
    json_set_str(&critique, "url", json_str(pull, "html_url"));
    g_autoptr(Repo) repo =
        project_prepare(github->project, error) ? repo_open(github->project, error) : nullptr;
    auto_jv task = repo ? as_task(repo, pull, error) : jv_invalid();
    return json_ok(task) && examine(repo, &task, trusted, may_approve, &critique, error)
               ? jv_copy(critique)
               : jv_invalid();
}

static bool post(Github *github, jv *critique, GError **error)
{
    auto_jv fields = jv_object(), review = jv_null();
    json_set_str(&fields, "commit_id", json_str(*critique, "commit"));
    json_set_str(&fields, "event", json_str(*critique, "event"));
    json_set_str(&fields, "body", json_str(*critique, "body"));
    if (!github_write(github, "POST", fields, &review, error, "pulls/%.0f/reviews",
                      json_num(*critique, "number")))
        return false;
    json_set_str(critique, "url", json_str(review, "html_url"));
    auto_jv event = event_new(EVENT_INFO, jv_null(), "pull-review", json_str(*critique, "summary"));
    json_set_str(&event, "url", json_str(review, "html_url"));
    event_write(github->project, event);
    return true;
}

bool critique_post(Github *github, jv *critique, GError **error)
{
    bool posted = post(github, critique, error);
    if (posted || github->status != 422 || json_is(*critique, "event", "COMMENT"))
        return posted;
    /* On its own pull request, an account may only comment. */
    g_clear_error(error);
    json_set_str(critique, "event", "COMMENT");
    return post(github, critique, error);
}
