/* The digest: what happened in a project over a period. */
#include "report/digest.h"

#include "base/process.h"
#include "queue/store.h"
#include "report/tally.h"
#include "task/event.h"
#include "task/gate.h"

static jv waiting_entry(jv task)
{
    jv gate = json_peek(task, "gate");
    GateType type = gate_type(gate);
    g_autofree char *reason = gate_holds(task) ? gate_describe(gate) : g_strdup("is held");
    jv entry = jv_object();
    json_copy_members(&entry, task, ARGV("title", "state", "author"));
    json_set_str(&entry, "task", task_id(task));
    json_set_str(&entry, "reason", reason);
    json_set_time(&entry, "since", json_time(gate, "created_at") ?: json_time(task, "updated_at"));
    bool asks = type == GATE_QUESTION || type == GATE_HUMAN_INPUT;
    json_set_printf(&entry, "next", "overseer %s %s%s",
                    task_state(task) == TASK_REVIEW ? "approve"
                    : asks                          ? "answer"
                                                    : "status",
                    task_id(task), asks ? " TEXT" : "");
    return entry;
}

static bool list_waiting(jv *digest, const Project *project, GError **error)
{
    g_autoptr(Store) store = store_open(project, STORE_READ, error);
    if (!store)
        return false;
    auto_jv held = store_select(store, "state IN ('review', 'blocked') AND open ORDER BY updated");
    json_each(held, task)
        if (!gate_holds(task) || gate_needs_a_person(task))
            json_append(digest, "waiting", waiting_entry(task));
    return store_close(store, error);
}

jv digest_make(const Project *project, Time since, Time until, GError **error)
{
    Tally *tally = tally_new(since, until);
    g_autoptr(EventTail) tail = event_tail_new(project, true);
    for (auto_jv event = jv_null(); event_tail_next(tail, &event);)
        tally_take(tally, event);
    g_autofree char *name = g_path_get_basename(project->root);
    auto_jv digest = JV_OBJECT(jv_string("project"), jv_string(name)), told = tally_finish(tally);
    json_update(&digest, told);
    json_set(&digest, "waiting", jv_array());
    return list_waiting(&digest, project, error) ? jv_copy(digest) : jv_invalid();
}

/* It names what may be shown, so that a new member is private. */
static jv without_words(jv original)
{
    jv entry = jv_object();
    json_copy_members(
        &entry, original,
        ARGV("task", "author", "state", "time", "since", "next", "attempts", "usage"));
    for (const char *const *key = ARGV("title", "reason", "error"); *key; key++)
        if (json_has(original, *key))
            json_set_str(&entry, *key, "(private)");
    return entry;
}

jv digest_redact(jv digest)
{
    jv redacted = jv_copy(digest);
    for (const char *const *list = ARGV("waiting", "failed"); *list; list++) {
        jv entries = jv_array();
        json_each(json_peek(digest, *list), entry)
            json_append(&entries, "",
                        json_has(entry, "author") ? without_words(entry) : jv_copy(entry));
        json_set(&redacted, *list, entries);
    }
    return redacted;
}
