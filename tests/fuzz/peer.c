/* What other programs and services say to us: model servers of themselves, GitHub's and Slack's
 * APIs, a WebSocket's far end, and git; and the command lines of npx and uvx. The first line names
 * a row of `readers`. HTTP and the socket are stood in for below. */
#include "fuzz.h"

#include "base/file.h"
#include "fleet/scan.h"
#include "github/api.h"
#include "mcp/package.h"
#include "memory/embed.h"
#include "merge/edits.h"
#include "model/server.h"
#include "net/websocket.h"
#include "slack/webapi.h"

#include <curl/curl.h>
#include <string.h>
#include <unistd.h>

#define SERVER "https://server.invalid"

static const char *unread, *end;
static GString *written;

static char *next_line()
{
    const char *start = unread, *stop = memchr(start, '\n', end - start) ?: end;
    unread = stop + (stop < end);
    return g_strndup(start, stop - start);
}

/* Each answer is a line: its status unless that is 200, any "|name: value", and "|" and its body.
 */
bool http_send(const HttpRequest *request, HttpResponse *response, GError **error)
{
    g_assert_true(!request->token || g_str_has_prefix(request->url, SERVER "/"));
    g_assert_true(!request->body || g_utf8_validate(request->body, -1, nullptr));
    if (unread == end) {
        fail_as(error, OV_LATER, "no answer");
        return false;
    }
    g_autofree char *line = next_line();
    g_auto(GStrv) parts = g_strsplit(line, "|", -1);
    http_response_clear(response);
    *response =
        (HttpResponse){strtoul(line, nullptr, 10) % 1000 ?: 200, jv_object(), g_string_new("")};
    for (char **part = parts; *part; part++) {
        char *colon = strstr(*part, ": ");
        if (!part[1]) {
            g_string_append(response->body, *part);
        } else if (colon) {
            *colon = '\0';
            json_set_member(&response->headers, *part, jv_string(colon + 2));
        }
    }
    return true;
}

jv http_json(const HttpRequest *request, GError **error)
{
    /* A model's name, which the server chose, may be in it. */
    g_assert_true(g_str_has_prefix(request->url, SERVER "/") && !strpbrk(request->url, " #&\r\n"));
    g_auto(HttpResponse) response = {};
    if (!http_send(request, &response, error))
        return jv_invalid();
    return json_parse(response.status == 200 ? response.body->str : "refused", -1, error);
}

/* With these the linker needs nothing of http.c, and so no request can leave. */
void http_response_clear(HttpResponse *response)
{
    g_autoptr(GString) body = response->body;
    json_clear(&response->headers);
}

const char *http_header(const HttpResponse *response, const char *name)
{
    return json_str(json_peek_member(response->headers, name), "");
}

bool http_status_is_passing(int status)
{
    return status >= 500;
}

bool http_is_loopback(const char *)
{
    return false;
}

bool http_download(const Download *, GError **)
{
    g_assert_not_reached();
}

void g_usleep(gulong)
{
}

CURLcode curl_easy_perform(CURL *)
{
    return CURLE_OK;
}

CURLcode curl_easy_send(CURL *, const void *bytes, size_t length, size_t *sent)
{
    g_string_append_len(written, bytes, *sent = length);
    return CURLE_OK;
}

CURLcode curl_easy_recv(CURL *, void *bytes, size_t room, size_t *got)
{
    *got = MIN(room, (size_t)(end - unread));
    memcpy(bytes, unread, *got);
    unread += *got;
    return CURLE_OK;
}

/* The key of every handshake is sixteen zero bytes, to which this is the answer. */
#define PROOF "ICX+Yqv66kxgM0FcWaLWlFLwTAI="

int getentropy(void *bytes, size_t length)
{
    memset(bytes, 0, length);
    return 0;
}

/* The address, and then all that the server sends. */
static void only_a_proper_handshake_opens(const GString *)
{
    g_autofree char *url = next_line();
    const char *head = unread;
    g_autoptr(GString) sent = written = g_string_new(nullptr);
    g_autoptr(GError) error = nullptr;
    g_autoptr(WebSocket) socket = websocket_open(url, &error);
    g_assert_true(!socket != !error);
    g_assert_true(!sent->len ||
                  g_regex_match_simple("\\AGET /[!-~]* HTTP/1.1\r\n(\\S+: \\S*\r\n){5}\r\n\\z",
                                       sent->str, G_REGEX_RAW, 0));
    if (!socket)
        return;
    g_assert_true(!g_ascii_strncasecmp(head, "HTTP/1.1 101", strlen("HTTP/1.1 101")));
    g_assert_nonnull(g_strstr_len(head, unread - head, PROOF));
    while (!error) {
        g_autofree char *message = websocket_read(socket, &error);
        g_assert_true(!message || g_utf8_validate(message, -1, nullptr));
    }
    g_assert_cmpint(error_code(error), ==, OV_LATER);
}

/* The model's name in the configuration, and then the answers. */
static void a_model_is_usable_or_away(const GString *)
{
    g_autofree char *name = next_line();
    auto_jv entry =
        json_parse("{\"name\": \"default\", \"server_url\": \"" SERVER "\", \"calls\": \"auto\","
                   " \"edits\": \"auto\", \"context_size\": 65536}",
                   -1, nullptr);
    json_set_str(&entry, "model", *name ? name : "default");
    g_autoptr(GError) error = nullptr;
    Project project = {.config = jv_null()};
    g_autoptr(Model) model = model_open(&project, entry, &error);
    if (!model) {
        g_assert_cmpint(error_code(error), ==, OV_LATER);
        return;
    }
    g_assert_true(!error && *model->id && g_utf8_validate(model->id, -1, nullptr));
    g_assert_true(!*name || g_str_equal(name, "default") || json_is(entry, "model", model->id));
    g_assert_true(model->max_tokens > 0 && model->max_tokens <= model->window);
    g_assert_true(!model->kind->count || model->kind->count(model, entry) >= 0);
}

