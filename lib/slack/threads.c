/* Threads that are about something. They follow the store and not the events, so that a gate gets
 * its thread however long we were away. */
#include "slack/threads.h"

#include "base/text.h"
#include "slack/find.h"
#include "slack/outbox.h"
#include "task/gate.h"

#include <string.h>

constexpr int DETAIL_BYTES = 1200;
constexpr int MOST_GATES = 200;

static char *key_of(jv place)
{
    return g_strconcat(json_str(place, "channel"), ":", json_str(place, "thread"), nullptr);
}

jv thread_of(const Bot *bot, jv place)
{
    g_autofree char *key = key_of(place);
    return jv_copy(bot_recall(bot, "threads", key));
}

jv thread_at(const Bot *bot, jv place)
{
    jv thread = thread_of(bot, place);
    json_set_str(&thread, "channel", json_str(place, "channel"));
    json_set_str(&thread, "thread", json_str(place, "thread"));
    return thread;
}

void thread_forget(Bot *bot, jv place)
{
    g_autofree char *key = key_of(place);
    bot_touch(bot, json_str(place, "project"));
    bot_forget(bot, "threads", key);
}

void thread_keep(Bot *bot, jv thread)
{
    g_autofree char *key = key_of(thread);
    if (json_has(thread, "task") || json_has(thread, "confirm"))
        bot_keep(bot, "threads", key, jv_copy(thread));
    else
        bot_forget(bot, "threads", key);
}

void thread_follow(Bot *bot, jv place, const Site *site, const char *id)
{
    auto_jv thread = thread_at(bot, place);
    if (json_has(thread, "task")) /* a thread is about its first task */
        return;
    json_set_str(&thread, "project", site->name);
    json_set_str(&thread, "task", id);
    thread_keep(bot, thread);
    bot_touch(bot, site->name);
}

static bool is_spent(const Bot *bot, jv thread)
{
    if (!json_has(thread, "task"))
        return json_time(thread, "confirm.until") + DAY < time_now();
    return !bot_site(bot, json_str(thread, "project")) ||
           (json_has(thread, "gate") && *bot->channel && !json_is(thread, "channel", bot->channel));
}

void threads_expire(Bot *bot)
{
    auto_jv threads = bot_recall_all(bot, "threads");
    json_each_member(threads, key, thread)
        if (is_spent(bot, thread))
            thread_forget(bot, thread);
}

static bool wants_answer(jv gate)
{
    return gate_type(gate) == GATE_QUESTION || gate_type(gate) == GATE_HUMAN_INPUT;
}

bool thread_is_due(jv task)
{
    jv gate = json_peek(task, "gate");
    return gate_holds(task) &&
           (wants_answer(gate) || gate_type(gate) == GATE_APPROVAL || !gate_due(task));
}

bool thread_gate_holds(jv gate, jv task)
{
    return json_has(gate, "") && thread_is_due(task) &&
           json_is(task, "gate.id", json_str(gate, "id")) &&
           g_str_equal(json_str(task, "head"), json_str(gate, "head"));
}

static bool is_for(jv thread, const Site *site, jv task)
{
    return json_is(thread, "task", task_id(task)) && json_is(thread, "project", site->name) &&
           thread_gate_holds(json_peek(thread, "gate"), task);
}

jv thread_for_task(const Bot *bot, const Site *site, jv task)
{
    auto_jv threads = bot_recall_all(bot, "threads");
    json_each_member(threads, key, thread)
        if (is_for(thread, site, task))
            return jv_copy(thread);
    return jv_null();
}

/* By task, the site's threads that are at a gate, posted or not. */
static jv gate_threads(const Bot *bot, const Site *site)
{
    auto_jv all = jv_array();
    json_each_member(json_peek(bot->state, "threads"), key, thread)
        json_append(&all, "", jv_copy(thread));
    json_each(json_peek(bot->state, "outbox"), post)
        json_append(&all, "", jv_copy(json_peek(post, "opens")));
    jv by_task = jv_object();
    json_each(all, thread)
        if (json_has(thread, "gate") && json_is(thread, "project", site->name))
            json_set_member(&by_task, json_str(thread, "task"), jv_copy(thread));
    return by_task;
}

static void add_detail(GString *text, const char *label, const char *detail)
{
    g_autofree char *clipped = text_clip(detail, strlen(detail), DETAIL_BYTES);
    if (*detail)
        g_string_append_printf(text, "\n%s%s", label, clipped);
}

