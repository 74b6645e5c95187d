/* overseer list and history: many tasks at a glance. */
#include "commands.h"
#include "show.h"

#include "base/past.h"
#include "base/process.h"

#include <string.h>

static gboolean completed, overdue, deferred;
static char *since, *until, *pattern;
static GStrv wanted_states;
static int limit = -1;

typedef enum { ALWAYS, WITH_FINISHED, ALONE } Shown;

static const struct {
    const char *key, *title;
    Shown shown;
    const char *clause; /* with %lld for the time now */
} groups[] = {
    {"overdue", "Overdue", ALONE, OVERDUE},
    {"deferred", "Deferred", ALONE, DEFERRED},
    {"active", "Active", ALWAYS, ACTIVE},
    {"pending", "Pending", ALWAYS, "state = 'pending' AND defer <= %lld"},
    {"review", "Review", ALWAYS, "state = 'review'"},
    {"blocked", "Blocked", ALWAYS, "state IN ('blocked', 'conflict')"},
    {"failed", "Failed", ALWAYS, "state = 'failed'"},
    {"completed", "Completed", WITH_FINISHED, "state = 'completed'"},
    {"cancelled", "Cancelled", WITH_FINISHED, "state = 'cancelled'"},
};

static GArray *find_group(Store *store, size_t group)
{
    const char *alone = overdue ? "overdue" : deferred ? "deferred" : nullptr;
    bool shown = alone ? g_str_equal(alone, groups[group].key)
                       : groups[group].shown == ALWAYS ||
                             (groups[group].shown == WITH_FINISHED && completed);
    char *clause = sqlite3_mprintf(shown ? groups[group].clause : "false", time_now());
    bool in_turn = groups[group].shown != WITH_FINISHED;
    return store_find(store, "%z AND NOT deleted ORDER BY %s rowid", clause,
                      in_turn ? "priority DESC, due, created," : "");
}

/* As an array that is `depth` levels down. */
static void show_records(Store *store, const GArray *places, int depth)
{
    for (guint i = 0; i < places->len; i++) {
        printf("%c\n%*s", i ? ',' : '[', 2 * (depth + 1), "");
        show_json_text(store_line(store, g_array_index(places, Place, i)), depth + 1);
    }
    printf(places->len ? "\n%*s]" : "%*s[]", 2 * depth, "");
}

static bool show_groups_as_json(Store *store, GPtrArray *found, GError **error)
{
    if (!store_close(store, error))
        return false;
    const char *before = "{";
    for (guint i = 0; i < found->len; i++) {
        const GArray *places = found->pdata[i];
        if (!places->len)
            continue;
        printf("%s\n  \"%s\": ", before, groups[i].key);
        show_records(store, places, 1);
        before = ",";
    }
    puts(*before == '{' ? "{}" : "\n}");
    return true;
}

static Table *tabulate(Store *store, const GArray *places)
{
    Table *table = table_new(ARGV("ID", "STATE", "PHASE", "PRIORITY", "TITLE", ""));
    for (guint i = 0; i < places->len; i++) {
        auto_jv task = store_read(store, g_array_index(places, Place, i));
        g_autofree char *priority = g_strdup_printf("%d", (int)json_int(task, "priority"));
        g_autofree char *wait = schedule_describe(store, task);
        table_add(table, colour_of_state(task_state(task)),
                  ARGV(task_id(task), json_str(task, "state"), json_str(task, "phase"), priority,
                       json_str(task, "title"), wait ? wait : json_str(task, "error")));
    }
    return table;
}

static bool show_groups(Store *store, GPtrArray *found, GError **error)
{
    Table *tables[G_N_ELEMENTS(groups)];
    guint total = 0;
    for (guint i = 0; i < G_N_ELEMENTS(groups); i++) {
        tables[i] = tabulate(store, found->pdata[i]);
        total += ((GArray *)found->pdata[i])->len;
    }
    gint64 later =
        overdue || deferred
            ? 0
            : index_number(store_index(store),
                           "SELECT count(*) FROM tasks WHERE state = 'pending' AND " DEFERRED,
                           time_now());
    bool closed = store_close(store, error);
    for (guint i = 0; i < G_N_ELEMENTS(groups); i++)
        table_finish(tables[i], groups[i].title);
    if (later)
        show(stdout, DIM, "%s%d deferred (overseer list --deferred)\n", total ? "\n" : "",
             (int)later);
    else if (!total)
        puts("No tasks.");
    return closed;
}

