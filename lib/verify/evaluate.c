/* The evaluator: whether what a task's subtasks made, taken together, is what it asked for. */
#include "verify/evaluate.h"

#include "base/text.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/subtask.h"
#include "verify/opinion.h"

#include <string.h>

constexpr int LINE_COLUMNS = 200;
constexpr int FAILURES_BYTES = 3000;

static bool has_failed(jv task)
{
    return task_state(task) == TASK_DEBUGGING;
}

bool evaluation_is_due(jv task)
{
    SplitStatus status = split_status(task);
    return status == SPLIT_GATHERED || (status == SPLIT_OPEN && !has_failed(task));
}

/* What became of the subtasks of the last plan, and what the tests say. */
static char *evidence_of(jv task)
{
    GString *text = g_string_new("<subtasks>\n");
    json_each(json_peek(task, "context.children"), child) {
        if (!split_has_part(task, task_id(child)))
            continue;
        bool landed = task_state(child) == TASK_COMPLETED;
        g_autofree char *how =
            text_line(json_str(child, landed ? "summary" : "error"), LINE_COLUMNS);
        g_string_append_printf(text, "- %s: %s%s%s\n", json_str(child, "title"),
                               json_str(child, "state"), *how ? ". " : "", how);
    }
    const char *said = json_str(task, has_failed(task) ? "feedback" : "verdict.reason");
    g_autofree char *tests = text_clip(said, strlen(said), FAILURES_BYTES);
    g_string_append_printf(text, "</subtasks>\n\n<tests>\n%s%s\n</tests>\n\n",
                           has_failed(task) ? "The change fails: " : "", tests);
    return g_string_free(text, false);
}

static void announce(const Project *project, jv task, const char *outcome, const char *reason,
                     Time began)
{
    g_autofree char *line = text_line(reason, LINE_COLUMNS);
    g_autofree char *message = g_strdup_printf("evaluation: %s: %s", outcome, line);
    auto_jv event = event_new(EVENT_INFO, task, "evaluation", message);
    json_set_num(&event, "round", json_num(task, "subtasks.refusals") + 1);
    json_set_str(&event, "outcome", outcome);
    json_set_num(&event, "secs", (double)(time_steady() - began) / SECOND);
    event_write(project, event);
}

/* The branch keeps its work, and a new round gives the planner a conversation that sees it. */
static void plan_again(const Project *project, jv *task, const char *reason, const char *evaluation)
{
    json_add(task, "subtasks.refusals", 1);
    json_set_str(task, "subtasks.evaluation", evaluation);
    if (gate_holds(*task))
        gate_close(task, "expired", nullptr);
    int rounds = (int)json_int(*task, "subtasks.refusals");
    if (rounds >= json_int(project->config, "subtasks.max_rounds")) {
        task_fail(task, "not accepted after %d round%s (subtasks.max_rounds): %s", rounds,
                  rounds == 1 ? "" : "s", reason);
        return;
    }
    json_del(task, "feedback");
    json_add(task, "round", 1);
    task_move(task, TASK_PLANNING);
}

bool evaluation_run(Repo *repo, jv *task, char **doubt, GError **error)
{
    Time began = time_steady();
    bool failed = has_failed(*task);
    g_autofree char *evidence = evidence_of(*task);
    /* Where the tests have spoken, for or against, the two ends of a long diff will do. */
    Inquiry inquiry = {"evaluate", evidence, failed || json_bool(*task, "verdict.proved")};
    g_auto(Opinion) opinion = {};
    if (!opinion_ask(repo, task, &inquiry, &opinion, error))
        return false;

    bool refused = opinion.kind == OPINION_REFUSE,
         accepted = opinion.kind == OPINION_APPROVE && !failed;
    g_autofree char *reason =
        g_strdup(failed && !refused ? json_str(*task, "verdict.reason") : opinion.reasons);
    split_set_status(task, accepted ? SPLIT_ACCEPTED : SPLIT_OPEN);
    announce(repo->project, *task,
             accepted            ? "accepted"
             : failed || refused ? "refused"
                                 : "held",
             reason, began);
    if (failed || refused) {
        g_autofree char *evaluation = g_strconcat(evidence, refused ? reason : "", nullptr);
        plan_again(repo->project, task, reason, evaluation);
    } else if (accepted) {
        json_set_str(task, "subtasks.evaluation", reason);
    } else {
        *doubt = g_steal_pointer(&reason);
    }
    return true;
}
