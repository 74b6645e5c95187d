/* The agent: takes a task through one phase, by whichever way of working suits its model. */
#include "agent/agent.h"

#include "agent/converse.h"
#include "agent/mission.h"
#include "agent/plain.h"
#include "agent/progress.h"
#include "agent/subtasks.h"
#include "base/pulse.h"
#include "model/roster.h"
#include "task/subtask.h"

static bool wants(jv task)
{
    State state = task_state(task);
    return states[state].lane == LANE_WORK && state != TASK_TESTING &&
           !json_bool(task, "handoff_due") && !split_is_waiting(task);
}

/* First of all, so that nothing is made or lost while the server is away. */
static bool choose_model(Pass *pass, GError **error)
{
    g_clear_pointer(&pass->model, model_free);
    return *json_str(pass->project->config, "agent.command") ||
           (pass->model = model_choose(pass->project, *pass->task, pass->phase, error));
}

static bool has_tools(const Pass *pass)
{
    return pass->model && pass->model->calls != CALLS_PLAIN &&
           !json_bool(pass->transcript.standing, "plain");
}

static bool skips_phase(const Pass *pass)
{
    return pass_is_planning(pass) &&
           (!has_tools(pass) ||
            (request_complexity(*pass->task) < pass_setting(pass, "agent.plan_from") &&
             !subtasks_are_offered(pass)));
}

static bool take_tree(Pass *pass, GError **error)
{
    if (!pass_take_tree(pass, error) || !progress_take_stock(pass, error))
        return false;
    /* A command that was killed during Plan may have left changes. */
    const char *origin = json_str(pass->transcript.standing, "origin");
    return !pass_is_planning(pass) || g_str_equal(origin, pass->tree->commit) ||
           pass_reset(pass, origin, error);
}

static bool attempt(Pass *pass, GError **error)
{
    if (skips_phase(pass))
        return pass_finish(pass, "", error);
    if (has_tools(pass))
        return converse(pass, error);
    return pass->model ? plain_work(pass, error) : mission_run(pass, error);
}

/* Review holds a change of which a part cannot be committed. */
static bool note_left_out(Pass *pass, GError **error)
{
    auto_jv paths = tree_submodule_edits(pass->tree, error);
    json_del(pass->task, "left_out");
    if (json_ok(paths) && json_len(paths, ""))
        json_set(pass->task, "left_out", jv_copy(paths));
    return json_ok(paths);
}

/* A phase that stopped for a handoff or at a gate is still open when the task comes back. */
static bool end_pass(Pass *pass, GError **error)
{
    jv *task = pass->task;
    State state = task_state(*task);
    bool waits = state == TASK_BLOCKED || state == TASK_REVIEW;
    auto_jv entry = jv_object();
    if (waits)
        json_set_str(&entry, "set.gate", json_str(*task, "gate.id"));
    else if (!json_bool(*task, "handoff_due"))
        json_set_str(&entry, "set.phase", "");
    json_add(task, "passes", 1);
    return pass_log(pass, "end", entry, error);
}

static bool work_to_the_end(Pass *pass, GError **error)
{
    while (!pass->over) {
        bool went = pass->stuck ? progress_start_over(pass, error) &&
                                      (pass->over || choose_model(pass, error))
                                : attempt(pass, error);
        if (!went)
            return false;
    }
    return pass_checkpoint(pass, error) && note_left_out(pass, error) && end_pass(pass, error);
}

static bool work(const Project *project, jv *task, jv *, GError **error)
{
    g_auto(Pass) pass = {};
    if (!pass_begin(&pass, project, task, error))
        return false;
    pass_recover(&pass);
    if (pass.over)
        return true;
    auto_jv news = JV_OBJECT(jv_string("phase"), jv_string(pass.phase));
    pulse_report(news);
    if (!choose_model(&pass, error))
        return false;
    if (skips_phase(&pass))
        return pass_finish(&pass, "", error);
    if (task_state(*task) == TASK_PENDING)
        task_move(task, TASK_PLANNING);
    if (take_tree(&pass, error) && work_to_the_end(&pass, error))
        return true;
    if (pass.tree && tree_is_gone(pass.tree) && error_code(*error) == OV_FAILED) {
        g_clear_error(error);
        fail_as(error, OV_LATER, "its worktree was removed, and so it will get another");
    }
    return false;
}

const Stage agent_stage = {.wants = wants, .work = work};
