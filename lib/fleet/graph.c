/* Who depends on whom. */
#include "fleet/graph.h"

jv graph_neighbours(const Fleet *fleet, const char *name, Direction direction)
{
    jv found = jv_array(), needs = json_peek(fleet_peek(fleet, name), "depends_on");
    json_each(direction == UPSTREAM ? needs : jv_null(), need)
        if (json_has(fleet_peek(fleet, json_str(need, "")), ""))
            json_append(&found, "", jv_copy(need));
    jv users = json_peek_member(fleet->dependents, name);
    json_each_member(direction == DOWNSTREAM ? users : jv_null(), user, truth)
        json_append(&found, "", jv_string(user));
    return found;
}

/* An object with these names as its keys, in which to look them up. */
static jv keys_of(jv names)
{
    jv keys = jv_object();
    json_each(names, name)
        json_set_member(&keys, json_str(name, ""), jv_true());
    return keys;
}

static bool has_key(jv keys, const char *name)
{
    return json_has(json_peek_member(keys, name), "");
}

jv graph_reach(const Fleet *fleet, jv names, Direction direction)
{
    auto_jv seen = keys_of(names);
    jv reached = jv_copy(names);
    for (int i = 0; i < json_len(reached, ""); i++) {
        auto_jv next = graph_neighbours(fleet, json_str(json_peek_item(reached, i), ""), direction);
        json_each(next, name) {
            if (!has_key(seen, json_str(name, "")))
                json_append(&reached, "", jv_copy(name));
            json_set_member(&seen, json_str(name, ""), jv_true());
        }
    }
    return reached;
}

typedef struct {
    const Fleet *fleet;
    jv waiting; /* by name: true, or false for those on the trail */
    jv ordered;
    GPtrArray *trail; /* from where the search began to where it is */
} Search;

static bool refuse_cycle(const Search *search, const char *name, GError **error)
{
    guint start = 0;
    g_ptr_array_find_with_equal_func(search->trail, name, g_str_equal, &start);
    char **trail = (char **)search->trail->pdata;
    g_autoptr(GString) ring = g_string_new(nullptr);
    for (guint i = start; i < search->trail->len; i++)
        g_string_append_printf(ring, "%s -> ", trail[i]);
    return fail(error, "the dependencies form a cycle: %s%s", ring->str, trail[start]) ||
           fleet_blame(search->fleet, error, "projects.%s.depends_on", trail[start]);
}

static bool visit(Search *search, const char *name, GError **error)
{
    if (!has_key(search->waiting, name))
        return true;
    if (!json_bool(json_peek_member(search->waiting, name), ""))
        return refuse_cycle(search, name, error);
    json_set_member(&search->waiting, name, jv_false());
    g_ptr_array_add(search->trail, (char *)name);
    auto_jv needs = graph_neighbours(search->fleet, name, UPSTREAM);
    json_each(needs, need)
        if (!visit(search, json_str(need, ""), error))
            return false;
    g_ptr_array_set_size(search->trail, (int)search->trail->len - 1);
    json_del_member(&search->waiting, name);
    json_append(&search->ordered, "", jv_string(name));
    return true;
}

jv graph_order(const Fleet *fleet, jv names, GError **error)
{
    g_autoptr(GPtrArray) trail = g_ptr_array_new();
    Search search = {fleet, keys_of(names), jv_array(), trail};
    json_each_member(fleet->members, name, member)
        if (json_ok(search.ordered) && !visit(&search, name, error))
            json_assign(&search.ordered, jv_invalid());
    json_clear(&search.waiting);
    return search.ordered;
}

jv graph_beyond(const Fleet *fleet, const char *name, Direction direction, GError **error)
{
    auto_jv next = graph_neighbours(fleet, name, direction);
    auto_jv reached = graph_reach(fleet, next, direction);
    return graph_order(fleet, reached, error);
}

static bool covers(jv names, jv others)
{
    auto_jv keys = keys_of(names);
    json_each(others, name)
        if (!has_key(keys, json_str(name, "")))
            return false;
    return true;
}

const char *graph_scope(const Fleet *fleet, jv changed)
{
    auto_jv first = JV_ARRAY(jv_copy(json_peek_item(changed, 0)));
    auto_jv below = graph_reach(fleet, first, DOWNSTREAM);
    auto_jv above = graph_reach(fleet, first, UPSTREAM);
    if (covers(below, changed))
        return json_len(below, "") > 1 ? "downstream" : "local";
    return covers(above, changed) ? "upstream" : "cross-cutting";
}
