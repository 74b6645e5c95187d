/* GET /events. A stream holds one batch of text, and makes the next only once its client has taken
 * that, so a client that is slow costs nothing but its own time. */
#include "serve/stream.h"

#include "base/file.h"
#include "serve/access.h"

#include <string.h>

constexpr size_t BATCH = 8 * KIB;
constexpr Time KEEP_ALIVE = 10 * SECOND;

constexpr int STREAMS_EACH = 8;

struct Stream {
    GList link; /* in the server's list */
    Server *server;
    struct MHD_Connection *connection;
    Caller caller;
    guint64 board_seen;
    guint64 feed_seen; /* the feed's version when it last had no more for us */
    char *cursor;
    GString *batch;
    size_t sent;
    Time spoke;
    bool ready; /* it has had the present state */
    bool asleep, ended;
};

static void count(const Stream *stream, int change)
{
    if (stream->server->party)
        party_count_streams(stream->server->party, caller_id(&stream->caller), change);
}

static void stream_free(void *data)
{
    Stream *stream = data;
    count(stream, -1);
    g_queue_unlink(&stream->server->streams, &stream->link);
    json_clear(&stream->caller.person);
    g_string_free(stream->batch, true);
    g_free(stream->cursor);
    g_free(stream);
}

static void fill(Stream *stream)
{
    Server *server = stream->server;
    GString *batch = g_string_truncate(stream->batch, stream->sent = 0);
    board_read(server->board, &stream->caller, &stream->board_seen, batch, BATCH);
    if (!stream->ready && (stream->ready = stream->board_seen == board_version(server->board)))
        g_string_append(batch, "event: ready\ndata: {}\n\n");
    if (stream->ready && !feed_read(server->feed, &stream->caller, &stream->cursor, batch))
        stream->feed_seen = feed_version(server->feed);
    if (!batch->len && time_steady() - stream->spoke >= KEEP_ALIVE)
        g_string_append(batch, ":\n\n");
}

static ssize_t give(void *data, uint64_t, char *buffer, size_t room)
{
    Stream *stream = data;
    if (stream->ended)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (stream->sent == stream->batch->len)
        fill(stream);
    size_t length = MIN(stream->batch->len - stream->sent, room);
    memcpy(buffer, stream->batch->str + stream->sent, length);
    stream->sent += length;
    if (length)
        stream->spoke = time_steady();
    if ((stream->asleep = !length))
        MHD_suspend_connection(stream->connection);
    return (ssize_t)length;
}

static bool read_cursor(const Call *call, const char **cursor, GError **error)
{
    const char *given = call_header(call, "Last-Event-ID");
    given = *given ? given : call_query(call, "after");
    *cursor = *given ? given : feed_end(call->server->feed);
    return g_regex_match_simple("^(start|[0-9a-f]{0,64}-[0-9]{1,19})$", *cursor,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) ||
           refuse(error, MHD_HTTP_BAD_REQUEST, "that is not the id of an event, nor 'start'");
}

bool stream_open(Call *call, GError **error)
{
    Server *server = call->server;
    const char *cursor;
    if (!read_cursor(call, &cursor, error))
        return false;
    if (call->caller.role != ROLE_HOST &&
        party_count_streams(server->party, caller_id(&call->caller), 0) >= STREAMS_EACH)
        return refuse(error, MHD_HTTP_TOO_MANY_REQUESTS, "a member may have %d streams open",
                      STREAMS_EACH);

    auto_jv you = caller_describe(&call->caller);
    g_autofree char *hello = frame_text("hello", cursor, you);
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){{.data = stream},
                       server,
                       call->connection,
                       {call->caller.role, jv_copy(call->caller.person)},
                       .feed_seen = G_MAXUINT64,
                       .cursor = g_strdup(cursor),
                       .batch = g_string_new(hello)};
    g_queue_push_tail_link(&server->streams, &stream->link);
    count(stream, 1);
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, KIB, give, stream, stream_free);
    MHD_add_response_header(response, "X-Accel-Buffering", "no"); /* for nginx in between */
    return call_send(call, MHD_HTTP_OK, "text/event-stream", response);
}

static void wake(Stream *stream)
{
    if (stream->asleep)
        MHD_resume_connection(stream->connection);
    stream->asleep = false;
}

bool streams_wake(Server *server)
{
    bool any = false;
    Time now = time_steady();
    for (GList *link = server->streams.head; link; link = link->next) {
        Stream *stream = link->data;
        if (stream->asleep && (stream->board_seen != board_version(server->board) ||
                               stream->feed_seen != feed_version(server->feed) ||
                               now - stream->spoke >= KEEP_ALIVE)) {
            wake(stream);
            any = true;
        }
    }
    return any;
}

int stream_socket(const Stream *stream)
{
    return stream->asleep
               ? MHD_get_connection_info(stream->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                     ->connect_fd
               : -1;
}

void stream_end(Stream *stream)
{
    stream->ended = true;
    wake(stream);
}

void streams_end_departed(Server *server)
{
    for (GList *link = server->streams.head; link; link = link->next)
        if (!access_stands(server, &((Stream *)link->data)->caller))
            stream_end(link->data);
}
