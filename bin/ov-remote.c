/* ov-remote: run the stages of the work lane on another machine, through a launcher. */
#include "base/cli.h"
#include "base/jsonl.h"
#include "merge/conflict.h"
#include "merge/history.h"
#include "remote/customs.h"
#include "remote/dispatch.h"
#include "remote/luggage.h"
#include "remote/node.h"
#include "remote/visit.h"
#include "task/stage.h"
#include "verify/judge.h"

constexpr Time CHECK_PATIENCE = 30 * SECOND;

static gboolean serving, checking;
static Dispatch *dispatch;

static bool wants(jv task)
{
    return states[task_state(task)].lane == LANE_WORK;
}

/* What needs the history of other tasks, and no model, is done at home. */
static bool work(const Project *project, jv *task, jv *born, GError **error)
{
    if (!history_has_predecessors(project, *task, error))
        return false;
    if (conflict_needs_plan(*task))
        return conflict_plan(project, task, error);
    return dispatch_task(dispatch, project, task, born, error) &&
           (!customs_awaits_retest(project, *task) || judge_task(project, task, error));
}

static bool check_one(Repo *repo, const char *launcher, GError **error)
{
    g_autoptr(Job) job = launcher_start(repo->project, launcher, CHECK_PATIENCE, error);
    if (!job || !visit_check(job, repo, error))
        return false;
    auto_jv found = JV_OBJECT(jv_string("launcher"), jv_string(launcher), jv_string("node"),
                              jv_string(job->node));
    return jsonl_print(found, error);
}

static bool check(GError **error)
{
    g_autoptr(Project) project = project_open(error);
    auto_jv launchers = project ? launcher_list(project, error) : jv_invalid();
    g_autoptr(Repo) repo = json_ok(launchers) ? repo_open(project, error) : nullptr;
    bool sound = true;
    if (!repo)
        return false;
    g_autofree char *missing = luggage_missing(project);
    if (*missing)
        cli_warn("named, but not here to send: %s", missing);
    json_each(launchers, launcher) {
        g_autoptr(GError) cause = nullptr;
        sound &= check_one(repo, json_str(launcher, ""), &cause);
        if (cause)
            cli_warn("%s", cause->message);
    }
    return sound || fail_as(error, OV_LATER, "%s", "");
}

static bool run(char **args, GError **error)
{
    if (serving || checking)
        return serving ? node_serve(error) : check(error);
    g_autofree char *pipeline =
        *args ? g_strjoinv(" | ", args) : g_strdup("ov-agent | ov-handoff | ov-test");
    g_autoptr(Dispatch) ours = dispatch = dispatch_new(pipeline);
    return stage_run(&(Stage){.wants = wants, .work = work}, error);
}

int main(int, char **argv)
{
    const Command program = {
        .name = "ov-remote",
        .arguments = "[STAGE...]",
        .summary =
            "Run ov-agent, ov-handoff and ov-test, or these stages, through workers.launcher",
        .options = OPTIONS(
            OPTION_FLAG(
                "check", 0, &checking,
                "Try each launcher, and print its node if that has a sandbox and the model"),
            OPTION_FLAG("serve", 0, &serving, "Be the far end; this is what a launcher is given")),
        .run = run,
    };
    return cli_main(&program, argv);
}
