/* overseer status: what is going on, and what needs a person. */
#include "commands.h"
#include "show.h"

#include "base/process.h"
#include "base/text.h"
#include "queue/admission.h"
#include "queue/intake.h"
#include "queue/run.h"
#include "task/gate.h"
#include "task/lease.h"
#include "task/subtask.h"

/* A task with no lane is paused, or waits for a person. */
#define MOVING ACTIVE " AND lane ORDER BY rowid"

constexpr int WHY_COLUMNS = 80;
/* One failure can strand any number of tasks. */
constexpr guint STRANDED_SHOWN = 50;

char *advise(jv task)
{
    const char *id = task_id(task);
    State state = task_state(task);
    GateType type = gate_type(json_peek(task, "gate"));
    if (json_bool(task, "paused") && !states[state].finished)
        return g_strdup_printf("overseer resume %s", id);
    if (admission_awaits_screening(task))
        return nullptr;
    if (admission_awaits_host(task))
        return g_strdup_printf("read the prompt; then overseer approve %s, or deny", id);
    if (state == TASK_REVIEW)
        return g_strdup_printf("overseer diff %s; then approve or deny", id);
    if (state == TASK_FAILED || (state == TASK_BLOCKED && !gate_holds(task)))
        return g_strdup_printf("overseer retry %s", id);
    if (gate_holds(task) && (type == GATE_QUESTION || type == GATE_HUMAN_INPUT))
        return g_strdup_printf("overseer answer %s TEXT", id);
    return gate_holds(task) && !gate_due(task) ? g_strdup_printf("overseer gate clear %s", id)
                                               : nullptr;
}

static char *doing(jv task)
{
    g_auto(LeaseView) lease = lease_look(project, json_str(task, "claim.token"));
    if (lease.held)
        return describe_live(lease.status);
    bool abandoned = json_has(task, "claim") && schedule_health(project, task) == CLAIM_ABANDONED;
    return abandoned ? g_strdup("interrupted; " HOW_TO_GO_ON) : nullptr;
}

/* Takes over `value`, and shows nothing if it is nullptr or empty. */
static void show_field(const char *label, Colour colour, char *value)
{
    if (value && *value) {
        show(stdout, DIM, "%-10s", label);
        show(stdout, colour, "%s\n", value);
    }
    g_free(value);
}

static char *describe_usage(jv usage)
{
    return g_strdup_printf("%.0f requests, %.0f tokens in (%.0f cached), %.0f out",
                           json_num(usage, "requests"), json_num(usage, "prompt_tokens"),
                           json_num(usage, "cached_tokens"), json_num(usage, "completion_tokens"));
}

static void show_children(jv task)
{
    Table *table = table_new(ARGV("ID", "STATE", "TITLE", ""));
    json_each(json_peek(task, "children"), child) {
        g_autofree char *now = doing(child);
        g_autofree char *why =
            text_line(json_str(child, json_has(child, "error") ? "error" : "waiting"), WHY_COLUMNS);
        table_add(table, colour_of_state(task_state(child)),
                  ARGV(task_id(child), json_str(child, "state"), json_str(child, "title"),
                       now ? now : why));
    }
    if (json_has(task, "children"))
        putchar('\n');
    table_finish(table, nullptr);
}

