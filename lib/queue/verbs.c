/* What people can say to a task. */
#include "queue/verbs.h"

#include "base/process.h"
#include "queue/admission.h"
#include "queue/claim.h"
#include "queue/edit.h"
#include "queue/kin.h"
#include "queue/run.h"
#include "queue/sync.h"
#include "task/event.h"
#include "task/gate.h"

static bool refuse(jv task, const char *wanted, GError **error)
{
    return fail(error, "%s is %s, not %s", task_id(task), states[task_state(task)].name, wanted);
}

static bool has_text(const Saying *saying)
{
    return saying->text && *saying->text;
}

static void end_task(jv *task, State state, const char *how, const Saying *saying)
{
    task_move(task, state);
    json_set_printf(task, "error", "%s by %s%s%s", how, saying->by, has_text(saying) ? ": " : "",
                    has_text(saying) ? saying->text : "");
}

static bool is_unfinished(jv task, GError **error)
{
    return !states[task_state(task)].finished ||
           fail(error, "%s is already %s", task_id(task), json_str(task, "state"));
}

/* The Go Overseer held tasks with no gate, at any phase. */
static State resume_by_phase(jv task)
{
    if (json_is(task, "phase", "test") || json_is(task, "phase", "debug"))
        return TASK_MERGING;
    return json_is(task, "phase", "implement") ? TASK_IMPLEMENTING : TASK_PLANNING;
}

bool verb_approve(Store *, jv *task, const Saying *saying, GError **error)
{
    const char *head = json_str(*task, "head");
    if (admission_awaits_host(*task)) { /* which says nothing about the change to come */
        gate_close(task, "cleared", saying->by);
        return true;
    }
    if (task_state(*task) != TASK_REVIEW)
        return refuse(*task, "in review", error);
    if (has_text(saying) && !g_str_has_prefix(head, saying->text))
        return fail(error, "%s is now at %.12s, not %s; look at it again", task_id(*task), head,
                    saying->text);
    Time deadline = json_time(*task, "gate.timeout");
    if (json_has(*task, "action") && deadline && deadline <= time_now())
        return fail(error, "the proposal %s has expired (propose it again)", task_id(*task));

    json_set_str(task, "approval.commit", head);
    json_set_str(task, "approval.by", saying->by);
    json_set_time(task, "approval.at", time_now());
    json_set_bool(task, "requires_approval", false);
    if (gate_holds(*task))
        gate_close(task, "cleared", saying->by);
    else
        task_move(task, resume_by_phase(*task));
    return true;
}

bool verb_deny(Store *, jv *task, const Saying *saying, GError **error)
{
    if (admission_awaits_host(*task) || admission_awaits_screening(*task)) {
        /* The gate stays shut, so that a retry asks again. */
        end_task(task, TASK_FAILED, "denied", saying);
        return true;
    }
    if (task_state(*task) != TASK_REVIEW)
        return refuse(*task, "in review", error);
    if (gate_holds(*task) && json_has(*task, "gate.when")) /* it was asked for, and still is */
        json_set_bool(task, "requires_approval", true);
    if (gate_holds(*task))
        gate_close(task, "failed", saying->by);
    if (!has_text(saying) || json_has(*task, "action")) { /* a proposal has no work to mend */
        end_task(task, TASK_FAILED, "denied", saying);
        return true;
    }
    g_autofree char *feedback =
        g_strconcat("A person reviewed the change, and asks for this:\n\n", saying->text, nullptr);
    json_del(task, "attempts");
    task_send_back(task, feedback);
    return true;
}

bool verb_answer(Store *, jv *task, const Saying *saying, GError **error)
{
    GateType type = gate_type(json_peek(*task, "gate"));
    if (!gate_holds(*task) || (type != GATE_QUESTION && type != GATE_HUMAN_INPUT))
        return refuse(*task, "waiting for an answer", error);
    if (!has_text(saying))
        return fail(error, "the answer is empty");
    json_set_str(task, "gate.answer", saying->text);
    gate_close(task, "cleared", saying->by);
    return true;
}

