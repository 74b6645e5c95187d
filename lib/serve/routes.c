/* The routes: one table of who may call what, and the handlers that are about the whole project. */
#include "serve/routes.h"

#include "base/file.h"
#include "base/process.h"
#include "base/schema.h"
#include "report/metrics.h"
#include "serve/stream.h"

#include <string.h>
#include <sys/stat.h>

#define ANYONE 0
#define HOST ROLE_HOST
#define MEMBERS (ROLE_HOST | ROLE_MEMBER)

static bool health(Call *call, GError **)
{
    return call_send_json(call, MHD_HTTP_OK, JV_OBJECT(jv_string("status"), jv_string("ok")));
}

static bool status(Call *call, GError **error)
{
    const Server *server = call->server;
    g_autoptr(Store) store = store_open(server->project, STORE_READ, error);
    if (!store)
        return false;
    jv told = lookout_status(server->project, store);
    json_set(&told, "you", caller_describe(&call->caller));
    if (server->party)
        json_set_str(&told, "code", party_code(server->party));
    return call_send_json(call, MHD_HTTP_OK, told);
}

static bool metrics(Call *call, GError **error)
{
    return g_str_equal(call_query(call, "format"), "json")
               ? call_send_output(call, "application/json",
                                  ARGV("ov-report", "--json", "--since", "14d"), error)
               : call_send_output(call, METRICS_CONTENT_TYPE, ARGV("ov-report", "--metrics"),
                                  error);
}

static bool set_paused(Call *call, GError **error)
{
    bool paused = g_str_equal(call->route->path, "/pause");
    return verb_pause_queue(call->server->project, paused, error) &&
           call_send_json(call, MHD_HTTP_OK, JV_OBJECT(jv_string("paused"), jv_bool(paused)));
}

static const char *type_of_file(const char *name)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
        {".png", "image/png"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(name, types[i][0]))
            return types[i][1];
    return nullptr;
}

/* A segment has no slash, so this stays in the dashboard's folder. */
static bool page(Call *call, GError **error)
{
    const char *name = call->segment ?: "index.html", *type = type_of_file(name);
    g_autofree char *folder = path_of_shared("dashboard");
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    auto_fd file = type ? file_open(path, O_RDONLY, nullptr) : -1;
    struct stat about;
    if (file < 0 || fstat(file, &about) < 0)
        return refuse(error, MHD_HTTP_NOT_FOUND, "there is no such route (see ov-serve(1))");
    return call_send(call, MHD_HTTP_OK, type,
                     MHD_create_response_from_fd(about.st_size, g_steal_fd(&file)));
}

static const Route routes[] = {
    {"GET", "/health", ANYONE, .handle = health},
    {"GET", "/status", MEMBERS, .handle = status},
    {"GET", "/metrics", HOST, .handle = metrics},
    {"GET", "/events", MEMBERS, .handle = stream_open},
    {"POST", "/pause", HOST, .handle = set_paused},
    {"POST", "/resume", HOST, .handle = set_paused},

    {"GET", "/queue", MEMBERS, .handle = tasks_queue},
    {"GET", "/tasks", MEMBERS, .handle = tasks_list},
    {"POST", "/tasks", MEMBERS, .schema = "request.json", tasks_add},
    {"GET", "/tasks/*", MEMBERS, .handle = tasks_show},
    {"GET", "/tasks/*/diff", MEMBERS, .private = true, .handle = tasks_diff},
    {"GET", "/tasks/*/transcript", MEMBERS, .private = true, .handle = tasks_transcript},
    {"POST", "/tasks/*/answer", MEMBERS, .private = true, "answer.json", tasks_steer, verb_answer},
    {"POST", "/tasks/*/cancel", MEMBERS, .private = true, "remark.json", tasks_steer, verb_cancel},
    {"POST", "/tasks/*/approve", HOST, .schema = "approval.json", tasks_steer, verb_approve},
    {"POST", "/tasks/*/deny", HOST, .schema = "remark.json", tasks_steer, verb_deny},
    {"POST", "/tasks/*/retry", HOST, .handle = tasks_steer, verb_retry},
    {"POST", "/tasks/*/pause", HOST, .handle = tasks_steer, verb_pause},
    {"POST", "/tasks/*/resume", HOST, .handle = tasks_steer, verb_resume},
    {"POST", "/tasks/*/clear", HOST, .handle = tasks_steer, verb_clear},

    {"POST", "/tasks/*/report", ROLE_WORKER, .schema = "report.json", workers_report},
    {"GET", "/tasks/*/answer", ROLE_WORKER, .handle = workers_answer},

    {"POST", "/party/join", ROLE_INVITED | ROLE_KNOCKER, .schema = "join.json", members_join},
    {"GET", "/party/me", MEMBERS | ROLE_GUEST, .handle = members_me},
    {"POST", "/party/me", ROLE_MEMBER | ROLE_GUEST, .schema = "email.json", members_set_email},
    {"POST", "/party/leave", ROLE_MEMBER | ROLE_GUEST, .handle = members_leave},
    {"GET", "/party", MEMBERS, .handle = members_list},
    {"POST", "/party/members/*/admit", HOST, .handle = members_admit},
    {"POST", "/party/members/*/dismiss", HOST, .handle = members_dismiss},

    {"GET", "/", ANYONE, .handle = page},
    {"GET", "/*", ANYONE, .handle = page},
};

