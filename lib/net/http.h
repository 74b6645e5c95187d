/* HTTP requests on libcurl, with a pulse. A process keeps its connections open between them. */
#pragma once

#include "base/json.h"
#include "net/sse.h"

constexpr size_t HTTP_BODY_LIMIT = 16 * 1024 * 1024;

typedef struct HttpStream HttpStream;

typedef struct {
    const char *method;         /* nullptr: POST if there is a body, else GET */
    const char *url;            /* http or https; loopback is never reached through a proxy */
    const char *const *headers; /* "Name: value", then nullptr; a line break in one is an error */
    const char *token;          /* for "Authorization: Bearer" */
    const char *body;           /* JSON, unless `headers` has a Content-Type */
    int first_secs;             /* the wait for the body to begin; 0: 30 */
    int idle_secs;              /* the longest silence after that; 0: as `first_secs` */
    int total_secs;             /* for the whole exchange; 0: no limit */
    bool at_most_once;          /* libcurl sends again if a kept connection closes unanswered */
    bool pings_are_silence;     /* an event stream's comments do not count for the two waits */
    SseHandler on_event;        /* gets a text/event-stream body as it comes */
    void *data;
    HttpStream *meanwhile; /* whose events are handled too, while this request waits */
} HttpRequest;

typedef struct {
    int status;
    jv headers;    /* by name, in lower case; set before the first event, as `status` is */
    GString *body; /* of an event stream, only the lines that belong to no event */
} HttpResponse;

void http_response_clear(HttpResponse *response);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpResponse, http_response_clear)

/* True if the server answered, with whatever status; redirects are not followed. A server that
 * cannot be reached, breaks off or takes too long is OV_LATER; no message names the URL.
 * `response` starts as {}. `on_event` may make requests of its own. */
bool http_send(const HttpRequest *request, HttpResponse *response, GError **error);
/* "" if there is none. `name` is in lower case. */
const char *http_header(const HttpResponse *response, const char *name);

/* A GET that stays open for events. Returns once a 2xx head has come, or `first_secs` have passed
 * with none. Its end, or its failure later on, is nobody's error. */
HttpStream *http_stream_open(const HttpRequest *request, GError **error);
void http_stream_free(HttpStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpStream, http_stream_free)

/* Whether the URL names this machine, so that what is sent there crosses no network. */
bool http_is_loopback(const char *url);

/* 408, 429 and 5xx: the same request may do better later. */
bool http_status_is_passing(int status);

/* The JSON of a 2xx answer. Any other is an error: OV_LATER, if its status is a passing one. */
jv http_json(const HttpRequest *request, GError **error);

typedef struct {
    const char *url; /* redirects are followed */
    const char *path;
    const char *sha256;
    void (*progress)(void *data, gint64 have, gint64 total); /* may be nullptr */
    void *data;
} Download;

/* Goes on from PATH.part, if an earlier try left one. PATH appears only whole and verified. */
bool http_download(const Download *download, GError **error);
