/* HTTP requests on libcurl, with a pulse. */
#include "net/http.h"

#include "base/cli.h"
#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"
#include "base/time.h"
#include "net/handle.h"
#include "net/loopback.h"

#include <string.h>
#include <unistd.h>

constexpr size_t HEAD_LIMIT = 256 * KIB;

constexpr int DEFAULT_WAIT_SECS = 30;
constexpr int DOWNLOAD_WAIT_SECS = 300;

/* libcurl's callbacks only collect. What they collect is used between its calls, and so an event's
 * handler may make a request of its own. */
typedef struct {
    const HttpRequest *request;
    HttpResponse *response;
    CURL *curl;
    struct curl_slist *headers;
    GString *arrived;
    size_t head_length;
    bool finished;
    CURLcode result;
    char complaint[CURL_ERROR_SIZE];
} Transfer;

struct HttpStream {
    HttpRequest request;
    HttpResponse response;
    Transfer transfer;
    SseReader *events;
    bool deaf; /* its handler is at work, or wants no more */
};

/* Takes bytes of the body. False ends the transfer, as it does for an SseHandler. */
typedef bool (*Sink)(void *data, HttpResponse *response, const GString *bytes, GError **error);

static CURLM *connections;

static void transfer_clear(Transfer *transfer)
{
    if (transfer->curl)
        curl_multi_remove_handle(connections, transfer->curl);
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    g_autoptr(GString) arrived = transfer->arrived;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transfer, transfer_clear)

void http_response_clear(HttpResponse *response)
{
    g_autoptr(GString) body = response->body;
    json_clear(&response->headers);
    *response = (HttpResponse){};
}

const char *http_header(const HttpResponse *response, const char *name)
{
    return json_str(json_peek_member(response->headers, name), "");
}

/* A stream that nobody attends to still grows whenever another request waits. */
static size_t collect_body(char *bytes, size_t, size_t count, void *data)
{
    GString *arrived = g_string_append_len(((Transfer *)data)->arrived, bytes, count);
    return arrived->len <= 2 * HTTP_BODY_LIMIT ? count : 0;
}

static size_t collect_header(char *bytes, size_t, size_t count, void *data)
{
    Transfer *transfer = data;
    g_autofree char *line = g_strndup(bytes, count);
    char *colon = strchr(line, ':');
    if (g_str_has_prefix(line, "HTTP/")) {
        long status = 0;
        curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
        transfer->response->status = status;
        json_assign(&transfer->response->headers, jv_object());
    } else if (colon) {
        g_autofree char *name = g_ascii_strdown(line, colon - line);
        json_set_member(&transfer->response->headers, name, jv_string(g_strstrip(colon + 1)));
    }
    return (transfer->head_length += count) <= HEAD_LIMIT ? count : 0;
}

static bool add_header(Transfer *transfer, const char *header, GError **error)
{
    transfer->headers = curl_slist_append(transfer->headers, header);
    return !strpbrk(header, "\r\n") ||
           fail(error, "the header '%.*s' has a line break", (int)strcspn(header, ":\r\n"), header);
}

static bool add_headers(Transfer *transfer, GError **error)
{
    const HttpRequest *request = transfer->request;
    bool needs_type = request->body;
    for (const char *const *header = request->headers; header && *header; header++) {
        needs_type &= g_ascii_strncasecmp(*header, "Content-Type:", strlen("Content-Type:")) != 0;
        if (!add_header(transfer, *header, error))
            return false;
    }
    g_autofree char *bearer = g_strconcat("Authorization: Bearer ", request->token, nullptr);
    return add_header(transfer, "Expect:", error) &&
           (!needs_type || add_header(transfer, "Content-Type: application/json", error)) &&
           (!request->token || add_header(transfer, bearer, error));
}

bool http_is_loopback(const char *url)
{
    g_autofree char *host = nullptr;
    return g_uri_split_network(url, G_URI_FLAGS_NONE, nullptr, &host, nullptr, nullptr) &&
           loopback_has(host);
}

static bool transfer_prepare(Transfer *transfer, GError **error)
{
    const HttpRequest *request = transfer->request;
    http_response_clear(transfer->response);
    transfer->response->body = g_string_new(nullptr);
    transfer->arrived = g_string_new(nullptr);
    if (!add_headers(transfer, error))
        return false;

    connections = connections ? connections : curl_multi_init();
    CURL *curl = transfer->curl = handle_new(request->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "overseer/" OV_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)request->total_secs);
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)request->at_most_once);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->complaint);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, collect_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    if (request->body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    return true;
}

