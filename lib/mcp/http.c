/* A link over Streamable HTTP: a POST a message, answered with JSON or with a stream of events. */
#include "mcp/link.h"

#include "base/pulse.h"
#include "base/text.h"
#include "base/time.h"
#include "mcp/mirror.h"
#include "mcp/wire.h"
#include "net/http.h"

#include <string.h>

constexpr int ERRAND_SECS = 5;
constexpr int LISTEN_SECS = 1;
constexpr int RESUME_MS = 1000;
constexpr int QUOTED_COLUMNS = 200;

typedef struct {
    Link link;
    GPtrArray *own_headers; /* from the entry */
    char *session;
    /* On which a server with a session asks what belongs to no request of ours. */
    HttpStream *standing;
    /* Where the stream of the request in hand has got to. */
    char *last_event;
    int retry_ms;
} Endpoint;

static GPtrArray *headers_for(const Endpoint *endpoint, jv message)
{
    const Link *link = &endpoint->link;
    GPtrArray *headers = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < endpoint->own_headers->len; i++)
        g_ptr_array_add(headers, g_strdup(endpoint->own_headers->pdata[i]));
    g_ptr_array_add(headers, g_strdup("Accept: application/json, text/event-stream"));
    if (*link->version)
        g_ptr_array_add(headers, g_strconcat("MCP-Protocol-Version: ", link->version, nullptr));
    if (endpoint->session)
        g_ptr_array_add(headers, g_strconcat("Mcp-Session-Id: ", endpoint->session, nullptr));
    if (g_str_equal(link->version, MCP_STATELESS))
        mirror_message(headers, message, link->schema);
    return headers;
}

/* Ends `headers`, which must outlive the request. */
static HttpRequest request_with(Endpoint *endpoint, GPtrArray *headers, int secs)
{
    g_ptr_array_add(headers, nullptr);
    return (HttpRequest){.url = json_str(endpoint->link.entry, "url"),
                         .headers = (const char *const *)headers->pdata,
                         .first_secs = secs,
                         .data = endpoint};
}

/* A request whose answer is of no use to us. */
static void run_errand(Endpoint *endpoint, const char *method, jv message)
{
    g_autoptr(GPtrArray) headers = headers_for(endpoint, message);
    g_autofree char *body = json_has(message, "") ? wire_dump(message) : nullptr;
    g_auto(HttpResponse) response = {};
    HttpRequest request = request_with(endpoint, headers, ERRAND_SECS);
    request.method = method;
    request.body = body;
    request.total_secs = ERRAND_SECS;
    http_send(&request, &response, nullptr);
}

static void tell(Link *link, jv message)
{
    run_errand((Endpoint *)link, "POST", message);
}

static bool take_standing_event(void *data, const SseEvent *event, GError **)
{
    link_receive(data, event->data, strlen(event->data));
    return true;
}

static bool take_event(void *data, const SseEvent *event, GError **)
{
    Endpoint *endpoint = data;
    if (event->id) {
        g_free(endpoint->last_event);
        endpoint->last_event = *event->id ? g_strdup(event->id) : nullptr;
    }
    endpoint->retry_ms = event->retry_ms ? event->retry_ms : endpoint->retry_ms;
    link_receive(data, event->data, strlen(event->data));
    return link_awaits(data);
}

static void open_standing_stream(Link *link)
{
    Endpoint *endpoint = (Endpoint *)link;
    if (!endpoint->session)
        return;
    g_autoptr(GPtrArray) headers = headers_for(endpoint, jv_null());
    HttpRequest request = request_with(endpoint, headers, LISTEN_SECS);
    request.on_event = take_standing_event;
    endpoint->standing = http_stream_open(&request, nullptr); /* a server need not offer one */
}

/* The protocol says 404, but servers built on its examples say 400. */
static bool session_has_expired(const Endpoint *endpoint, const HttpResponse *response)
{
    return endpoint->session && !endpoint->last_event &&
           (response->status == 404 ||
            (response->status == 400 && strcasestr(response->body->str, "session")));
}

/* Any other refusal becomes an error response, so that the client can try another revision. */
static bool take_refusal(Endpoint *endpoint, const HttpResponse *response, GError **error)
{
    Link *link = &endpoint->link;
    if (session_has_expired(endpoint, response)) {
        link->fault = LINK_UNHEARD;
        g_clear_pointer(&endpoint->session, g_free);
        return fail(error, "it has ended the session");
    }
    if (response->status == 401 || response->status == 403)
        return fail(error,
                    "HTTP %d (its entry can send a token, by "
                    "'headers: {Authorization: \"Bearer ${NAME}\"}')",
                    response->status);
    if (response->status / 100 == 3)
        return fail(error, "it has moved to %s (change its url)",
                    http_header(response, "location"));

    auto_jv body = wire_parse(response->body->str, response->body->len, nullptr);
    g_autofree char *quoted = text_line(response->body->str, QUOTED_COLUMNS);
    json_assign(&link->response,
                json_has(body, "error.code")
                    ? jv_copy(body)
                    : wire_error(link->request, RPC_BAD_REQUEST, "HTTP %d: %s", response->status,
                                 *quoted ? quoted : "no MCP response"));
    return true;
}

