/* The inbox. */
#include "slack/inbox.h"

#include "base/process.h"
#include "slack/markup.h"
#include "slack/threads.h"

#include <string.h>

/* Not a bot's, and not an edit, a deletion or somebody's arrival. */
static bool is_spoken(const Bot *bot, jv posted)
{
    return !json_has(posted, "bot_id") && *json_str(posted, "user") && *json_str(posted, "ts") &&
           !json_is(posted, "user", bot->self) &&
           g_strv_contains(ARGV("", "thread_broadcast", "file_share"), json_str(posted, "subtype"));
}

/* A retry, the second event of a mention and a catch-up all bring the same channel and `ts`. */
static char *key_of(const char *channel, const char *ts)
{
    return g_strconcat(channel, ":", ts, nullptr);
}

bool inbox_see(Bot *bot, const char *channel, const char *ts)
{
    g_autofree char *key = key_of(channel, ts);
    if (json_has(bot_recall(bot, "seen", key), ""))
        return false;
    bot_keep(bot, "seen", key, jv_string(ts));
    return true;
}

void inbox_hear(Bot *bot, const char *channel, jv posted)
{
    const char *ts = json_str(posted, "ts"), *raw = json_str(posted, "text");
    auto_jv message = jv_object();
    json_set_str(&message, "channel", channel);
    json_set_str(&message, "thread",
                 json_has(posted, "thread_ts") ? json_str(posted, "thread_ts") : ts);
    json_set_str(&message, "ts", ts);
    json_set_str(&message, "user", json_str(posted, "user"));
    json_set_bool(&message, "addressed", *channel == 'D' || markup_mentions(raw, bot->self));
    json_set_bool(&message, "under_ours", json_is(posted, "parent_user_id", bot->self));

    auto_jv thread = thread_of(bot, message);
    bool ours =
        json_bool(message, "addressed") || json_bool(message, "under_ours") || json_has(thread, "");
    if (!ours || !is_spoken(bot, posted) || !inbox_see(bot, channel, ts))
        return;
    g_autofree char *key = key_of(channel, ts);
    g_autofree char *text = strlen(raw) > MESSAGE_LIMIT ? nullptr : markup_read(raw, bot->self);
    if (text)
        json_set_str(&message, "text", text);
    bot_keep(bot, "inbox", key, jv_copy(message));
    if (bot_listens_in(bot, channel) && bot_obeys(bot, json_str(message, "user")))
        bot_keep(bot, "channels", channel, jv_true());
}

void inbox_forget(Bot *bot, Time before)
{
    auto_jv seen = bot_recall_all(bot, "seen");
    json_each_member(seen, key, ts)
        if (ts_time(json_str(ts, "")) < before)
            bot_forget(bot, "seen", key);
}

jv inbox_first(const Bot *bot)
{
    auto_jv inbox = bot_recall_all(bot, "inbox");
    jv first = jv_null();
    json_each_member(inbox, key, message)
        if (!json_has(first, "") ||
            ts_time(json_str(message, "ts")) < ts_time(json_str(first, "ts")))
            first = message;
    return jv_copy(first);
}

void inbox_done(Bot *bot, jv message)
{
    g_autofree char *key = key_of(json_str(message, "channel"), json_str(message, "ts"));
    bot_forget(bot, "inbox", key);
}
