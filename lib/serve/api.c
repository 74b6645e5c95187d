/* Finding the server that a command is meant for, and calling it. */
#include "serve/api.h"

#include "base/file.h"
#include "serve/address.h"
#include "serve/secret.h"

/* A seat's token has no other copy, so those of earlier parties are set aside by their URLs. */
static char *seat_path(const char *url)
{
    g_autofree char *digest = url ? secret_digest(url) : nullptr;
    return g_strdup_printf("%s/overseer/seat%s%.12s.json", g_get_user_state_dir(), url ? "-" : "",
                           digest ?: "");
}

jv api_seat(const char *url, GError **error)
{
    g_autofree char *last = seat_path(nullptr), *own = seat_path(url);
    auto_jv seat = secret_load(last, url ? nullptr : error);
    return !url || json_is(seat, "url", url) ? jv_copy(seat) : secret_load(own, error);
}

bool api_keep_seat(jv seat, GError **error)
{
    auto_jv old = api_seat(nullptr, nullptr);
    g_autofree char *last = seat_path(nullptr), *aside = seat_path(json_str(old, "url"));
    g_autofree char *own = seat_path(json_str(seat, "url"));
    return (!json_has(old, "url") || secret_save(aside, old, error)) &&
           secret_save(last, seat, error) && path_remove(own, error);
}

bool api_forget_seat(jv server, GError **error)
{
    auto_jv seat = api_seat(nullptr, nullptr);
    g_autofree char *last = seat_path(nullptr);
    return !json_is(seat, "token", json_str(server, "token")) || path_remove(last, error);
}

jv api_find(bool or_joined, GError **error)
{
    const char *named = g_getenv("OVERSEER_URL");
    if (named && *named) {
        g_autofree char *url = address_read(named, error);
        return url ? JV_OBJECT(jv_string("url"), jv_string(url), jv_string("token"),
                               jv_string(g_getenv("OVERSEER_TOKEN") ?: ""))
                   : jv_invalid();
    }
    g_autoptr(Project) project = project_open(nullptr);
    jv ours = project ? address_published(project) : jv_null();
    return json_has(ours, "") || !or_joined ? ours : api_seat(nullptr, error);
}

bool api_send(jv server, const char *path, HttpRequest request, HttpResponse *response,
              GError **error)
{
    g_autofree char *url = g_strconcat(json_str(server, "url"), path, nullptr);
    request.url = url;
    request.token = json_str(server, "token");
    if (!http_send(&request, response, error))
        return fail_within(error, "cannot reach %s", json_str(server, "url"));
    if (response->status / 100 == 2)
        return true;
    auto_jv refusal = json_parse(response->body->str, (gssize)response->body->len, nullptr);
    ErrorCode code = http_status_is_passing(response->status) ? OV_LATER : OV_FAILED;
    return *json_str(refusal, "error")
               ? fail_as(error, code, "%s", json_str(refusal, "error"))
               : fail_as(error, code, "%s does not answer as Overseer does (status %d)",
                         json_str(server, "url"), response->status);
}

jv api_call(jv server, const char *path, jv message, int *status, GError **error)
{
    g_autofree char *body = json_has(message, "") ? json_dump(message) : nullptr;
    g_auto(HttpResponse) response = {};
    bool accepted = api_send(server, path, (HttpRequest){.body = body}, &response, error);
    if (status)
        *status = response.status;
    return accepted ? json_parse(response.body->str, (gssize)response.body->len, error)
                    : jv_invalid();
}
