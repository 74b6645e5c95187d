/* The routes of a worker that is no stage of ours: its reports, and the answer to its question. */
#include "serve/routes.h"

#include "base/file.h"
#include "queue/claim.h"
#include "serve/secret.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/lease.h"

static bool show_life(Call *call, GError **error)
{
    const Project *project = call->server->project;
    const char *message = json_str(call->message, "message");
    auto_fd lease = lease_hold(project, call_token(call));
    if (!lease_beat(lease, true))
        return refuse(error, MHD_HTTP_CONFLICT, "the claim has ended");
    if (json_is(call->message, "event", "heartbeat"))
        return true;

    auto_jv status =
        JV_OBJECT(jv_string("stage"), jv_string("worker"), jv_string("reply"), jv_string(message));
    auto_jv event = event_new(EVENT_INFO, call->task, "progress", message);
    if (json_has(call->message, "data"))
        json_set(&event, "data", jv_copy(json_peek(call->message, "data")));
    lease_report(lease, status);
    event_write(project, event);
    return true;
}

/* No report can complete a task: only our own run of the tests does that. */
static bool conclude(const Call *call, jv *task, GError **error)
{
    const char *message = json_str(call->message, "message");
    if (json_is(call->message, "event", "complete")) {
        if (*message)
            json_set_str(task, "summary", message);
        task_move(task, TASK_TESTING);
        return true;
    }
    if (!*message)
        return refuse(error, MHD_HTTP_BAD_REQUEST, "a question or an error needs a message");
    if (json_is(call->message, "event", "error")) {
        task_fail(task, "%s", message);
        return true;
    }
    if (!gate_ask(task, call->server->project->config, message))
        return refuse(error, MHD_HTTP_CONFLICT, "the task has used up gates.max_questions");
    g_autofree char *asker = secret_digest(call_token(call));
    json_set_str(task, "gate.asker", asker);
    return true;
}

static bool hand_back(Call *call, GError **error)
{
    g_autoptr(Store) store = store_open(call->server->project, STORE_WRITE, error);
    if (!store || !json_assign(&call->task, store_resolve(store, call->segment, error)) ||
        !conclude(call, &call->task, error))
        return false;
    json_set_str(&call->task, "context.lease", call_token(call));
    return claim_put(store, &call->task, false, error) ? store_close(store, error)
                                                       : refuse_as(error, MHD_HTTP_CONFLICT);
}

bool workers_report(Call *call, GError **error)
{
    bool goes_on =
        json_is(call->message, "event", "heartbeat") || json_is(call->message, "event", "progress");
    return (goes_on ? show_life : hand_back)(call, error) &&
           call_send_json(call, MHD_HTTP_OK,
                          JV_OBJECT(jv_string("id"), jv_string(task_id(call->task)),
                                    jv_string("state"), jv_string(json_str(call->task, "state"))));
}

bool workers_answer(Call *call, GError **)
{
    jv gate = json_peek(call->task, "gate");
    jv told = JV_OBJECT(jv_string("answered"), jv_bool(json_has(gate, "answer")));
    if (json_has(gate, "answer"))
        json_set_str(&told, "answer", json_str(gate, "answer"));
    return call_send_json(call, MHD_HTTP_OK, told);
}
