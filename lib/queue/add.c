/* Adding requests to the queue: new tasks, duplicates and amendments. */
#include "queue/add.h"

#include "base/file.h"
#include "base/process.h"
#include "queue/depend.h"
#include "queue/edit.h"
#include "queue/formula.h"
#include "task/gate.h"
#include "task/request.h"

#include <unistd.h>

/* A change to the first of these makes other work of a task; the rest only steer it. */
#define WHAT ARGV("title", "description", "test", "files", "dependencies")
#define HOW                                                                                        \
    ARGV("priority", "due_at", "defer_until", "requires_approval", "model", "max_retries", "meta")

static bool differ(jv a, jv b, const char *const *keys)
{
    for (; *keys; keys++)
        if (!json_equal(json_peek(a, *keys), json_peek(b, *keys)))
            return true;
    return false;
}

static void copy_members(jv *task, jv from, const char *const *keys)
{
    for (; *keys; keys++) {
        if (json_has(from, *keys))
            json_set(task, *keys, jv_copy(json_peek(from, *keys)));
        else
            json_del(task, *keys);
    }
}

/* The gates that were asked for, as far as a person would call them the same. */
static jv gates_asked(jv task)
{
    jv asked = jv_array(), gates = json_peek(task, "gates");
    json_each(gates, gate) {
        jv gist = jv_object();
        copy_members(&gist, gate, ARGV("type", "when", "message"));
        if (gate_type(gate) != GATE_APPROVAL)
            copy_members(&gist, gate, ARGV("ref"));
        if (json_has(gate, "when"))
            json_append(&asked, "", gist);
        else
            json_clear(&gist);
    }
    return asked;
}

/* The unfinished task of the same file. Two files may share a name, but hardly a title too. */
static jv find_earlier_save(Store *store, jv task)
{
    g_autofree char *stem = request_stem(json_str(task, "source"));
    auto_jv found = store_select(store, "stem = %Q AND open ORDER BY rowid DESC", stem);
    json_each(found, other)
        if (!differ(task, other, ARGV("step")) &&
            !(differ(task, other, ARGV("source")) && differ(task, other, ARGV("title"))))
            return jv_copy(other);
    return jv_null();
}

static jv find_duplicate(Store *store, jv task)
{
    auto_jv found =
        store_select(store, "hash = %Q AND (open OR +state = 'completed') ORDER BY rowid DESC",
                     json_str(task, "content_hash"));
    json_each(found, other)
        if (!differ(task, other, WHAT))
            return jv_copy(other);
    return jv_null();
}

static jv amend(jv old, jv fresh)
{
    jv task = jv_copy(old);
    auto_jv gates_before = gates_asked(old), gates_now = gates_asked(fresh);
    bool other_gates = !json_equal(gates_before, gates_now), other_work = differ(old, fresh, WHAT);
    copy_members(&task, fresh, WHAT);
    copy_members(&task, fresh, HOW);
    if (other_gates)
        copy_members(&task, fresh, ARGV("gate", "gates"));
    if (other_work)
        copy_members(&task, fresh, ARGV("content_hash"));
    if (other_gates || other_work)
        edit_start_over(&task);
    return task;
}

static jv with_outcome(jv task, const char *outcome)
{
    jv told = jv_copy(task);
    json_set_str(&told, "context.outcome", outcome);
    return told;
}

/* A draft that names its own id is the task of that id, or a new one. */
static jv match_by_id(Store *store, jv task, GError **error)
{
    auto_jv old = store_get(store, task_id(task));
    if (!json_has(old, ""))
        return with_outcome(task, "added");
    if (!differ(old, task, ARGV("title")))
        return with_outcome(old, "duplicate");
    fail(error, "the id %s is taken (ov-queue put changes a task)", task_id(old));
    return jv_invalid();
}

static jv match_by_content(Store *store, jv task)
{
    auto_jv earlier = json_has(task, "source") ? find_earlier_save(store, task) : jv_null();
    if (json_has(earlier, "")) {
        auto_jv amended = amend(earlier, task);
        return with_outcome(amended, json_equal(amended, earlier) ? "duplicate" : "amended");
    }
    auto_jv twin = find_duplicate(store, task);
    return json_has(twin, "") ? with_outcome(twin, "duplicate") : with_outcome(task, "added");
}

/* The task that a draft comes to, which is not stored yet. */
static jv settle(Store *store, jv draft, const Adding *how, GError **error)
{
    auto_jv task = jv_copy(draft);
    for (const char *const *key = ARGV("after", "claim", "context", "rev", "content_hash"); *key;
         key++)
        json_del(&task, *key);
    if (!depend_resolve(store, &task, how->coming, error))
        return jv_invalid();
    task_complete(&task, store_project(store)->config);
    if (task_state(task) == TASK_PENDING)
        gate_open_next(&task, BEFORE_PLANNING);

    auto_jv settled = json_has(draft, "id") ? match_by_id(store, task, error)
                      : how->again          ? with_outcome(task, "added")
                                            : match_by_content(store, task);
    return json_ok(settled) && depend_check(store, settled, error) ? jv_copy(settled)
                                                                   : jv_invalid();
}

jv add_request(Store *store, jv request, const Adding *how, GError **error)
{
    auto_jv drafts = formula_expand(store_project(store), request, error);
    auto_jv settled = jv_array(), ids = jv_object(), tasks = jv_array();
    if (!json_ok(drafts))
        return jv_invalid();
    json_each(drafts, item) {
        auto_jv draft = jv_copy(item);
        jv after = json_peek(item, "after");
        json_each(after, step)
            json_append(&draft, "dependencies", jv_copy(json_peek_member(ids, json_str(step, ""))));
        jv task = settle(store, draft, how, error);
        if (!json_ok(task))
            return task;
        json_set_member(&ids, json_str(item, "step"), jv_string(task_id(task)));
        json_append(&settled, "", task);
    }
    json_each(settled, item) {
        jv task = jv_copy(item);
        if (!json_is(item, "context.outcome", "duplicate"))
            edit_store(store, &task);
        json_set(&task, "context", jv_copy(json_peek(item, "context")));
        json_append(&tasks, "", task);
    }
    depend_announce(store, json_peek_item(tasks, json_len(tasks, "") - 1),
                    json_str(request, "source"));
    return jv_copy(tasks);
}

jv add_read_file(const Project *project, const char *path, jv overrides, GString **bytes,
                 GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    const char *name = is_stdin ? "stdin" : project_relative(project, whole);
    auto_fd fd = is_stdin ? dup(STDIN_FILENO) : file_open(path, O_RDONLY, error);
    g_autoptr(GString) text = fd < 0 ? NULL : fd_read(fd, name, REQUEST_LIMIT, error);
    jv draft =
        text ? request_from_markdown(text, name, overrides, project->config, error) : jv_invalid();

    /* A pipe's name, such as /dev/fd/63, says nothing about which request this is. */
    if (json_ok(draft) && !is_stdin && !g_str_has_prefix(whole, "/dev/") &&
        !g_str_has_prefix(whole, "/proc/"))
        json_set_str(&draft, "source",
                     g_str_equal(folder, project->requests) ? whole + strlen(folder) + 1 : name);
    if (bytes)
        *bytes = g_steal_pointer(&text);
    return draft;
}

void add_expect(jv *coming, const char *name, bool expected)
{
    g_autofree char *stem = request_stem(name);
    json_set_member(coming, stem, expected ? jv_true() : jv_null());
}
