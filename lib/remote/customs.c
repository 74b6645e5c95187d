/* What a node may bring home. */
#include "remote/customs.h"

#include "task/event.h"
#include "task/gate.h"

/* The members that the stages of the work lane write, and `meta` for the user's own stages. */
static const char *const made_by_work[] = {
    "attempts", "base",     "error", "feedback", "gate",    "gates", "handoff_due", "handoffs",
    "head",     "left_out", "meta",  "passes",   "phase",   "round", "servers",     "state",
    "subtasks", "summary",  "tier",  "usage",    "verdict", nullptr,
};

/* Of a subtask: what its planner decides, and what it has from its parent at home. */
static const char *const made_by_a_plan[] = {
    "dependencies", "description", "files", "id", "priority", "tier", "title", nullptr,
};
static const char *const handed_down[] = {"author", "model", "submitted_by", nullptr};

static bool is_work(State state)
{
    return states[state].lane == LANE_WORK;
}

/* `merging` and `review` lead through ov-review or to a person. A gate must not lead round them. */
static bool check_state(jv worked, GError **error)
{
    State state = task_state(worked);
    if (gate_holds(worked)) {
        State next = state_named(json_str(worked, "gate.resume"));
        bool by_person = gate_type(json_peek(worked, "gate")) == GATE_APPROVAL;
        if (is_work(next) || (next == TASK_MERGING && by_person))
            return true;
    }
    return is_work(state) || state == TASK_MERGING || state == TASK_FAILED ||
           fail(error, "it may not leave a task '%s' like this", json_str(worked, "state"));
}

static bool has_gate(jv task, jv gate)
{
    jv gates = json_peek(task, "gates");
    json_each(gates, other)
        if (json_equal(gate, other))
            return true;
    return false;
}

static bool check_gates(jv task, jv worked, GError **error)
{
    jv gates = json_peek(task, "gates");
    json_each(gates, gate)
        if (!has_gate(worked, gate))
            return fail(error, "it changed the gate %s", json_str(gate, "id"));
    return true;
}

static bool is_on(Repo *repo, const char *branch, const char *commit)
{
    g_autofree char *tip = repo_branch(repo, branch);
    return tip && repo_contains(repo, tip, commit);
}

/* Review reads the change from `base`, so a later one would hide a part of it. */
static bool check_base(Repo *repo, jv task, jv worked, GError **error)
{
    const char *base = json_str(worked, "base");
    return g_str_equal(base, json_str(task, "base")) || is_on(repo, repo_target_name(repo), base) ||
           is_on(repo, json_str(task, "subtask.branch"), base) ||
           fail(error, "it moved the task's base to %.12s, which has not landed", base);
}

/* Home names its branch, and the one that it lands on. */
static bool admit_child(const Project *project, jv task, jv record, jv *children, GError **error)
{
    if (!json_is(record, "subtask.of", task_id(task)) || !task_id_is_valid(task_id(record)))
        return fail(error, "it made the task '%s', which is no subtask of this one",
                    task_id(record));
    jv child = jv_object();
    json_copy_members(&child, record, made_by_a_plan);
    json_copy_members(&child, task, handed_down);
    json_set_str(&child, "parent_task_id", task_id(task));
    json_set_str(&child, "subtask.of", task_id(task));
    json_set_str(&child, "subtask.branch", json_str(task, "branch"));
    task_complete(&child, project->config);
    json_append(children, "", child);
    return true;
}

static void warn_of_dropped(const Project *project, jv admitted, jv worked)
{
    json_each_member(worked, key, value)
        if (!g_str_equal(key, "context") && !json_equal(value, json_peek_member(admitted, key)))
            event_log(project, EVENT_WARN, admitted, "node-overruled",
                      "a node may not change '%s', so it stays as it was", key);
}

bool customs_doubts(const Project *project, jv verdict)
{
    return json_bool(project->config, "workers.retest") && json_bool(verdict, "passed");
}

bool customs_awaits_retest(const Project *project, jv task)
{
    return task_state(task) == TASK_TESTING &&
           customs_doubts(project, json_peek(task, "verdict")) &&
           json_is(task, "verdict.commit", json_str(task, "head"));
}

bool customs_admit(Repo *repo, jv *task, jv *born, jv records, GError **error)
{
    const Project *project = repo->project;
    auto_jv worked = jv_null(), children = jv_copy(*born);
    json_each(records, record) {
        if (json_is(record, "id", task_id(*task)))
            json_assign(&worked, jv_copy(record));
        else if (!admit_child(project, *task, record, &children, error))
            return false;
    }
    if (!json_has(worked, ""))
        return fail(error, "the task is not among its records");
    if (!check_state(worked, error) || !check_gates(*task, worked, error) ||
        !check_base(repo, *task, worked, error))
        return false;

    json_copy_members(task, worked, made_by_work);
    warn_of_dropped(project, *task, worked);
    json_assign(born, jv_copy(children));
    if (task_state(*task) == TASK_MERGING && json_bool(project->config, "workers.retest"))
        task_move(task, TASK_TESTING);
    return !json_has(worked, "context.away") ||
           fail_as(error, OV_LATER, "%s", json_str(worked, "context.away"));
}
