/* The outbox. A post is {form, opens?, tried?}.
 *
 * Slack has no way to make a post only once. So each carries an id in its metadata, and is saved as
 * `tried`, {id, channel, thread?, at}, before it is sent. If no answer comes to clear that, we look
 * for the id before we send it again. */
#include "slack/outbox.h"

#include "base/text.h"
#include "slack/inbox.h"
#include "slack/markup.h"
#include "slack/threads.h"

#include <string.h>

#define POST "chat.postMessage"
#define OPEN_DIRECT "conversations.open"
/* Errors that last until someone mends the channel, and for which no message is given up. */
#define SHUT_OUT "not_in_channel|channel_not_found|is_archived|missing_scope|restricted_action"
#define RATE_LIMIT "rate_?limited"

constexpr int MESSAGE_BYTES = 3500;
constexpr int MOST_PARTS = 5;
constexpr int SHUT_OUT_SECS = 30;
constexpr int ID_DIGITS = 16;

static void enqueue(Bot *bot, jv place, const char *markup, bool formatted, jv opens)
{
    jv post = jv_object();
    if (json_has(place, "channel"))
        json_set_str(&post, "form.channel", json_str(place, "channel"));
    if (json_has(place, "thread"))
        json_set_str(&post, "form.thread_ts", json_str(place, "thread"));
    json_set_str(&post, "form.text", markup);
    json_set_str(&post, "form.mrkdwn", formatted ? "true" : "false");
    /* Or Slack would fetch any address that a model wrote. */
    json_set_str(&post, "form.unfurl_links", "false");
    json_set_str(&post, "form.unfurl_media", "false");
    json_set(&post, "opens", jv_copy(opens));
    json_append(&bot->state, "outbox", post);
    bot->unsaved = true;
}

/* Where the first message of `text` ends: after a line, if it has one. */
static const char *end_of_part(const char *text)
{
    if (strlen(text) <= MESSAGE_BYTES)
        return text + strlen(text);
    const char *line_end = memrchr(text, '\n', MESSAGE_BYTES);
    return line_end ? line_end + 1 : g_utf8_find_prev_char(text, text + MESSAGE_BYTES);
}

static void say_parts(Bot *bot, jv place, const char *text, bool as_code)
{
    g_autofree char *clipped = text_clip(text, strlen(text), MOST_PARTS * MESSAGE_BYTES);
    g_autofree char *whole = text_printable(clipped);
    for (const char *start = whole, *end; *start; start = end) {
        end = end_of_part(start);
        g_autofree char *part = g_strchomp(g_strndup(start, end - start));
        g_autofree char *markup = as_code ? markup_code(part) : markup_escape(part);
        if (*part)
            enqueue(bot, place, markup, as_code, jv_null());
    }
}

void say(Bot *bot, jv place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    say_parts(bot, place, text, false);
}

void say_error(Bot *bot, jv place, const GError *error)
{
    const char *text = error->message;
    bool is_word = !g_regex_match_simple("^\\S*[-./_]", text, G_REGEX_RAW, 0);
    say(bot, place, "%c%s.", is_word ? g_ascii_toupper(*text) : *text, text + (*text != '\0'));
}

void say_code(Bot *bot, jv place, const char *text)
{
    say_parts(bot, place, text, true);
}

void say_opening(Bot *bot, jv thread, jv asker, const char *text)
{
    const char *user = json_str(asker, "user");
    g_autofree char *clipped = text_clip(text, strlen(text), MESSAGE_BYTES);
    g_autofree char *shown = text_printable(clipped), *escaped = markup_escape(shown);
    g_autofree char *markup =
        bot_obeys(bot, user) ? g_strdup_printf("<@%s> %s", user, escaped) : g_strdup(escaped);
    enqueue(bot, !*bot->channel && bot_obeys(bot, user) ? asker : AT_HOME, markup, false, thread);
}

/* What has no place goes to the home that we have now, in case the last was a slip. */
static const char *channel_of(const Bot *bot, jv post)
{
    return json_has(post, "form.channel") ? json_str(post, "form.channel") : bot_home(bot);
}

/* A person who waits for a reply goes before the notices. -1 if nothing can go. */
static int choose(const Bot *bot)
{
    int chosen = -1;
    json_each(json_peek(bot->state, "outbox"), post) {
        if (bot->shut_out_until > time_steady() &&
            g_str_equal(channel_of(bot, post), bot_home(bot)))
            continue;
        if (json_has(post, "form.thread_ts"))
            return post_index;
        chosen = chosen < 0 ? post_index : chosen;
    }
    return chosen;
}

static jv post_at(const Bot *bot, int index)
{
    return jv_copy(json_peek_item(json_peek(bot->state, "outbox"), index));
}

/* With null, it takes the post out. */
static void replace(Bot *bot, int index, jv post)
{
    jv posts = jv_array();
    json_each(json_peek(bot->state, "outbox"), old)
        if (old_index != index || json_has(post, ""))
            json_append(&posts, "", jv_copy(old_index == index ? post : old));
    json_set(&bot->state, "outbox", posts);
    bot->unsaved = true;
}

