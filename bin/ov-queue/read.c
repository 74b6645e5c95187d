/* ov-queue list, ready and show: reading, which changes no task. */
#include "commands.h"

static char *jq_program;
static GStrv wanted_states;
static gboolean overdue, deferred;

#define JQ_OPTION                                                                                  \
    OPTION_TEXT("jq", 0, "FILTER", &jq_program, "Print what FILTER makes of each record")

static bool list(char **, GError **error)
{
    g_autoptr(Filter) filter = nullptr;
    g_autofree char *names = wanted_states ? state_list(wanted_states, error) : g_strdup("state");
    if (!names || !filter_compile(jq_program, &filter, error))
        return false;
    g_autoptr(Store) store = open_store(STORE_READ, error);
    if (!store)
        return false;
    g_autofree char *complaint = store_complaint(store);
    if (complaint)
        cli_warn("%s", complaint);
    GArray *places = store_find(store,
                                "NOT deleted AND state IN (%s) AND (%d OR " OVERDUE
                                ") AND (%d OR " DEFERRED ") ORDER BY rowid",
                                names, !overdue, time_now(), !deferred, time_now());
    return store_print(store, places, filter, error);
}

const Command list_command = {
    .name = "list",
    .summary = "Print the tasks, oldest first",
    .options = OPTIONS(
        OPTION_TEXTS("state", 's', "STATE", &wanted_states, "Only those in STATE; may be repeated"),
        OPTION_FLAG("overdue", 0, &overdue, "Only those past their due date"),
        OPTION_FLAG("deferred", 0, &deferred, "Only those that may not start yet"), JQ_OPTION),
    .run = list,
};

static bool ready(char **, GError **error)
{
    g_autoptr(Filter) filter = nullptr;
    g_autoptr(Store) store =
        filter_compile(jq_program, &filter, error) ? open_store(STORE_READ, error) : nullptr;
    return store &&
           store_print(store, schedule_ready(store, &(Shift){.lanes = BOTH_LANES}, G_MAXUINT),
                       filter, error);
}

const Command ready_command = {
    .name = "ready",
    .summary = "Print the tasks that could be claimed now, in their turn",
    .options = OPTIONS(JQ_OPTION),
    .run = ready,
};

static bool show(char **args, GError **error)
{
    g_autoptr(Filter) filter = nullptr;
    g_autoptr(Store) store =
        filter_compile(jq_program, &filter, error) ? open_store(STORE_READ, error) : nullptr;
    auto_jv task = store ? store_resolve(store, args[0], error) : jv_invalid();
    return json_ok(task) &&
           store_print(store, store_find(store, "id = %Q", task_id(task)), filter, error);
}

const Command show_command = {
    .name = "show",
    .arguments = "ID",
    .summary = "Print one task",
    .options = OPTIONS(JQ_OPTION),
    .run = show,
};
