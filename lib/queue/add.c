/* Adding requests to the queue: new tasks, duplicates and amendments. */
#include "queue/add.h"

#include "base/file.h"
#include "base/process.h"
#include "queue/amend.h"
#include "queue/depend.h"
#include "queue/edit.h"
#include "queue/formula.h"
#include "task/gate.h"
#include "task/request.h"

#include <unistd.h>

/* The newest task with that hash for which `task` would be a second one. */
static jv find_twin(Store *store, jv task, const char *hash)
{
    auto_jv found = store_select(
        store, "hash = %Q AND (open OR +state = 'completed') ORDER BY rowid DESC", hash);
    json_each(found, other)
        if (amend_is_repeat(other, task) && !json_has(other, "undone_by"))
            return jv_copy(other);
    return jv_null();
}

/* Dependencies are part of the hash, and a repeat may be the first to name them. */
static jv find_duplicate(Store *store, jv task)
{
    jv twin = find_twin(store, task, json_str(task, "content_hash"));
    if (json_has(twin, "") || !json_len(task, "dependencies") || json_has(task, "step"))
        return twin;
    auto_jv unbound = jv_copy(task);
    json_del(&unbound, "dependencies");
    g_autofree char *hash = task_hash(unbound);
    return find_twin(store, task, hash);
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
    if (json_is(old, "title", json_str(task, "title")))
        return with_outcome(old, "duplicate");
    fail(error, "the id %s is taken (ov-queue put changes a task)", task_id(old));
    return jv_invalid();
}

static jv as_amended(jv old, jv amended)
{
    return with_outcome(amended, json_equal(amended, old) ? "duplicate" : "amended");
}

static jv match_by_content(Store *store, jv draft, jv task, GError **error)
{
    auto_jv earlier = amend_candidates(store, draft);
    json_each(earlier, old) {
        if (!g_str_equal(json_str(old, "step"), json_str(draft, "step")))
            continue;
        auto_jv amended = amend_task(old, draft, task);
        return as_amended(old, amended);
    }
    auto_jv twin = find_duplicate(store, task);
    if (!json_has(twin, ""))
        return with_outcome(task, "added");
    auto_jv amended = amend_by_repeat(twin, draft, task, error);
    return json_ok(amended) ? as_amended(twin, amended) : jv_invalid();
}

/* The task that a draft comes to, which is not stored yet. */
static jv settle(Store *store, jv draft, const Adding *how, GError **error)
{
    auto_jv task = jv_copy(draft);
    for (const char *const *key = ARGV("after", "claim", "context", "rev", "content_hash"); *key;
         key++)
        json_del(&task, *key);
    if (!json_has(task, "source")) /* then nothing can amend it */
        json_del(&task, "asked");
    if (!depend_resolve(store, &task, how->coming, error))
        return jv_invalid();
    task_complete(&task, store_project(store)->config);
    if (task_state(task) == TASK_PENDING)
        gate_open_next(&task, BEFORE_PLANNING);

    auto_jv settled = json_has(draft, "id") ? match_by_id(store, task, error)
                      : how->again          ? with_outcome(task, "added")
                                            : match_by_content(store, draft, task, error);
    return json_ok(settled) && depend_check(store, settled, error) ? jv_copy(settled)
                                                                   : jv_invalid();
}

/* Cancels the tasks of an earlier save whose steps, the keys of `ids`, the file has no more. */
static void drop_old_steps(Store *store, jv last, jv ids)
{
    auto_jv earlier = amend_candidates(store, last);
    json_each(earlier, old)
        if (!json_has(json_peek_member(ids, json_str(old, "step")), ""))
            edit_supersede(store, old, task_id(last));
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
    jv last = json_peek_item(tasks, json_len(tasks, "") - 1);
    if (json_has(request, "source")) {
        g_autofree char *stem = request_stem(json_str(request, "source"));
        depend_redirect(store, stem, task_id(last));
        if (!how->again)
            drop_old_steps(store, last, ids);
    }
    return jv_copy(tasks);
}

jv add_read_file(const Project *project, const char *path, jv overrides, GString **bytes,
                 GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    g_autofree char *whole = g_canonicalize_filename(path, nullptr);
    g_autofree char *folder = g_path_get_dirname(whole);
    const char *name = is_stdin ? "stdin" : project_relative(project, whole);
    auto_fd fd = is_stdin ? dup(STDIN_FILENO) : file_open(path, O_RDONLY, error);
    g_autoptr(GString) text = fd < 0 ? nullptr : fd_read(fd, name, REQUEST_LIMIT, error);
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
