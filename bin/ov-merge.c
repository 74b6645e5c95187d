/* ov-merge: lands verified work, or makes a task of the conflict. */
#include "base/cli.h"
#include "merge/landing.h"
#include "task/stage.h"

static bool run(char **args, GError **error)
{
    return stage_run(&(Stage){.wants = landing_wants, .work_all = landing_run}, error);
}

int main(int argc, char **argv)
{
    return cli_main(&(Command){.name = "ov-merge",
                               .arguments = "",
                               .summary = "Land verified work, or make a task of the conflict",
                               .run = run},
                    argv);
}
