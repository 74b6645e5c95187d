/* ov-fleet list, order, upstream, downstream, affected, subgraph, tree, dot and scope. */
#include "commands.h"

#include "base/text.h"
#include "fleet/graph.h"

#include <stdio.h>

/* Takes over `names`. */
static bool print_members(jv names, GError **error)
{
    auto_jv held = names;
    json_each(held, name)
        if (!print_line(fleet_peek(fleet, json_str(name, "")), error))
            return false;
    return json_ok(held);
}

/* The named projects and all downstream, in order; with `both_ways`, all upstream too. */
static jv surroundings(jv names, bool both_ways, GError **error)
{
    auto_jv all = graph_reach(fleet, names, DOWNSTREAM);
    auto_jv above = both_ways ? graph_reach(fleet, names, UPSTREAM) : jv_null();
    json_each(above, name)
        json_append(&all, "", jv_copy(name));
    return graph_order(fleet, all, error);
}

static jv open_around(char **args, bool both_ways, GError **error)
{
    auto_jv names = open_fleet(args, error);
    return json_ok(names) ? surroundings(names, both_ways, error) : jv_invalid();
}

static bool print_beyond(char **args, Direction direction, GError **error)
{
    auto_jv names = open_fleet(args, error);
    return json_ok(names) && print_members(graph_beyond(fleet, *args, direction, error), error);
}

bool do_list(char **args, GError **error)
{
    return print_members(open_fleet(args, error), error);
}

bool do_order(char **args, GError **error)
{
    return do_affected(args, error);
}

bool do_upstream(char **args, GError **error)
{
    return print_beyond(args, UPSTREAM, error);
}

bool do_downstream(char **args, GError **error)
{
    return print_beyond(args, DOWNSTREAM, error);
}

bool do_affected(char **args, GError **error)
{
    return print_members(open_around(args, false, error), error);
}

bool do_subgraph(char **args, GError **error)
{
    return print_members(open_around(args, true, error), error);
}

bool do_scope(char **args, GError **error)
{
    auto_jv changed = open_fleet(args, error);
    auto_jv affected = json_ok(changed) ? surroundings(changed, false, error) : jv_invalid();
    const char *scope = json_len(affected, "") ? graph_scope(fleet, changed) : "";
    json_each(affected, name) {
        auto_jv line = JV_OBJECT(jv_string("name"), jv_copy(name));
        json_set_bool(&line, "changed", json_lists(changed, "", json_str(name, "")));
        json_set_str(&line, "scope", scope);
        json_set(&line, "affected", jv_copy(affected));
        if (!print_line(line, error))
            return false;
    }
    return json_ok(affected);
}

/* Draws a project and, the first time, its dependents. `margin` begins each of their lines. */
static void draw(const char *name, const char *margin, jv *drawn)
{
    auto_jv below = graph_neighbours(fleet, name, DOWNSTREAM);
    bool again = json_has(json_peek_member(*drawn, name), "");
    g_autofree char *label = text_line(name, G_MAXINT);
    printf("%s%s%s\n", label, json_has(fleet_peek(fleet, name), "error") ? " (broken)" : "",
           again && json_len(below, "") ? " (see above)" : "");
    json_set_member(drawn, name, jv_true());
    json_each(again ? jv_null() : below, next) {
        bool last = next_index + 1 == json_len(below, "");
        g_autofree char *deeper = g_strconcat(margin, last ? "    " : "|   ", nullptr);
        printf("%s%s", margin, last ? "`-- " : "|-- ");
        draw(json_str(next, ""), deeper, drawn);
    }
}

bool do_tree(char **args, GError **error)
{
    auto_jv names = open_around(args, false, error), drawn = jv_object();
    json_each(names, name)
        if (!json_has(json_peek_member(drawn, json_str(name, "")), ""))
            draw(json_str(name, ""), "", &drawn);
    return json_ok(names);
}

/* A cycle is drawn, not refused: a picture is the way to see it. A JSON string is a DOT string. */
bool do_dot(char **args, GError **error)
{
    auto_jv names = *args ? open_around(args, true, error) : open_fleet(args, error);
    if (!json_ok(names))
        return false;
    puts("digraph fleet {\n  rankdir=BT;\n  node [shape=box];");
    json_each(names, name) {
        g_autofree char *from = json_dump(name);
        auto_jv needs = graph_neighbours(fleet, json_str(name, ""), UPSTREAM);
        printf("  %s%s;\n", from,
               json_has(fleet_peek(fleet, json_str(name, "")), "error") ? " [color=red]" : "");
        json_each(needs, need) {
            g_autofree char *to = json_dump(need);
            if (!*args || json_lists(names, "", json_str(need, "")))
                printf("  %s -> %s;\n", from, to);
        }
    }
    return puts("}") >= 0;
}
