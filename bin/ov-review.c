/* ov-review: check a passing change: guards, scope, a second opinion. */
#include "base/cli.h"
#include "base/text.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/stage.h"
#include "task/subtask.h"
#include "verify/evaluate.h"
#include "verify/guards.h"
#include "verify/opinion.h"

/* A person who is asked because no test can judge should hear what the guards say, too. */
static bool is_unjudged(jv task)
{
    return task_state(task) == TASK_REVIEW && gate_holds(task) &&
           json_is(task, "gate.message", json_str(task, "verdict.reason"));
}

static bool wants(jv task)
{
    bool seen = json_is(task, "review.commit", json_str(task, "head"));
    /* A subtask's change is reviewed as a part of the whole. A proposal has none of the model's. */
    if (!json_has(task, "head") || task_is_approved(task) || task_is_subtask(task) ||
        json_has(task, "action"))
        return false;
    if (task_state(task) == TASK_DEBUGGING)
        return evaluation_is_due(task);
    if (task_state(task) == TASK_MERGING)
        return !seen || !json_is(task, "review.outcome", "approved");
    return !seen && is_unjudged(task);
}

static void record(const Project *project, jv *task, const char *outcome, const char *reason)
{
    json_set(task, "review", jv_object());
    json_set_str(task, "review.commit", json_str(*task, "head"));
    json_set_str(task, "review.outcome", outcome);
    json_set_str(task, "review.reason", reason);
    g_autofree char *line = text_line(reason, 200);
    event_log(project, EVENT_INFO, *task, "review", "%s: %s", outcome, line);
}

static void hold(const Project *project, jv *task, const char *reason)
{
    record(project, task, "held", reason);
    gate_hold(task, reason);
}

static void refuse(const Project *project, jv *task, const char *reasons)
{
    int limit =
        (int)(json_has(*task, "max_retries") ? json_int(*task, "max_retries")
                                             : json_int(project->config, "review.max_retries"));
    int pass = (int)json_int(*task, "retries") + 1;
    record(project, task, "refused", reasons);
    if (pass > limit) {
        task_fail(task, "the review refused the change, with no fix pass left: %s", reasons);
        return;
    }
    g_autofree char *request = task_request(*task);
    g_autofree char *feedback = g_strdup_printf(
        "A review refused the change. This is fix attempt %d of %d.\n\n%s\n\nThe request:\n\n%s",
        pass, limit, reasons, request);
    json_set_num(task, "retries", pass);
    task_send_back(task, feedback);
}

static bool ask_model(Repo *repo, jv *task, GError **error)
{
    g_auto(Opinion) opinion = {};
    if (!opinion_ask(repo, task, &(Inquiry){"review", .evidence = ""}, &opinion, error))
        return false;
    if (opinion.kind == OPINION_APPROVE) {
        record(repo->project, task, "approved", opinion.reasons);
    } else if (opinion.kind == OPINION_REFUSE) {
        refuse(repo->project, task, opinion.reasons);
    } else {
        g_autofree char *reason =
            g_strconcat("no test proves the change, and ", opinion.reasons, nullptr);
        hold(repo->project, task, reason);
    }
    return true;
}

/* `doubt` is why an evaluation came to nothing, or nullptr. */
static bool check(Repo *repo, jv *task, bool evaluated, const char *doubt, GError **error)
{
    const Project *project = repo->project;
    auto_jv asked = jv_copy(*task);
    g_autoptr(Change) change = change_read(repo, asked, json_str(asked, "head"), error);
    g_autofree char *reasons = change ? guards_check(change, error) : nullptr;
    if (!reasons)
        return false;

    bool proved = json_bool(asked, "verdict.proved") &&
                  json_is(asked, "verdict.commit", change->commit) && !guards_doubt_proof(change);
    if (is_unjudged(asked)) {
        json_set_printf(task, "gate.message", "%s%s%s", json_str(asked, "gate.message"),
                        *reasons ? "; " : "", reasons);
        record(project, task, "held", json_str(*task, "gate.message"));
    } else if (*reasons) {
        hold(project, task, reasons);
    } else if (doubt) {
        hold(project, task, doubt);
    } else if (proved || evaluated || task_is_resolution(asked) || json_has(asked, "revert")) {
        record(project, task, "approved", "no guard objects");
    } else {
        return ask_model(repo, task, error);
    }
    return true;
}

static bool examine(const Project *project, jv *task, GError **error)
{
    g_autoptr(Repo) repo = repo_open(project, error);
    if (!repo || (!json_has(*task, "base") && !repo_locate_task(repo, task, error)))
        return false;
    repo_note_reader(repo, *task);
    bool evaluated = evaluation_is_due(*task);
    g_autofree char *doubt = nullptr;
    if (evaluated && !evaluation_run(repo, task, &doubt, error))
        return false;
    return (task_state(*task) != TASK_MERGING && !is_unjudged(*task)) ||
           check(repo, task, evaluated, doubt, error);
}

static bool review(const Project *project, jv *task, jv *, GError **error)
{
    /* An undo that git made is the user's own doing, with nothing of the model's in it. */
    if ((json_has(*task, "revert") && !json_has(*task, "usage")) || examine(project, task, error))
        return true;
    /* Left as it is, it would go on unreviewed. Its verdict is cached, so this costs nothing. */
    if (is_unjudged(*task) && evaluation_is_due(*task))
        gate_close(task, "expired", nullptr);
    if (states[task_state(*task)].active)
        task_move(task, TASK_TESTING);
    return false;
}

static bool run(char **, GError **error)
{
    return stage_run(&(Stage){.wants = wants, .work = review}, error);
}

int main(int, char **argv)
{
    const Command program = {
        .name = "ov-review",
        .summary = "Check each passing change before it lands: guards, scope, a second opinion",
        .run = run,
    };
    return cli_main(&program, argv);
}
