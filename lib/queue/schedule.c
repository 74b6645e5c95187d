/* The scheduler: which tasks may be claimed now, and in what order. */
#include "queue/schedule.h"

#include "queue/depend.h"
#include "queue/kin.h"
#include "queue/run.h"
#include "queue/sync.h"
#include "task/gate.h"
#include "task/lease.h"
#include "task/subtask.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

/* How long a plain claim may be on its way between two stages. */
constexpr Time UNHELD_SPAN = 30 * SECOND;

ClaimHealth schedule_health(const Project *project, jv task)
{
    g_auto(LeaseView) lease = lease_look(project, json_str(task, "claim.token"));
    GTimeSpan patience = json_int(project->config, "workers.idle_timeout_secs") * SECOND;
    if (lease.held) /* progress is noted to the second */
        return patience && lease.idle > patience + SECOND ? CLAIM_STUCK : CLAIM_LIVE;

    /* A claim has a group only if its claimer does not stay to hold the lease. It is 0 for one
     * that began outside our PID namespace, and only time can then tell. */
    pid_t group = (pid_t)json_int(task, "claim.group");
    bool group_lives = json_has(task, "claim.group") && (kill(-group, 0) == 0 || errno != ESRCH);
    return lease.exists && group_lives && lease.idle < UNHELD_SPAN ? CLAIM_LIVE : CLAIM_ABANDONED;
}

jv schedule_claimed(Store *store)
{
    return store_select(store, "token NOT NULL");
}

bool schedule_run_is_busy(Store *store)
{
    auto_jv claimed = schedule_claimed(store);
    json_each(claimed, task)
        if (json_int(task, "claim.run") == run_id())
            return true;
    return false;
}

/* Two scopes can overlap only if the part of one before any wildcard begins the other's. */
static bool patterns_overlap(const char *a, const char *b)
{
    a += g_str_has_prefix(a, "./") ? 2 : 0;
    b += g_str_has_prefix(b, "./") ? 2 : 0;
    if (g_str_equal(a, ".") || g_str_equal(b, "."))
        return true;
    size_t shared = 0;
    while (a[shared] && a[shared] == b[shared] && !strchr("*?[", a[shared]))
        shared++;
    if ((a[shared] && strchr("*?[", a[shared])) || (b[shared] && strchr("*?[", b[shared])))
        return true;
    const char *longer = a[shared] ? a : b;
    return !(a[shared] && b[shared]) &&
           (!longer[shared] || longer[shared] == '/' || (shared && longer[shared - 1] == '/'));
}

static jv scoped_and_moving(Store *store)
{
    return store_select(store, "(" ACTIVE " OR state = 'conflict') AND lane AND scoped");
}

/* Whether the task would have to wait for the other, if they had a file in common. None waits for
 * a task that may itself be waiting for it. */
static bool yields_to(const Project *project, jv task, jv other)
{
    if (json_is(task, "id", task_id(other)) || json_is(task, "parent_task_id", task_id(other)))
        return false;
    /* One that comes back from a gate or a review may find that a rival has begun meanwhile. */
    if (task_state(task) != TASK_PENDING)
        return json_int(other, "claim.lane") == LANE_WORK &&
               schedule_health(project, other) == CLAIM_LIVE;
    if (json_has(task, "resolves"))
        return task_state(other) != TASK_CONFLICT;
    return !task_is_subtask(task) || !split_is_waiting(other);
}

/* The id of the one of `others` whose scope is in the way of this task's, or nullptr. */
static const char *scope_rival(const Project *project, jv task, jv others)
{
    /* Resolutions of one file take turns. */
    const char *scope = json_has(task, "resolves") ? "conflict_files" : "files";
    jv ours = json_peek(task, scope);
    json_each(others, other) {
        jv theirs = json_peek(other, scope);
        json_each(ours, a)
            json_each(theirs, b)
                if (patterns_overlap(json_str(a, ""), json_str(b, "")) &&
                    yields_to(project, task, other))
                    return task_id(other);
    }
    return nullptr;
}

#define PARENT_IS_PAUSED                                                                           \
    "EXISTS (SELECT 1 FROM tasks AS p WHERE p.id = tasks.parent AND p.state = 'implementing' AND " \
    "NOT p.lane)"

/* The SQL for a task that is ours to take now. A gate that was checked in the future, as it seems
 * once the clock has been put back, is due. */
static char *takeable(Store *store, const Shift *shift)
{
    const Project *project = store_project(store);
    g_autoptr(GString) lapsed = g_string_new("''");
    auto_jv claimed = schedule_claimed(store);
    json_each(claimed, task)
        if (schedule_health(project, task) != CLAIM_LIVE)
            g_string_append_printf(lapsed, ", '%s'", task_id(task));
    g_autofree char *clone = sync_clone_name(project);
    Time now = time_now();
    return sqlite3_mprintf(
        "unmet = 0 AND (+wake <= %lld OR +state = 'blocked' AND updated > %lld)"
        " AND (+token IS NULL OR +id IN (%s))"
        " AND coalesce(owner = %Q, owner IS NULL) AND NOT " PARENT_IS_PAUSED "%z",
        now, now, lapsed->str, clone,
        shift->only ? sqlite3_mprintf(" AND +id IN " LINEAGE, shift->only) : nullptr);
}

