/* A WebSocket client for text messages (RFC 6455). */
#include "net/websocket.h"

#include "base/file.h"
#include "base/pulse.h"
#include "base/time.h"
#include "net/handle.h"
#include "net/http.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <wslay/wslay.h>

#define ACCEPT_SALT "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
constexpr size_t HEAD_LIMIT = 16 * KIB;
constexpr size_t MESSAGE_LIMIT = 4 * MIB;

constexpr int PATIENCE_SECS = 10;
constexpr int KEY_BYTES = 16;
constexpr int SHA1_BYTES = 20;

struct WebSocket {
    CURL *curl;
    int fd;
    wslay_event_context_ptr frames;
    GQueue arrived;
    Time heard;
    bool broken;
};

/* Waits a moment for the connection to be ready, unless it is past `deadline`. */
static bool await(const WebSocket *socket, short events, Time deadline, GError **error)
{
    poll(&(struct pollfd){socket->fd, events, 0}, 1, PULSE_MS);
    return time_steady() < deadline ||
           fail_as(error, OV_LATER, "silent for %d seconds", PATIENCE_SECS);
}

static bool send_all(WebSocket *socket, const void *bytes, size_t length, GError **error)
{
    Time deadline = time_steady() + PATIENCE_SECS * SECOND;
    for (size_t done = 0, sent = 0; done < length; done += sent, sent = 0) {
        CURLcode code = curl_easy_send(socket->curl, (char *)bytes + done, length - done, &sent);
        if (code != CURLE_OK && code != CURLE_AGAIN)
            return fail_as(error, OV_LATER, "%s", curl_easy_strerror(code));
        if (code == CURLE_AGAIN && !await(socket, POLLOUT, deadline, error))
            return false;
    }
    return true;
}

/* How many bytes there were: 0 if none yet, and -1 at the end. */
static ssize_t receive(WebSocket *socket, void *bytes, size_t room)
{
    size_t got = 0;
    if (curl_easy_recv(socket->curl, bytes, room, &got) == CURLE_AGAIN)
        return 0;
    socket->heard = time_steady();
    return got ? (ssize_t)got : -1;
}

static ssize_t on_send(wslay_event_context_ptr frames, const uint8_t *bytes, size_t length, int,
                       void *socket)
{
    if (send_all(socket, bytes, length, nullptr))
        return length;
    wslay_event_set_error(frames, WSLAY_ERR_CALLBACK_FAILURE);
    return -1;
}

static ssize_t on_receive(wslay_event_context_ptr frames, uint8_t *bytes, size_t room, int,
                          void *socket)
{
    ssize_t got = receive(socket, bytes, room);
    if (got > 0)
        return got;
    wslay_event_set_error(frames, got ? WSLAY_ERR_CALLBACK_FAILURE : WSLAY_ERR_WOULDBLOCK);
    return -1;
}

static int on_mask(wslay_event_context_ptr, uint8_t *bytes, size_t length, void *)
{
    return getentropy(bytes, length);
}

static void on_message(wslay_event_context_ptr, const struct wslay_event_on_msg_recv_arg *message,
                       void *data)
{
    WebSocket *socket = data;
    if (message->opcode == WSLAY_TEXT_FRAME && message->msg_length)
        g_queue_push_tail(&socket->arrived, g_strndup((char *)message->msg, message->msg_length));
}

static int on_progress(void *, curl_off_t, curl_off_t, curl_off_t, curl_off_t)
{
    return !pulse(true, nullptr);
}

/* libcurl brings the proxy and TLS, and then stands aside. */
static bool connect_to(WebSocket *socket, const char *url, GError **error)
{
    g_autofree char *as_http = g_strconcat("http", url + strlen("ws"), nullptr);
    CURL *curl = socket->curl = handle_new(as_http);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &socket->fd);
    return code == CURLE_OK || fail_as(error, OV_LATER, "%s", curl_easy_strerror(code));
}

/* A byte at a time, so that the first frame stays for wslay. */
static bool read_head(WebSocket *socket, GString *head, GError **error)
{
    Time deadline = time_steady() + PATIENCE_SECS * SECOND;
    while (!g_str_has_suffix(head->str, "\r\n\r\n")) {
        char byte;
        ssize_t got = receive(socket, &byte, 1);
        if (got < 0 || head->len > HEAD_LIMIT)
            return fail_as(error, OV_LATER, "the server broke off the handshake");
        if (got)
            g_string_append_c(head, byte);
        else if (!await(socket, POLLIN, deadline, error) || !pulse(true, error))
            return false;
    }
    return true;
}

static bool has_line(const char *head, const char *start)
{
    g_autofree char *pattern = g_strconcat("(?im)^", start, nullptr);
    return g_regex_match_simple(pattern, head, G_REGEX_RAW, 0);
}