static char *describe_gate(const Bot *bot, const Site *site, jv task)
{
    jv gate = json_peek(task, "gate");
    g_autofree char *name = bot_name_task(bot, site, task), *wait = gate_describe(gate);
    GString *text = g_string_new(name);
    *wait = g_ascii_toupper(*wait);
    add_detail(text, "", wait);
    bool is_change = json_has(task, "head") && !json_has(task, "action"); /* and no proposal */
    if (!wants_answer(gate)) {
        add_detail(text, "", json_str(task, is_change ? "summary" : "description"));
        add_detail(text, "Tests: ", json_str(task, "verdict.reason"));
    }
    if (!wants_answer(gate) && json_has(task, "head"))
        g_string_append_printf(text, "\nCommit: %.12s", json_str(task, "head"));
    g_string_append_printf(text, "\nReply in this thread with %s",
                           wants_answer(gate) ? "your answer"
                           : is_change        ? "approve, deny, deny: WHAT TO CHANGE, or diff"
                                              : "approve or deny");
    g_autofree char *deadline = time_show(json_time(gate, "timeout"), TIME_TO_THE_MINUTE " %Z");
    if (json_time(gate, "timeout") > time_now())
        g_string_append_printf(text, ", by %s", deadline);
    return g_string_free(g_string_append_c(text, '.'), false);
}

static void open_thread(Bot *bot, const Site *site, jv task)
{
    auto_jv thread = jv_object();
    json_set_str(&thread, "project", site->name);
    json_set_str(&thread, "task", task_id(task));
    json_set_str(&thread, "gate.id", json_str(task, "gate.id"));
    json_set_str(&thread, "gate.head", json_str(task, "head"));
    json_set_str(&thread, "gate.asks",
                 wants_answer(json_peek(task, "gate")) ? "answer" : "verdict");
    g_autofree char *text = describe_gate(bot, site, task);
    say_opening(bot, thread, json_peek(task, "slack"), text);
}

/* The gate was not closed from its thread. */
static void tell_gate_gone(Bot *bot, jv thread, jv task)
{
    jv gate = jv_null();
    json_each(json_peek(task, "gates"), listed)
        if (json_is(listed, "id", json_str(thread, "gate.id")))
            gate = listed;
    if (json_is(gate, "status", "expired"))
        say(bot, thread, "Nobody replied in time, so %s goes on without.", task_id(task));
    else if (json_has(gate, "by"))
        say(bot, thread, "%s by %s.", json_is(gate, "status", "failed") ? "Denied" : "Settled",
            json_str(gate, "by"));
    else
        say(bot, thread, "%s no longer waits for this.", task_id(task));
}

static void tell_end(Bot *bot, jv thread, jv task)
{
    const char *id = json_str(thread, "task");
    if (!json_has(task, ""))
        say(bot, thread, "%s was removed from the queue.", id);
    else if (task_state(task) != TASK_COMPLETED)
        say(bot, thread, "%s %s: %s", id, task_state(task) == TASK_FAILED ? "failed" : "has ended",
            json_str(task, "error"));
    else if (*json_str(task, "commit"))
        say(bot, thread, "%s landed on %s as %.12s.", id, json_str(task, "merge_target"),
            json_str(task, "commit"));
    else
        say(bot, thread, "%s is completed. %s", id, json_str(task, "summary"));
}

static void follow(Bot *bot, jv known, jv task)
{
    auto_jv thread = jv_copy(known);
    if (!json_has(task, "") || states[task_state(task)].finished) {
        tell_end(bot, thread, task);
        json_del(&thread, "task");
    } else if (json_has(thread, "gate") && !thread_gate_holds(json_peek(thread, "gate"), task)) {
        tell_gate_gone(bot, thread, task);
        json_del(&thread, "task");
    } else {
        return;
    }
    json_del(&thread, "gate");
    thread_keep(bot, thread);
}

void thread_opened(Bot *bot, jv thread, const char *channel, const char *ts)
{
    auto_jv opened = jv_copy(thread);
    json_set_str(&opened, "channel", channel);
    json_set_str(&opened, "thread", ts);
    thread_keep(bot, opened);

    /* The gate may have gone while its post waited. */
    const Site *site = bot_site(bot, json_str(thread, "project"));
    auto_jv task = site ? find_exact(site, json_str(thread, "task"), nullptr) : jv_invalid();
    if (json_ok(task))
        follow(bot, opened, task);
}

static bool survey(Bot *bot, const Site *site, GError **error)
{
    auto_jv threads = bot_recall_all(bot, "threads");
    json_each_member(threads, key, thread) {
        if (!json_has(thread, "task") || !json_is(thread, "project", site->name))
            continue;
        auto_jv task = find_exact(site, json_str(thread, "task"), error);
        if (!json_ok(task))
            return false;
        follow(bot, thread, task);
    }
    auto_jv waiting = find_tasks(site, "state IN ('blocked', 'review') ORDER BY rowid", error);
    auto_jv open = gate_threads(bot, site);
    int room = MOST_GATES - json_len(open, "");
    json_each(waiting, task) {
        jv thread = json_peek_member(open, task_id(task));
        if (!thread_is_due(task) || is_for(thread, site, task))
            continue;
        if (json_has(thread, "") || room-- > 0)
            open_thread(bot, site, task);
    }
    if (room < 0 && bot_is_news(bot, site->name))
        say(bot, AT_HOME, "%s has over %d gates open; the rest get threads as these are settled.",
            site->name, MOST_GATES);
    return json_ok(waiting);
}

void threads_survey(Bot *bot, Site *site)
{
    g_autoptr(GError) error = nullptr;
    site->changed = false;
    if (!survey(bot, site, &error))
        bot_complain(bot, site->name, error);
}