static bool list(char **, GError **error)
{
    g_autoptr(Filter) filter = nullptr;
    g_autoptr(Store) store =
        filter_compile(jq_program, &filter, error) ? open_store(STORE_READ, error) : nullptr;
    if (!store)
        return false;
    g_autofree char *complaint = store_complaint(store);
    if (complaint)
        cli_warn("%s", complaint);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        g_ptr_array_add(found, find_group(store, i));
    if (!filter)
        return as_json ? show_groups_as_json(store, found, error)
                       : show_groups(store, found, error);

    GArray *all = g_array_new(false, false, sizeof(Place));
    for (GArray **places = (GArray **)found->pdata; places < (GArray **)found->pdata + found->len;
         places++)
        g_array_append_vals(all, (*places)->data, (*places)->len);
    return store_print(store, all, filter, error);
}

const Command list_command = {
    .name = "list",
    .elsewhere = "ls",
    .summary = "List the tasks, in groups",
    .options = OPTIONS(
        OPTION_FLAG("completed", 'c', &completed, "Completed and cancelled ones too"),
        OPTION_FLAG("overdue", 0, &overdue, "Only those past their due date"),
        OPTION_FLAG("deferred", 0, &deferred, "Only those that may not start yet"), JQ_OPTION),
    .run = list,
};

static bool mentions(jv task, const char *words)
{
    g_autofree char *text = g_strjoin("\n", json_str(task, "title"), json_str(task, "description"),
                                      json_str(task, "error"), nullptr);
    g_autofree char *folded = g_utf8_casefold(text, -1), *wanted = g_utf8_casefold(words, -1);
    return strstr(folded, wanted);
}

static GArray *find_history(Store *store, GError **error)
{
    Time from = 0, to = G_MAXINT64;
    g_autofree char *names = state_list(
        wanted_states ? wanted_states : (char *[]){"completed,failed,cancelled", nullptr}, error);
    if (!names || (since && !time_parse_past(since, &from, error)) ||
        (until && !time_parse_past(until, &to, error)))
        return nullptr;
    g_autofree char *clock = time_show(to, "%T");
    if (until && !strchr(until, ':') && g_str_equal(clock, "00:00:00")) /* a day counts whole */
        to += DAY;
    g_autoptr(GArray) places = store_find(
        store,
        "state IN (%s) AND NOT deleted AND updated BETWEEN %lld AND %lld ORDER BY updated DESC",
        names, from, to);
    GArray *kept = g_array_new(false, false, sizeof(Place));
    for (guint i = 0; i < places->len && kept->len < (guint)limit; i++) {
        Place place = g_array_index(places, Place, i);
        auto_jv task = pattern ? store_read(store, place) : jv_null();
        if (!pattern || mentions(task, pattern))
            g_array_append_val(kept, place);
    }
    return kept;
}

static bool history(char **, GError **error)
{
    g_autoptr(Filter) filter = nullptr;
    g_autoptr(Store) store =
        filter_compile(jq_program, &filter, error) ? open_store(STORE_READ, error) : nullptr;
    g_autoptr(GArray) places = store ? find_history(store, error) : nullptr;
    if (places && filter)
        return store_print(store, g_steal_pointer(&places), filter, error);
    if (!places || !store_close(store, error))
        return false;
    if (as_json) {
        show_records(store, places, 0);
        return putchar('\n');
    }
    Table *table = table_new(ARGV("ID", "STATE", "WHEN", "TITLE", "RESULT"));
    for (guint i = 0; i < places->len; i++) {
        auto_jv task = store_read(store, g_array_index(places, Place, i));
        g_autofree char *when = time_show(json_time(task, "updated_at"), TIME_TO_THE_MINUTE);
        g_autofree char *commit = g_strndup(json_str(task, "commit"), 12);
        table_add(table, colour_of_state(task_state(task)),
                  ARGV(task_id(task), json_str(task, "state"), when, json_str(task, "title"),
                       *commit ? commit : json_str(task, "error")));
    }
    table_finish(table, nullptr);
    return places->len || puts("No tasks.");
}

const Command history_command = {
    .name = "history",
    .summary = "List the tasks that have ended, newest first",
    .options = OPTIONS(
        OPTION_TEXTS("state", 's', "STATE", &wanted_states, "Only those in STATE; may be repeated"),
        OPTION_TEXT("since", 0, "WHEN", &since, "Only since then: 2d, yesterday, 2027-03-01"),
        OPTION_TEXT("until", 0, "WHEN", &until, "Only until then"),
        OPTION_TEXT("grep", 0, "TEXT", &pattern, "Only those whose request or error has TEXT"),
        OPTION_INT("limit", 'n', "N", &limit, "At most N"), JQ_OPTION),
    .run = history,
};
