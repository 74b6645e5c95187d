/* The link to ov-serve. */
#include "link.h"

#include "base/file.h"
#include "base/process.h"
#include "base/pulse.h"
#include "net/http.h"
#include "serve/api.h"
#include "task/project.h"

#include <string.h>

/* The server sends a comment every 10 seconds. */
constexpr int SILENCE_SECS = 25;
constexpr Time RETRY = SECOND;
/* How long a flood of events may keep the keys waiting. */
constexpr Time TURN = SECOND / 20;

static bool child_start(Child *child, const Process *process, GError **error)
{
    auto_fd out = -1, err = -1;
    if (!pipe_open(&child->out, &out, error) || !pipe_open(&child->err, &err, error))
        return false;
    pid_t pid = process_start(process, (int[]){-1, out, err}, error);
    if (pid < 0)
        return false;
    child->pid = pid;
    child->lines = jsonl_reader_new(child->out, process->argv[0]);
    return true;
}

/* Gives its status. */
static int child_end(Child *child)
{
    if (!child->pid)
        return 0;
    auto_fd out = child->out, err = child->err;
    int status = process_end(child->pid);
    jsonl_reader_free(child->lines);
    *child = (Child){};
    return status;
}

/* For one whose output has ended: its complaint becomes the error. */
static void child_bury(Child *child, GError **error)
{
    g_autoptr(GString) complaint = fd_read(child->err, "a child's stderr", MIB, nullptr);
    const char *why = complaint ? strstr(g_strchomp(complaint->str), ": ") : nullptr;
    fail_as(error, child_end(child) == OV_FAILED ? OV_FAILED : OV_LATER, "%s",
            why ? why + strlen(": ") : "the connection broke off");
}

/* It ends when we close its stdout, or die. */
static jv start_server(ServerLink *link, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    g_autofree char *program = path_of_program("ov-serve");
    Process process = {.argv = ARGV(program, "--port", "0", "--private")};
    auto_jv server = jv_invalid();
    if (!project || !child_start(&link->own_server, &process, error))
        return jv_invalid();
    if (!jsonl_read(link->own_server.lines, &server, error))
        child_bury(&link->own_server, error);
    return jv_copy(server);
}

bool link_open(ServerLink *link, GError **error)
{
    g_autofree char *root = project_find_root();
    child_end(&link->own_server);
    jv server = api_find(!root, error);
    if (jv_get_kind(server) == JV_KIND_NULL)
        server = start_server(link, error);
    return json_assign(&link->server, server);
}

void link_close(ServerLink *link)
{
    child_end(&link->follower);
    child_end(&link->own_server);
    json_clear(&link->server);
    g_free(link->last_id);
    g_free(link->trouble);
}

static bool follow(ServerLink *link, GError **error)
{
    g_autofree char *self = path_of_program("ov-top");
    g_autofree char *url = g_strconcat("OVERSEER_URL=", json_str(link->server, "url"), nullptr);
    g_autofree char *token =
        g_strconcat("OVERSEER_TOKEN=", json_str(link->server, "token"), nullptr);
    Process process = {ARGV(self, "--events", link->last_id ? "--after" : nullptr, link->last_id),
                       .env = ARGV(url, token)};
    return child_start(&link->follower, &process, error);
}

/* The project's server may have been replaced. One that refuses us and has not, always will. */
static bool recover(ServerLink *link, GError **error)
{
    g_autoptr(GError) cause = nullptr;
    auto_jv old = jv_copy(link->server);
    child_bury(&link->follower, &cause);
    g_free(link->trouble);
    link->trouble = g_strdup_printf("Trying again: %s", cause->message);
    link->next_try = time_steady() + RETRY;
    return link_open(link, error) &&
           (error_code(cause) == OV_LATER || !json_equal(old, link->server) ||
            fail(error, "%s", cause->message));
}

bool link_tend(ServerLink *link, Scene *scene, GError **error)
{
    if (!link->follower.pid)
        return time_steady() < link->next_try || follow(link, error);
    for (Time end = time_steady() + TURN; time_steady() < end && link_has_news(link);) {
        auto_jv line = jv_invalid();
        if (!jsonl_read(link->follower.lines, &line, nullptr)) {
            scene->ready = false;
            return recover(link, error);
        }
        scene_take(scene, json_str(line, "event"), json_peek(line, "data"));
        if (json_has(line, "id")) {
            g_free(link->last_id);
            link->last_id = g_strdup(json_str(line, "id"));
        }
    }
    return true;
}

bool link_has_news(const ServerLink *link)
{
    return link->follower.pid && jsonl_ready(link->follower.lines);
}

static bool print_event(void *, const SseEvent *event, GError **error)
{
    auto_jv line = JV_OBJECT(jv_string("event"), jv_string(event->type));
    auto_jv value = json_parse(event->data, -1, nullptr);
    if (event->id)
        json_set_str(&line, "id", event->id);
    if (json_ok(value))
        json_set(&line, "data", jv_copy(value));
    return !json_ok(value) || jsonl_print(line, error);
}

static bool is_read(void *, bool)
{
    return !stdout_is_abandoned();
}

bool link_print_events(const ServerLink *link, GError **error)
{
    static const PulseListener listener = {.beat = is_read};
    pulse_listen(&listener);
    g_autofree char *after = g_strconcat("Last-Event-ID: ", link->last_id, nullptr);
    HttpRequest request = {.headers = ARGV(link->last_id ? after : nullptr),
                           .idle_secs = SILENCE_SECS,
                           .on_event = print_event};
    g_auto(HttpResponse) response = {};
    return api_send(link->server, "/events", request, &response, error) &&
           fail_as(error, OV_LATER, "the server has stopped");
}