/* Posts the request or, if its stream has ended early, asks for the rest of that. */
static bool send_once(Endpoint *endpoint, GError **error)
{
    Link *link = &endpoint->link;
    bool resuming = endpoint->last_event;
    g_autoptr(GPtrArray) headers = headers_for(endpoint, link->request);
    if (resuming)
        g_ptr_array_add(headers, g_strconcat("Last-Event-ID: ", endpoint->last_event, nullptr));
    g_autofree char *body = resuming ? nullptr : wire_dump(link->request);
    int secs = MAX((link->deadline - time_steady() + SECOND - 1) / SECOND, 1);
    HttpRequest request = request_with(endpoint, headers, secs);
    request.body = body;
    request.total_secs = secs;
    request.at_most_once = json_is(link->request, "method", "tools/call");
    request.on_event = take_event;
    request.meanwhile = endpoint->standing;

    g_auto(HttpResponse) response = {};
    if (!http_send(&request, &response, error))
        return false;
    const char *session = http_header(&response, "mcp-session-id");
    if (*session && !endpoint->session && json_is(link->request, "method", "initialize"))
        endpoint->session = g_strdup(session);
    if (response.status / 100 != 2)
        return take_refusal(endpoint, &response, error);
    if (response.body->len)
        link_receive(link, response.body->str, response.body->len);
    return !link_awaits(link) || endpoint->last_event || take_refusal(endpoint, &response, error);
}

static bool ask(Link *link, GError **error)
{
    Endpoint *endpoint = (Endpoint *)link;
    g_clear_pointer(&endpoint->last_event, g_free);
    endpoint->retry_ms = RESUME_MS;
    for (;;) {
        g_autoptr(GError) cause = nullptr;
        if (send_once(endpoint, &cause) && !link_awaits(link))
            return true;
        /* libcurl's clock is not quite ours. */
        GTimeSpan left = link->deadline - time_steady() - 10 * G_TIME_SPAN_MILLISECOND;
        if (left <= 0) {
            link->fault = LINK_SILENT;
            return false;
        }
        bool resumable = endpoint->last_event && wire_has_handshake(link->version);
        if (cause && (error_code(cause) != OV_LATER || !resumable)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        if (!resumable)
            return fail(error, "its stream ended with no response");
        if (!pulse_sleep(MIN(endpoint->retry_ms * G_TIME_SPAN_MILLISECOND, left), error))
            return false;
    }
}

static void close_link(Link *link)
{
    Endpoint *endpoint = (Endpoint *)link;
    g_clear_pointer(&endpoint->standing, http_stream_free);
    if (endpoint->session)
        run_errand(endpoint, "DELETE", jv_null());
    g_ptr_array_unref(endpoint->own_headers);
    g_free(endpoint->session);
    g_free(endpoint->last_event);
    g_free(endpoint);
}

/* "NAME: VALUE", with our variables in place of each ${VARIABLE}, since git sees the config. */
static char *expand_header(const char *url, const char *name, jv value, GError **error)
{
    g_autofree char *typed = json_to_text(value);
    g_auto(GStrv) pieces = g_regex_split_simple("\\$\\{(\\w+)\\}", typed, 0, 0);
    if (g_strv_length(pieces) > 1 && !g_str_has_prefix(url, "https://") && !http_is_loopback(url)) {
        fail(error, "its header %s would carry %s in the clear (use https, or a tunnel)", name,
             pieces[1]);
        return nullptr;
    }
    g_autoptr(GString) header = g_string_append(g_string_new(name), ": ");
    for (int i = 0; pieces[i]; i++) {
        const char *text = i % 2 ? g_getenv(pieces[i]) : pieces[i];
        if (!text) {
            fail(error, "its header %s needs the variable %s, which is not set", name, pieces[i]);
            return nullptr;
        }
        g_string_append(header, text);
    }
    return g_strdup(header->str);
}

Link *link_open_http(const Site *site, jv entry, GError **error)
{
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    json_each_member(json_peek(entry, "headers"), name, value) {
        char *header = expand_header(json_str(entry, "url"), name, value, error);
        if (!header)
            return nullptr;
        g_ptr_array_add(headers, header);
    }
    Endpoint *endpoint = g_new(Endpoint, 1);
    *endpoint = (Endpoint){.link = {.ask = ask,
                                    .tell = tell,
                                    .greeted = open_standing_stream,
                                    .close = close_link,
                                    .site = site,
                                    .entry = entry},
                           .own_headers = g_steal_pointer(&headers)};
    return &endpoint->link;
}
