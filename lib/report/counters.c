/* Prometheus's counters, from events. */
#include "report/counters.h"

/* Adds up a member of the events of some types, or with no member counts them. */
typedef struct {
    const char *name, *help;
    const char *types[4];
    const char *amount;
    struct {
        const char *name, *member;
    } labels[3];
} Counter;

// clang-format off
#define BY_MODEL {{"model", "model"}, {"phase", "phase"}}

static const Counter counters[] = {
    {"tasks_added_total", "Tasks that joined the queue", .types = {"added"}},
    {"tasks_finished_total", "Tasks that came to an end",
     {"completed", "failed", "cancelled"}, .labels = {{"state", "type"}}},
    {"verdicts_total", "Verdicts on changes",
     {"verdict"}, .labels = {{"passed", "verdict.passed"}, {"proved", "verdict.proved"}}},
    {"model_requests_total", "Replies from a model", {"chat"}, .labels = BY_MODEL},
    {"model_seconds_total", "Time spent on those replies", {"chat"}, "usage.model_secs", BY_MODEL},
    {"prompt_tokens_total", "Tokens sent, cached or not",
     {"chat"}, "usage.prompt_tokens", BY_MODEL},
    {"cached_tokens_total", "Tokens sent that the server had cached",
     {"chat"}, "usage.cached_tokens", BY_MODEL},
    {"completion_tokens_total", "Tokens generated", {"chat"}, "usage.completion_tokens", BY_MODEL},
    {"cost_total", "Cost, in the currency of the models' prices", {"chat"}, "usage.cost", BY_MODEL},
    {"test_runs_total", "Runs of a test command", .types = {"test-run"}},
    {"test_seconds_total", "Time spent on those runs", {"test-run"}, .amount = "secs"},
    {"tool_calls_total", "Tools that a model called", .types = {"tool"}},
    {"setbacks_total", "Conflicts, restarts and outages",
     {"conflict", "restart", "away"}, .labels = {{"type", "type"}}},
    {"findings_total", "Findings of the fleet's detectors",
     {"finding"}, .labels = {{"category", "category"}}},
};
// clang-format on

static char *labels_of(const Counter *counter, jv event)
{
    GString *text = g_string_new(nullptr);
    for (int i = 0; counter->labels[i].name; i++) {
        const char *member = counter->labels[i].member;
        g_autofree char *value =
            json_has(event, member) ? json_to_text(json_peek(event, member)) : g_strdup("");
        g_string_append_printf(text, "%c%s=\"", i ? ',' : '{', counter->labels[i].name);
        for (const char *c = value; *c; c++)
            g_string_append_printf(text, "%s%c", *c == '"' || *c == '\\' ? "\\" : "",
                                   g_ascii_iscntrl(*c) ? ' ' : *c);
        g_string_append_c(text, '"');
    }
    g_string_append(text, text->len ? "}" : "");
    return g_string_free(text, false);
}

/* `totals` has for each counter an object of its values, by their labels. */
static void count(jv *totals, const Counter *counter, jv event)
{
    g_autofree char *labels = labels_of(counter, event);
    jv series = json_detach(totals, counter->name);
    double amount = counter->amount ? json_num(event, counter->amount) : 1;
    /* Prometheus takes a counter that falls for one that began again. */
    double sum = json_num(json_peek_member(series, labels), "") + (amount > 0 ? amount : 0);
    json_set_member(&series, labels, jv_number(sum));
    json_set(totals, counter->name, series);
}

void counters_take(jv *totals, jv event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
        if (g_strv_contains(counters[i].types, json_str(event, "type")))
            count(totals, &counters[i], event);
}

void counters_show(GString *text, jv totals)
{
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        const char *name = counters[i].name;
        g_string_append_printf(text, "# HELP overseer_%s %s.\n# TYPE overseer_%s counter\n", name,
                               counters[i].help, name);
        if (!json_has(totals, name) && !counters[i].labels[0].name)
            g_string_append_printf(text, "overseer_%s 0\n", name);
        json_each_member(json_peek(totals, name), labels, sum) {
            g_autofree char *number = json_dump(sum);
            g_string_append_printf(text, "overseer_%s%s %s\n", name, labels, number);
        }
    }
}