static bool matches(const char *pattern, const char *path, char **segment)
{
    const char *star = strchr(pattern, '*');
    if (!star)
        return g_str_equal(pattern, path);
    if (strncmp(pattern, path, star - pattern) != 0)
        return false;
    path += star - pattern;
    size_t length = strcspn(path, "/");
    if (!length || !g_str_equal(star + 1, path + length))
        return false;
    *segment = g_utf8_make_valid(path, (gssize)length);
    return true;
}

bool route_find(Call *call, const char *method, const char *path, GError **error)
{
    method = g_str_equal(method, "HEAD") ? "GET" : method;
    for (const Route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        g_autofree char *segment = nullptr;
        if ((call->allowed && route->handle == page) || !matches(route->path, path, &segment))
            continue;
        if (!call->server->party && g_str_has_prefix(route->path, "/party"))
            return refuse(error, MHD_HTTP_NOT_FOUND, "this server hosts no party");
        if (g_str_equal(route->method, method)) {
            call->route = route;
            call->segment = g_steal_pointer(&segment);
            return true;
        }
        if (route->handle != page)
            call->allowed = call->allowed ? "GET, POST" : route->method;
    }
    return call->allowed
               ? refuse(error, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes %s", call->allowed)
               : refuse(error, MHD_HTTP_NOT_FOUND, "there is no such route (see ov-serve(1))");
}

static bool read_message(Call *call, GError **error)
{
    const GString *body = call->body;
    jv schema = json_peek_member(call->server->schemas, call->route->schema ?: "empty.json");
    if (!g_utf8_validate_len(body->str, body->len, nullptr))
        return refuse(error, MHD_HTTP_BAD_REQUEST, "the body is not UTF-8 text");
    call->message = body->len ? json_parse(body->str, (gssize)body->len, error) : jv_object();
    if (!json_ok(call->message))
        fail_within(error, "the body");
    return (json_ok(call->message) && schema_check(schema, call->message, "field", error)) ||
           refuse_as(error, MHD_HTTP_BAD_REQUEST);
}

static bool read_task(Call *call, GError **error)
{
    g_autoptr(Store) store = store_open(call->server->project, STORE_READ, error);
    if (!store)
        return false;
    if (!json_assign(&call->task, store_resolve(store, call->segment, error)))
        return refuse_as(error, MHD_HTTP_NOT_FOUND);
    return !call->route->private || caller_may_read(&call->caller, privacy_reader(call->task)) ||
           refuse(error, MHD_HTTP_FORBIDDEN, "that is for the host and the author of %s",
                  task_id(call->task));
}

bool route_run(Call *call, GError **error)
{
    return (!g_str_has_prefix(call->route->path, "/tasks/*") || read_task(call, error)) &&
           read_message(call, error) && call->route->handle(call, error);
}
