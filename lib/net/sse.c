/* Server-sent events, read from bytes that come in pieces of any size. */
#include "net/sse.h"

#include "net/http.h"

#include <string.h>

struct SseReader {
    SseHandler handler;
    void *handler_data;
    GString *line, *data, *stray;
    char *type, *id;
    int retry_ms;
    bool after_cr; /* so that the LF of a CRLF, which may come in the next piece, ends no line */
    bool has_field;
};

SseReader *sse_reader_new(SseHandler handler, void *data, GString *stray)
{
    SseReader *reader = g_new(SseReader, 1);
    *reader =
        (SseReader){handler, data, g_string_new(nullptr), g_string_new(nullptr), .stray = stray};
    return reader;
}

void sse_reader_free(SseReader *reader)
{
    g_string_free(reader->line, true);
    g_string_free(reader->data, true);
    g_free(reader->type);
    g_free(reader->id);
    g_free(reader);
}

static bool dispatch(SseReader *reader, GError **error)
{
    if (!reader->has_field)
        return true;
    g_autofree char *type = g_steal_pointer(&reader->type);
    g_string_truncate(reader->data, MAX(reader->data->len, 1) - 1);
    SseEvent event = {type && *type ? type : "message", reader->data->str, reader->id,
                      reader->retry_ms};
    bool wanted = reader->handler(reader->handler_data, &event, error);
    g_string_truncate(reader->data, 0);
    reader->has_field = false;
    return wanted;
}

/* The value, if the line is this field. */
static const char *field(const char *line, const char *name)
{
    if (!g_str_has_prefix(line, name))
        return nullptr;
    line += strlen(name);
    return *line == ':' ? line + 1 + (line[1] == ' ') : *line ? nullptr : line;
}

static void replace(char **text, const char *value)
{
    g_free(*text);
    *text = g_strdup(value);
}

static void set_retry(SseReader *reader, const char *value)
{
    guint64 ms;
    if (g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT, &ms, nullptr))
        reader->retry_ms = (int)ms;
}

static bool take_line(SseReader *reader, GError **error)
{
    const char *line = reader->line->str, *value;
    line += g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0;
    if (!*line)
        return dispatch(reader, error);
    if ((value = field(line, "data")))
        g_string_append_c(g_string_append(reader->data, value), '\n');
    else if ((value = field(line, "event")))
        replace(&reader->type, value);
    else if ((value = field(line, "id")))
        replace(&reader->id, value);
    else if ((value = field(line, "retry")))
        set_retry(reader, value);
    else if (*line != ':')
        g_string_append_c(g_string_append(reader->stray, line), '\n');
    reader->has_field |= value != nullptr;
    return true;
}

bool sse_feed(SseReader *reader, const char *bytes, size_t length, GError **error)
{
    for (const char *at = bytes; at < bytes + length; at++) {
        if (!*at) { /* it would end the line's text, and with it the event's */
            g_string_append(reader->line, "\uFFFD");
        } else if (*at != '\r' && *at != '\n') {
            g_string_append_c(reader->line, *at);
        } else if (*at == '\r' || !reader->after_cr) {
            if (!take_line(reader, error))
                return false;
            g_string_truncate(reader->line, 0);
        }
        reader->after_cr = *at == '\r';
    }
    return reader->line->len + reader->data->len + reader->stray->len <= HTTP_BODY_LIMIT ||
           fail(error, "an event is over %zu MiB", HTTP_BODY_LIMIT >> 20);
}

bool sse_finish(SseReader *reader, GError **error)
{
    return sse_feed(reader, "\n\n\n", 3, error);
}
