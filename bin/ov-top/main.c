/* ov-top: the live view of the queue, in a terminal. */
#include "top.h"

#include "base/cli.h"
#include "serve/api.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

constexpr int MOVING_MS = 250;
constexpr int RESTING_MS = 1000;
constexpr int SETTLING_MS = 80;

static gboolean print_events;
static char *after;
static volatile sig_atomic_t interrupted;

static void note_signal(int number)
{
    interrupted = number;
}

static void read_keys(Top *top)
{
    wint_t key;
    for (int kind; !top->leaving && (kind = get_wch(&key)) != ERR;)
        top_press(top, key | (kind == KEY_CODE_YES ? FUNCTION : 0));
}

/* The stream has neither what was asked nor the steps of a task that is at rest. */
static bool needs_lookup(const Top *top)
{
    jv row = top_row(top), record = json_peek_member(top->scene.records, task_id(row));
    return top->scene.ready && json_has(row, "id") && !json_bool(row, "private") &&
           !json_is(record, "as_of", json_str(row, "updated_at"));
}

static void look_up(Top *top)
{
    g_autofree char *path = g_strconcat("/tasks/", top->selected, nullptr);
    g_autofree char *transcript = g_strconcat(path, "/transcript", nullptr);
    auto_jv record = api_call(top->link.server, path, jv_null(), nullptr, nullptr);
    auto_jv steps = json_ok(record)
                        ? api_call(top->link.server, transcript, jv_null(), nullptr, nullptr)
                        : jv_invalid();
    json_set_str(&record, "id", top->selected);
    json_set_str(&record, "as_of", json_str(top_row(top), "updated_at"));
    scene_learn(&top->scene, record, steps);
}

static int patience(const Top *top)
{
    if (link_has_news(&top->link))
        return 0;
    if (needs_lookup(top))
        return SETTLING_MS;
    json_each_member(top->scene.lives, id, live)
        if (json_bool(live, "running"))
            return MOVING_MS;
    return RESTING_MS;
}

static bool run_screen(Top *top, GError **error)
{
    Time pressed = 0;
    while (!top->leaving && !interrupted) {
        if (!link_tend(&top->link, &top->scene, error))
            return false;
        if (top->scene.ready)
            top_select(top, 0);
        if (needs_lookup(top) && time_steady() - pressed >= SETTLING_MS * G_TIME_SPAN_MILLISECOND)
            look_up(top);
        top_draw(top);

        struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {top->link.follower.out, POLLIN, 0}};
        poll(watched, top->link.follower.pid ? 2 : 1, patience(top));
        if (watched[0].revents & (POLLHUP | POLLERR))
            break;
        pressed = watched[0].revents ? time_steady() : pressed;
        read_keys(top);
    }
    return true;
}

static bool show(Top *top, GError **error)
{
    signal(SIGTERM, note_signal);
    signal(SIGINT, note_signal);
    if (!canvas_open(error))
        return false;
    g_autoptr(GString) request = top->request.text = g_string_new(nullptr);
    g_autoptr(GString) reply = top->reply.text = g_string_new(nullptr);
    bool shown = run_screen(top, error);
    canvas_close();
    return shown;
}

static bool run(char **, GError **error)
{
    static Top top;
    top.link.last_id = g_steal_pointer(&after);
    bool done = link_open(&top.link, error) &&
                (print_events ? link_print_events(&top.link, error) : show(&top, error));
    link_close(&top.link);
    return done;
}

static const Command program = {
    .name = "ov-top",
    .summary = "Watch and steer the queue, live, in a terminal",
    .options = OPTIONS(
        OPTION_FLAG("events", 0, &print_events, "Draw nothing; print the stream as lines of JSON"),
        OPTION_TEXT("after", 0, "EVENT", &after, "Begin the news after this event, or at 'start'")),
    .run = run,
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
