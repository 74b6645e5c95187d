/* Catching up. */
#include "slack/catchup.h"

#include "slack/inbox.h"
#include "slack/outbox.h"
#include "slack/threads.h"

#define DELETED "thread_not_found"

void catchup_clear(Catchup *catchup)
{
    json_clear(&catchup->places);
    json_clear(&catchup->found);
    g_clear_pointer(&catchup->cursor, g_free);
}

void catchup_begin(Catchup *catchup, const Bot *bot)
{
    catchup_clear(catchup);
    catchup->places = jv_array();
    catchup->began = time_now();
    auto_jv channels = bot_recall_all(bot, "channels"), threads = bot_recall_all(bot, "threads");
    if (*bot->channel)
        json_set_member(&channels, bot->channel, jv_true());
    json_each_member(channels, channel, known)
        if (bot_listens_in(bot, channel))
            json_append(&catchup->places, "", JV_OBJECT(jv_string("channel"), jv_string(channel)));
    json_each_member(threads, key, thread)
        json_append(&catchup->places, "", jv_copy(thread));
}

static const char *method_for(jv place)
{
    return scrollback_method(json_has(place, "refused") ? jv_null() : place);
}

static Time heard_until(const Bot *bot)
{
    return json_time(bot_recall(bot, "marks", "heard"), "");
}

static bool ask_for_missed(Bot *bot, jv place, GError **error)
{
    const char *channel = json_str(place, "channel"), *ts = json_str(place, "thread");
    auto_jv arguments = jv_object();
    json_set_str(&arguments, "channel", channel);
    json_set_str(&arguments, "latest", ts);
    json_set_str(&arguments, "inclusive", "true");
    json_set_str(&arguments, "limit", "1");
    auto_jv page = webapi_call(&bot->api, method_for(place), arguments, error);
    if (!json_ok(page))
        return false;
    jv first = json_peek_item(json_peek(page, "messages"), 0);
    const char *last = json_str(first, "latest_reply");
    if (!json_is(first, "ts", ts))
        return fail(error, DELETED);
    if (ts_time(last) > heard_until(bot) && inbox_see(bot, channel, last))
        say(bot, place,
            "I was away when the last reply here was written, and Slack does not let me read it. "
            "Please say it again.");
    return true;
}

/* Pages run from new to old, so nothing is heard before the last one. */
static void finish_place(Catchup *catchup, Bot *bot, jv place)
{
    json_each(catchup->found, message)
        inbox_hear(bot, json_str(place, "channel"), message);
    json_assign(&catchup->found, jv_array());
    g_clear_pointer(&catchup->cursor, g_free);
    int count = json_len(catchup->places, "");
    catchup->places = jv_array_slice(catchup->places, 1, count);
    Time heard = catchup->began - SCROLLBACK_OVERLAP;
    if (count == 1 && heard > heard_until(bot)) {
        bot_mark(bot, "heard", heard);
        inbox_forget(bot, heard - HOUR);
    }
}

Time catchup_tend(Catchup *catchup, Bot *bot)
{
    while (json_len(catchup->places, "")) {
        auto_jv place = jv_copy(json_peek_item(catchup->places, 0));
        Time ready = webapi_ready_at(&bot->api, method_for(place));
        if (ready > time_steady())
            return ready;
        g_autoptr(GError) error = nullptr;
        bool refused = json_has(place, "refused");
        if (refused)
            ask_for_missed(bot, place, &error);
        else if (scrollback_read(&bot->api, place, heard_until(bot), &catchup->cursor,
                                 &catchup->found, &error) &&
                 catchup->cursor)
            continue;

        if (error && g_str_has_suffix(error->message, DELETED)) {
            thread_forget(bot, place); /* a gate that still holds gets another */
        } else if (error && error_code(error) == OV_FAILED && json_has(place, "thread") &&
                   !refused) {
            if (bot_is_news(bot, "threads"))
                bot_log(bot, EVENT_INFO, "trouble",
                        "cannot read a thread, so missed replies are asked for again (see "
                        "SLACK_USER_TOKEN in 'man ov-slack'): %s",
                        error->message);
            json_set_bool(&place, "refused", true);
            json_append(&catchup->places, "", jv_copy(place));
        } else if (error) {
            bot_complain(bot, "cannot catch up", error);
            if (error_code(error) != OV_FAILED)
                return time_steady();
        }
        finish_place(catchup, bot, place);
    }
    return NEVER;
}