static void note_posted(Bot *bot, int index, const char *channel, const char *ts)
{
    auto_jv post = post_at(bot, index);
    replace(bot, index, jv_null());
    if (json_has(post, "opens"))
        thread_opened(bot, json_peek(post, "opens"), channel, ts);
    else if (json_has(post, "form.thread_ts")) /* or a catch-up would take it for a missed reply */
        inbox_see(bot, channel, ts);
}

/* The `ts` of the message that a try made, or nullptr. A user's id is no channel to read. */
static char *find_tried(Bot *bot, jv *tried, GError **error)
{
    if (strchr("UW", *json_str(*tried, "channel"))) {
        auto_jv user = JV_OBJECT(jv_string("users"), jv_copy(json_peek(*tried, "channel")));
        auto_jv answer = webapi_call(&bot->api, OPEN_DIRECT, user, error);
        if (!json_ok(answer))
            return nullptr;
        json_set_str(tried, "channel", json_str(answer, "channel.id"));
    }
    auto_jv found = jv_array();
    g_autofree char *cursor = nullptr;
    Time since = json_time(*tried, "at") - SCROLLBACK_OVERLAP;
    while (scrollback_read(&bot->api, *tried, since, &cursor, &found, error) && cursor)
        continue;
    json_each(found, message)
        if (json_is(message, "user", bot->self) &&
            json_is(message, "metadata.event_payload.id", json_str(*tried, "id")))
            return g_strdup(json_str(message, "ts"));
    return nullptr;
}

Time outbox_recover(Bot *bot, bool *opened)
{
    int index = -1;
    json_each(json_peek(bot->state, "outbox"), post)
        index = json_has(post, "tried") ? post_index : index;
    if (index < 0)
        return NEVER;
    auto_jv post = post_at(bot, index), tried = jv_copy(json_peek(post, "tried"));
    Time ready =
        MAX(webapi_ready_at(&bot->api, POST), webapi_ready_at(&bot->api, scrollback_method(tried)));
    if ((ready = MAX(ready, webapi_ready_at(&bot->api, OPEN_DIRECT))) > time_steady())
        return ready;

    g_autoptr(GError) error = nullptr;
    g_autofree char *ts = find_tried(bot, &tried, &error);
    if (ts) {
        note_posted(bot, index, json_str(tried, "channel"), ts);
        *opened |= json_has(post, "opens");
    } else if (!error || error_code(error) == OV_FAILED) { /* better twice than never */
        json_del(&post, "tried");
        replace(bot, index, post);
    } else {
        bot_complain(bot, "cannot look for a post", error);
    }
    return time_steady();
}

static jv send_post(Bot *bot, int index, GError **error)
{
    auto_jv post = post_at(bot, index), form = jv_copy(json_peek(post, "form"));
    g_autofree char *id = text_random_hex(ID_DIGITS);
    json_set_str(&form, "channel", channel_of(bot, post));
    json_set_printf(&form, "metadata",
                    "{\"event_type\":\"overseer_post\",\"event_payload\":{\"id\":\"%s\"}}", id);
    json_set_str(&post, "tried.id", id);
    json_set_str(&post, "tried.channel", json_str(form, "channel"));
    json_set(&post, "tried.thread", jv_copy(json_peek(form, "thread_ts")));
    json_set_time(&post, "tried.at", time_now());
    replace(bot, index, post);
    if (bot_save(bot, nullptr))
        return webapi_call(&bot->api, POST, form, error);
    fail_as(error, OV_STOPPED, "the state cannot be saved"); /* as the loop will find, and say */
    return jv_invalid();
}

static void note_refused(Bot *bot, int index, jv post, const GError *error)
{
    bool at_home = g_str_equal(channel_of(bot, post), bot_home(bot));
    if (at_home && g_regex_match_simple(SHUT_OUT, error->message, 0, 0)) {
        bot_complain(bot,
                     *bot->channel ? "cannot post in slack.channel (is the app invited to it?)"
                                   : "cannot write to the first of slack.users",
                     error);
        bot->shut_out_until = time_steady() + SHUT_OUT_SECS * SECOND;
        return replace(bot, index, post);
    }
    bot_complain(bot, "cannot post", error);
    if (g_regex_match_simple(RATE_LIMIT, error->message, 0, 0))
        replace(bot, index, post);
    if (error_code(error) != OV_FAILED)
        return;
    replace(bot, index, jv_null());
    if (json_has(post, "opens") && !at_home)
        enqueue(bot, AT_HOME, json_str(post, "form.text"), false, json_peek(post, "opens"));
}

Time outbox_tend(Bot *bot)
{
    int index = choose(bot);
    if (index < 0)
        return json_len(bot->state, "outbox") ? bot->shut_out_until : NEVER;
    if (webapi_ready_at(&bot->api, POST) > time_steady())
        return webapi_ready_at(&bot->api, POST);

    g_autoptr(GError) error = nullptr;
    auto_jv untried = post_at(bot, index), answer = send_post(bot, index, &error);
    if (error)
        note_refused(bot, index, untried, error);
    else
        note_posted(bot, index, json_str(answer, "channel"), json_str(answer, "ts"));
    return time_steady();
}
