/* What a change to a task means to others: the event, the notification, the lessons, the spans. */
#include "queue/news.h"

#include "base/file.h"
#include "base/process.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/lesson.h"
#include "task/subtask.h"

static bool is_change(jv old, jv task)
{
    static const char *const telling[] = {"state",        "gate.type", "gate.status",
                                          "gate.message", "round",     "deleted"};
    for (size_t i = 0; i < G_N_ELEMENTS(telling); i++)
        if (!json_equal(json_peek(old, telling[i]), json_peek(task, telling[i])))
            return true;
    return false;
}

bool news_is_rest(jv old, jv task)
{
    State state = task_state(task);
    return (states[state].finished || state == TASK_REVIEW || state == TASK_BLOCKED) &&
           is_change(old, task);
}

static jv describe(jv old, jv task)
{
    State state = task_state(task);
    const char *title = json_str(task, "title"), *name = states[state].name;
    g_autofree char *wait = gate_holds(task) ? gate_describe(json_peek(task, "gate")) : nullptr;
    g_autofree char *landed =
        g_strdup_printf("landed as %.12s: %s", json_str(task, "commit"), title);
    if (json_bool(task, "deleted"))
        return event_new(EVENT_INFO, task, "removed", "removed");
    if (gate_needs_a_person(task) && !json_is(task, "gate.type", "screening"))
        return event_new(EVENT_WARN, task, "needs-you", wait);
    if (!json_has(old, "")) {
        g_autofree char *added = g_strconcat("added: ", title, nullptr);
        return event_new(EVENT_INFO, task, "added", added);
    }
    if (state == TASK_COMPLETED)
        return event_new(EVENT_INFO, task, name, json_has(task, "commit") ? landed : name);
    if (state == TASK_FAILED)
        return event_new(EVENT_ERROR, task, name, json_str(task, "error"));
    return event_new(EVENT_INFO, task, state == TASK_CANCELLED ? name : "state",
                     wait ? wait : name);
}

jv news_of(jv old, jv task)
{
    if (!is_change(old, task))
        return jv_invalid();
    jv event = describe(old, task);
    json_copy_members(&event, task, ARGV("title", "state", "commit", "error", "parent_task_id"));
    if (gate_holds(task))
        json_copy_members(&event, task, ARGV("gate.type"));
    if (states[task_state(task)].finished)
        json_copy_members(&event, task,
                          ARGV("created_at", "usage", "attempts", "approval.by", "verdict.proved",
                               "verdict.reason", "author"));
    if (task_state(task) == TASK_COMPLETED && !json_has(task, "verdict")) /* as a release is */
        json_copy_members(&event, task, ARGV("summary"));
    if (task_is_subtask(task))
        json_set_bool(&event, "subtask", true);
    return JV_OBJECT(jv_string("event"), event, jv_string("old"), jv_copy(old), jv_string("task"),
                     jv_copy(task));
}

/* Detached, so that a slow command holds up no worker; a shell stays to log its failure. */
static void notify(const Project *project, jv event)
{
    g_autofree char *json = json_dump(event);
    g_autofree char *line = g_strconcat(json, "\n", nullptr);
    g_autofree char *log = event_child_log(project, "notify");
    auto_jv failure =
        event_new(EVENT_ERROR, jv_null(), "notify", "notify.command failed; see notify.log");
    g_autofree char *complaint = json_dump(failure), *events = event_log_path(project);
    Process command = {ARGV("/bin/sh", "-c", "/bin/sh -c \"$0\" || printf '%s\\n' \"$1\" >>\"$2\"",
                            json_str(project->config, "notify.command"), complaint, events),
                       .folder = project->root, .input = line};
    g_autoptr(GError) error = nullptr;
    if (!process_detach(&command, log, &error))
        event_log(project, EVENT_ERROR, jv_null(), "notify", "%s", error->message);
}

void news_tell(const Project *project, jv event)
{
    event_write(project, event);
    if (json_has(project->config, "notify.command") && event_is_urgent(project, event))
        notify(project, event);
}

/* Detached, so that a collector which is down holds up nothing. */
static void send_spans(const Project *project)
{
    g_autofree char *program = path_of_program("ov-trace");
    g_autofree char *log = event_child_log(project, "trace");
    process_detach(&(Process){ARGV(program, "--unless-queued"), .folder = project->root}, log,
                   nullptr);
}

void news_publish(const Project *project, jv news)
{
    bool rests = false;
    json_each(news, item) {
        jv old = json_peek(item, "old"), task = json_peek(item, "task");
        lessons_spool(project, old, task);
        news_tell(project, json_peek(item, "event"));
        rests |= news_is_rest(old, task);
    }
    if (rests && json_has(project->config, "trace.endpoint"))
        send_spans(project);
}