static void show_task(jv task)
{
    static const struct {
        const char *label, *path;
    } fields[] = {
        {"Phase", "phase"},
        {"Priority", "priority"},
        {"Source", "source"},
        {"Author", "author.name"},
        {"Issue", "issue.url"},
        {"Pull", "pull.url"},
        {"Branch", "branch"},
        {"Commit", "commit"},
        {"Undone by", "undone_by"},
        {"Test", "test"},
        {"Files", "files"},
        {"Needs", "dependencies"},
        {"Parent", "parent_task_id"},
        {"Conflicts", "conflict_files"},
        {"Verdict", "verdict.reason"},
        {"Approver", "approval.by"},
        {"Handoffs", "handoffs"},
        {"Due", "due_at"},
        {"Deferred", "defer_until"},
        {"Created", "created_at"},
        {"Updated", "updated_at"},
    };
    show(stdout, BOLD, "%s: %s\n", task_id(task), json_str(task, "title"));
    show_field("State", colour_of_state(task_state(task)), g_strdup(json_str(task, "state")));
    show_field("Now", PLAIN, doing(task));
    show_field("Why", YELLOW, g_strdup(json_str(task, "waiting")));
    show_field("Error", RED, g_strdup(json_str(task, "error")));
    show_field("Next", PLAIN, advise(task));
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        jv value = json_peek(task, fields[i].path);
        Time time = json_time(value, "");
        if (json_has(value, ""))
            show_field(fields[i].label, PLAIN,
                       time                                  ? time_show(time, TIME_TO_THE_SECOND)
                       : jv_get_kind(value) == JV_KIND_ARRAY ? json_join(value, "", ", ")
                                                             : json_to_text(value));
    }
    if (json_has(task, "usage"))
        show_field("Model", PLAIN, describe_usage(json_peek(task, "usage")));
    if (json_has(task, "total_usage"))
        show_field("In all", PLAIN, describe_usage(json_peek(task, "total_usage")));
    show_children(task);
    if (*json_str(task, "description"))
        show(stdout, PLAIN, "\n%s\n", json_str(task, "description"));
}

static jv with_reason(Store *store, jv task)
{
    jv told = jv_copy(task);
    g_autofree char *wait = schedule_describe(store, task);
    if (!wait && !states[task_state(task)].finished && !json_has(task, "claim"))
        wait = run_outage(project);
    if (wait)
        json_set_str(&told, "waiting", wait);
    return told;
}

static void add_usage(jv *whole, jv task)
{
    json_each_member(json_peek(task, "usage"), counter, amount) {
        g_autofree char *path = g_strconcat("total_usage.", counter, nullptr);
        json_add(whole, path, json_num(amount, ""));
    }
}

/* Adds its subtasks and resolutions, at any depth, and what the model has spent on them all. */
static jv with_children(Store *store, jv task)
{
    jv whole = with_reason(store, task);
    if (!index_number(store_index(store), "SELECT 1 FROM tasks WHERE parent = %Q", task_id(task)))
        return whole; /* sooner than by the recursive query */
    auto_jv children = store_select(store,
                                    "id IN " LINEAGE " AND id != %Q AND NOT deleted"
                                    " ORDER BY rowid",
                                    task_id(task), task_id(task));
    json_each(children, child) {
        json_append(&whole, "children", with_reason(store, child));
        add_usage(&whole, child);
    }
    if (json_has(whole, "total_usage"))
        add_usage(&whole, task);
    return whole;
}

/* Takes over `value`, and leaves it out if it is empty. */
static void add_unless_empty(jv *overview, const char *key, jv value)
{
    if (json_len(value, "") || *json_str(value, ""))
        json_set(overview, key, jv_copy(value));
    json_clear(&value);
}

static void add_stranded(Store *store, jv *overview)
{
    g_autoptr(GArray) places = schedule_stranded(store, STRANDED_SHOWN + 1);
    for (guint i = 0; i < MIN(places->len, STRANDED_SHOWN); i++) {
        auto_jv task = store_read(store, g_array_index(places, Place, i));
        json_append(overview, "waiting", with_reason(store, task));
    }
    if (places->len > STRANDED_SHOWN)
        json_set_bool(overview, "more_waiting", true);
}

static jv survey(Store *store)
{
    jv overview = jv_object();
    json_set(&overview, "active", jv_array());
    auto_jv active = store_select(store, MOVING);
    json_each(active, task)
        json_append(&overview, "active",
                    split_is_waiting(task) ? with_reason(store, task) : jv_copy(task));
    auto_jv waiting = store_select(
        store, "open AND (NOT lane OR state IN ('review', 'blocked', 'conflict')) ORDER BY rowid");
    json_each(waiting, task)
        json_append(&overview, "waiting", with_reason(store, task));
    add_stranded(store, &overview);
    g_auto(DropFolder) folder = intake_look(project);
    g_autofree char *outage = run_outage(project), *complaint = store_complaint(store);
    add_unless_empty(&overview, "refused", intake_refusals(project));
    add_unless_empty(&overview, "dropped", jv_copy(folder.ready));
    add_unless_empty(&overview, "ignored", jv_copy(folder.ignored));
    add_unless_empty(&overview, "away", jv_string(outage ? outage : ""));
    add_unless_empty(&overview, "damage", jv_string(complaint ? complaint : ""));
    if (run_is_paused(project))
        json_set_bool(&overview, "paused", true);
    return overview;
}

