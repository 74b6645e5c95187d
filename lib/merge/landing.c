/* Landing, in rounds. Each round stacks the waiting tasks on the target, lands as many as pass
 * together, and sends back the one that spoilt the rest. Those go into the next round. */
#include "merge/landing.h"

#include "base/file.h"
#include "base/pulse.h"
#include "merge/admit.h"
#include "merge/conflict.h"
#include "merge/proposal.h"
#include "merge/remote.h"
#include "merge/stack.h"
#include "task/event.h"
#include "task/lease.h"
#include "task/record.h"
#include "task/stage.h"

/* How often we start again because someone else moved the target while we tested. */
constexpr int MAX_RACES = 3;

typedef struct {
    Repo *repo;
    char *remote;
    GArray *tasks;
    jv *born;
    /* Why the target last could not be moved, what it was to be moved from, and how often. */
    GError *refusal;
    char *refused_floor;
    int refusals;
} Landing;

static void landing_clear(Landing *landing)
{
    g_clear_pointer(&landing->repo, repo_free);
    g_free(landing->remote);
    g_array_unref(landing->tasks);
    g_clear_error(&landing->refusal);
    g_free(landing->refused_floor);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Landing, landing_clear)

bool landing_wants(jv task)
{
    return task_state(task) == TASK_MERGING || conflict_is_over(task);
}

/* The first task from `after` on, or from the start, that has yet to be dealt with. */
static jv *next_task(const Landing *landing, jv *after)
{
    jv *tasks = (jv *)landing->tasks->data;
    for (jv *task = after ? after + 1 : tasks; task < tasks + landing->tasks->len; task++) {
        bool waits = task_state(*task) == TASK_MERGING;
        if (waits && lease_stands(landing->repo->project, *task))
            return task;
        if (waits)
            json_set_bool(task, "context.stopped", true);
    }
    return nullptr;
}

static bool all_wait(Landing *landing, const GError *obstacle, GError **error)
{
    for (jv *task = nullptr; (task = next_task(landing, task));)
        if (!checkout_wait(landing->repo, task, obstacle, error))
            return false;
    return true;
}

static bool claims_stand(const Stack *stack, guint height)
{
    for (guint i = 0; i < height; i++)
        if (!lease_stands(stack->repo->project, *stack_layer(stack, i)->task))
            return false;
    return true;
}

/* The remote goes first: if it has moved, we can then start again with nothing to take back. */
static bool publish(Landing *landing, const char *target, const char *tip, GError **error)
{
    const char *branch = repo_target_name(landing->repo);
    if (landing->remote && !(checkout_is_ready(landing->repo, target, error) &&
                             remote_push(landing->repo, landing->remote, tip, branch, error)))
        return false;
    return checkout_move(landing->repo, target, tip, error);
}

static void complete(const Landing *landing, const Stack *stack, guint index)
{
    const Project *project = landing->repo->project;
    const Layer *layer = stack_layer(stack, index);
    bool was_there = g_str_equal(layer->top, stack_top(stack, index));
    admit_complete(landing->repo, layer->task, layer->commit);
    event_log(project, EVENT_INFO, *layer->task, "landed", "%s %s as %.12s%s%s",
              was_there ? "was already on" : "landed on",
              json_str(project->config, "git.merge_target"), layer->commit,
              landing->remote ? ", and pushed to " : "", landing->remote ? landing->remote : "");
}

static bool land_stack(Landing *landing, const Stack *stack, const char *target, GError **error)
{
    guint height = 0;
    g_auto(Verdict) blame = {};
    if (!stack_judge(stack, &height, &blame, error) || !pulse(true, error))
        return false;
    if (!claims_stand(stack, MIN(height + 1, stack->layers->len)))
        return true;

    g_clear_error(&landing->refusal);
    if (height && !publish(landing, target, stack_top(stack, height), &landing->refusal)) {
        g_free(landing->refused_floor);
        landing->refused_floor = g_strdup(stack->floor);
        landing->refusals++;
        return true;
    }
    for (guint i = 0; i < height; i++)
        complete(landing, stack, i);
    if (blame.kind == VERDICT_PASSED)
        return true;
    g_autoptr(GError) cause = nullptr;
    return stack_send_back(stack, height, &blame, &cause) ||
           stage_contain(landing->repo->project, stack_layer(stack, height)->task, cause, error);
}

