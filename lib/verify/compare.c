/* Two runs of one command, before and after a change, compared test by test. */
#include "verify/compare.h"

#include "verify/pattern.h"

#include <string.h>

const char *compare_status(jv run, const char *test)
{
    return json_str(json_peek_member(json_peek(run, "tests"), test), "");
}

/* A file that could not even be loaded fails as one test, and gives way to the tests in it. */
static GHashTable *groups_of(jv run)
{
    GHashTable *groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    jv tests = json_peek(run, "tests");
    json_each_member(tests, name, status) {
        if (!json_is(status, "", "passed"))
            continue;
        for (const char *part = name, *end; (end = strpbrk(part, " .:")); part = end + 1) {
            g_hash_table_add(groups, g_strndup(name, end - name));
            /* Unittest names such a module without its package. */
            if (part > name && part[-1] == '.' && *end == '.')
                g_hash_table_add(groups, g_strndup(part, end - part));
        }
    }
    return groups;
}

/* Node reports such a file by its path, of which the tests in it then say nothing. */
static bool is_node_file(const char *name)
{
    return pattern_matches(name, "^[^ ]+\\.[cm]?[jt]s$");
}

jv compare_runs(jv before, jv after, bool tests_edited)
{
    jv change = jv_object(), old = json_peek(before, "tests"), new = json_peek(after, "tests");
    gint64 fewer = MAX(json_int(before, "count") - json_int(after, "count"), 0);
    json_set_num(&change, "fewer", (double)fewer);

    json_each_member(new, name, status) {
        bool did_fail = g_str_equal(compare_status(before, name), "failed");
        if (json_is(status, "", "failed"))
            json_append(&change, did_fail ? "failing" : "broken", jv_string(name));
    }

    g_autoptr(GHashTable) groups = json_int(before, "failed") ? groups_of(after) : nullptr;
    json_each_member(old, name, status) {
        const char *now = compare_status(after, name);
        bool did_fail = json_is(status, "", "failed");
        /* Where a runner names only the failures, no news is good news, if as many ran. */
        bool unnamed = !*now && !fewer && !json_bool(after, "listed");
        bool renamed = !*now && !fewer && !did_fail && !tests_edited;
        bool loads = did_fail && (g_hash_table_contains(groups, name) ||
                                  (!*now && !fewer && is_node_file(name)));
        if (json_is(status, "", "skipped") || g_str_equal(now, "failed") || renamed)
            continue;
        if (g_str_equal(now, "passed") || unnamed || loads) {
            if (did_fail)
                json_append(&change, "fixed", jv_string(name));
        } else {
            json_append(&change, "vanished", jv_string(name));
        }
    }
    return change;
}
