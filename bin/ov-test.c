/* ov-test: run the tests in the sandbox, and give the verdict. */
#include "base/cli.h"
#include "base/jsonl.h"
#include "task/stage.h"
#include "verify/detect.h"
#include "verify/judge.h"
#include "verify/verdict.h"

static gboolean detect, check;

static bool wants(jv task)
{
    return task_state(task) == TASK_TESTING;
}

static bool judge(const Project *project, jv *task, jv *, GError **error)
{
    return judge_task(project, task, error);
}

static bool try_target(GError **error)
{
    g_autoptr(Project) project = project_open(error);
    g_autoptr(Repo) repo =
        project && project_prepare(project, error) ? repo_open(project, error) : nullptr;
    auto_jv found = repo ? verdict_try_target(repo, error) : jv_invalid();
    return json_ok(found) && jsonl_print(found, error);
}

static bool run(char **, GError **error)
{
    if (check)
        return try_target(error);
    if (!detect)
        return stage_run(&(Stage){.wants = wants, .work = judge}, error);
    g_autoptr(Project) project = project_open(error);
    auto_jv found = project ? detect_test_command(project) : jv_invalid();
    return project && (!json_has(found, "command") || jsonl_print(found, error));
}

int main(int, char **argv)
{
    const Command program = {
        .name = "ov-test",
        .summary = "Run the tests in the sandbox, and give each task in `testing` its verdict",
        .options = OPTIONS(
            OPTION_FLAG("detect", 0, &detect,
                        "Print the command that seems to run this project's tests"),
            OPTION_FLAG("check", 0, &check,
                        "Run test.setup and the tests on the target, and print how they end")),
        .run = run,
    };
    return cli_main(&program, argv);
}
