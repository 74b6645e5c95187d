/* ov-queue put: the end of a pipeline, or a stop along it. */
#include "commands.h"

#include "base/jsonl.h"
#include "queue/claim.h"
#include "queue/edit.h"
#include "queue/run.h"
#include "task/event.h"
#include "task/lease.h"
#include "task/subtask.h"

#include <unistd.h>

static gboolean keep, report;

static bool any_failed;
static Lane away; /* the lanes whose last task found something away */

static void note_outage(jv task)
{
    Lane lane = states[state_named(json_str(task, "context.was"))].lane;
    const char *why = json_str(task, "context.away");
    away = *why ? away | lane : away & ~lane;
    if (!*why) {
        run_recover(project, lane);
    } else if (run_back_off(project, lane, why)) {
        cli_warn("%s", why);
        event_log(project, EVENT_WARN, task, "away", "%s", why);
    }
}

static bool store_one(jv *task, jv *born, GError **error)
{
    auto_jv children = jv_copy(json_peek_member(*born, task_id(*task)));
    json_del_member(born, task_id(*task)); /* they are stored with it, or never */
    g_autoptr(Store) store = open_store(STORE_WRITE, error);
    if (!store)
        return false;
    auto_jv known = store_get(store, task_id(*task));
    bool claimed = json_has(*task, "context.lease") && json_has(known, "");
    /* If the log lost the claim, as to `git clean`, its claimer must not wait for ever. */
    if (json_has(*task, "context.lease") &&
        !json_is(known, "claim.token", json_str(*task, "context.lease")))
        lease_end(project, json_str(*task, "context.lease"));
    if (!(claimed ? claim_put(store, task, keep, error) : edit_apply(store, task, error)))
        return false;
    claim_put_children(store, children);
    if (claimed && keep)
        store_spare_sync(store);
    if (claimed && !keep) /* before the lock goes, and the task is offered again */
        note_outage(*task);
    return store_close(store, error);
}

static bool pass_on(jv task, GError **error)
{
    if (keep)
        return jsonl_print(task, error);
    bool rests = json_bool(task, "context.rests");
    /* What a subtask's failure means is for its parent to say. */
    any_failed |= rests && task_state(task) == TASK_FAILED && !task_is_subtask(task);
    return (report && !rests) || print_stored(task, error);
}

static bool put(char **, GError **error)
{
    g_autoptr(JsonlReader) input = jsonl_reader_new(STDIN_FILENO, "stdin");
    auto_jv task = jv_invalid(), born = jv_object(); /* by their parents' ids */
    bool clean = true;
    for (GError *cause = nullptr; jsonl_read(input, &task, &cause);) {
        if (json_bool(task, "context.born")) {
            if (task_id_is_valid(json_str(task, "parent_task_id")))
                json_append(&born, json_str(task, "parent_task_id"), jv_copy(task));
        } else if (!cause && store_one(&task, &born, &cause)) {
            if (!pass_on(task, error))
                return false;
        } else if (error_code(cause) == OV_STOPPED &&
                   (report || json_bool(task, "context.stopped"))) {
            g_clear_error(&cause); /* someone stopped the task, and knows it */
        } else if (error_code(cause) != OV_STOPPED && json_has(task, "context.lease")) {
            return complain(&cause); /* the pipeline ends, and the claim lapses with it */
        } else {
            clean = complain(&cause);
        }
    }
    if (!clean || (report && any_failed))
        return false;
    for (Lane lane = LANE_WORK; lane <= LANE_LAND; lane++)
        if (away & lane && run_held_until(project, lane))
            return fail_as(error, OV_LATER, "%s", "");
    return true;
}

const Command put_command = {
    .name = "put",
    .summary = "Store the tasks on stdin, end their claims, and print them",
    .options = OPTIONS(
        OPTION_FLAG("keep", 0, &keep, "Keep each claim, and pass the task on to the next stage"),
        OPTION_FLAG("report", 0, &report,
                    "Print only tasks that came to rest, and exit 1 if one failed")),
    .run = put,
};