static void each_text_gets_a_vector(const GString *)
{
    server_is_there(SERVER);
    auto_jv config = jv_object(), texts = JV_ARRAY(jv_string("one"), jv_string("two"));
    json_set_str(&config, "llama.server_url", SERVER);
    auto_jv source = embed_source(config);
    g_autoptr(GError) error = nullptr;
    auto_jv vectors = embed_texts(source, texts, &error);
    g_assert_cmpint(json_len(vectors, ""), ==, error ? 0 : 2);
}

static void github_holds_us_for_an_hour_at_most(const GString *)
{
    auto_jv config = jv_object(), answer = jv_null();
    g_autofree char *cache = g_dir_make_tmp("fuzz-XXXXXX", nullptr);
    g_autofree char *folder = g_build_filename(cache, "memo", nullptr);
    Github github = {&(Project){.config = config}, SERVER, "owner/name", "ghp-secret",
                     .folder = folder};
    for (int turn = 0; turn < 3; turn++) {
        g_autoptr(GError) error = nullptr;
        bool done = turn < 2 ? json_assign(&answer, github_list(&github, "", &error, "issues"))
                             : github_write(&github, "POST", config, &answer, &error, "issues");
        g_assert_true(done ? !error : error && !strstr(error->message, github.token));
        g_assert_true(github.retry_at <= time_now() + HOUR + MINUTE);
    }
    path_remove(cache, nullptr);
}

static void slack_is_left_alone_after_trouble(const GString *)
{
    SlackApi api = {g_strdup(SERVER "/"), .holds = jv_object()};
    while (unread < end) {
        g_autoptr(GError) error = nullptr;
        Time before = time_steady();
        auto_jv answer = webapi_call(&api, "auth.test", jv_null(), &error);
        g_assert_true(json_bool(answer, "ok") == !error);
        g_assert_true((webapi_ready_at(&api, "auth.test") > before) ==
                      (error && error_code(error) == OV_LATER));
    }
    webapi_clear(&api);
}

/* A word a line. */
static void the_program_gets_the_last_words(const GString *line)
{
    g_autofree char *valid = g_utf8_make_valid(line->str, -1);
    g_auto(GStrv) argv = g_strsplit(valid, "\n", -1);
    auto_jv order = *argv ? package_order(argv) : jv_null();
    if (!json_has(order, ""))
        return;
    char **named = argv + g_strv_length(argv) - json_len(order, "rest") - 1;
    const char *program = json_str(order, "program");
    g_assert_true(named > argv && g_str_has_prefix(*named, program) && !strchr("-./~", *program));
    g_assert_true(json_len(order, "install"));
    json_each(json_peek(order, "rest"), word)
        g_assert_cmpstr(json_str(word, ""), ==, named[word_index + 1]);
}

static void a_checkout_is_counted(const GString *output)
{
    auto_jv scan = jv_object();
    scan_read_status(output->str, &scan);
    g_assert_true(json_num(scan, "ahead") >= 0 && json_num(scan, "behind") >= 0);
    g_assert_true(json_has(scan, "dirty") && json_num(scan, "dirty") <= output->len);
}

static void edits_are_listed(const GString *output)
{
    g_autoptr(GHashTable) paths = edits_read_status(output);
    g_assert_true(g_hash_table_size(paths) <= output->len / strlen("XY a"));
}

/* Any listing is read or refused. Then the input is a subsection's name and a value. */
static void libgit2_gets_the_value_that_git_has(const GString *input)
{
    static int started;
    started = started ?: git_libgit2_init();
    g_autoptr(GError) error = nullptr;
    g_autoptr(git_config) any = repo_read_config(input, &error);
    g_assert_true(!any != !error);

    g_autofree char *subsection = next_line(),
                    *key = g_strconcat("remote.", subsection, ".url", nullptr);
    g_autoptr(GString) listing = g_string_new(nullptr);
    g_string_printf(listing, "%s\n%s%c", key, unread, '\0');
    g_autoptr(git_config) config = repo_read_config(listing, nullptr);
    const char *value = nullptr;
    g_assert_true(config && git_config_get_string(&value, config, key) == 0);
    g_assert_cmpstr(value, ==, unread);
}

static const struct {
    const char *name;
    void (*read)(const GString *rest);
} readers[] = {
    {"websocket", only_a_proper_handshake_opens},
    {"model", a_model_is_usable_or_away},
    {"embed", each_text_gets_a_vector},
    {"github", github_holds_us_for_an_hour_at_most},
    {"slack", slack_is_left_alone_after_trouble},
    {"package", the_program_gets_the_last_words},
    {"status", a_checkout_is_counted},
    {"edits", edits_are_listed},
    {"config", libgit2_gets_the_value_that_git_has},
};

void fuzz(const char *text, size_t length)
{
    unread = text;
    end = text + length;
    g_autofree char *name = next_line();
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (g_str_equal(name, readers[i].name))
            readers[i].read(&(GString){(char *)unread, end - unread, 0});
}
