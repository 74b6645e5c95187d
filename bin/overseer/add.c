/* overseer add and undo: putting work in the queue. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "queue/add.h"
#include "queue/intake.h"
#include "queue/sync.h"
#include "task/subtask.h"

#include <string.h>

static char *due, *defer, *priority, *test;
static GStrv depends_on, gates;
static gboolean again, approval;

const GOptionEntry request_options[] = {
    OPTION_TEXT("priority", 0, "N", &priority, "Higher goes first"),
    OPTION_TEXT("due", 0, "WHEN", &due, "When it is due: +2d, tomorrow, friday, 2027-03-01"),
    OPTION_TEXT("defer", 0, "WHEN", &defer, "Do not start before then"),
    OPTION_TEXTS("depends-on", 0, "TASK", &depends_on, "Wait for this id or request file to land"),
    OPTION_TEXT("test", 0, "COMMAND", &test, "A command that must pass"),
    OPTION_TEXTS("gate", 0, "TYPE[:REF]", &gates, "Wait at this gate: timer:+2h, human-input"),
    OPTION_FLAG("approval", 0, &approval, "Hold the change for you before it lands"),
    OPTION_FLAG("again", 0, &again, "Add it even if it has been asked before"),
    {},
};

jv request_overrides()
{
    jv keys = jv_object();
    const char *const texts[][2] = {
        {"priority", priority}, {"due", due}, {"defer", defer}, {"test", test}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i][1])
            json_set_str(&keys, texts[i][0], texts[i][1]);
    for (char **name = depends_on; name && *name; name++)
        json_append(&keys, "depends_on", jv_string(*name));
    for (char **typed = gates; typed && *typed; typed++) {
        g_auto(GStrv) parts = g_strsplit(*typed, ":", 2);
        jv gate = jv_object();
        for (int i = 0; parts[i]; i++)
            json_set_str(&gate, i ? "ref" : "type", parts[i]);
        json_append(&keys, "gate", gate);
    }
    if (approval)
        json_set_bool(&keys, "requires_approval", true);
    return keys;
}

jv add_draft(jv draft, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_WRITE, error);
    auto_jv added =
        store ? add_request(store, draft, &(Adding){jv_null(), again}, error) : jv_invalid();
    auto_jv tasks = jv_array();
    json_each(added, item) {
        jv task = jv_copy(item);
        g_autofree char *wait = schedule_describe(store, task);
        json_set_str(&task, "context.wait", wait ? wait : "");
        json_append(&tasks, "", task);
    }
    return json_ok(added) && store_close(store, error) ? jv_copy(tasks) : jv_invalid();
}

static bool show_added(jv tasks, jv reply)
{
    g_autoptr(GString) message = g_string_new(nullptr);
    json_each(tasks, task) {
        const char *id = task_id(task), *wait = json_str(task, "context.wait");
        g_string_append(message, task_index ? "\n" : "");
        if (json_is(task, "context.outcome", "duplicate"))
            g_string_append_printf(message,
                                   "%s already asks that, and is %s (--again adds it anyway)", id,
                                   json_str(task, "state"));
        else
            g_string_append_printf(message, "%s %s: %s%s%s%s",
                                   json_is(task, "context.outcome", "added") ? "Added" : "Amended",
                                   id, json_str(task, "title"), *wait ? " (" : "", wait,
                                   *wait ? ")" : "");
        json_set_str(&reply, "id", id);
        json_set_str(&reply, "outcome", json_str(task, "context.outcome"));
        json_append(&reply, "ids", jv_string(id));
    }
    return show_reply(reply, "%s", message->str);
}

static bool add_file(const char *path, GError **error)
{
    if (strchr(path, ' ') && !file_exists(path))
        return fail(error, "there is no file '%s' (to add words: echo WORDS | overseer add -)",
                    path);
    g_autoptr(GString) bytes = nullptr;
    auto_jv overrides = request_overrides();
    auto_jv draft = add_read_file(project, path, overrides, &bytes, error);
    auto_jv tasks = json_ok(draft) ? add_draft(draft, error) : jv_invalid();
    g_autofree char *name = g_path_get_basename(json_has(draft, "source") ? path : "stdin.md");
    g_autofree char *copy = json_ok(tasks) ? intake_keep(project, name, bytes, error) : nullptr;
    if (!copy)
        return false;
    jv reply = jv_object();
    json_set_str(&reply, "filename", name);
    json_set_str(&reply, "location", copy);
    return show_added(tasks, reply);
}

static bool add(char **args, GError **error)
{
    bool added = open_or_init_project(error);
    for (char **path = args; *path && added; path++)
        added = add_file(*path, error);
    if (added && !daemon_pid()) /* or else the daemon does */
        sync_save(project);
    return added;
}

const Command add_command = {
    .name = "add",
    .arguments = "FILE...",
    .summary = "Queue request files; - is stdin",
    .options = request_options,
    .run = add,
};

static bool undo(char **args, GError **error)
{
    auto_jv landed = open_task(args[0], error);
    if (!json_ok(landed))
        return false;
    if (task_state(landed) != TASK_COMPLETED || !json_has(landed, "commit"))
        return fail(error, "%s has landed no commit, so there is nothing to undo", task_id(landed));
    if (task_is_subtask(landed))
        return fail(error, "%s is a subtask of %s, which lands and is undone as a whole",
                    task_id(landed), json_str(landed, "subtask.of"));
    auto_jv draft = jv_object();
    json_set_printf(&draft, "title", "Revert \"%s\"", json_str(landed, "title"));
    json_set_printf(&draft, "description", "This reverts commit %s.", json_str(landed, "commit"));
    json_set_str(&draft, "revert", json_str(landed, "commit"));
    json_set_str(&draft, "undoes", task_id(landed));
    task_move(&draft, TASK_MERGING);
    auto_jv tasks = add_draft(draft, error);
    return json_ok(tasks) && show_added(tasks, jv_object());
}

const Command undo_command = {
    .name = "undo",
    .arguments = "ID",
    .summary = "Queue the revert of a task that has landed",
    .run = undo,
};
