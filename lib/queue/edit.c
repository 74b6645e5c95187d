/* People's changes to tasks, which hold even while a worker has the task. */
#include "queue/edit.h"

#include "base/process.h"
#include "queue/depend.h"
#include "task/gate.h"
#include "task/lease.h"
#include "task/request.h"

void edit_end_claim(const Project *project, jv *task)
{
    if (json_has(*task, "claim"))
        lease_end(project, json_str(*task, "claim.token"));
    json_del(task, "claim");
}

/* Notes each member of `from` that `other` has otherwise. True if one sets the task's course. */
static bool note_changes(jv *claim, jv from, jv other)
{
    bool redirects = false;
    json_each_member(from, key, value) {
        if (g_strv_contains(ARGV("claim", "context", "rev", "updated_at"), key) ||
            json_equal(value, json_peek_member(other, key)))
            continue;
        redirects |=
            g_strv_contains(ARGV("state", "round", "gates", "paused", "deleted", "owner"), key);
        if (!json_lists(*claim, "changed", key))
            json_append(claim, "changed", jv_string(key));
    }
    return redirects;
}

void edit_store(Store *store, jv *task)
{
    auto_jv old = store_get(store, task_id(*task));
    json_del(task, "claim");
    if (json_has(old, "claim")) {
        jv claim = jv_copy(json_peek(old, "claim"));
        bool redirects = note_changes(&claim, *task, old);
        redirects |= note_changes(&claim, old, *task);
        json_set(task, "claim", claim);
        if (redirects)
            edit_end_claim(store_project(store), task);
    }
    store_put(store, task);
}

bool edit_apply(Store *store, jv *record, GError **error)
{
    const char *id = task_id(*record);
    if (!task_id_is_valid(id))
        return fail(error, "the record has no valid id (ov-queue add makes new tasks)");
    auto_jv old = store_get(store, id);
    if (json_bool(old, "deleted") || (!json_has(old, "") && !*json_str(*record, "title")))
        return fail(error, "no task has the id '%s'", id);
    if (json_has(old, "") && json_has(*record, "rev") &&
        json_int(*record, "rev") != json_int(old, "rev"))
        return fail(error, "%s has changed since this record was read (read it again)", id);
    if (!json_has(*record, "rev") && !json_assign(record, request_read_changes(*record, error)))
        return false;

    auto_jv task = json_has(*record, "rev") ? jv_object() : jv_copy(old);
    json_each_member(*record, key, value) {
        if (json_has(value, ""))
            json_set_member(&task, key, jv_copy(value));
        else
            json_del_member(&task, key);
    }
    if (task_state(task) == TASK_UNKNOWN)
        return fail(error, "unknown state '%s'", json_str(task, "state"));
    if (!depend_resolve(store, &task, jv_null(), error) || !depend_check(store, task, error))
        return false;
    task_complete(&task, store_project(store)->config);
    edit_store(store, &task);
    return json_assign(record, jv_copy(task));
}

void edit_supersede(Store *store, jv task, const char *heir)
{
    auto_jv old = store_get(store, task_id(task));
    task_move(&old, TASK_CANCELLED);
    json_set_printf(&old, "error", "replaced by %s", heir);
    edit_store(store, &old);
    depend_redirect(store, task_id(old), heir);
}

void edit_start_over(jv *task)
{
    static const char *const outdated[] = {"error",       "feedback",       "attempts",
                                           "retries",     "restarts",       "verdict",
                                           "handoff_due", "conflict_files", "landing"};
    for (size_t i = 0; i < G_N_ELEMENTS(outdated); i++)
        json_del(task, outdated[i]);
    /* A gate that was asked for will open again. One that the work ran into is past. */
    bool shut = json_has(*task, "gate") && !json_has(*task, "gate.cleared_at");
    if (shut && !json_has(*task, "gate.when"))
        gate_close(task, "expired", nullptr);
    else if (shut && json_is(*task, "gate.status", "expired"))
        gate_renew(task);
    if (json_has(*task, "approval"))
        json_set_str(task, "approval.commit", "");
    json_add(task, "round", 1);
    json_set_num(task, "handoffs", 0);
    json_set_str(task, "phase", "plan");
    task_move(task, json_has(*task, "action") ? TASK_MERGING : TASK_PENDING);
    gate_open_next(task, BEFORE_PLANNING);
}
