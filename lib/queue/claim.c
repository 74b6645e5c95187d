/* Claims: handing tasks to workers, and taking back what they made of them. */
#include "queue/claim.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "queue/depend.h"
#include "queue/edit.h"
#include "queue/kin.h"
#include "queue/news.h"
#include "queue/run.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/lease.h"
#include "task/subtask.h"

#include <unistd.h>

constexpr int LANDING_BATCH = 64;

/* A claim makes a task look started. If no stage got anywhere with it, it is pending still. */
static void give_back(jv *task, jv claim)
{
    if (task_state(*task) == TASK_PLANNING && json_is(claim, "was", "pending"))
        task_move(task, TASK_PENDING);
}

static void requeue(Store *store, jv *task)
{
    give_back(task, json_peek(*task, "claim"));
    edit_end_claim(store_project(store), task);
    store_put(store, task);
}

static gint64 restarts_left(const Project *project, jv task)
{
    return json_int(project->config, "workers.max_restarts") - json_int(task, "restarts");
}

static void give_up(jv *task)
{
    task_fail(task, "its worker died or got stuck %d times (overseer logs %s)",
              (int)json_int(*task, "restarts"), task_id(*task));
}

void claim_reap(Store *store)
{
    const Project *project = store_project(store);
    auto_jv claimed = schedule_claimed(store);
    json_each(claimed, item) {
        ClaimHealth health = schedule_health(project, item);
        if (health == CLAIM_LIVE)
            continue;
        if (health == CLAIM_STUCK)
            lease_kill_holder(project, json_str(item, "claim.token"));
        /* That an earlier run was stopped is not the task's fault. */
        auto_jv task = jv_copy(item);
        if (health == CLAIM_STUCK || json_int(task, "claim.run") == run_id()) {
            json_add(&task, "restarts", 1);
            event_log(project, EVENT_WARN, task, "requeued", "requeued: its worker %s",
                      health == CLAIM_STUCK ? "showed no progress, and was ended" : "died");
        }
        if (restarts_left(project, task) < -1) /* not even its failure got through */
            give_up(&task);
        requeue(store, &task);
    }
}

void claim_end_all(Store *store)
{
    auto_jv claimed = schedule_claimed(store);
    json_each(claimed, item) {
        auto_jv task = jv_copy(item);
        requeue(store, &task);
    }
}

void claim_recheck(Store *store)
{
    auto_jv waiting = store_select(store, "state = 'blocked' AND +wake > %lld", time_now());
    json_each(waiting, item) {
        auto_jv task = jv_copy(item);
        json_del(&task, "gate.check_at");
        if (gate_is_polled(json_peek(task, "gate")) && !json_has(task, "claim"))
            store_put(store, &task);
    }
}

static char *free_worker_name(Store *store, Lane lane)
{
    if (lane == LANE_LAND)
        return g_strdup("lander");
    auto_jv claimed = schedule_claimed(store), taken = jv_array();
    json_each(claimed, task)
        json_append(&taken, "", jv_copy(json_peek(task, "claim.worker")));
    for (int number = 0;; number++) {
        g_autofree char *name = g_strdup_printf("worker-%d", number);
        if (!json_lists(taken, "", name))
            return g_steal_pointer(&name);
    }
}

static void attach_context(Store *store, jv *task)
{
    auto_jv parent = store_get(store, json_str(*task, "parent_task_id"));
    jv context = jv_object();
    json_set_str(&context, "lease", json_str(*task, "claim.token"));
    json_set_str(&context, "was", json_str(*task, "claim.was"));
    if (json_has(parent, ""))
        json_set(&context, "parent", jv_copy(parent));
    json_set(&context, "children",
             store_select(store, "parent = %Q AND NOT deleted", task_id(*task)));
    if (json_has(*task, "owner") && task_state(*task) == TASK_PLANNING)
        json_set(&context, "predecessors", depend_landed_elsewhere(store, *task));
    json_set(task, "context", context);
}