static void add_work(Store *store, const char *clause, GArray *ready, guint limit)
{
    auto_jv moving = scoped_and_moving(store);
    g_autoptr(GArray) places =
        index_places(store_index(store),
                     "SELECT offset, length FROM tasks INDEXED BY turn WHERE lane = 1 AND %s"
                     " ORDER BY started DESC, priority DESC, due, created, rowid LIMIT %lld",
                     clause, json_len(moving, "") ? (gint64)-1 : (gint64)limit);
    for (guint i = 0; i < places->len && ready->len < limit; i++) {
        Place place = g_array_index(places, Place, i);
        auto_jv task = json_len(moving, "") ? store_read(store, place) : jv_null();
        if (!scope_rival(store_project(store), task, moving))
            g_array_append_val(ready, place);
    }
}

GArray *schedule_ready(Store *store, const Shift *shift, guint limit)
{
    char *clause = takeable(store, shift);
    GArray *ready =
        store_find(store, "lane = 2 AND %s ORDER BY priority DESC, due, created, rowid LIMIT %lld",
                   clause, (gint64)(shift->lanes & LANE_LAND ? limit : 0));
    if (shift->lanes & LANE_WORK && ready->len < limit)
        add_work(store, clause, ready, limit);
    sqlite3_free(clause);
    return ready;
}

static bool has_free_seat(Store *store, Lane lane)
{
    const Project *project = store_project(store);
    gint64 seats = lane == LANE_WORK ? MAX(json_int(project->config, "workers.count"), 1) : 1;
    auto_jv claimed = schedule_claimed(store);
    json_each(claimed, task)
        seats -=
            json_int(task, "claim.lane") == lane && schedule_health(project, task) == CLAIM_LIVE;
    return seats > 0;
}

GArray *schedule_offer(Store *store, const Shift *shift, guint limit)
{
    const Project *project = store_project(store);
    Shift open = {LANE_NONE, shift->only};
    for (Lane lane = LANE_WORK; lane <= LANE_LAND && !run_is_paused(project); lane++)
        if (shift->lanes & lane && run_held_until(project, lane) <= time_now() &&
            (shift->lanes != lane || shift->only || has_free_seat(store, lane)))
            open.lanes |= lane;
    return schedule_ready(store, &open, limit);
}

/* CROSS JOIN makes SQLite start from the few that did not land. A sibling need only end. */
GArray *schedule_stranded(Store *store, guint limit)
{
    return index_places(
        store_index(store),
        "SELECT DISTINCT t.offset, t.length FROM ("
        " SELECT id, parent FROM tasks WHERE state IN ('failed', 'cancelled') UNION ALL"
        " SELECT id, parent FROM tasks INDEXED BY removed WHERE deleted AND state != 'completed'"
        ") AS lost CROSS JOIN needs ON need = lost.id CROSS JOIN tasks AS t ON t.id = task"
        " WHERE t.state = 'pending' AND t.lane AND (t.parent = lost.parent) IS NOT true LIMIT %u",
        limit);
}

Time schedule_wake(Store *store, Time now)
{
    Index *index = store_index(store);
    Time wake = 0;
    const Time times[] = {
        index_number(index, "SELECT min(wake) FROM tasks WHERE wake > 0 AND wake > %lld", now),
        index_number(index, "SELECT %lld FROM tasks WHERE token NOT NULL", now + CLAIM_CHECK),
        run_held_until(store_project(store), LANE_WORK),
        run_held_until(store_project(store), LANE_LAND),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        if (times[i] > now && (!wake || times[i] < wake))
            wake = times[i];
    return wake;
}

char *schedule_describe(Store *store, jv task)
{
    State state = task_state(task);
    g_autofree char *clone =
        json_has(task, "owner") ? sync_clone_name(store_project(store)) : nullptr;
    if (states[state].finished)
        return nullptr;
    if (json_bool(task, "paused"))
        return g_strdup("paused");
    if (gate_holds(task))
        return gate_describe(json_peek(task, "gate"));
    if (json_has(task, "owner") && g_strcmp0(clone, json_str(task, "owner")) != 0)
        return g_strdup_printf("belongs to the clone %s", json_str(task, "owner"));
    if (state == TASK_CONFLICT) {
        g_autofree char *files = json_join(task, "conflict_files", ", ");
        return g_strconcat("waits for the resolution of ", files, nullptr);
    }
    if (state != TASK_PENDING)
        return kin_describe(store, task);
    if (json_time(task, "defer_until") > time_now()) {
        g_autofree char *until = time_show(json_time(task, "defer_until"), TIME_TO_THE_MINUTE);
        return g_strconcat("deferred until ", until, nullptr);
    }
    char *dependency = depend_describe(store, task);
    auto_jv moving = !dependency && (json_len(task, "files") || json_has(task, "resolves"))
                         ? scoped_and_moving(store)
                         : jv_null();
    const char *rival = scope_rival(store_project(store), task, moving);
    return rival ? g_strdup_printf("waits for %s, which works on the same files", rival)
                 : dependency;
}