static void advance_transfers()
{
    int count;
    curl_multi_perform(connections, &count);
    for (CURLMsg *news; (news = curl_multi_info_read(connections, &count));) {
        Transfer *transfer;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, (char **)&transfer);
        transfer->finished = true;
        transfer->result = news->data.result;
    }
}

static bool transfer_verdict(const Transfer *transfer, GError **error)
{
    CURLcode code = transfer->result;
    if (transfer->head_length > HEAD_LIMIT)
        return fail(error, "the answer's headers are over %zu KiB", HEAD_LIMIT / KIB);
    bool lasting = code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
    bool use_detail = *transfer->complaint && code != CURLE_COULDNT_CONNECT;
    return code == CURLE_OK || fail_as(error, lasting ? OV_FAILED : OV_LATER, "%s",
                                       use_detail ? transfer->complaint : curl_easy_strerror(code));
}

static bool take_body(void *events, HttpResponse *response, const GString *bytes, GError **error)
{
    static const char type[] = "text/event-stream";
    if (events && !g_ascii_strncasecmp(http_header(response, "content-type"), type, strlen(type)))
        return sse_feed(events, bytes->str, bytes->len, error);
    g_string_append_len(response->body, bytes->str, bytes->len);
    return response->body->len <= HTTP_BODY_LIMIT ||
           fail(error, "the answer is over %zu MiB", HTTP_BODY_LIMIT / MIB);
}

static bool drain(Transfer *transfer, Sink sink, void *data, GError **error)
{
    while (transfer->arrived->len) {
        g_autoptr(GString) bytes = transfer->arrived;
        transfer->arrived = g_string_new(nullptr);
        if (!sink(data, transfer->response, bytes, error))
            return false;
    }
    return true;
}

static void attend(HttpStream *stream)
{
    if (!stream || stream->deaf)
        return;
    stream->deaf = true;
    stream->deaf = !drain(&stream->transfer, take_body, stream->events, nullptr);
}

static bool is_only_comments(const char *lines)
{
    while (*(lines += strspn(lines, "\r\n")) == ':')
        lines += strcspn(lines, "\r\n");
    return !*lines;
}

/* With no sink, only until the head has come. */
static bool transfer_run(Transfer *transfer, Sink sink, void *data, GError **error)
{
    const HttpRequest *request = transfer->request;
    int patience = request->first_secs ? request->first_secs : DEFAULT_WAIT_SECS;
    Time heard = time_steady();
    curl_multi_add_handle(connections, transfer->curl);
    for (;;) {
        advance_transfers();
        attend(request->meanwhile);
        if (sink && transfer->arrived->len) {
            bool counts = !request->pings_are_silence || !is_only_comments(transfer->arrived->str);
            if (!drain(transfer, sink, data, error))
                return false;
            heard = counts ? time_steady() : heard;
            patience = counts && request->idle_secs ? request->idle_secs : patience;
        }
        bool silent = time_steady() - heard > patience * SECOND;
        if (!sink && (transfer->response->status || silent))
            return true;
        if (transfer->finished)
            return transfer_verdict(transfer, error);
        if (silent)
            return fail_as(error, OV_LATER, "silent for %d seconds", patience);
        if (!pulse(true, error))
            return false;
        curl_multi_poll(connections, nullptr, 0, PULSE_MS, nullptr);
    }
}

bool http_send(const HttpRequest *request, HttpResponse *response, GError **error)
{
    g_auto(Transfer) transfer = {.request = request, .response = response};
    if (!transfer_prepare(&transfer, error))
        return false;
    g_autoptr(SseReader) events =
        request->on_event ? sse_reader_new(request->on_event, request->data, response->body)
                          : nullptr;
    GError *cause = nullptr;
    if (transfer_run(&transfer, take_body, events, &cause) && events)
        sse_finish(events, &cause);
    if (cause)
        g_propagate_error(error, cause);
    return !cause;
}

bool http_status_is_passing(int status)
{
    return status == 408 || status == 429 || status >= 500;
}

static bool is_success(const HttpResponse *response, const char *body, GError **error)
{
    if (response->status / 100 == 2)
        return true;
    g_autofree char *excerpt = text_line(body, 200);
    return fail_as(error, http_status_is_passing(response->status) ? OV_LATER : OV_FAILED,
                   "HTTP %d: %s", response->status, excerpt);
}

