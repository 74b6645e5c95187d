/* ov-merge: lands verified work, or makes a task of the conflict. */
#include "base/cli.h"
#include "fleet/act.h"
#include "merge/gather.h"
#include "merge/landing.h"
#include "task/stage.h"

static bool wants(jv task)
{
    return landing_wants(task) || act_has_expired(task);
}

static bool land(const Project *project, jv *tasks, jv *born, GError **error)
{
    jv settled = jv_array();
    bool done = act_before_landing(project, tasks, &settled, error) &&
                gather_before(landing_run, project, tasks, born, error);
    json_assign(tasks, jv_array_concat(settled, jv_copy(*tasks)));
    return done;
}

static bool run(char **, GError **error)
{
    return stage_run(&(Stage){.wants = wants, .work_all = land}, error);
}

int main(int, char **argv)
{
    return cli_main(&(Command){.name = "ov-merge",
                               .summary = "Land verified work, or make a task of the conflict",
                               .run = run},
                    argv);
}
