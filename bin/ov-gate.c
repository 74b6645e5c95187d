/* ov-gate: opens the gates that a task must pass before it lands, and checks those that are due. */
#include "base/cli.h"
#include "base/process.h"
#include "base/text.h"
#include "task/delegate.h"
#include "task/gate.h"
#include "task/stage.h"

constexpr int COMMAND_SECS = 60;
constexpr int COMMAND_OUTPUT = 1024;
constexpr int RESULT_COLUMNS = 200;

static bool is_due(jv task)
{
    return gate_due(task) && gate_due(task) <= time_now();
}

static bool is_late(jv task)
{
    Time timeout = json_time(task, "gate.timeout");
    return timeout && timeout <= time_now();
}

static bool wants(jv task)
{
    return task_state(task) == TASK_MERGING || is_due(task);
}

/* The command is the user's own, from the configuration. The task only names it. */
static bool ask_command(const Project *project, jv *task, bool *open, GError **error)
{
    const char *name = json_str(*task, "gate.ref");
    jv command = json_peek_member(json_peek(project->config, "gates.commands"), name);
    if (!json_has(command, ""))
        return fail(error, "its gate names '%s', which is not one of gates.commands", name);
    g_autofree char *text = json_to_text(command);
    g_autofree char *id = g_strconcat("OVERSEER_TASK=", task_id(*task), nullptr);
    g_autofree char *commit = g_strconcat("OVERSEER_COMMIT=", json_str(*task, "head"), nullptr);
    Process process = {ARGV("/bin/sh", "-c", text),
                       project->root,
                       ARGV(id, commit),
                       .merge_stderr = true,
                       .output_limit = COMMAND_OUTPUT,
                       .timeout_secs = COMMAND_SECS};
    g_auto(Outcome) outcome = {};
    if (!process_run(&process, &outcome, error))
        return false;
    *open = outcome.status == 0 && !outcome.timed_out;
    g_autofree char *said = text_line(g_strstrip(outcome.out->str), RESULT_COLUMNS);
    if (outcome.timed_out)
        json_set_printf(task, "gate.result", "it took over %d seconds", COMMAND_SECS);
    else
        json_set_printf(task, "gate.result", "it exited %d%s%s", outcome.status, *said ? ": " : "",
                        said);
    return true;
}

/* ov-github moves the task, or says why not and when to ask again. */
static bool check_on_github(const Project *project, jv *task, GError **error)
{
    g_autofree char *id = g_strdup(json_str(*task, "gate.id"));
    gate_postpone(task, project->config);
    if (!delegate(project, "ov-github", "gate", task, error))
        return false;
    if (gate_holds(*task) && json_is(*task, "gate.id", id) && is_late(*task))
        gate_expire(task);
    return true;
}

static bool check(const Project *project, jv *task, GError **error)
{
    GateType type = gate_type(json_peek(*task, "gate"));
    if (gate_is_on_github(json_peek(*task, "gate")))
        return check_on_github(project, task, error);
    /* Whether the checkout is still in the way, ov-merge finds out by trying. */
    bool open = type == GATE_TIMER || type == GATE_CHECKOUT;
    if (type == GATE_COMMAND && !ask_command(project, task, &open, error))
        return false;

    if (open)
        gate_close(task, "cleared", nullptr);
    else if (type == GATE_QUESTION)
        gate_close(task, "expired", nullptr);
    else if (is_late(*task))
        gate_expire(task);
    else
        gate_postpone(task, project->config);
    return true;
}

static const char *reason_to_approve(jv task)
{
    if (json_has(task, "approval"))
        return "it has changed since it was approved";
    return json_kind(task, "issue.trusted") == JV_KIND_FALSE
               ? "its issue's author cannot push to the repository"
               : "";
}

static bool work(const Project *project, jv *task, jv *, GError **error)
{
    do {
        if (is_due(*task) && !check(project, task, error))
            return false;
        if (task_state(*task) == TASK_MERGING && !gate_open_next(task, BEFORE_LANDING) &&
            task_needs_approval(*task))
            gate_hold(task, reason_to_approve(*task));
    } while (is_due(*task));
    return true;
}

static bool run(char **, GError **error)
{
    return stage_run(&(Stage){wants, .work = work}, error);
}

static const Command program = {
    .name = "ov-gate",
    .summary = "Open, check and clear the gates of the tasks on stdin",
    .run = run,
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