static bool claim_one(Store *store, jv *task, const char *worker, GArray *leases, GError **error)
{
    const Project *project = store_project(store);
    g_autofree char *token = text_random_hex(16);
    int lease = lease_create(project, token, error);
    if (lease < 0)
        return false;
    if (leases)
        g_array_append_val(leases, lease);
    else
        close(lease);

    task_complete(task, project->config);
    State state = task_state(*task);
    if (json_time(*task, "updated_at") > time_now()) /* the clock was put back */
        json_del(task, "gate.check_at");
    json_set_str(task, "claim.token", token);
    json_set_str(task, "claim.worker", worker);
    json_set_time(task, "claim.at", time_now());
    json_set_str(task, "claim.was", states[state].name);
    json_set_num(task, "claim.lane", states[state].lane);
    json_set_num(task, "claim.run", run_id());
    if (!leases)
        json_set_num(task, "claim.group", getpgrp());
    kin_start(store, task);
    if (task_state(*task) == TASK_PENDING)
        task_move(task, TASK_PLANNING);
    store_put(store, task);
    attach_context(store, task);

    /* It ends on its way through the pipeline, so that the run reports it like any other. */
    kin_drop_if_idle(store, task);
    if (restarts_left(project, *task) < 0)
        give_up(task);
    return true;
}

jv claim_next(Store *store, const Shift *shift, GArray *leases, GError **error)
{
    store_spare_sync(store);
    claim_reap(store);
    auto_jv ready = store_read_all(
        store, schedule_offer(store, shift, shift->lanes == LANE_LAND ? LANDING_BATCH : 1));
    auto_jv tasks = jv_array();
    json_each(ready, item) {
        auto_jv task = jv_copy(item);
        g_autofree char *worker = free_worker_name(store, states[task_state(task)].lane);
        if (!claim_one(store, &task, worker, leases, error))
            return jv_invalid();
        if (item_index + 1 < json_len(ready, ""))
            json_set_bool(&task, "context.more", true);
        json_append(&tasks, "", jv_copy(task));
    }
    return jv_copy(tasks);
}

/* The worker's record, but for what is the store's own and what people have changed meanwhile. */
static jv reconcile(jv stored, jv worked)
{
    jv task = jv_copy(worked), changed = json_peek(stored, "claim.changed");
    auto_jv kept = jv_array();
    for (const char *const *key = ARGV("claim", "rev", "updated_at", "context"); *key; key++)
        json_append(&kept, "", jv_string(*key));
    json_each(changed, key)
        json_append(&kept, "", jv_copy(key));
    json_each(kept, key) {
        jv value = json_peek_member(stored, json_str(key, ""));
        if (json_has(value, ""))
            json_set_member(&task, json_str(key, ""), jv_copy(value));
        else
            json_del_member(&task, json_str(key, ""));
    }
    return task;
}

/* Its request can then be asked again. */
static void mark_undone(Store *store, jv undo)
{
    auto_jv task = store_get(store, json_str(undo, "undoes"));
    if (task_state(task) != TASK_COMPLETED)
        return;
    json_set_str(&task, "undone_by", task_id(undo));
    store_put(store, &task);
}

bool claim_put(Store *store, jv *task, bool keep, GError **error)
{
    auto_jv stored = store_get(store, task_id(*task));
    auto_jv context = jv_copy(json_peek(*task, "context"));
    bool stands = json_is(stored, "claim.token", json_str(context, "lease"));
    /* A landing is a fact, whatever became of the claim. */
    bool landed = task_state(*task) == TASK_COMPLETED && json_has(*task, "commit") &&
                  task_state(stored) != TASK_COMPLETED && !json_bool(stored, "deleted");
    if (!stands && !landed)
        return fail_as(error, OV_STOPPED,
                       "%s was not stored: its claim has ended, and it is now %s", task_id(*task),
                       json_bool(stored, "deleted") ? "removed" : json_str(stored, "state"));
    if (task_state(*task) == TASK_UNKNOWN)
        task_fail(task, "a stage gave it the unknown state '%s'", json_str(*task, "state"));

    json_assign(task, reconcile(stored, *task));
    if (json_has(context, "away") || json_bool(context, "stopped"))
        give_back(task, json_peek(stored, "claim"));
    if (!keep)
        edit_end_claim(store_project(store), task);
    if (!json_equal(*task, stored))
        store_put(store, task);
    if (landed && json_has(*task, "undoes"))
        mark_undone(store, *task);
    if (landed && task_is_subtask(*task))
        kin_note_landing(store, *task);
    if (news_is_rest(stored, *task))
        json_set_bool(&context, "rests", true);
    json_set(task, "context", jv_copy(context));
    return true;
}

void claim_put_children(Store *store, jv children)
{
    json_each(children, item) {
        auto_jv child = jv_copy(item), known = store_get(store, task_id(item));
        if (!json_has(known, "") && task_id_is_valid(task_id(child))) {
            task_complete(&child, store_project(store)->config);
            store_put(store, &child);
        }
    }
}
