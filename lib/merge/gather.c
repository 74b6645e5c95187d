/* Landing subtasks. One goes onto its parent's branch as a task goes onto the target: admitted,
 * merged and tested there. The checkout, the remote, hooks and signatures wait for the whole. */
#include "merge/gather.h"

#include "base/file.h"
#include "base/pulse.h"
#include "merge/admit.h"
#include "merge/stack.h"
#include "repo/durable.h"
#include "task/event.h"
#include "task/lease.h"
#include "task/stage.h"
#include "task/subtask.h"

/* The parent may have been planned on another machine, or its branch deleted since. */
static char *find_tip(Repo *repo, jv task, GError **error)
{
    const char *branch = json_str(task, "subtask.branch");
    char *tip = repo_branch(repo, branch);
    if (tip)
        return tip;
    const char *known =
        json_str(task, json_has(task, "resolves") ? "resolves.ours" : "context.parent.head");
    return repo_move_branch(repo, branch, nullptr, known, error) ? g_strdup(known) : nullptr;
}

static bool land_layer(const Stack *stack, GError **error)
{
    Repo *repo = stack->repo;
    const Layer *layer = stack_layer(stack, 0);
    g_autofree char *branch = g_strdup(json_str(*layer->task, "subtask.branch"));
    guint height = 0;
    g_auto(Verdict) blame = {};
    if (!stack_judge(stack, &height, &blame, error))
        return false;
    if (!lease_stands(repo->project, *layer->task)) {
        json_set_bool(layer->task, "context.stopped", true);
        return true;
    }
    if (!height)
        return stack_send_back(stack, 0, &blame, error);
    if (!repo_branch_is_free(repo, branch, error) ||
        !durable_commits(repo, stack->floor, layer->top, error) ||
        !repo_move_branch(repo, branch, stack->floor, layer->top, error) ||
        !durable_branch(repo, branch, error))
        return false;
    admit_complete(repo, layer->task, layer->commit);
    event_log(repo->project, EVENT_INFO, *layer->task, "gathered", "landed on %s as %.12s", branch,
              layer->commit);
    return true;
}

static bool land_subtask(Repo *repo, jv *task, jv *born, GError **error)
{
    g_autofree char *tip = find_tip(repo, *task, error);
    if (!tip || !admit(repo, task, tip, error))
        return false;
    g_auto(Stack) stack = stack_new(repo, tip);
    auto_jv resolutions = jv_array();
    if (task_state(*task) == TASK_MERGING &&
        !stack_add(&stack, task, &(Checkout){}, &resolutions, error))
        return false;
    json_each(resolutions, item) {
        jv resolution = jv_copy(item);
        json_set(&resolution, "subtask", jv_copy(json_peek(*task, "subtask")));
        json_append(born, "", resolution);
    }
    if (stack.layers->len && !land_layer(&stack, error))
        return false;
    if (task_state(*task) == TASK_COMPLETED)
        json_set_str(task, "subtask.tip", stack_top(&stack, stack.layers->len));
    return true;
}

static bool try_subtask(const Project *project, jv *task, jv *born, GError **error)
{
    g_autofree char *path = project_path(project, "landing.lock");
    auto_fd lock = pulse_lock(path, error);
    g_autoptr(Repo) repo = lock < 0 ? nullptr : repo_open(project, error);
    g_autoptr(GError) cause = nullptr;
    if (!repo || land_subtask(repo, task, born, &cause))
        return repo != nullptr;
    return stage_contain(project, task, cause, error);
}

bool gather_before(Lander *land, const Project *project, jv *tasks, jv *born, GError **error)
{
    auto_jv subtasks = jv_array(), others = jv_array();
    bool going = true;
    json_each(*tasks, item) {
        jv task = jv_copy(item);
        if (task_is_subtask(task))
            going = going && try_subtask(project, &task, born, error);
        json_append(task_is_subtask(task) ? &subtasks : &others, "", task);
    }
    going = going && (!json_len(others, "") || land(project, &others, born, error));
    json_assign(tasks, jv_array_concat(jv_copy(subtasks), jv_copy(others)));
    return going;
}
