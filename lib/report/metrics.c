/* Metrics, in Prometheus's text format. */
#include "report/metrics.h"

#include "base/file.h"
#include "queue/store.h"
#include "report/counters.h"
#include "task/event.h"

/* The totals and their cursor are one file, so that whoever saves last saves a true pair. */
static jv catch_up(const Project *project)
{
    g_autofree char *path = g_build_filename(project->logs, "metrics.json", nullptr);
    g_autoptr(GString) kept = file_read(path, 16 * MIB, nullptr);
    auto_jv saved = kept ? json_parse(kept->str, -1, nullptr) : jv_null(), event = jv_null();
    jv totals = jv_object();
    json_update(&totals, saved);
    g_autoptr(EventTail) tail = event_tail_resume(project, json_str(totals, "cursor"));
    bool moved = false;
    for (; event_tail_next(tail, &event); moved = true)
        counters_take(&totals, event);
    if (moved) {
        g_autofree char *cursor = event_tail_cursor(tail);
        json_set_str(&totals, "cursor", cursor);
        g_autofree char *text = json_dump(totals);
        file_write(path, text, -1, nullptr);
    }
    return totals;
}

static bool add_gauges(GString *text, const Project *project, GError **error)
{
    g_autoptr(Store) store = store_open(project, STORE_READ, error);
    if (!store)
        return false;
    g_string_append(text,
                    "# HELP overseer_tasks Tasks in the queue.\n# TYPE overseer_tasks gauge\n");
    for (State state = 0; state < TASK_UNKNOWN; state++) {
        const char *name = states[state].name;
        gint64 tasks =
            index_number(store_index(store),
                         "SELECT count(*) FROM tasks WHERE state = %Q AND NOT deleted", name);
        g_string_append_printf(text, "overseer_tasks{state=\"%s\"} %lld\n", name, (long long)tasks);
    }
    return store_close(store, error);
}

char *metrics_text(const Project *project, GError **error)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    if (!add_gauges(text, project, error))
        return nullptr;
    auto_jv totals = catch_up(project);
    counters_show(text, totals);
    return g_strdup(text->str);
}
