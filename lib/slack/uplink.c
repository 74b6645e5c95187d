/* The Socket Mode connection. */
#include "slack/uplink.h"

#include "slack/inbox.h"

#define OPEN "apps.connections.open"
/* A connection that lasts this long was no failure. */
constexpr Time SOUND_AFTER = 10 * SECOND;

void uplink_clear(Uplink *link)
{
    g_clear_pointer(&link->socket, websocket_free);
    g_clear_error(&link->end);
}

static void drop(Uplink *link, const char *why)
{
    if (!link->retiring)
        bot_log(link->bot, EVENT_INFO, "disconnected", "%s; connecting again", why);
    g_clear_pointer(&link->socket, websocket_free);
}

/* What is not acknowledged comes again, so an event that cannot be stored is not lost. */
static bool take_envelope(Uplink *link, jv envelope, GError **error)
{
    jv event = json_peek(envelope, "payload.event");
    if (json_is(event, "type", "message") || json_is(event, "type", "app_mention"))
        inbox_hear(link->bot, json_str(event, "channel"), event);
    if (link->end || !bot_save(link->bot, &link->end))
        return true;
    auto_jv receipt = jv_object();
    json_set_str(&receipt, "envelope_id", json_str(envelope, "envelope_id"));
    g_autofree char *text = json_dump(receipt);
    return websocket_send(link->socket, text, error);
}

static bool take(Uplink *link, const char *text, GError **error)
{
    auto_jv frame = json_parse(text, -1, nullptr);
    if (json_is(frame, "type", "hello")) {
        link->greeted = true;
        bot_log(link->bot, EVENT_INFO, "connected", "connected to Slack");
        if (!link->was_up && json_int(frame, "num_connections") > 1)
            bot_log(link->bot, EVENT_WARN, "trouble",
                    "this Slack app has another connection, which will take some of our messages; "
                    "make one app for each ov-slack");
        link->was_up = true;
    } else if (json_is(frame, "type", "disconnect")) {
        link->retiring = true;
        if (json_is(frame, "reason", "too_many_websockets"))
            link->failures += 6;
        if (json_is(frame, "reason", "link_disabled") && !link->end)
            fail(&link->end, "Socket Mode was turned off in the app's settings");
    }
    return !json_has(frame, "envelope_id") || take_envelope(link, frame, error);
}

void uplink_listen(Uplink *link)
{
    while (link->socket) {
        g_autoptr(GError) error = nullptr;
        g_autofree char *text = websocket_read(link->socket, &error);
        if (text && take(link, text, &error))
            continue;
        if (error)
            drop(link, error->message);
        return;
    }
}

/* The successor is open before the old connection closes, so that Slack always has one. */
static bool reconnect(Uplink *link, GError **error)
{
    auto_jv answer = webapi_call(&link->bot->api, OPEN, jv_null(), error);
    WebSocket *successor =
        json_ok(answer) ? websocket_open(json_str(answer, "url"), error) : nullptr;
    if (!successor)
        return false;
    uplink_listen(link);
    g_clear_pointer(&link->socket, websocket_free);
    link->socket = successor;
    link->retiring = false;
    return true;
}

static Time next_try(const Uplink *link)
{
    return MAX(link->opened + webapi_backoff(link->failures),
               webapi_ready_at(&link->bot->api, OPEN));
}

Time uplink_tend(Uplink *link)
{
    GTimeSpan patience = MAX(json_int(link->bot->settings, "silence_secs"), 1) * SECOND;
    uplink_listen(link);
    if (link->socket && websocket_silence(link->socket) >= patience)
        drop(link, "Slack has fallen silent");
    if (link->socket && !link->retiring) {
        if (time_steady() - link->opened > SOUND_AFTER)
            link->failures = 0;
        return time_steady() + patience - websocket_silence(link->socket);
    }
    if (link->end || time_steady() < next_try(link))
        return next_try(link);

    g_autoptr(GError) error = nullptr;
    if (!reconnect(link, &error))
        bot_complain(link->bot, "cannot connect", error);
    link->opened = time_steady();
    link->failures++;
    return time_steady();
}
