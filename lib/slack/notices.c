/* What the channel is told unasked. */
#include "slack/notices.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "slack/find.h"
#include "slack/outbox.h"
#include "slack/threads.h"
#include "task/gate.h"
#include "task/subtask.h"

constexpr int MOST_LINES = 12;
constexpr int LINE_COLUMNS = 280;
/* With this many posts in the outbox, events wait in their log, and are later told together. */
constexpr int BACKLOG = 20;
constexpr int REPORT_SECS = 60;

static void keep_cursor(Bot *bot, const Site *site)
{
    g_autofree char *cursor = event_tail_cursor(site->events);
    bot_keep(bot, "cursors", site->name, jv_string(cursor));
}

/* The first time after `after` that the clock shows slack.digest_at. */
static Time next_digest(const Bot *bot, Time after, GError **error)
{
    const char *clock = json_str(bot->settings, "digest_at");
    if (bot->serves_fleet || g_str_equal(clock, "never")) /* a fleet's schedule sends its own */
        return NEVER;
    for (const char *const *day = ARGV("today ", "tomorrow "); *day; day++) {
        g_autofree char *typed = g_strconcat(*day, clock, nullptr);
        Time time;
        if (time_parse(typed, after, &time, nullptr) && time > after)
            return time;
    }
    fail(error, "cannot read slack.digest_at '%s' (try 08:00 or never)", clock);
    return 0;
}

bool notices_begin(Bot *bot, GError **error)
{
    bot_each_site(bot, site) {
        jv cursor = bot_recall(bot, "cursors", site->name);
        site->events = json_has(cursor, "") ? event_tail_resume(site->project, json_str(cursor, ""))
                                            : event_tail_new(site->project, false);
        keep_cursor(bot, site);
    }
    if (!json_has(bot_recall(bot, "marks", "digest"), ""))
        bot_mark(bot, "digest", time_now());
    return next_digest(bot, time_now(), error);
}

static bool is_wanted(const Bot *bot, const Site *site, jv event)
{
    return bot->urgent_enabled && !json_is(event, "level", "debug") &&
           !json_is(event, "component", "slack") &&
           (event_is_urgent(site->project, event) ||
            json_lists(bot->settings, "notices", json_str(event, "type")));
}

/* nullptr for an event that the channel is not to hear of, or does by a thread. */
static char *describe(const Bot *bot, const Site *site, jv event)
{
    const char *message = json_str(event, "message");
    if (!json_has(event, "task"))
        return g_strconcat(bot->serves_fleet ? site->name : "", bot->serves_fleet ? ": " : "",
                           message, nullptr);
    auto_jv task = find_exact(site, json_str(event, "task"), nullptr);
    bool is_end = states[state_named(json_str(event, "type"))].finished;
    bool is_wait = json_is(event, "type", "needs-you") || json_is(event, "type", "finding");
    if (!json_has(task, "id") || json_bool(task, "private") || (is_end && task_is_subtask(task)) ||
        (is_wait && thread_is_due(task)) ||
        (json_is(event, "type", "needs-you") && !gate_holds(task)))
        return nullptr;
    g_autofree char *name = bot_name_task(bot, site, task);
    if (json_is(event, "type", "completed") && *json_str(event, "commit"))
        return g_strdup_printf("%s (landed as %.12s)", name, json_str(event, "commit"));
    return g_strdup_printf("%s (%s%s)", name, json_is(event, "type", "failed") ? "failed: " : "",
                           message);
}

/* Whether any event mattered. */
static bool gather(Bot *bot, Site *site, jv *lines)
{
    bool mattered = false;
    for (auto_jv event = jv_invalid(); event_tail_next(site->events, &event);) {
        site->changed |= json_has(event, "state");
        if (json_is(event, "type", "digest")) {
            say(bot, AT_HOME, "%s", json_str(event, "text"));
            mattered = true;
        } else if (is_wanted(bot, site, event)) {
            g_autofree char *notice = describe(bot, site, event);
            g_autofree char *line = notice ? text_line(notice, LINE_COLUMNS) : nullptr;
            if (line)
                json_append(lines, "", jv_string(line));
            mattered = true;
        }
    }
    return mattered;
}

void notices_gather(Bot *bot)
{
    if (json_len(bot->state, "outbox") >= BACKLOG)
        return;
    auto_jv lines = jv_array();
    bot_each_site(bot, site)
        if (gather(bot, site, &lines))
            keep_cursor(bot, site);
    int count = json_len(lines, "");
    lines = jv_array_slice(lines, MAX(count - MOST_LINES, 0), count);
    g_autofree char *text = json_join(lines, "", "\n");
    if (count > MOST_LINES)
        say(bot, AT_HOME, "The last %d of %d notices; 'overseer logs' has them all.\n%s",
            MOST_LINES, count, text);
    else
        say(bot, AT_HOME, "%s", text);
}

/* The digest comes back to us as an event. One that was missed is made up for, once. */
Time digest_tend(Bot *bot)
{
    Time due = next_digest(bot, json_time(bot_recall(bot, "marks", "digest"), ""), nullptr);
    if (due > time_now())
        return due == NEVER ? NEVER : time_steady() + (due - time_now());
    g_autofree char *program = path_of_program("ov-report");
    g_autoptr(GError) error = nullptr;
    g_autofree char *output = process_output(
        &(Process){ARGV(program, "--send"), bot->sites->project->root, .timeout_secs = REPORT_SECS},
        &error);
    if (error)
        bot_complain(bot, "cannot make the digest", error);
    if (!error || error_code(error) != OV_STOPPED)
        bot_mark(bot, "digest", time_now());
    return time_steady();
}
