/* A task that was split, and its subtasks: what the store does for one as the other moves. */
#include "queue/kin.h"

#include "queue/edit.h"
#include "queue/verbs.h"
#include "task/subtask.h"

static jv open_children(Store *store, jv task)
{
    return store_select(store, "parent = %Q AND open", task_id(task));
}

static void start_subtask(Store *store, jv *task)
{
    auto_jv parent = store_get(store, json_str(*task, "subtask.of"));
    if (!json_has(*task, "head")) {
        json_set_str(task, "base", json_str(parent, "head"));
        json_set_str(task, "head", json_str(parent, "head"));
    }
    task_move(task, TASK_IMPLEMENTING); /* its parent has planned it */
}

static void start_over(Store *store, jv *task)
{
    auto_jv children = open_children(store, *task);
    json_each(children, item) {
        auto_jv child = jv_copy(item);
        if (verb_cancel(store, &child, &(Saying){task_id(*task), .text = "it starts over"},
                        nullptr))
            edit_store(store, &child);
    }
    json_del(task, "subtasks");
}

static void gather(Store *store, jv *task)
{
    auto_jv lines = jv_array();
    auto_jv landed =
        store_select(store, "parent = %Q AND state = 'completed' AND NOT deleted ORDER BY rowid",
                     task_id(*task));
    json_each(landed, child) {
        g_autofree char *line = g_strdup_printf("- %s\n", json_str(child, "title"));
        if (task_is_subtask(child) && !json_lists(lines, "", line)) /* a later round may redo one */
            json_append(&lines, "", jv_string(line));
    }
    g_autofree char *summary = json_join(lines, "", "");
    json_set_str(task, "summary", summary);
    json_set_str(task, "subtasks.landed",
                 summary); /* for the commit, as later work replaces that */
    /* The planner's conversation knows the files as they were, and a clean restart goes back to
     * where its round began. */
    json_add(task, "round", 1);
    split_set_status(task, SPLIT_GATHERED);
    task_move(task, TASK_TESTING);
}

void kin_start(Store *store, jv *task)
{
    bool pending = task_state(*task) == TASK_PENDING;
    if (pending && task_is_subtask(*task) && !json_has(*task, "resolves"))
        start_subtask(store, task);
    else if (pending && split_status(*task) != SPLIT_NONE)
        start_over(store, task);
    else if (split_is_waiting(*task))
        gather(store, task);
}

static bool expects_subtasks(jv parent)
{
    State state = task_state(parent);
    return split_status(parent) == SPLIT_RUNNING && state != TASK_PENDING &&
           !states[state].finished;
}

bool kin_is_unwanted(Store *store, jv task)
{
    if (!task_is_subtask(task))
        return false;
    auto_jv parent = store_get(store, json_str(task, "subtask.of"));
    return !expects_subtasks(parent) ||
           !(json_has(task, "resolves") || split_has_part(parent, task_id(task)));
}

static void drop(jv *task, const char *id, const char *why)
{
    json_set_printf(task, "error", "%s %s", id, why);
    task_move(task, TASK_CANCELLED);
}

void kin_drop_if_idle(Store *store, jv *task)
{
    if (!task_is_subtask(*task))
        return;
    auto_jv dependencies = jv_copy(json_peek(*task, "dependencies"));
    json_each(dependencies, id) {
        auto_jv sibling = store_get(store, json_str(id, ""));
        if (task_state(sibling) != TASK_COMPLETED)
            drop(task, json_str(id, ""), "did not land, and this needs its work");
    }
    if (kin_is_unwanted(store, *task))
        drop(task, json_str(*task, "subtask.of"), "no longer waits for this");
}

void kin_note_landing(Store *store, jv subtask)
{
    auto_jv parent = store_get(store, json_str(subtask, "subtask.of"));
    if (!expects_subtasks(parent) || !json_has(subtask, "subtask.tip"))
        return;
    json_set_str(&parent, "head", json_str(subtask, "subtask.tip"));
    json_each(json_peek(subtask, "left_out"), path)
        json_append(&parent, "left_out", jv_copy(path));
    edit_store(store, &parent);
}

char *kin_describe(Store *store, jv task)
{
    auto_jv children = split_is_waiting(task) ? open_children(store, task) : jv_null();
    return json_len(children, "")
               ? g_strdup_printf("waits for %d of its %d subtasks", json_len(children, ""),
                                 json_len(task, "subtasks.parts"))
               : nullptr;
}
