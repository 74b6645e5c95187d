/* An OTLP/HTTP collector, or Langfuse. */
#include "trace/collector.h"

#include "base/text.h"
#include "net/http.h"

#include <string.h>

constexpr int PATIENCE_SECS = 15;
constexpr int REASON_COLUMNS = 200;
#define LANGFUSE_PATH "/api/public/otel"

static char *url_of(const char *endpoint)
{
    g_autofree char *base = g_strndup(endpoint, strlen(endpoint) - g_str_has_suffix(endpoint, "/"));
    bool is_whole = g_str_has_suffix(base, "/traces") || strchr(base, '?');
    return g_strconcat(base, is_whole ? "" : "/v1/traces", nullptr);
}

/* A server answers any other with 400, for which the spans would be blamed and dropped. */
static bool is_header_name(const char *name)
{
    return *name && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~")];
}

/* The variable is "name=value,name=value", with values escaped as in a URL. */
static void add_listed_headers(GStrvBuilder *headers)
{
    const char *listed = g_getenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS");
    listed = listed && *listed ? listed : g_getenv("OTEL_EXPORTER_OTLP_HEADERS");
    g_auto(GStrv) pairs = g_strsplit(listed ?: "", ",", -1);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        if (g_strv_length(parts) < 2 || !is_header_name(g_strstrip(parts[0])))
            continue;
        g_autofree char *value = g_uri_unescape_string(g_strstrip(parts[1]), nullptr);
        g_autofree char *header = g_strconcat(parts[0], ": ", value ?: parts[1], nullptr);
        g_strv_builder_add(headers, header);
    }
}

static void add_langfuse_headers(GStrvBuilder *headers)
{
    const char *public = g_getenv("LANGFUSE_PUBLIC_KEY"), *secret = g_getenv("LANGFUSE_SECRET_KEY");
    g_strv_builder_add(headers, "x-langfuse-ingestion-version: 4");
    if (!public || !secret)
        return;
    g_autofree char *pair = g_strconcat(public, ":", secret, nullptr);
    g_autofree char *encoded = g_base64_encode((guchar *)pair, strlen(pair));
    g_autofree char *header = g_strconcat("Authorization: Basic ", encoded, nullptr);
    g_strv_builder_add(headers, header);
}

GStrv collector_headers(const char *endpoint)
{
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    add_listed_headers(headers);
    if (strstr(endpoint, LANGFUSE_PATH))
        add_langfuse_headers(headers);
    return g_strv_builder_end(headers);
}

/* OTLP has only four statuses tried again. To those we add the ones that blame the address or the
 * key, which a person can mend, and not the spans. */
static bool read_answer(const HttpResponse *response, GError **refusal, GError **error)
{
    int status = response->status;
    g_autofree char *said = text_line(response->body->str, REASON_COLUMNS);
    auto_jv answer = json_parse(response->body->str, -1, nullptr);
    g_autofree char *rejected = json_to_text(json_peek(answer, "partialSuccess.rejectedSpans"));
    bool passing = status == 429 || (status >= 502 && status <= 504);
    bool of_spans = status == 400 || status == 413 || status == 422 || status >= 500;
    if (passing || (status / 100 != 2 && !of_spans))
        return fail_as(error, passing ? OV_LATER : OV_FAILED, "the collector answered %d: %s",
                       status, said);
    if (of_spans || g_ascii_strtoll(rejected, nullptr, 10) > 0)
        fail(refusal, "the collector refused spans (%d): %s", status, said);
    return true;
}

bool collector_send(const char *endpoint, jv request, GError **refusal, GError **error)
{
    g_auto(GStrv) headers = collector_headers(endpoint);
    g_autofree char *url = url_of(endpoint), *body = json_dump(request);
    g_auto(HttpResponse) response = {};
    HttpRequest post = {.url = url,
                        .headers = (const char *const *)headers,
                        .body = body,
                        .first_secs = PATIENCE_SECS,
                        .total_secs = 4 * PATIENCE_SECS};
    if (!http_send(&post, &response, error))
        return fail_within(
            error, "the spans stay unsent until the collector answers (see trace.endpoint)");

    return read_answer(&response, refusal, error);
}