bool verb_cancel(Store *store, jv *task, const Saying *saying, GError **error)
{
    if (!is_unfinished(*task, error))
        return false;
    end_task(task, TASK_CANCELLED, "cancelled", saying);
    auto_jv descendants =
        store_select(store, "id IN " LINEAGE " AND id != %Q AND open ORDER BY rowid",
                     task_id(*task), task_id(*task));
    json_each(descendants, item) {
        auto_jv child = jv_copy(item);
        end_task(&child, TASK_CANCELLED, "cancelled", saying);
        edit_store(store, &child);
    }
    return true;
}

bool verb_retry(Store *store, jv *task, const Saying *, GError **error)
{
    State state = task_state(*task);
    if (state != TASK_FAILED && state != TASK_CANCELLED &&
        (state != TASK_BLOCKED || gate_due(*task)))
        return refuse(*task, "failed, cancelled or stuck", error);
    if (kin_is_unwanted(store, *task))
        return fail(error, "%s is a subtask of %s, which no longer waits for it", task_id(*task),
                    json_str(*task, "subtask.of"));
    json_del(task, "paused");
    edit_start_over(task);
    return true;
}

bool verb_pause(Store *, jv *task, const Saying *, GError **error)
{
    json_set_bool(task, "paused", true);
    return is_unfinished(*task, error);
}

bool verb_resume(Store *, jv *task, const Saying *, GError **error)
{
    bool paused = json_bool(*task, "paused");
    json_del(task, "paused");
    return paused || refuse(*task, "paused", error);
}

bool verb_gate(Store *store, jv *task, const Saying *saying, GError **error)
{
    auto_jv gate = gate_read(saying->gate, store_project(store)->config, error);
    if (!json_ok(gate) || !is_unfinished(*task, error))
        return false;
    State course =
        gate_holds(*task) ? state_named(json_str(*task, "gate.resume")) : task_state(*task);
    if (states[course].lane == LANE_LAND)
        json_set_str(&gate, "when", "landing");
    json_append(task, "gates", jv_copy(gate));
    if (states[task_state(*task)].lane == LANE_WORK)
        gate_open_next(task, BEFORE_PLANNING);
    return true;
}

bool verb_clear(Store *, jv *task, const Saying *saying, GError **error)
{
    if (task_state(*task) == TASK_REVIEW)
        return fail(error, "%s is in review (overseer approve %s)", task_id(*task), task_id(*task));
    if (admission_awaits_screening(*task))
        return fail(error, "only ov-screen clears the screening of %s ('overseer host' runs it)",
                    task_id(*task));
    if (!gate_holds(*task))
        return refuse(*task, "blocked at a gate", error);
    gate_close(task, "cleared", saying->by);
    return true;
}

bool verb_adopt(Store *store, jv *task, const Saying *, GError **error)
{
    g_autofree char *clone = sync_clone_name(store_project(store));
    if (clone)
        json_set_str(task, "owner", clone);
    else
        json_del(task, "owner");
    json_add(task, "round", 1); /* which outranks whatever the old owner has done since */
    return is_unfinished(*task, error);
}

jv verb_apply(const Project *project, Verb *verb, const char *id, const Saying *saying,
              GError **error)
{
    g_autoptr(Store) store = store_open(project, STORE_WRITE, error);
    auto_jv task = store ? store_resolve(store, id, error) : jv_invalid();
    if (!json_ok(task) || !verb(store, &task, saying, error))
        return jv_invalid();
    edit_store(store, &task);
    return store_close(store, error) ? jv_copy(task) : jv_invalid();
}

bool verb_pause_queue(const Project *project, bool paused, GError **error)
{
    g_autoptr(Store) store = store_open(project, STORE_WRITE, error);
    if (!store || !run_set_paused(project, paused, error))
        return false;
    if (paused)
        claim_end_all(store);
    event_log(project, EVENT_INFO, jv_null(), paused ? "paused" : "resumed", "the queue is %s",
              paused ? "paused" : "running");
    return store_close(store, error);
}

void verb_remove(Store *store, jv task)
{
    /* The state stays, for the tasks that depend on this one. */
    auto_jv tombstone = jv_object();
    json_copy_members(&tombstone, task, ARGV("id", "state", "source", "parent_task_id"));
    json_set_bool(&tombstone, "deleted", true);
    edit_store(store, &tombstone);
}