/* What the tasks are to go on top of: the target, and all that its remote has. */
static char *find_floor(Landing *landing, const Checkout *checkout, const char *target,
                        GError **error)
{
    g_autofree char *floor = landing->remote
                                 ? remote_integrate(landing->repo, landing->remote, target, error)
                                 : g_strdup(target);
    return floor && checkout_admits(checkout, target, floor, error) ? g_steal_pointer(&floor)
                                                                    : nullptr;
}

static bool run_round(Landing *landing, GError **error)
{
    g_autoptr(GError) obstacle = nullptr;
    g_auto(Checkout) checkout = {};
    g_autofree char *target = nullptr, *floor = nullptr;
    if (!checkout_open(landing->repo, &checkout, &obstacle) ||
        !(target = repo_target(landing->repo, &obstacle)) ||
        !(floor = find_floor(landing, &checkout, target, &obstacle)))
        return all_wait(landing, obstacle, error);
    if (landing->refusal &&
        (landing->refusals > MAX_RACES || g_str_equal(floor, landing->refused_floor)))
        return all_wait(landing, landing->refusal, error);

    g_auto(Stack) stack = stack_new(landing->repo, floor);
    for (jv *task = nullptr; (task = next_task(landing, task));) {
        /* An undo is excused failures that no other task is, and so is judged alone. */
        bool alone = json_has(*task, "revert");
        if (alone && stack.layers->len)
            continue;
        g_autoptr(GError) cause = nullptr;
        if (!stack_add(&stack, task, &checkout, landing->born, &cause) &&
            !stage_contain(landing->repo->project, task, cause, error))
            return false;
        if (alone && stack.layers->len)
            break;
    }
    return stack.layers->len == 0 || land_stack(landing, &stack, target, error);
}

static bool admit_all(Landing *landing, GError **error)
{
    g_autofree char *target = repo_target(landing->repo, error);
    for (guint i = 0; target && i < landing->tasks->len; i++) {
        jv *task = &g_array_index(landing->tasks, jv, i);
        g_autoptr(GError) cause = nullptr;
        if (!admit(landing->repo, task, target, &cause) &&
            !stage_contain(landing->repo->project, task, cause, error))
            return false;
    }
    return target != nullptr;
}

static bool propose_all(Landing *landing, GError **error)
{
    for (jv *task = nullptr; (task = next_task(landing, task));) {
        g_autoptr(GError) cause = nullptr;
        if (!proposal_advance(landing->repo, task, landing->born, &cause) &&
            !stage_contain(landing->repo->project, task, cause, error))
            return false;
    }
    return true;
}

static bool land_all(Landing *landing, GError **error)
{
    g_autofree char *path = project_path(landing->repo->project, "landing.lock");
    auto_fd lock = pulse_lock(path, error);
    if (lock < 0)
        return false;
    g_autoptr(GError) obstacle = nullptr;
    checkout_recover(landing->repo, &obstacle);
    if (!admit_all(landing, error))
        return false;
    if (obstacle)
        return all_wait(landing, obstacle, error);

    jv config = landing->repo->project->config;
    if (json_bool(config, "github.pull_requests"))
        return propose_all(landing, error);
    if (json_bool(config, "git.auto_push"))
        landing->remote = remote_of_target(landing->repo, nullptr);
    while (next_task(landing, nullptr))
        if (!run_round(landing, error))
            return false;
    return true;
}

bool landing_run(const Project *project, jv *tasks, jv *born, GError **error)
{
    g_auto(Landing) landing = {.repo = repo_open(project, error),
                               .tasks = g_array_new(false, false, sizeof(jv)),
                               .born = born};
    json_each(*tasks, item) {
        jv task = jv_copy(item);
        g_array_append_val(landing.tasks, task);
    }
    bool done = landing.repo && land_all(&landing, error);
    json_assign(tasks, jv_array());
    for (guint i = 0; i < landing.tasks->len; i++)
        json_append(tasks, "", g_array_index(landing.tasks, jv, i));
    return done;
}
