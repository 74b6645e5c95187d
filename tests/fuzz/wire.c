/* What comes over a wire: requests to ov-serve, addresses, MCP's messages in both directions, and
 * the events and keys that ov-top draws. The socket and the server are stood in for below. */
#include "fuzz.h"

#include "../../bin/ov-top/top.h"
#include "base/file.h"
#include "base/schema.h"
#include "mcp/catalogue.h"
#include "mcp/link.h"
#include "mcp/mirror.h"
#include "mcp/schema.h"
#include "mcp/script.h"
#include "mcp/service.h"
#include "mcp/wire.h"
#include "net/loopback.h"
#include "serve/access.h"
#include "serve/address.h"
#include "serve/api.h"
#include "serve/routes.h"

#include <curl/curl.h>
#include <curses.h>
#include <locale.h>
#include <string.h>

static const char *header;

const char *MHD_lookup_connection_value(struct MHD_Connection *, enum MHD_ValueKind,
                                        const char *key)
{
    return g_str_equal(key, "Origin") ? nullptr : header;
}

bool api_send(jv, const char *, HttpRequest, HttpResponse *response, GError **)
{
    response->body = g_string_new(header);
    return true;
}

jv api_call(jv, const char *path, jv message, int *, GError **error)
{
    g_assert_true(*path == '/' && !strpbrk(path, " ?#\r\n"));
    if (json_has(message, "prompt"))
        return json_parse("{\"id\": \"os-new\", \"state\": \"pending\"}", -1, nullptr);
    fail(error, "%s", header);
    return jv_invalid();
}

static jv shared_json(const char *name)
{
    g_autofree char *path = path_of_shared(name);
    g_autoptr(GString) text = file_read(path, MIB, nullptr);
    return json_parse(text->str, -1, nullptr);
}

static void a_request_stays_within_its_route(const char *line)
{
    static Server server = {.url = "http://127.0.0.1:1", .public_url = "https://party.invalid"};
    server.party = (Party *)&server; /* routing asks only whether there is one */
    Call call = {.server = &server};
    g_autoptr(GError) error = nullptr;
    header = line;
    g_assert_true(route_find(&call, strlen(line) % 2 ? "GET" : "POST", line, &error) == !error);
    g_autofree char *segment = call.segment;
    g_assert_true(!segment || (!strchr(segment, '/') && g_utf8_validate(segment, -1, nullptr)));
    g_assert_true(!*call_token(&call) || !g_ascii_strncasecmp(line, "Bearer ", strlen("Bearer ")));
    g_assert_true(!access_check_origin(&call, nullptr) || strcasestr(line, "party.invalid") ||
                  strcasestr(line, "localhost") || strstr(line, "127.") || strstr(line, "::1"));
}

/* It is libcurl that connects, and so its reading of an address is the one that counts. */
static bool curl_stays_here(const char *url)
{
    CURLU *parts = curl_url();
    char *host = nullptr;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parts, CURLUPART_HOST, &host, 0);
    bool here = !host || loopback_has(host) || g_str_equal(host, "[::1]");
    curl_free(host);
    curl_url_cleanup(parts);
    return here;
}

static void no_token_travels_in_the_clear(const char *line)
{
    g_assert_true(!http_is_loopback(line) || curl_stays_here(line));
    auto_jv given = address_of_invite(line);
    g_autofree char *url =
        address_read(json_has(given, "") ? json_str(given, "url") : line, nullptr);
    if (!url)
        return;
    g_autofree char *again = address_read(url, nullptr), *invite = address_invite(url, "secret");
    auto_jv invited = address_of_invite(invite);
    g_assert_cmpstr(again, ==, url);
    g_assert_true(json_is(invited, "url", url) && json_is(invited, "token", "secret"));
    g_assert_true(g_str_has_prefix(url, "https://") || curl_stays_here(url));
}

static bool is_the_frame(void *value, const SseEvent *event, GError **)
{
    g_autofree char *sent = json_dump(*(jv *)value);
    g_assert_cmpstr(event->data, ==, sent);
    g_assert_cmpstr(event->id, ==, "1-2");
    return false;
}

static void a_frame_is_one_event(jv value)
{
    g_autofree char *frame = frame_text("log", "1-2", value);
    g_autoptr(GString) stray = g_string_new(nullptr);
    g_autoptr(SseReader) reader = sse_reader_new(is_the_frame, &value, stray);
    g_assert_true(sse_feed(reader, frame, strlen(frame), nullptr) == !json_has(value, ""));
}

static void a_body_is_taken_or_refused(jv body)
{
    static jv schemas;
    if (!json_ok(schemas))
        schemas = JV_ARRAY(shared_json("schemas/join.json"), shared_json("schemas/prompt.json"),
                           shared_json("schemas/report.json"), shared_json("schemas/request.json"));
    json_each(schemas, schema) {
        g_autoptr(GError) error = nullptr;
        g_assert_true(schema_check(schema, body, "field", &error) == !error);
        g_assert_true(error || json_has(schema, "properties.title") ||
                      !strpbrk(json_str(body, "name"), "/\"<\n\033"));
    }
}

static void assert_sendable(jv message)
{
    g_autofree char *line = wire_dump(message);
    auto_jv read = json_parse(line, -1, nullptr);
    g_assert_true(json_ok(read) && g_utf8_validate(line, -1, nullptr) && !strchr(line, '\n'));
}

