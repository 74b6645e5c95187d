/* A call: one HTTP request, from its headers to its answer. */
#include "serve/call.h"

#include "base/file.h"
#include "task/event.h"

#include <string.h>
#include <unistd.h>

#define REFUSAL g_quark_from_static_string("overseer-refusal")
constexpr Time JOB_PATIENCE = 20 * SECOND;
constexpr size_t OUTPUT_LIMIT = 16 * MIB;

constexpr int MAX_JOBS = 16;

static const char *const headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
                                "form-action 'none'; frame-ancestors 'none'"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
};

bool refuse(GError **error, unsigned status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(REFUSAL, (int)status, format, args));
    va_end(args);
    return false;
}

bool refuse_as(GError **error, unsigned status)
{
    (*error)->domain = REFUSAL;
    (*error)->code = (int)status;
    return false;
}

const char *call_header(const Call *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name) ?: "";
}

const char *call_query(const Call *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name) ?: "";
}

const char *call_token(const Call *call)
{
    const char *given = call_header(call, "Authorization");
    const char *gap = strchrnul(given, ' ');
    return g_ascii_strncasecmp(given, "Bearer ", gap + 1 - given) ? "" : gap + strspn(gap, " ");
}

bool call_send(Call *call, unsigned status, const char *type, struct MHD_Response *response)
{
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    MHD_add_response_header(response, "Content-Type", type);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", call->allowed);
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "1");
    MHD_queue_response(call->connection, status, response);
    MHD_destroy_response(response);
    return call->answered = true;
}

static bool send_line(Call *call, unsigned status, GString *json)
{
    size_t length = g_string_append_c(json, '\n')->len;
    return call_send(call, status, "application/json",
                     MHD_create_response_from_buffer_with_free_callback(
                         length, g_string_free(json, false), g_free));
}

bool call_send_json(Call *call, unsigned status, jv value)
{
    g_autofree char *json = json_dump(value);
    json_clear(&value);
    return send_line(call, status, g_string_new(json));
}

bool call_send_items(Call *call, guint most)
{
    const GPtrArray *items = call->items;
    GString *json = g_string_new("[");
    for (guint i = items->len - MIN(items->len, most); i < items->len; i++)
        g_string_append(g_string_append(json, items->pdata[i]), i + 1 < items->len ? "," : "");
    return send_line(call, MHD_HTTP_OK, g_string_append_c(json, ']'));
}

void call_send_error(Call *call, const GError *error)
{
    bool is_ours = error->domain != REFUSAL; /* and so may name the host's files */
    const char *message = is_ours && call->caller.role != ROLE_HOST
                              ? "the server could not do that (its host can see why)"
                              : error->message;
    if (is_ours)
        event_log(call->server->project, EVENT_ERROR, jv_null(), "serve", "%s", error->message);
    call_send_json(call, is_ours ? MHD_HTTP_INTERNAL_SERVER_ERROR : (unsigned)error->code,
                   JV_OBJECT(jv_string("error"), jv_string(message)));
}

static bool start_job(Call *call, const char *const *argv, GError **error)
{
    int jobs = 0;
    for (GList *link = call->server->waiting.head; link; link = link->next)
        jobs += ((Call *)link->data)->job != nullptr;
    if (jobs >= MAX_JOBS)
        return refuse(error, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is busy (try again)");
    return (call->job = job_start(call->server->project, argv, nullptr, JOB_PATIENCE, error));
}

bool call_send_output(Call *call, const char *type, const char *const *argv, GError **error)
{
    if (!call->job)
        return start_job(call, argv, error);
    if (!job_is_over(call->job))
        return true;
    if (!job_check(call->job, error))
        return false;
    size_t size = lseek(call->job->out, 0, SEEK_END);
    if (size > OUTPUT_LIMIT)
        return refuse(error, MHD_HTTP_CONFLICT, "that is over %zu MiB (the host can run '%s %s')",
                      OUTPUT_LIMIT / MIB, argv[0], argv[1]);
    struct MHD_Response *response = MHD_create_response_from_fd(size, g_steal_fd(&call->job->out));
    if (*json_str(call->task, "head"))
        MHD_add_response_header(response, "Overseer-Head", json_str(call->task, "head"));
    return call_send(call, MHD_HTTP_OK, type, response);
}

void call_put_off(Call *call)
{
    g_queue_push_tail(&call->server->waiting, call);
    MHD_suspend_connection(call->connection);
}

void calls_tend(Server *server)
{
    bool sliced = false;
    for (guint left = server->waiting.length; left && !sliced; left--) {
        Call *call = g_queue_pop_head(&server->waiting);
        g_autoptr(GError) error = nullptr;
        sliced = !call->job;
        if (!call->route->handle(call, &error))
            call_send_error(call, error);
        if (call->answered)
            MHD_resume_connection(call->connection);
        else
            g_queue_push_tail(&server->waiting, call);
    }
}

void call_free(Call *call)
{
    g_clear_pointer(&call->job, job_free);
    g_clear_pointer(&call->walk, walk_free);
    g_ptr_array_unref(call->items);
    json_clear(&call->caller.person);
    json_clear(&call->message);
    json_clear(&call->task);
    g_string_free(call->body, true);
    g_free(call->segment);
    g_free(call);
}