HttpStream *http_stream_open(const HttpRequest *request, GError **error)
{
    g_autoptr(HttpStream) stream = g_new0(HttpStream, 1);
    stream->request = *request;
    stream->transfer = (Transfer){.request = &stream->request, .response = &stream->response};
    if (!transfer_prepare(&stream->transfer, error) ||
        !transfer_run(&stream->transfer, nullptr, nullptr, error) ||
        (stream->response.status && !is_success(&stream->response, "", error)))
        return nullptr;
    stream->events = sse_reader_new(request->on_event, request->data, stream->response.body);
    return g_steal_pointer(&stream);
}

void http_stream_free(HttpStream *stream)
{
    transfer_clear(&stream->transfer);
    http_response_clear(&stream->response);
    g_clear_pointer(&stream->events, sse_reader_free);
    g_free(stream);
}

jv http_json(const HttpRequest *request, GError **error)
{
    g_auto(HttpResponse) response = {};
    if (!http_send(request, &response, error) || !is_success(&response, response.body->str, error))
        return jv_invalid();
    return json_parse(response.body->str, response.body->len, error);
}

typedef struct {
    const Download *download;
    const char *part;
    int fd;
    gint64 have, total;
    GChecksum *sum;
} Saving;

static bool save_bytes(void *data, HttpResponse *response, const GString *bytes, GError **error)
{
    Saving *saving = data;
    if (!is_success(response, bytes->str, error))
        return false;
    if (!saving->total) {
        if (response->status != 206) { /* the server starts from the beginning */
            g_checksum_reset(saving->sum);
            if (ftruncate(saving->fd, saving->have = 0) < 0)
                return fail_errno(error, "cannot empty '%s'", saving->part);
        }
        const char *length = http_header(response, "content-length");
        saving->total = MAX(saving->have + g_ascii_strtoll(length, nullptr, 10), 1);
    }
    g_checksum_update(saving->sum, (guchar *)bytes->str, bytes->len);
    saving->have += bytes->len;
    if (saving->download->progress)
        saving->download->progress(saving->download->data, saving->have,
                                   MAX(saving->have, saving->total));
    return fd_write(saving->fd, bytes->str, bytes->len, saving->part, error);
}

static bool save_rest(Saving *saving, GError **error)
{
    guchar chunk[64 * KIB];
    for (ssize_t got; (got = read(saving->fd, chunk, sizeof chunk)) > 0; saving->have += got)
        g_checksum_update(saving->sum, chunk, got);

    HttpRequest request = {.url = saving->download->url, .first_secs = DOWNLOAD_WAIT_SECS};
    g_auto(HttpResponse) response = {};
    g_auto(Transfer) transfer = {.request = &request, .response = &response};
    if (!transfer_prepare(&transfer, error))
        return false;
    g_autofree char *range = g_strdup_printf("%" G_GINT64_FORMAT "-", saving->have);
    curl_easy_setopt(transfer.curl, CURLOPT_RANGE, saving->have ? range : nullptr);
    curl_easy_setopt(transfer.curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(transfer.curl, CURLOPT_MAXREDIRS, 10L);
    bool saved =
        transfer_run(&transfer, save_bytes, saving, error) && is_success(&response, "", error);
    if (response.status != 416)
        return saved;
    g_clear_error(error); /* there is no more than we have */
    return true;
}

bool http_download(const Download *download, GError **error)
{
    g_autofree char *part = g_strconcat(download->path, ".part", nullptr);
    g_autofree char *lock_path = g_strconcat(download->path, ".lock", nullptr);
    auto_fd lock = pulse_lock(lock_path, error);
    if (lock < 0 || file_exists(download->path))
        return lock >= 0;

    auto_fd fd = file_open(part, O_RDWR | O_CREAT | O_APPEND, error);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    if (fd < 0 || !save_rest(&(Saving){download, part, fd, .sum = sum}, error))
        return fail_within(error, "cannot download %s", download->url);
    if (g_ascii_strcasecmp(g_checksum_get_string(sum), download->sha256) != 0) {
        unlink(part);
        return fail(error, "%s has the SHA-256 %s, not %s; it was not kept", download->url,
                    g_checksum_get_string(sum), download->sha256);
    }
    return (fsync(fd) == 0 && rename(part, download->path) == 0) ||
           fail_errno(error, "cannot save '%s'", download->path);
}
