/* Judging a task: its verdict, and where that sends it. */
#include "verify/judge.h"

#include "base/file.h"
#include "task/event.h"
#include "task/gate.h"
#include "verify/verdict.h"

bool judge_task(const Project *project, jv *task, GError **error)
{
    g_autoptr(Repo) repo = repo_open(project, error);
    if (!repo || !repo_locate_task(repo, task, error))
        return false;
    g_autofree char *head = g_strdup(json_str(*task, "head"));
    g_auto(Verdict) verdict = {};
    if (!verdict_judge(repo, *task, head, &verdict, error))
        return false;

    json_set(task, "verdict", verdict_to_json(&verdict, head));
    auto_jv event = event_new(EVENT_INFO, *task, "verdict", verdict.reason);
    json_set(&event, "verdict", jv_copy(json_peek(*task, "verdict")));
    event_write(project, event);

    if (verdict.kind == VERDICT_FAILED) {
        verdict_send_back(task, verdict.feedback);
        g_autofree char *path = project_workspace(project, *task, "test-output.txt");
        return file_write(path, verdict.feedback, -1, error);
    }
    json_del(task, "feedback");
    task_move(task, TASK_MERGING);
    if (verdict.kind == VERDICT_UNJUDGED && !task_is_approved(*task))
        gate_hold(task, verdict.reason);
    return true;
}
