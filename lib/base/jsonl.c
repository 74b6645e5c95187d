/* Streams of JSON objects, one to a line, on pipes and in files. */
#include "base/jsonl.h"

#include "base/file.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

struct JsonlReader {
    int fd;
    const char *name;
    GString *buffer;
    size_t start;  /* of what is unread in the buffer */
    bool ended;    /* nothing follows the buffer */
    int lines;     /* read so far */
    int line;      /* where `text` began */
    GString *text; /* of the last value */
    bool verbatim; /* `text` is one line with one object */
    jv array;      /* being handed out item by item */
    int next_item;
};

JsonlReader *jsonl_reader_new(int fd, const char *name)
{
    JsonlReader *reader = g_new(JsonlReader, 1);
    *reader = (JsonlReader){.fd = fd,
                            .name = name,
                            .buffer = g_string_new(nullptr),
                            .text = g_string_new(nullptr),
                            .array = jv_array()};
    return reader;
}

void jsonl_reader_free(JsonlReader *reader)
{
    g_string_free(reader->buffer, true);
    g_string_free(reader->text, true);
    json_clear(&reader->array);
    g_free(reader);
}

bool stdout_is_abandoned()
{
    return poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0;
}

static bool fill(JsonlReader *reader)
{
    struct pollfd watched[] = {{.fd = reader->fd, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    char chunk[64 * KIB];
    ssize_t got = 0;
    if (!reader->ended && TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 && watched[0].revents)
        got = TEMP_FAILURE_RETRY(read(reader->fd, chunk, sizeof chunk));
    reader->ended = got <= 0;
    g_string_append_len(g_string_truncate(reader->buffer, 0), chunk, MAX(got, 0));
    reader->start = 0;
    return !reader->ended;
}

/* Adds the next line to `text`, with no line end. What is past the limit is not kept. */
static bool append_line(JsonlReader *reader)
{
    GString *buffer = reader->buffer, *text = reader->text;
    bool any = false;
    for (const char *end = nullptr; !end && (reader->start < buffer->len || fill(reader));
         any = true) {
        const char *from = buffer->str + reader->start;
        end = memchr(from, '\n', buffer->len - reader->start);
        size_t length = end ? (size_t)(end - from) : buffer->len - reader->start;
        if (text->len <= JSONL_LINE_LIMIT)
            g_string_append_len(text, from, length);
        reader->start += length + (end != nullptr);
    }
    while (text->len && g_ascii_isspace(text->str[text->len - 1]))
        g_string_truncate(text, text->len - 1);
    reader->lines += any;
    return any;
}

/* Reads the text of the next value: a line, or an indented block as jq prints it. */
static bool read_text(JsonlReader *reader)
{
    GString *text = g_string_truncate(reader->text, 0);
    while (text->len == 0) {
        if (!append_line(reader))
            return false;
        if (g_str_has_prefix(text->str, "\xEF\xBB\xBF"))
            g_string_erase(text, 0, 3);
    }
    reader->line = reader->lines;
    reader->verbatim = text->len > 1 || !strchr("{[", *text->str);
    char closer = *text->str == '{' ? '}' : ']';
    for (bool open = !reader->verbatim; open;) {
        size_t last = text->len;
        open = append_line(reader) && !(text->len == last + 1 && text->str[last] == closer);
    }
    return true;
}

static jv parse_text(const GString *text, GError **error)
{
    if (text->len > JSONL_LINE_LIMIT)
        fail(error, "longer than the limit of %zu MiB", JSONL_LINE_LIMIT / MIB);
    else if (!g_utf8_validate_len(text->str, text->len, nullptr))
        fail(error, "not UTF-8 text");
    else
        return json_parse(text->str, text->len, error);
    return jv_invalid();
}

bool jsonl_read(JsonlReader *reader, jv *object, GError **error)
{
    for (;;) {
        if (reader->next_item < json_len(reader->array, "")) {
            json_assign(object, jv_copy(json_peek_item(reader->array, reader->next_item++)));
            break;
        }
        if (!read_text(reader))
            return false;
        json_assign(object, parse_text(reader->text, error));
        if (jv_get_kind(*object) != JV_KIND_ARRAY)
            break;
        json_assign(&reader->array, jv_copy(*object));
        reader->next_item = 0;
        reader->verbatim = false;
    }
    if (jv_get_kind(*object) != JV_KIND_OBJECT) {
        if (json_ok(*object))
            fail(error, "expected a JSON object");
        fail_within(error, "%s:%d", reader->name, reader->line);
        json_clear(object);
    }
    return true;
}

bool jsonl_ready(JsonlReader *reader)
{
    const char *unread = reader->buffer->str + reader->start;
    return reader->next_item < json_len(reader->array, "") || unread[strspn(unread, " \t\r\n")] ||
           poll(&(struct pollfd){.fd = reader->fd, .events = POLLIN}, 1, 0) > 0;
}

int jsonl_line(const JsonlReader *reader)
{
    return reader->line;
}

static bool print_line(const char *text, GError **error)
{
    /* The kernel keeps only short writes to a pipe whole. A stream that cannot be locked has no
     * other writer of ours. */
    g_autofree char *line = g_strconcat(text, "\n", nullptr);
    bool locked = fcntl(STDOUT_FILENO, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0;
    bool written = fd_write(STDOUT_FILENO, line, strlen(line), "stdout", error);
    if (locked)
        fcntl(STDOUT_FILENO, F_SETLK, &(struct flock){.l_type = F_UNLCK});
    return written;
}

bool jsonl_pass(const JsonlReader *reader, jv object, GError **error)
{
    return reader->verbatim ? print_line(reader->text->str, error) : jsonl_print(object, error);
}

bool jsonl_print(jv value, GError **error)
{
    g_autofree char *text = json_dump(value);
    return print_line(text, error);
}
