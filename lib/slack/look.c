/* The commands that look at the queue: status, queue and history. */
#include "slack/commands.h"

#include "base/text.h"
#include "queue/run.h"
#include "queue/schedule.h"
#include "slack/find.h"
#include "slack/outbox.h"
#include "slack/threads.h"

#define QUEUE_ROWS "20"
#define HISTORY_ROWS "10"

constexpr int REMARK_COLUMNS = 160;

typedef bool Lister(const Bot *bot, const Site *site, GString *text, GError **error);

static void add_row(const Bot *bot, const Site *site, jv task, GString *text)
{
    const char *key = json_has(task, "waiting") ? "waiting" : "error";
    g_autofree char *name = bot_name_task(bot, site, task);
    g_autofree char *remark = *json_str(task, "commit")
                                  ? g_strdup_printf("as %.12s", json_str(task, "commit"))
                                  : text_line(json_str(task, key), REMARK_COLUMNS);
    g_string_append_printf(text, "%s (%s%s%s)\n", name, json_str(task, "state"),
                           *remark ? ", " : "", remark);
}

static bool add_rows(const Bot *bot, const Site *site, const char *clause, GString *text,
                     GError **error)
{
    auto_jv tasks = find_tasks(site, clause, error);
    json_each(tasks, task)
        add_row(bot, site, task, text);
    return json_ok(tasks);
}

static gint64 count(const Site *site, const char *clause)
{
    g_autoptr(Store) store = store_open(site->project, STORE_READ, nullptr);
    return store ? index_number(store_index(store),
                                "SELECT count(*) FROM tasks WHERE NOT deleted AND %s", clause)
                 : 0;
}

static bool list_status(const Bot *bot, const Site *site, GString *text, GError **error)
{
    static const char *const groups[][2] = {
        {ACTIVE, "in progress"},
        {"state = 'pending'", "queued"},
        {"state IN ('review', 'blocked', 'conflict')", "waiting"},
        {"state = 'completed'", "completed"},
        {"state = 'failed'", "failed"}};
    auto_jv counts = jv_array();
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        int tasks = count(site, groups[i][0]);
        if (tasks)
            json_append(&counts, "", jv_string_fmt("%d %s", tasks, groups[i][1]));
    }
    g_autofree char *summary = json_join(counts, "", ", "), *outage = run_outage(site->project);
    g_string_append_printf(text, "%s: %s.%s\n", site->name, *summary ? summary : "no tasks",
                           run_is_paused(site->project) ? " The queue is paused." : "");
    if (outage)
        g_string_append_printf(text, "Held up: %s\n", outage);
    return add_rows(bot, site, "open AND state != 'pending' ORDER BY rowid LIMIT " QUEUE_ROWS, text,
                    error);
}

static bool list_queue(const Bot *bot, const Site *site, GString *text, GError **error)
{
    int more = count(site, "open") - g_ascii_strtoll(QUEUE_ROWS, nullptr, 10);
    if (!add_rows(bot, site,
                  "open ORDER BY started DESC, priority DESC, due, created LIMIT " QUEUE_ROWS, text,
                  error))
        return false;
    if (more > 0)
        g_string_append_printf(text, "... and %d more\n", more);
    return true;
}

static bool list_history(const Bot *bot, const Site *site, GString *text, GError **error)
{
    return add_rows(bot, site, "NOT open ORDER BY updated DESC LIMIT " HISTORY_ROWS, text, error);
}

/* For the project that is named, or else for each. One that is broken does not hide the rest. */
static bool list(Bot *bot, jv message, const char *name, Lister *lister, const char *nothing,
                 GError **error)
{
    Sites sites;
    if (!find_sites(bot, name, &sites, error))
        return false;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const Site *site = sites.first; site < sites.end; site++) {
        g_autoptr(GError) cause = nullptr;
        if (!lister(bot, site, text, &cause))
            g_string_append_printf(text, "%s: %s\n", site->name, cause->message);
    }
    say(bot, message, "%s", text->len ? text->str : nothing);
    return true;
}

bool chat_status(Bot *bot, jv message, jv args, GError **error)
{
    const char *word = json_str(args, "target");
    auto_jv thread = thread_of(bot, message);
    if (*word ? !find_names_task(bot, word) : !json_has(thread, "task"))
        return list(bot, message, word, list_status, "", error);
    Site *site;
    auto_jv task = find_task(bot, message, word, &site, error);
    if (!json_ok(task))
        return false;
    g_autoptr(GString) text = g_string_new(nullptr);
    add_row(bot, site, task, text);
    say(bot, message, "%s%s", text->str, json_str(task, "summary"));
    return true;
}

bool chat_queue(Bot *bot, jv message, jv args, GError **error)
{
    return list(bot, message, json_str(args, "project"), list_queue, "The queue is empty.", error);
}

bool chat_history(Bot *bot, jv message, jv args, GError **error)
{
    return list(bot, message, json_str(args, "project"), list_history, "No task has ended yet.",
                error);
}
