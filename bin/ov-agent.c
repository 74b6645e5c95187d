/* ov-agent: run the model through one phase of each task. */
#include "agent/agent.h"
#include "base/cli.h"

static bool run(char **args, GError **error)
{
    return stage_run(&agent_stage, error);
}

static const Command program = {
    .name = "ov-agent",
    .summary = "Run the model through one phase of each task on stdin: plan, implement or debug",
    .run = run,
};

int main(int argc, char **argv)
{
    return cli_main(&program, argv);
}
