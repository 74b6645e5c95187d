/* The privacy rule: what is said about a task reaches only its author and the host. */
#include "serve/privacy.h"

#include "base/process.h"
#include "queue/admission.h"
#include "queue/schedule.h"
#include "serve/party.h"
#include "task/gate.h"

/* Lists of what may be told, never of what may not: a new field is private until it is added. */
static const char *const open_in_row[] = {
    "id",     "state", "phase",      "priority",   "dependencies", "parent_task_id",
    "paused", "usage", "complexity", "created_at", "updated_at",   nullptr};
static const char *const own_in_row[] = {"title", "files",   "head", "commit",
                                         "error", "summary", nullptr};
static const char *const open_in_live[] = {
    "task", "running", "stage", "phase", "context_used", "context_size", "tokens_per_sec", nullptr};
static const char *const open_in_event[] = {"time", "type", "task", "state", nullptr};
static const char *const changes_of_state[] = {"added",  "state",     "needs-you", "completed",
                                               "failed", "cancelled", nullptr};
static const char *const open_events[] = {"joined", "left", "paused", "resumed", nullptr};

const char *caller_id(const Caller *caller)
{
    return json_str(caller->person, "id");
}

const char *caller_name(const Caller *caller)
{
    return caller->role == ROLE_HOST ? HOST_NAME : json_str(caller->person, "name");
}

jv caller_describe(const Caller *caller)
{
    const char *role = caller->role == ROLE_HOST ? "host" : json_str(caller->person, "role");
    return JV_OBJECT(jv_string("name"), jv_string(caller_name(caller)), jv_string("role"),
                     jv_string(role));
}

bool caller_may_read(const Caller *caller, const char *reader)
{
    return caller->role == ROLE_HOST ||
           (caller->role == ROLE_MEMBER && g_str_equal(caller_id(caller), reader));
}

void view_clear(View *view)
{
    json_clear(&view->whole);
    json_clear(&view->open);
    g_clear_pointer(&view->reader, g_free);
}

jv view_for(const View *view, const Caller *caller)
{
    return caller_may_read(caller, view->reader) ? view->whole : view->open;
}

const char *privacy_reader(jv task)
{
    return json_str(task, "author.id");
}

static const char *need_of(jv task)
{
    GateType type = gate_type(json_peek(task, "gate"));
    if (admission_awaits_screening(task))
        return "screening";
    if (task_state(task) == TASK_REVIEW)
        return admission_awaits_host(task) ? "admission" : "approval";
    if (gate_holds(task) && (type == GATE_QUESTION || type == GATE_HUMAN_INPUT))
        return "answer";
    return gate_holds(task) && !gate_due(task) ? "clearing" : nullptr;
}

View privacy_row(Store *store, jv task)
{
    const char *by = json_has(task, "author.name") ? json_str(task, "author.name") : HOST_NAME;
    const char *need = need_of(task);
    jv open = jv_object();
    json_copy_members(&open, task, open_in_row);
    json_set_str(&open, "by", by);
    if (need)
        json_set_str(&open, "needs", need);

    jv whole = jv_copy(open);
    g_autofree char *wait = schedule_describe(store, task);
    json_copy_members(&whole, task, own_in_row);
    if (wait)
        json_set_str(&whole, "waiting", wait);
    if (g_strcmp0(need, "answer") == 0)
        json_set_str(&whole, "question", json_str(task, "gate.message"));

    /* A request that has not arrived goes by its file's name, which tells what it asks. */
    json_del(&open, "dependencies");
    json_each(json_peek(task, "dependencies"), dependency)
        if (task_id_is_valid(json_str(dependency, "")))
            json_append(&open, "dependencies", jv_copy(dependency));
    json_set_bool(&open, "private", true);
    json_set_printf(&open, "title", "A task from %s", by);
    return (View){whole, open, g_strdup(privacy_reader(task))};
}

View privacy_record(Store *store, jv task)
{
    View view = privacy_row(store, task);
    json_update(&view.whole, task);
    json_del(&view.whole, "claim"); /* its token is the right to store the task */
    json_del(&view.whole, "context");
    return view;
}

View privacy_closed(jv value, const char *reader)
{
    return (View){jv_copy(value), jv_null(), g_strdup(reader)};
}

View privacy_open(jv value)
{
    return (View){jv_copy(value), jv_copy(value), g_strdup("")};
}

View privacy_live(jv live, const char *reader)
{
    View view = privacy_closed(live, reader);
    json_copy_members(&view.open, live, open_in_live);
    return view;
}

View privacy_event(jv event, const char *reader)
{
    const char *type = json_str(event, "type");
    if (!json_has(event, "task") && g_strv_contains(open_events, type))
        return privacy_open(event);
    View view = privacy_closed(event, reader);
    if (json_has(event, "task") && g_strv_contains(changes_of_state, type)) {
        json_copy_members(&view.open, event, open_in_event);
        json_set_str(&view.open, "level", "info");
        json_set_str(&view.open, "message", json_str(event, "state"));
    }
    return view;
}
