/* ov-queue claim: the head of a pipeline. */
#include "commands.h"

#include "base/file.h"
#include "base/jsonl.h"
#include "base/watch.h"
#include "queue/claim.h"
#include "queue/run.h"
#include "task/lease.h"

/* How long we stay for a task that the other lane should take, and may hand to us. */
constexpr Time PATIENCE = 2 * SECOND;
/* How long a lone worker waits for its last task to land. A task that starts from that work cannot
 * conflict with it, and its own tree is then the one that lands, with no second run of the tests.
 * Beside other workers the target moves anyway, and the wait would only idle a server. */
constexpr Time LANDING_WAIT = SECOND;

static gboolean draining;
static char *lane_name, *only;

static bool print_all(jv tasks, GError **error)
{
    json_each(tasks, task)
        if (!jsonl_print(task, error))
            return false;
    return true;
}

static bool claim_once(const Shift *shift, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_WRITE, error);
    auto_jv tasks = store ? claim_next(store, shift, nullptr, error) : jv_invalid();
    return json_ok(tasks) && store_close(store, error) && print_all(tasks, error);
}

/* Its times are on the steady clock. */
typedef struct {
    const Shift *shift;
    GArray *leases;  /* of the tasks that are in our pipeline */
    Time busy_until; /* when we give up on there being more */
    Time wake;
    bool leaves;
    char *last;   /* the id of the task that we fed last */
    Time emptied; /* when the pipeline gave it back */
} Drain;

static void drain_clear(Drain *drain)
{
    g_array_unref(drain->leases);
    g_free(drain->last);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Drain, drain_clear)

static gint64 count_workers(Store *store)
{
    return index_number(store_index(store),
                        "SELECT count(*) FROM tasks WHERE token NOT NULL AND +lane = 1");
}

static bool awaits_landing(Store *store, const Drain *drain)
{
    auto_jv last = store_get(store, drain->last);
    return drain->shift->lanes == LANE_WORK && task_state(last) == TASK_MERGING &&
           time_steady() < drain->emptied + LANDING_WAIT && !count_workers(store);
}

/* False if the watchdog has broken the pipeline: a task fed to it now would get the blame. */
static bool drop_ended_leases(Drain *drain)
{
    for (guint i = drain->leases->len; i-- > 0;) {
        int lease = g_array_index(drain->leases, int, i);
        if (lease_holder_was_killed(lease))
            return false;
        if (!lease_beat(lease, false)) {
            g_array_remove_index(drain->leases, i);
            drain->emptied = time_steady();
            drain->busy_until = drain->emptied + PATIENCE;
        }
    }
    return true;
}

/* Feeds the pipeline if it is empty, and works out when to look again. */
static bool feed(Drain *drain, GError **error)
{
    Time began = time_steady(), began_by_wall = time_now();
    g_autoptr(Store) store = open_store(STORE_WRITE, error);
    if (!store)
        return false;
    claim_reap(store);
    if (!drop_ended_leases(drain))
        return store_close(store, error) && fail_as(error, OV_STOPPED, "the pipeline has gone");
    if ((drain->leaves = !drain->leases->len && run_round_has_ended(project)))
        return store_close(store, error);
    bool awaits = !drain->leases->len && awaits_landing(store, drain);
    auto_jv tasks = drain->leases->len || awaits || run_is_over()
                        ? jv_array()
                        : claim_next(store, drain->shift, drain->leases, error);
    json_each(tasks, task) {
        g_free(drain->last);
        drain->last = g_strdup(task_id(task));
    }

    Shift other = {BOTH_LANES & ~drain->shift->lanes, drain->shift->only};
    if (awaits || schedule_run_is_busy(store)) {
        drain->busy_until = time_steady() + PATIENCE;
    } else {
        g_autoptr(GArray) theirs = schedule_offer(store, &other, 1);
        drain->busy_until = theirs->len ? drain->busy_until : 0;
    }
    if (drain->leases->len) { /* we are only a watchdog now, and share that work with the others */
        drain->wake = began + MAX(count_workers(store), 1) * CLAIM_CHECK;
    } else if (awaits) {
        drain->wake = drain->emptied + LANDING_WAIT;
    } else {
        Time due = schedule_wake(store, began_by_wall);
        drain->wake = MIN(due ? began + (due - began_by_wall) : G_MAXINT64, drain->busy_until);
    }
    if ((drain->leaves = !drain->leases->len && time_steady() >= drain->busy_until))
        run_end_round(project);
    return json_ok(tasks) && store_close(store, error) && print_all(tasks, error);
}

static bool is_occupied(const Drain *drain)
{
    bool stand = drain->leases->len;
    for (guint i = 0; stand && i < drain->leases->len; i++) {
        int lease = g_array_index(drain->leases, int, i);
        stand = lease_beat(lease, false) && !lease_holder_was_killed(lease);
    }
    return stand && time_steady() < drain->wake;
}

/* Work can come to us for as long as any worker of this run has some. */
static bool drain(const Shift *shift, GError **error)
{
    GArray *leases = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(leases, (GDestroyNotify)fd_close);
    g_auto(Drain) drain = {shift, leases, .busy_until = time_steady() + PATIENCE};
    auto_fd watch = open_project(error) ? watch_new(error) : -1;
    while (watch >= 0 && watch_add(watch, project->tasks, error) && feed(&drain, error)) {
        if (drain.leaves)
            return true;
        /* If every worker opened the store at each write, the cost would grow as their square. */
        do
            watch_wait(watch, drain.wake - time_steady());
        while (is_occupied(&drain) && !stdout_is_abandoned());
        if (stdout_is_abandoned())
            return fail_as(error, OV_STOPPED, "the pipeline has gone");
    }
    return false;
}

static bool claim(char **, GError **error)
{
    Shift shift = {BOTH_LANES, only};
    if (lane_name)
        shift.lanes = g_str_equal(lane_name, "work")   ? LANE_WORK
                      : g_str_equal(lane_name, "land") ? LANE_LAND
                                                       : LANE_NONE;
    if (!shift.lanes)
        return fail_as(error, OV_MISUSE, "the lanes are work and land, not '%s'", lane_name);
    auto_jv taken = take_in(error);
    if (!json_ok(taken))
        return false;
    return draining ? drain(&shift, error) : claim_once(&shift, error);
}

const Command claim_command = {
    .name = "claim",
    .summary = "Take in the drop folder, claim the task whose turn it is, and print it",
    .options = OPTIONS(
        OPTION_FLAG("drain", 0, &draining,
                    "Feed the next when the last has come back, until no more can come"),
        OPTION_TEXT("lane", 0, "LANE", &lane_name,
                    "Only tasks to work on (work), or gates and landings (land)"),
        OPTION_TEXT("only", 0, "ID", &only, "Only the task with this whole id, and its children")),
    .run = claim,
};