static bool accepts(const char *head, const char *key)
{
    guint8 digest[SHA1_BYTES];
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(sum, (const guchar *)key, -1);
    g_checksum_update(sum, (const guchar *)ACCEPT_SALT, -1);
    g_checksum_get_digest(sum, digest, &(gsize){sizeof digest});
    g_autofree char *proof = g_base64_encode(digest, sizeof digest);
    g_autofree char *accept = g_strdup_printf("Sec-WebSocket-Accept:\\h*(?-i)\\Q%s\\E\\s", proof);
    return has_line(head, "\\AHTTP/1\\.1 101\\b") && has_line(head, accept) &&
           has_line(head, "Upgrade:\\h*websocket\\s") &&
           has_line(head, "Connection:.*\\bupgrade\\b") &&
           !has_line(head, "Sec-WebSocket-(Extensions|Protocol):\\h*\\S"); /* we offered none */
}

static bool shake_hands(WebSocket *socket, GUri *uri, GError **error)
{
    guchar noise[KEY_BYTES];
    if (getentropy(noise, sizeof noise) < 0)
        return fail_errno(error, "cannot get random bytes");
    g_autofree char *key = g_base64_encode(noise, sizeof noise);
    g_autofree char *origin = g_uri_join(G_URI_FLAGS_NONE, "ws", nullptr, g_uri_get_host(uri),
                                         g_uri_get_port(uri), "", nullptr, nullptr);
    const char *path = g_uri_get_path(uri), *query = g_uri_get_query(uri);
    g_autofree char *request = g_strdup_printf(
        "GET %s%s%s HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Key: %s\r\nSec-WebSocket-Version: 13\r\n\r\n",
        *path ? path : "/", query ? "?" : "", query ?: "", origin + strlen("ws://"), key);
    g_autoptr(GString) head = g_string_new(nullptr);
    if (!send_all(socket, request, strlen(request), error) || !read_head(socket, head, error))
        return false;
    return accepts(head->str, key) || fail_as(error, OV_LATER, "the handshake was refused: %.*s",
                                              (int)strcspn(head->str, "\r\n"), head->str);
}

WebSocket *websocket_open(const char *url, GError **error)
{
    static const struct wslay_event_callbacks callbacks = {on_receive, on_send, on_mask,
                                                           .on_msg_recv_callback = on_message};
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, nullptr);
    bool is_private = g_str_has_prefix(url, "wss://") ||
                      (g_str_has_prefix(url, "ws://") && http_is_loopback(url));
    if (!uri || !is_private) {
        fail(error, "a WebSocket's address must begin with wss://");
        return nullptr;
    }
    g_autoptr(WebSocket) socket = g_new0(WebSocket, 1);
    if (!connect_to(socket, url, error) || !shake_hands(socket, uri, error))
        return nullptr;
    wslay_event_context_client_init(&socket->frames, &callbacks, socket);
    wslay_event_config_set_max_recv_msg_length(socket->frames, MESSAGE_LIMIT);
    return g_steal_pointer(&socket);
}

void websocket_free(WebSocket *socket)
{
    if (socket->frames && !socket->broken &&
        wslay_event_queue_close(socket->frames, WSLAY_CODE_NORMAL_CLOSURE, nullptr, 0) == 0)
        wslay_event_send(socket->frames);
    g_clear_pointer(&socket->frames, wslay_event_context_free);
    g_queue_clear_full(&socket->arrived, g_free);
    curl_easy_cleanup(socket->curl);
    g_free(socket);
}

int websocket_fd(const WebSocket *socket)
{
    return socket->fd;
}

GTimeSpan websocket_silence(const WebSocket *socket)
{
    return time_steady() - socket->heard;
}

char *websocket_read(WebSocket *socket, GError **error)
{
    if (!socket->broken && g_queue_is_empty(&socket->arrived))
        socket->broken = wslay_event_recv(socket->frames) < 0 ||
                         wslay_event_send(socket->frames) < 0 ||
                         !wslay_event_want_read(socket->frames);
    if (socket->broken && g_queue_is_empty(&socket->arrived))
        fail_as(error, OV_LATER, "the connection has ended");
    return g_queue_pop_head(&socket->arrived);
}

bool websocket_send(WebSocket *socket, const char *text, GError **error)
{
    struct wslay_event_msg message = {WSLAY_TEXT_FRAME, (const uint8_t *)text, strlen(text)};
    socket->broken = socket->broken || wslay_event_queue_msg(socket->frames, &message) < 0 ||
                     wslay_event_send(socket->frames) < 0;
    return !socket->broken || fail_as(error, OV_LATER, "the connection has ended");
}
