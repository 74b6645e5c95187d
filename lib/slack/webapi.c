/* Slack's Web API. */
#include "slack/webapi.h"

#include "base/process.h"
#include "net/http.h"

#include <string.h>

constexpr int CALL_SECS = 15;
constexpr int LONGEST_HOLD_SECS = 3600;

/* The errors that are not just one call's. Any other is OV_FAILED. */
static const char *const passing[] = {"ratelimited",       "rate_limited", "service_unavailable",
                                      "internal_error",    "fatal_error",  "request_timeout",
                                      "team_added_to_org", nullptr};
static const char *const rejections[] = {
    "not_authed",    "invalid_auth",  "account_inactive",       "token_revoked",
    "token_expired", "team_disabled", "user_removed_from_team", nullptr};

static char *take_token(const char *variable, const char *prefix, GError **error)
{
    g_autofree char *token = g_strstrip(g_strdup(g_getenv(variable) ?: ""));
    g_unsetenv(variable);
    if (g_str_has_prefix(token, prefix))
        return g_steal_pointer(&token);
    fail(error, "%s must hold the token that begins with %s (see 'man ov-slack')", variable,
         prefix);
    return nullptr;
}

bool webapi_init(SlackApi *api, const char *url, GError **error)
{
    if (!g_str_has_prefix(url, "https://") &&
        !(g_str_has_prefix(url, "http://") && http_is_loopback(url)))
        return fail(error, "slack.api_url must be an https address; Slack's own is "
                           "https://slack.com/api");
    api->url = g_strconcat(url, g_str_has_suffix(url, "/") ? "" : "/", nullptr);
    api->holds = jv_object();
    if (*(g_getenv("SLACK_USER_TOKEN") ?: "") &&
        !(api->user_token = take_token("SLACK_USER_TOKEN", "xoxp-", error)))
        return false;
    return (api->bot_token = take_token("SLACK_BOT_TOKEN", "xoxb-", error)) &&
           (api->app_token = take_token("SLACK_APP_TOKEN", "xapp-", error));
}

void webapi_clear(SlackApi *api)
{
    g_free(api->url);
    g_free(api->bot_token);
    g_free(api->app_token);
    g_free(api->user_token);
    json_clear(&api->holds);
    g_clear_error(&api->rejected);
}

GTimeSpan webapi_backoff(int failures)
{
    return failures ? MIN((SECOND / 4) << MIN(failures, 8), MINUTE) : 0;
}

Time webapi_ready_at(const SlackApi *api, const char *method)
{
    return json_int(json_peek_member(api->holds, method), "until");
}

static void hold(SlackApi *api, const char *method, const char *retry_after)
{
    int failures = json_int(json_peek_member(api->holds, method), "failures") + 1;
    gint64 asked = CLAMP(g_ascii_strtoll(retry_after, nullptr, 10), 0, LONGEST_HOLD_SECS);
    jv held = jv_object();
    json_set_num(&held, "failures", failures);
    json_set_num(&held, "until", time_steady() + (asked * SECOND ?: webapi_backoff(failures)));
    json_set_member(&api->holds, method, held);
}

/* Every method takes a form; only some take JSON. */
static char *form_of(jv arguments)
{
    GString *form = g_string_new(nullptr);
    json_each_member(arguments, name, value) {
        g_string_append_printf(form, "%s%s=", form->len ? "&" : "", name);
        g_string_append_uri_escaped(form, json_str(value, ""), nullptr, false);
    }
    return g_string_free(form, false);
}

static jv read_answer(SlackApi *api, const char *variable, const HttpResponse *response,
                      GError **error)
{
    auto_jv answer = json_parse(response->body->str, response->body->len, nullptr);
    const char *code = json_str(answer, "error");
    if (json_bool(answer, "ok"))
        return jv_copy(answer);
    if (g_strv_contains(rejections, code) && !api->rejected)
        fail(&api->rejected, "Slack refuses %s: %s", variable, code);
    if (!*code) /* not Slack itself, but something on the way */
        fail_as(error, OV_LATER, "HTTP %d, and no answer of Slack's; is slack.api_url right?",
                response->status);
    else
        fail_as(error,
                api->rejected || g_strv_contains(passing, code) ||
                        http_status_is_passing(response->status)
                    ? OV_LATER
                    : OV_FAILED,
                "%s%s%s", code, json_has(answer, "needed") ? " " : "", json_str(answer, "needed"));
    return jv_invalid();
}

typedef struct {
    const char *variable, *value;
} Token;

static Token token_for(const SlackApi *api, const char *method, jv arguments)
{
    if (g_str_has_prefix(method, "apps."))
        return (Token){"SLACK_APP_TOKEN", api->app_token};
    if (api->user_token && g_str_equal(method, "conversations.replies") &&
        *json_str(arguments, "channel") != 'D')
        return (Token){"SLACK_USER_TOKEN", api->user_token};
    return (Token){"SLACK_BOT_TOKEN", api->bot_token};
}

jv webapi_call(SlackApi *api, const char *method, jv arguments, GError **error)
{
    Token token = token_for(api, method, arguments);
    g_autofree char *url = g_strconcat(api->url, method, nullptr), *form = form_of(arguments);
    HttpRequest request = {.url = url,
                           .headers = ARGV("Content-Type: application/x-www-form-urlencoded"),
                           .token = token.value,
                           .body = form,
                           .total_secs = CALL_SECS};
    g_auto(HttpResponse) response = {};
    GError *cause = nullptr;
    jv answer = http_send(&request, &response, &cause)
                    ? read_answer(api, token.variable, &response, &cause)
                    : jv_invalid();
    if (cause && error_code(cause) == OV_LATER)
        hold(api, method, http_header(&response, "retry-after"));
    else
        json_del_member(&api->holds, method);
    if (cause)
        g_propagate_prefixed_error(error, cause, "%s: ", method);
    return answer;
}
