/* GitHub's REST API: requests, with their pages, ETags, redirects and rate limits. */
#include "github/api.h"

#include "base/text.h"
#include "github/address.h"
#include "github/memo.h"
#include "merge/remote.h"
#include "queue/companion.h"

#include <string.h>

constexpr int PAGE = 100;
constexpr int MAX_PAGES = 100;
constexpr int MAX_HOPS = 5;
constexpr int MAX_TRIES = 3;
constexpr int TOTAL_SECS = 120;
constexpr int COMPLAINT_COLUMNS = 300;

static char *find_repo(const Project *project, const char *listed, GError **error)
{
    const char *named = listed ?: json_str(project->config, "github.repo");
    g_autoptr(Repo) repo = *named ? nullptr : repo_open(project, nullptr);
    g_autofree char *address = repo ? remote_address(repo) : g_strdup(named);
    char *name = address_repo(address ?: "");
    if (!name && *named)
        fail(error, "%s is OWNER/NAME, not '%s'", listed ? "the fleet's remote" : "github.repo",
             named);
    else if (!name)
        fail(error, "no remote of %s names the repository (set github.repo to OWNER/NAME)",
             project->root);
    /* A namesake on github.com would be someone else's. */
    else if (!*named && json_is(project->config, "github.api_url", GITHUB_API) &&
             !g_regex_match_simple(GITHUB_REMOTE, address, G_REGEX_RAW, 0)) {
        fail(error, "the remote of %s is not on github.com (set github.api_url, or github.repo)",
             project->root);
        g_clear_pointer(&name, g_free);
    }
    return name;
}

static bool check_access(const char *url, const char *token, GError **error)
{
    if (g_regex_match_simple("^https://(www\\.)?github\\.com(/|$)", url, G_REGEX_RAW, 0))
        return fail(error,
                    "github.api_url is the site's address; the API is https://api.github.com");
    if (!g_str_has_prefix(url, "https://") &&
        !(g_str_has_prefix(url, "http://") && http_is_loopback(url)))
        return fail(error, "github.api_url must begin with https://, to keep the token secret");
    return *token || fail(error, "GITHUB_TOKEN is not set (see ov-github(1))");
}

Github *github_open(const Project *project, const char *listed, GError **error)
{
    g_autoptr(Github) github = g_new0(Github, 1);
    github->project = project;
    github->url = g_strdup(json_str(project->config, "github.api_url"));
    if (g_str_has_suffix(github->url, "/"))
        *strrchr(github->url, '/') = '\0';
    github->token = g_strstrip(g_strdup(g_getenv("GITHUB_TOKEN") ?: ""));
    if (!check_access(github->url, github->token, error) ||
        !(github->repo = find_repo(project, listed, error)))
        return nullptr;
    github->folder = memo_open(github->url, github->token);
    return g_steal_pointer(&github);
}

void github_free(Github *github)
{
    g_free(github->url);
    g_free(github->repo);
    g_free(github->token);
    g_free(github->folder);
    g_free(github);
}

static char *url_of(const Github *github, const char *format, va_list args)
{
    g_autofree char *path = g_strdup_vprintf(format, args);
    return *path == '/'
               ? g_strconcat(github->url, path, nullptr)
               : g_strconcat(github->url, "/repos/", github->repo, *path ? "/" : "", path, nullptr);
}

#define URL_OF(github, format)                                                                     \
    ({                                                                                             \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        char *made = url_of(github, format, args);                                                 \
        va_end(args);                                                                              \
        made;                                                                                      \
    })

static bool is_ours(const Github *github, const char *url)
{
    return g_str_has_prefix(url, github->url) && url[strlen(github->url)] == '/';
}

/* Only the API itself gets the token; a log is served from elsewhere. */
static bool send_once(Github *github, HttpRequest request, HttpResponse *response, GError **error)
{
    bool ours = is_ours(github, request.url), limited = true;
    request.token = ours ? github->token : nullptr;
    request.total_secs = TOTAL_SECS;
    for (int try = 0; limited && try < MAX_TRIES; try++) {
        if (ours && !memo_await_turn(github, request.method != nullptr, error))
            return false;
        if (!http_send(&request, response, error))
            return fail_within(error, "cannot reach GitHub");
        limited = ours && memo_note_limit(github, response);
    }
    return !limited || fail_as(error, OV_LATER, "GitHub's rate limit still holds");
}

static bool complain(const Github *github, const HttpRequest *request, const HttpResponse *response,
                     GError **error)
{
    auto_jv body = json_parse(response->body->str, response->body->len, nullptr);
    g_autoptr(GString) said = g_string_new(json_str(body, "message"));
    jv details = json_peek(body, "errors");
    json_each(details, detail) {
        g_autofree char *text =
            json_to_text(json_has(detail, "message") ? json_peek(detail, "message") : detail);
        g_string_append_printf(said, "; %s", text);
    }
    g_string_replace(said, github->token, "***", 0);
    g_autofree char *line = text_line(said->str, COMPLAINT_COLUMNS);
    g_autoptr(GString) path = g_string_new(request->url + strlen(github->url));
    g_string_replace(path, github->token, "***", 0); /* a later page's is of the server's making */
    const char *hint = response->status == 401   ? " (check GITHUB_TOKEN)"
                       : response->status == 404 ? " (does it exist, and may the token see it?)"
                                                 : "";
    return fail_as(error, http_status_is_passing(response->status) ? OV_LATER : OV_FAILED,
                   "GitHub answered %d to %s %.*s%s%s%s", response->status,
                   request->method ?: "GET", (int)strcspn(path->str, "?"), path->str,
                   *line ? ": " : "", line, hint);
}