static void assert_response(jv response)
{
    assert_sendable(response);
    g_assert_true(json_has(response, "result") != json_has(response, "error.code"));
    g_assert_true(wire_has_id(response) || json_has(response, "error"));
}

static void a_client_gets_proper_responses(const char *line, size_t length)
{
    /* No verb of the desk has this name, and so no program is run. */
    g_auto(Service) service = {.tools = JV_ARRAY(JV_OBJECT(jv_string("name"), jv_string("idle")))};
    auto_jv answer = service_respond(&service, line, length);
    json_each(answer, response)
        assert_response(response);
    if (json_kind(answer, "") == JV_KIND_OBJECT)
        assert_response(answer);
}

static void tell_server(Link *, jv response)
{
    assert_response(response);
}

static void a_server_gets_proper_responses(const char *line, size_t length)
{
    auto_jv entry = json_parse("{\"url\": \"\", \"accept_defaults\": true}", -1, nullptr);
    auto_jv request = wire_request(1, "tools/call", jv_null());
    Link link = {.tell = tell_server,
                 .site = &(Site){.tree = "/tree"},
                 .entry = entry,
                 .request = request,
                 .deadline = G_MAXINT64};
    link_receive(&link, line, length);
    auto_jv response = link.response;
    g_autofree char *text = wire_result_text(json_peek(response, "result"));
    g_assert_true(!json_ok(response) || json_int(response, "id") == 1);
    g_assert_true(g_utf8_validate(text, -1, nullptr));
}

static void a_tool_is_made_fit_for_a_model(jv tool)
{
    jv schema = json_peek(tool, "inputSchema");
    auto_jv tools = JV_ARRAY(JV_OBJECT(jv_string("input_schema"), schema_clean(schema)));
    g_autofree char *cleaned = json_dump(json_peek(json_peek_item(tools, 0), "input_schema"));
    g_autofree char *catalogue = catalogue_list(tools, 60);
    g_assert_true(strlen(cleaned) < 9 * KIB && strlen(catalogue) <= 60);

    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    if (mirror_check(schema, nullptr))
        mirror_message(headers, tool, schema);
    for (guint i = 0; i < headers->len; i++)
        for (const char *c = headers->pdata[i]; *c; c++)
            g_assert_true(g_ascii_isprint(*c));
}

/* U+0100 to U+01FF stand for curses' keys of those codes, and < and > for the ends of a paste. */
static void type_keys(Top *top, const char *line)
{
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    for (const char *p = valid; *p; p = g_utf8_next_char(p)) {
        Key key = g_utf8_get_char(p);
        top_press(top, key == '<'                         ? FUNCTION | PASTE_BEGINS
                       : key == '>'                       ? FUNCTION | PASTE_ENDS
                       : key >= KEY_MIN && key <= KEY_MAX ? FUNCTION | key
                                                          : key);
        g_assert_true(
            g_utf8_validate(top->request.text->str, (gssize)top->request.cursor, nullptr));
    }
}

static void only_text_is_drawn(Top *top, size_t size)
{
    static FILE *nowhere;
    if (!nowhere) {
        setlocale(LC_CTYPE, "C.UTF-8");
        nowhere = fopen("/dev/null", "r+e");
        g_assert_nonnull(newterm("vt100", nowhere, nowhere));
    }
    resize_term(1 + (int)size % 29, 1 + (int)size % 131);
    top_draw(top);
    for (int y = 0; y < LINES; y++) {
        wchar_t drawn[KIB] = L"";
        mvinnwstr(y, 0, drawn, G_N_ELEMENTS(drawn) - 1);
        for (const wchar_t *c = drawn; *c; c++)
            g_assert_false(g_unichar_iscntrl(*c));
    }
}

static void top_clear(Top *top)
{
    g_autoptr(GString) request = top->request.text, reply = top->reply.text;
    g_autofree char *selected = top->selected, *diff = top->diff, *notice = top->notice;
    auto_jv seen = top->seen, subject = top->subject;
    page_clear(&top->diff_lines);
    scene_clear(&top->scene);
}

static void take_line(Top *top, const char *line, size_t length)
{
    auto_jv value = wire_parse(line, length, nullptr),
            plain = json_parse(line, (gssize)length, nullptr);
    g_assert_true(!json_ok(value) || json_ok(plain));
    a_client_gets_proper_responses(line, length);
    if (!json_ok(value)) {
        a_request_stays_within_its_route(line);
        no_token_travels_in_the_clear(line);
        type_keys(top, line);
    } else if (json_has(value, "event") && json_has(value, "data")) {
        scene_take(&top->scene, json_str(value, "event"), json_peek(value, "data"));
        top_select(top, 0);
    } else {
        assert_sendable(value);
        a_frame_is_one_event(plain);
        a_body_is_taken_or_refused(plain);
        a_server_gets_proper_responses(line, length);
        a_tool_is_made_fit_for_a_model(value);
    }
}

void fuzz(const char *text, size_t length)
{
    Top top = {.request.text = g_string_new(nullptr), .reply.text = g_string_new(nullptr)};
    for (const char *start = text, *end; start < text + length; start = end + 1) {
        end = memchr(start, '\n', text + length - start) ?: text + length;
        g_autoptr(GString) line = g_string_new_len(start, end - start);
        take_line(&top, line->str, line->len);
    }
    if (top.selected)
        only_text_is_drawn(&top, length);
    top_clear(&top);
    if (g_str_has_prefix(text, "#!"))
        g_free(script_comment(text, &(int){}));
}
