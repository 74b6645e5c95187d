/* ov-agent: run the model through one phase of each task. */
#include "agent/agent.h"
#include "agent/subtasks.h"
#include "base/cli.h"
#include "merge/conflict.h"
#include "merge/history.h"

static bool work(const Project *project, jv *task, jv *born, GError **error)
{
    if (!history_has_predecessors(project, *task, error))
        return false;
    if (conflict_needs_plan(*task))
        return conflict_plan(project, task, error);
    return agent_stage.work(project, task, born, error) &&
           subtasks_bear(project, *task, born, error);
}

static bool run(char **, GError **error)
{
    return stage_run(&(Stage){.wants = agent_stage.wants, .work = work}, error);
}

static const Command program = {
    .name = "ov-agent",
    .summary = "Run the model through one phase of each task on stdin: plan, implement or debug",
    .run = run,
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
