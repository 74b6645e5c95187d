/* Reading back what was said. */
#include "slack/scrollback.h"

#define PAGE "200"

Time ts_time(const char *ts)
{
    double time = g_ascii_strtod(ts, nullptr) * SECOND + 0.5;
    return time > 0 && time < 0x1p62 ? (Time)time : 0;
}

const char *scrollback_method(jv place)
{
    return json_has(place, "thread") ? "conversations.replies" : "conversations.history";
}

bool scrollback_read(SlackApi *api, jv place, Time since, char **cursor, jv *found, GError **error)
{
    auto_jv arguments = jv_object();
    json_set_str(&arguments, "channel", json_str(place, "channel"));
    json_set_str(&arguments, "limit", PAGE);
    json_set_str(&arguments, "include_all_metadata", "true");
    json_set_printf(&arguments, "oldest", "%lld.%06lld", (long long)(since / SECOND),
                    (long long)(since % SECOND));
    if (json_has(place, "thread"))
        json_set_str(&arguments, "ts", json_str(place, "thread"));
    if (*cursor)
        json_set_str(&arguments, "cursor", *cursor);
    auto_jv page = webapi_call(api, scrollback_method(place), arguments, error);
    if (!json_ok(page))
        return false;

    /* A thread's first message comes however old it is. */
    json_each(json_peek(page, "messages"), message)
        if (ts_time(json_str(message, "ts")) > since)
            json_append(found, "", jv_copy(message));
    const char *next = json_str(page, "response_metadata.next_cursor");
    g_free(*cursor);
    *cursor = *next ? g_strdup(next) : nullptr;
    return true;
}