static char *count_states(Store *store)
{
    GString *counts = g_string_new(nullptr);
    for (State state = 0; state < TASK_UNKNOWN; state++) {
        gint64 count = index_number(store_index(store),
                                    "SELECT count(*) FROM tasks WHERE state = %Q AND NOT deleted",
                                    states[state].name);
        if (count)
            g_string_append_printf(counts, "%s%d %s", counts->len ? ", " : "", (int)count,
                                   states[state].name);
    }
    return g_string_free(counts, false);
}

static void show_overview(jv overview, const char *counts)
{
    Table *table = table_new(ARGV("ID", "STATE", "PHASE", "TITLE", "HANDOFFS", ""));
    json_each(json_peek(overview, "active"), task) {
        g_autofree char *handoffs = g_strdup_printf("%d", (int)json_int(task, "handoffs")),
                        *now = doing(task);
        table_add(table, CYAN,
                  ARGV(task_id(task), json_str(task, "state"), json_str(task, "phase"),
                       json_str(task, "title"), handoffs, now ? now : json_str(task, "waiting")));
    }
    table_finish(table, "Active");
    table = table_new(ARGV("ID", "STATE", "TITLE", "WHY"));
    json_each(json_peek(overview, "waiting"), task)
        table_add(table, YELLOW,
                  ARGV(task_id(task), json_str(task, "state"), json_str(task, "title"),
                       json_str(task, "waiting")));
    table_finish(table, "Waiting");
    if (json_has(overview, "more_waiting"))
        show(stdout, DIM, "More wait for a dependency that did not land (overseer list)\n");
    table = table_new(ARGV("FILE", "WHY"));
    json_each(json_peek(overview, "refused"), file)
        table_add(table, RED, ARGV(json_str(file, "file"), json_str(file, "why")));
    table_finish(table, "Refused");

    if (json_len(overview, "active") || json_has(overview, "waiting") ||
        json_has(overview, "refused"))
        putchar('\n');
    show_field("Tasks", PLAIN, g_strdup(*counts ? counts : "none"));
    show_field("Daemon", PLAIN, g_strdup(daemon_pid() ? "running" : "not running"));
    show_field("Paused", YELLOW,
               json_has(overview, "paused") ? g_strdup("until 'overseer resume'") : nullptr);
    show_field("Away", YELLOW, g_strdup(json_str(overview, "away")));
    show_field("Log", YELLOW, g_strdup(json_str(overview, "damage")));
    show_field("Dropped", PLAIN, json_join(overview, "dropped", ", "));
    g_autofree char *ignored = json_join(overview, "ignored", ", ");
    show_field("Ignored", YELLOW,
               *ignored ? g_strconcat(ignored, " (empty, or not a .md file)", nullptr) : nullptr);
}

static bool status(char **args, GError **error)
{
    g_autoptr(Filter) filter = nullptr;
    g_autoptr(Store) store =
        filter_compile(jq_program, &filter, error) ? open_store(STORE_READ, error) : nullptr;
    auto_jv task = store && *args ? store_resolve(store, *args, error) : jv_null();
    if (!store || !json_ok(task))
        return false;
    if (filter && !*args)
        return store_print(store, store_find(store, MOVING), filter, error);
    auto_jv found = *args ? with_children(store, task) : survey(store);
    g_autofree char *counts = *args || as_json ? g_strdup("") : count_states(store);
    g_autofree char *text = filter || as_json ? json_dump(found) : nullptr;
    if (!store_close(store, error))
        return false;
    if (filter || as_json)
        return filter ? filter_print(filter, text, error) : show_json_text(text, 0);
    if (*args)
        show_task(found);
    else
        show_overview(found, counts);
    return true;
}

const Command status_command = {
    .name = "status",
    .elsewhere = "show",
    .arguments = "[ID]",
    .summary = "Show one task, or what is active, waiting and refused",
    .options = OPTIONS(OPTION_TEXT("jq", 0, "FILTER", &jq_program,
                                   "Print what FILTER makes of the task, or of each active one")),
    .run = status,
};
