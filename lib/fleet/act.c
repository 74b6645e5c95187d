/* The fleet's part of ov-merge. */
#include "fleet/act.h"

#include "fleet/action.h"
#include "fleet/trial.h"
#include "merge/combine.h"
#include "task/gate.h"
#include "task/lease.h"
#include "task/stage.h"

bool act_has_expired(jv task)
{
    return json_has(task, "action") && task_state(task) == TASK_REVIEW &&
           json_is(task, "gate.status", "expired");
}

/* A fleet that cannot be read is for a person to mend, and the task waits for that. */
static Member *open_member(const Project *project, const char *file, Fleet **fleet, GError **error)
{
    g_autoptr(GError) cause = nullptr;
    const char *name =
        (*fleet = fleet_open(file, &cause)) ? fleet_name_of(*fleet, project->root) : nullptr;
    Member *member = name ? member_open(*fleet, name, &cause) : nullptr;
    if (cause)
        fail_as(error, OV_BLOCKED, "%s", cause->message);
    else if (*fleet && !member)
        fail_as(error, OV_BLOCKED, "%s does not list this project", (*fleet)->path);
    return member;
}

/* From here on it is a request like any other. The approval was for the work to begin. */
static void hand_to_model(jv *task)
{
    auto_jv action = jv_copy(json_peek(*task, "action"));
    json_set_str(task, "description", "");
    for (const char *const *key = ARGV("description", "files", "test"); *key; key++)
        if (json_has(action, *key))
            json_set(task, *key, jv_copy(json_peek(action, *key)));
    json_del(task, "action");
    json_del(task, "approval");
    task_move(task, TASK_PENDING);
}

static void note_step(jv step, void *summary)
{
    g_string_append_printf(summary, "%s: %s %s: %s\n", json_str(step, "name"),
                           json_str(step, "step"), json_str(step, "status"),
                           json_str(step, "detail"));
}

static bool carry_out(const Project *project, jv *task, GError **error)
{
    auto_jv action = jv_copy(json_peek(*task, "action"));
    const ActionType *type = action_type(json_str(action, "type"), error);
    if (!type)
        return false;
    if (!type->perform) {
        hand_to_model(task);
        return true;
    }
    g_autoptr(Fleet) fleet = nullptr;
    g_autoptr(Member) member = open_member(project, json_str(action, "fleet"), &fleet, error);
    g_autoptr(GString) summary = g_string_new(nullptr);
    Job job = {.push = json_bool(action, "push"),
               .dependents = json_bool(action, "dependents"),
               .task = *task,
               .tell = note_step,
               .data = summary};
    bool done = member && type->perform(&job, member, action, error);
    if (summary->len)
        json_set_str(task, "summary", g_strchomp(summary->str));
    if (done && *job.merged)
        json_set_str(task, "commit", job.merged);
    if (done)
        task_move(task, TASK_COMPLETED);
    return done;
}

/* The change as it would land; or as it is, if it conflicts, for then it will not. */
static char *as_landed(Repo *repo, const char *target, const char *head, GError **error)
{
    g_autofree char *tree = job_merged_tree(repo, target, head, nullptr);
    return tree ? combine_commit(repo, tree, (Sides){.ours = target}, "Trial\n", false, error)
                : g_strdup(head);
}

static bool try_dependents(const Project *project, jv *task, GError **error)
{
    g_autofree char *head = g_strdup(json_str(*task, "head"));
    bool is_subtask = json_has(*task, "parent_task_id") && !json_has(*task, "resolves");
    bool is_settled = json_is(*task, "dependents.commit", head) &&
                      (json_bool(*task, "dependents.passed") || task_is_approved(*task));
    if (!json_bool(project->config, "fleet.gate_dependents") || !*head || is_subtask || is_settled)
        return true;
    g_autoptr(Fleet) fleet = nullptr;
    g_autoptr(Member) member =
        open_member(project, json_str(project->config, "fleet.config"), &fleet, error);
    g_autofree char *target = member ? repo_target(member->repo, error) : nullptr;
    g_autofree char *commit = target ? as_landed(member->repo, target, head, error) : nullptr;
    auto_jv trials = commit ? trial_dependents(member, target, commit, error) : jv_invalid();
    if (!json_ok(trials))
        return false;
    g_autofree char *breakage = trial_breakage(trials);
    json_set_str(task, "dependents.commit", head);
    json_set_bool(task, "dependents.passed", !*breakage);
    if (*breakage) {
        json_del(task, "approval"); /* whoever gave it did not know of this */
        gate_hold(task, breakage);
    }
    return true;
}

static bool act(const Project *project, jv *task, GError **error)
{
    if (act_has_expired(*task)) {
        task_move(task, TASK_CANCELLED);
        json_set_str(task, "error", "the proposal expired");
        return true;
    }
    if (task_state(*task) != TASK_MERGING)
        return true;
    if (!json_has(*task, "action"))
        return try_dependents(project, task, error);
    if (!lease_stands(project, *task)) {
        json_set_bool(task, "context.stopped", true);
        return true;
    }
    /* As in a landing, nothing rests on ov-gate having come first. */
    if (!gate_open_next(task, BEFORE_LANDING) && task_needs_approval(*task))
        gate_hold(task, "it needs approval");
    return task_state(*task) != TASK_MERGING || carry_out(project, task, error);
}

bool act_before_landing(const Project *project, jv *tasks, jv *settled, GError **error)
{
    auto_jv others = jv_array();
    bool going = true;
    json_each(*tasks, item) {
        jv task = jv_copy(item);
        g_autoptr(GError) cause = nullptr;
        if (going && !act(project, &task, &cause))
            going = stage_contain(project, &task, cause, error);
        bool lands = !json_has(item, "action") && task_state(task) == task_state(item);
        json_append(lands ? &others : settled, "", task);
    }
    json_assign(tasks, jv_copy(others));
    return going;
}
