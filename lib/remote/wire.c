/* The wire between home and a node. Each end reads while it writes, so neither can block both. */
#include "remote/wire.h"

#include "base/jsonl.h"
#include "base/pulse.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

constexpr size_t CHUNK = 48 * KIB;
constexpr Time BEAT = SECOND;

struct Wire {
    int input, output;
    GString *inbox, *outbox;
    GString *body;
    bool body_is_spent; /* its message has been handed out */
    bool ended;         /* nothing follows the inbox */
    Time heard, spoke;
    GTimeSpan patience;
    size_t sent;
};

Wire *wire_new(int input, int output)
{
    fcntl(input, F_SETFL, O_NONBLOCK);
    fcntl(output, F_SETFL, O_NONBLOCK);
    Wire *wire = g_new(Wire, 1);
    *wire = (Wire){input, output, g_string_new(nullptr), g_string_new(nullptr),
                   .body = g_string_new(nullptr)};
    return wire;
}

void wire_free(Wire *wire)
{
    fcntl(wire->input, F_SETFL, 0); /* others may share them */
    fcntl(wire->output, F_SETFL, 0);
    fd_close(&wire->input);
    fd_close(&wire->output);
    g_string_free(wire->inbox, true);
    g_string_free(wire->outbox, true);
    g_string_free(wire->body, true);
    g_free(wire);
}

void wire_set_patience(Wire *wire, GTimeSpan patience)
{
    wire->patience = patience;
    wire->heard = time_steady();
}

bool wire_is_quiet(const Wire *wire)
{
    return time_steady() > wire->heard + 2 * BEAT;
}

size_t wire_sent(const Wire *wire)
{
    return wire->sent;
}

const GString *wire_body(const Wire *wire)
{
    return wire->body;
}

static void take_in(Wire *wire)
{
    char chunk[64 * KIB];
    ssize_t got = read(wire->input, chunk, sizeof chunk);
    if (got > 0) {
        g_string_append_len(wire->inbox, chunk, got);
        wire->heard = time_steady();
    }
    wire->ended = got == 0 || (got < 0 && errno != EAGAIN);
}

/* What nobody reads is dropped: their last words may still be on the way, and then their end. */
static void give_out(Wire *wire)
{
    ssize_t put = write(wire->output, wire->outbox->str, wire->outbox->len);
    if (put < 0 && errno == EAGAIN)
        return;
    g_string_erase(wire->outbox, 0, put);
    wire->sent += MAX(put, 0);
    wire->spoke = time_steady();
}

static bool exchange(Wire *wire, int wait_ms, GError **error)
{
    if (wire->ended)
        return fail_as(error, OV_LATER, "the connection has ended");
    /* Where there is no limit to our patience, nobody may be there yet to read it. */
    if (wire->patience && !wire->outbox->len && time_steady() > wire->spoke + BEAT)
        g_string_append_c(wire->outbox, '\n');
    struct pollfd watched[] = {{wire->inbox->len > JSONL_LINE_LIMIT ? -1 : wire->input, POLLIN, 0},
                               {wire->outbox->len ? wire->output : -1, POLLOUT, 0}};
    poll(watched, 2, wait_ms);
    if (watched[0].revents)
        take_in(wire);
    if (watched[1].revents)
        give_out(wire);
    return !wire->patience || time_steady() < wire->heard + wire->patience ||
           fail_as(error, OV_LATER, "no word for %d seconds", (int)(wire->patience / SECOND));
}

bool wire_tend(Wire *wire, GError **error)
{
    return exchange(wire, 0, error);
}

static bool send_line(Wire *wire, const char *mark, const char *text, GError **error)
{
    g_string_append(g_string_append(wire->outbox, mark), text);
    g_string_append_c(wire->outbox, '\n');
    while (exchange(wire, PULSE_MS, error)) {
        if (!wire->outbox->len)
            return true;
        if (!pulse(true, error))
            return false;
    }
    return false;
}

bool wire_send(Wire *wire, const char *type, jv members, const GString *body, GError **error)
{
    if (body && body->len > WIRE_BODY_LIMIT)
        return fail(error, "over the limit of %zu MiB for one transfer", WIRE_BODY_LIMIT / MIB);
    for (size_t at = 0; body && at < body->len; at += CHUNK) {
        g_autofree char *text =
            g_base64_encode((const guchar *)body->str + at, MIN(CHUNK, body->len - at));
        if (!send_line(wire, "+", text, error) || !pulse(true, error))
            return false;
    }
    auto_jv message = JV_OBJECT(jv_string("type"), jv_string(type));
    json_update(&message, members);
    g_autofree char *text = json_dump(message);
    return send_line(wire, "", text, error);
}

static jv read_line(Wire *wire, char *line)
{
    if (*line == '+' && strlen(line) > 4) {
        gsize length;
        g_base64_decode_inplace(line + 1, &length);
        g_string_append_len(wire->body, line + 1, (gssize)length);
    }
    auto_jv message = *line == '{' ? json_parse(line, -1, nullptr) : jv_null();
    return json_has(message, "type") ? jv_copy(message) : jv_null();
}

/* The first message among the whole lines of the inbox, or null. */
static jv read_inbox(Wire *wire)
{
    char *line = wire->inbox->str, *limit = line + wire->inbox->len;
    jv message = jv_null();
    for (char *end; !json_has(message, "") && (end = memchr(line, '\n', limit - line));
         line = end + 1) {
        *end = '\0';
        message = read_line(wire, line);
    }
    g_string_erase(wire->inbox, 0, line - wire->inbox->str);
    wire->body_is_spent = json_has(message, "");
    return message;
}

jv wire_receive(Wire *wire, GError **error)
{
    if (wire->body_is_spent) {
        g_string_free(wire->body, true);
        wire->body = g_string_new(nullptr);
    }
    jv message = read_inbox(wire);
    if (json_has(message, ""))
        return message;
    if (wire->inbox->len > JSONL_LINE_LIMIT || wire->body->len > WIRE_BODY_LIMIT) {
        fail(error, "a line is over the limit of %zu MiB, or a transfer over that of %zu MiB",
             JSONL_LINE_LIMIT / MIB, WIRE_BODY_LIMIT / MIB);
        return jv_invalid();
    }
    return exchange(wire, PULSE_MS, error) ? read_inbox(wire) : jv_invalid();
}