/* True for an answer of 2xx or 304. A GET has no `method`. */
static bool exchange(Github *github, HttpRequest request, const char *etag, HttpResponse *response,
                     GError **error)
{
    g_autofree char *condition = *etag ? g_strconcat("If-None-Match: ", etag, nullptr) : nullptr;
    request.headers =
        ARGV("Accept: application/vnd.github+json", "X-GitHub-Api-Version: 2022-11-28", condition);
    HttpRequest hop = request;
    g_autofree char *moved = nullptr;
    github->status = 0;
    for (int hops = 0; hops < MAX_HOPS; hops++) {
        if (!send_once(github, hop, response, error))
            return false;
        github->status = response->status;
        if (response->status / 100 == 2 || response->status == 304)
            return true;
        const char *location = http_header(response, "location");
        if (response->status / 100 != 3 || !*location ||
            (request.method && !is_ours(github, location)))
            break;
        g_free(moved);
        hop.url = moved = g_strdup(location);
    }
    return complain(github, &request, response, error);
}

static jv read_body(const HttpResponse *response, GError **error)
{
    jv body = response->body->len ? json_parse(response->body->str, response->body->len, nullptr)
                                  : jv_null();
    if (!json_ok(body))
        fail(error, "the answer is not JSON (is github.api_url the address of the API?)");
    return body;
}

/* {body, next}, from GitHub or, if it says that nothing has changed, from what we kept. */
static jv get_page(Github *github, const char *url, GError **error)
{
    auto_jv kept = memo_recall(github, url);
    g_auto(HttpResponse) response = {};
    if (!exchange(github, (HttpRequest){.url = url}, json_str(kept, "etag"), &response, error))
        return jv_invalid();
    if (response.status == 304)
        return jv_copy(kept);
    jv body = read_body(&response, error), page = jv_null();
    if (!json_ok(body))
        return body;
    g_autofree char *next = address_next_page(http_header(&response, "link"));
    json_set(&page, "body", body);
    json_set_str(&page, "next", next ? next : "");
    json_set_str(&page, "etag", http_header(&response, "etag"));
    memo_keep(github, url, page);
    return page;
}

jv github_get(Github *github, GError **error, const char *path, ...)
{
    g_autofree char *url = URL_OF(github, path);
    auto_jv page = get_page(github, url, error);
    return json_ok(page) ? jv_copy(json_peek(page, "body")) : jv_invalid();
}

jv github_list(Github *github, const char *member, GError **error, const char *path, ...)
{
    g_autofree char *bare = URL_OF(github, path);
    g_autofree char *first =
        g_strdup_printf("%s%cper_page=%d", bare, strchr(bare, '?') ? '&' : '?', PAGE);
    g_autofree char *url = g_strdup(first);
    auto_jv all = jv_array();
    for (int number = 1; number <= MAX_PAGES; number++) {
        auto_jv page = get_page(github, url, error);
        if (!json_ok(page))
            return jv_invalid();
        jv items = json_peek(json_peek(page, "body"), member);
        json_each(items, item)
            json_append(&all, "", jv_copy(item));
        /* A full page keeps its ETag when another comes to follow it. */
        const char *next = json_str(page, "next");
        if (!*next && json_len(items, "") < PAGE)
            return jv_copy(all);
        g_free(url);
        url = is_ours(github, next) ? g_strdup(next)
                                    : g_strdup_printf("%s&page=%d", first, number + 1);
    }
    fail(error, "GitHub's list has over %d pages", MAX_PAGES);
    return jv_invalid();
}

bool github_write(Github *github, const char *method, jv body, jv *answer, GError **error,
                  const char *path, ...)
{
    g_autofree char *url = URL_OF(github, path),
                    *text = json_has(body, "") ? json_dump(body) : nullptr;
    g_auto(HttpResponse) response = {};
    return exchange(github, (HttpRequest){method, url, .body = text}, "", &response, error) &&
           (!answer || json_assign(answer, read_body(&response, error)));
}

GString *github_download(Github *github, GError **error, const char *path, ...)
{
    g_autofree char *url = URL_OF(github, path);
    g_auto(HttpResponse) response = {};
    if (!exchange(github, (HttpRequest){.url = url}, "", &response, error))
        return nullptr;
    g_string_replace(response.body, github->token, "***", 0);
    return g_steal_pointer(&response.body);
}

bool github_may_push(Github *github, jv user, bool *may, GError **error)
{
    *may = false;
    if (!json_has(user, "login"))
        return true;
    g_autofree char *login = g_uri_escape_string(json_str(user, "login"), nullptr, false);
    g_autofree char *unknown = g_strdup_printf("unknown %s %s", github->repo, login);
    /* A 404 has no ETag, and would cost a request at each poll. */
    auto_jv kept = memo_recall(github, unknown);
    if (json_time(kept, "until") > time_now())
        return true;

    GError *cause = nullptr;
    auto_jv rights = github_get(github, &cause, "collaborators/%s/permission", login);
    *may = json_is(rights, "permission", "admin") || json_is(rights, "permission", "write");
    if (cause && github->status != 404) {
        g_propagate_error(error, cause);
        return false;
    }
    if (cause) {
        json_set_time(&kept, "until", time_now() + HOUR);
        memo_keep(github, unknown, kept);
        g_error_free(cause);
    }
    return true;
}
