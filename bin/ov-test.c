/* ov-test: run the tests in the sandbox, and give the verdict. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/stage.h"
#include "verify/detect.h"
#include "verify/verdict.h"

static gboolean detect;

static bool wants(jv task)
{
    return task_state(task) == TASK_TESTING;
}

static bool judge(const Project *project, jv *task, jv *born, GError **error)
{
    g_autoptr(Repo) repo = repo_open(project, error);
    if (!repo || !repo_locate_task(repo, task, error))
        return false;
    g_autofree char *head = g_strdup(json_str(*task, "head"));
    g_auto(Verdict) verdict = {0};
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

static bool run(char **args, GError **error)
{
    if (!detect)
        return stage_run(&(Stage){.wants = wants, .work = judge}, error);
    g_autoptr(Project) project = project_open(error);
    auto_jv found = project ? detect_test_command(project) : jv_invalid();
    return project && (!json_has(found, "command") || jsonl_print(found, error));
}

int main(int argc, char **argv)
{
    const Command program = {
        .name = "ov-test",
        .summary = "Run the tests in the sandbox, and give each task in `testing` its verdict",
        .options = OPTIONS(OPTION_FLAG("detect", 0, &detect,
                                       "Print the command that seems to run this project's tests")),
        .run = run,
    };
    return cli_main(&program, argv);
}
