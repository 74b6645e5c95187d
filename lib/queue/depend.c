/* Dependencies: from the names that people write to ids, with no cycle. */
#include "queue/depend.h"

#include "task/request.h"

#include <string.h>

static jv resolve_one(Store *store, const char *name, jv coming, GError **error)
{
    g_autofree char *stem = request_stem(name);
    if (json_has(json_peek_member(coming, stem), ""))
        return jv_string(name);
    auto_jv found = store_select(
        store, "stem = %Q AND NOT (deleted AND state != 'completed') ORDER BY rowid DESC LIMIT 1",
        stem);
    if (json_len(found, ""))
        return jv_string(task_id(json_peek_item(found, 0)));

    const char *digits = name + (g_ascii_strncasecmp(name, "os-", 3) ? 0 : 3);
    auto_jv task =
        store_resolve(store, name, digits > name && !request_has_extension(name) ? error : nullptr);
    if (json_ok(task) && (digits > name || strlen(name) >= 4))
        return jv_string(task_id(task));
    return digits > name && !request_has_extension(name) ? jv_invalid() : jv_string(name);
}

bool depend_resolve(Store *store, jv *task, jv coming, GError **error)
{
    auto_jv names = jv_copy(json_peek(*task, "depends_on"));
    json_del(task, "depends_on");
    json_each(names, name) {
        auto_jv id = resolve_one(store, json_str(name, ""), coming, error);
        if (!json_ok(id))
            return fail_within(error, "depends_on");
        if (!json_lists(*task, "dependencies", json_str(id, "")))
            json_append(task, "dependencies", jv_copy(id));
    }
    return true;
}

static const char *name_of(jv task)
{
    return json_str(task, json_has(task, "source") ? "source" : "id");
}

/* Whether `task` has `other` among its dependencies, by id or by name. */
static bool names(jv task, jv other)
{
    g_autofree char *stem = json_has(other, "source") ? request_stem(name_of(other)) : nullptr;
    jv dependencies = json_peek(task, "dependencies");
    json_each(dependencies, dependency) {
        g_autofree char *need = index_need(json_str(dependency, ""));
        if (g_str_equal(need, task_id(other)) || g_strcmp0(need, stem) == 0)
            return true;
    }
    return false;
}

static jv waiting_for(Store *store, const char *id, const char *stem)
{
    return store_select(
        store, "id IN (SELECT task FROM needs WHERE need IN (%Q, %Q)) AND NOT deleted", id, stem);
}

static bool has_dependency_in_store(Store *store, jv task)
{
    jv dependencies = json_peek(task, "dependencies");
    json_each(dependencies, dependency) {
        g_autofree char *need = index_need(json_str(dependency, ""));
        g_autoptr(GArray) found = store_find(store, "id = %Q OR stem = %Q LIMIT 1", need, need);
        if (found->len)
            return true;
    }
    return false;
}

bool depend_check(Store *store, jv task, GError **error)
{
    if (!names(task, task) && !has_dependency_in_store(store, task))
        return true;

    /* The search goes out through those who wait for the task, since a new one seldom has any.
     * `awaited` gives, for each task found, the one that it waits for. */
    auto_jv found = JV_ARRAY(jv_copy(task)), awaited = jv_object();
    json_set_member(&awaited, task_id(task), jv_false());
    for (int i = 0; i < json_len(found, ""); i++) {
        jv last = json_peek_item(found, i);
        if (names(task, last)) {
            g_autoptr(GString) ring = g_string_new(name_of(task));
            for (; json_has(last, "id"); last = json_peek_member(awaited, task_id(last)))
                g_string_append_printf(ring, " -> %s", name_of(last));
            return fail(error, "the dependencies form a cycle: %s", ring->str);
        }
        g_autofree char *stem = json_has(last, "source") ? request_stem(name_of(last)) : nullptr;
        auto_jv waiting = waiting_for(store, task_id(last), stem);
        json_each(waiting, other) {
            if (json_has(json_peek_member(awaited, task_id(other)), ""))
                continue;
            json_set_member(&awaited, task_id(other), jv_copy(last));
            json_append(&found, "", jv_copy(other));
        }
    }
    return true;
}

void depend_redirect(Store *store, const char *from, const char *to)
{
    auto_jv waiting = waiting_for(store, from, nullptr);
    json_each(waiting, item) {
        auto_jv other = jv_copy(item);
        json_del(&other, "dependencies");
        jv dependencies = json_peek(item, "dependencies");
        json_each(dependencies, dependency) {
            g_autofree char *need = index_need(json_str(dependency, ""));
            json_append(&other, "dependencies",
                        g_str_equal(need, from) ? jv_string(to) : jv_copy(dependency));
        }
        store_put(store, &other);
    }
}

char *depend_describe(Store *store, jv task)
{
    g_autofree char *moving = nullptr;
    jv dependencies = json_peek(task, "dependencies");
    json_each(dependencies, dependency) {
        const char *name = json_str(dependency, "");
        auto_jv other = store_get(store, name);
        State state = task_state(other);
        if (!json_has(other, ""))
            return g_strdup_printf("waits for '%s', which has not arrived", name);
        if (state == TASK_COMPLETED)
            continue;
        if (json_bool(other, "deleted"))
            return g_strdup_printf("waits for %s, which was removed", name);
        if (states[state].finished)
            return g_strdup_printf("waits for %s, which %s (overseer retry %s)", name,
                                   state == TASK_FAILED ? "failed" : "was cancelled", name);
        if (!moving)
            moving = g_strdup_printf("waits for %s (%s)", name, states[state].name);
    }
    return g_steal_pointer(&moving);
}

jv depend_landed_elsewhere(Store *store, jv task)
{
    jv landed = jv_array(), dependencies = json_peek(task, "dependencies");
    json_each(dependencies, id) {
        auto_jv other = store_get(store, json_str(id, ""));
        if (json_has(other, "commit") && !json_is(other, "owner", json_str(task, "owner")))
            json_append(&landed, "", jv_copy(other));
    }
    return landed;
}
