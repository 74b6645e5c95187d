/* overseer host: open the queue to a party. It runs ov-serve and the workers, and tells the host
 * what happens. */
#include "commands.h"
#include "party.h"
#include "show.h"

#include "base/file.h"
#include "base/jsonl.h"
#include "base/process.h"
#include "base/watch.h"
#include "queue/admission.h"
#include "task/event.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

static char *port, *seats, *listen_address, *cert, *key, *url;
static gboolean anew;

enum { SERVER, WORKERS, RESULTS, LOG, KEYBOARD, VIEW, WATCHED };

static void show_welcome(jv address)
{
    const char *invite = json_str(address, "invite");
    show(stdout, PLAIN, "The party ");
    show(stdout, BOLD, "%s", json_str(address, "code"));
    show(stdout, PLAIN, " is open. Whoever has this line gets in:\n\n");
    show(stdout, CYAN, "  overseer join '%s' --name NAME\n\n", invite);
    show(stdout, PLAIN, "With the code alone, they wait for your yes:\n\n");
    show(stdout, PLAIN, "  overseer join %s --server %.*s --name NAME\n\n",
         json_str(address, "code"), (int)strcspn(invite, "#") - 1, invite);
    show(stdout, PLAIN, "Your dashboard, which is for you alone: %s/#token=%s\n",
         json_str(address, "url"), json_str(address, "token"));
    if (!url && !listen_address)
        show(stdout, DIM, "Other machines need a tunnel or TLS; see overseer-party(7).\n");
    if (is_attended())
        show(stdout, DIM, "Enter opens the live view, and Ctrl-C closes the party.\n");
}

/* The host has to read a prompt to approve it. */
static void show_prompt(jv task)
{
    g_autofree char *request = task_request(task), *files = json_join(task, "files", ", ");
    g_auto(GStrv) lines = g_strsplit(request, "\n", -1);
    for (char **line = lines; *line; line++)
        show(stderr, PLAIN, "  | %s\n", *line);
    show(stderr, DIM, "  %s: %s\n", json_str(task, "complexity"), files);
    show(stderr, YELLOW, "  overseer approve %s, or overseer deny %s\n", task_id(task),
         task_id(task));
}

static void relay(EventTail *events)
{
    for (auto_jv event = jv_invalid(); event_tail_next(events, &event);) {
        if (as_json || json_is(event, "level", "debug") || json_is(event, "type", "tool"))
            continue;
        show_event(stderr, event);
        auto_jv task = json_is(event, "type", "needs-you")
                           ? open_task(json_str(event, "task"), nullptr)
                           : jv_null();
        if (admission_awaits_host(task))
            show_prompt(task);
    }
}

/* The prompts that the last `overseer host` left unanswered. */
static void show_waiting()
{
    g_autoptr(Store) store = open_store(STORE_READ, nullptr);
    auto_jv held = store ? store_select(store, "state = 'review' ORDER BY rowid") : jv_null();
    g_clear_pointer(&store, store_free); /* a terminal may be slow */
    json_each(held, task)
        if (admission_awaits_host(task)) {
            show(stderr, PLAIN, "A prompt from %s still waits:\n", json_str(task, "author.name"));
            show_prompt(task);
        }
}

/* Lends the terminal to ov-top. We go on meanwhile, or the workers would fill their pipe and stop.
 * Gives its process, or 0. */
static pid_t open_view(struct pollfd watched[WATCHED])
{
    char typed[KIB];
    pid_t view = 0;
    g_autofree char *program = path_of_program("ov-top");
    g_autoptr(GError) error = nullptr;
    if (read(STDIN_FILENO, typed, sizeof typed) <= 0) {
        watched[KEYBOARD].fd = -1;
    } else if (g_spawn_async(project->root, (char *[]){program, nullptr}, nullptr,
                             G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_DO_NOT_REAP_CHILD, nullptr,
                             nullptr, &view, &error)) {
        signal(SIGINT, SIG_IGN); /* its Ctrl-C is not for the party */
        watched[KEYBOARD].fd = -1;
        watched[VIEW].fd = process_handle(view);
    } else {
        cli_warn("%s", error->message);
    }
    return view;
}

static void close_view(pid_t *view, struct pollfd watched[WATCHED])
{
    kill(*view, SIGTERM);
    waitpid(*view, nullptr, 0);
    *view = 0;
    fd_close(&watched[VIEW].fd);
    watched[KEYBOARD].fd = STDIN_FILENO;
    catch_signals();
}

/* Beside a daemon, our workers only share its seats, and so they are always started. */
static bool preside(pid_t server, EventTail *events, GError **error)
{
    g_autofree char *path = g_build_filename(project->logs, "stderr.log", nullptr);
    auto_fd complaints = file_open(path, O_WRONLY | O_CREAT | O_APPEND, error), results = -1;
    auto_fd watch = complaints < 0 ? -1 : watch_new(error);
    pid_t run = watch >= 0 && watch_add(watch, project->logs, error)
                    ? start_run((const char *[]){"--watch", nullptr}, complaints, &results, error)
                    : -1;
    if (run < 0)
        return false;
    auto_fd server_end = process_handle(server), run_end = process_handle(run);
    struct pollfd watched[WATCHED] = {
        [SERVER] = {server_end, POLLIN, 0},
        [WORKERS] = {run_end, POLLIN, 0},
        [RESULTS] = {results, POLLIN, 0},
        [LOG] = {watch, POLLIN, 0},
        [KEYBOARD] = {is_attended() ? STDIN_FILENO : -1, POLLIN, 0},
        [VIEW] = {-1, POLLIN, 0},
    };
    pid_t view = 0;
    while (!stop_signal && !watched[SERVER].revents && !watched[WORKERS].revents) {
        for (char records[4 * KIB]; read(results, records, sizeof records) > 0;)
            continue; /* the events say the same */
        watch_wait(watch, 0);
        if (!view)
            relay(events);
        if (poll(watched, WATCHED, 1000) <= 0)
            continue;
        if (watched[VIEW].revents)
            close_view(&view, watched);
        else if (watched[KEYBOARD].revents)
            view = open_view(watched);
    }
    if (view)
        close_view(&view, watched);
    process_end(run);
    return stop_signal || fail(error, "%s has ended; see %s",
                               watched[SERVER].revents ? "ov-serve" : "ov-run", path);
}

static bool host(char **args, GError **error)
{
    auto_fd lifeline = -1, output = -1;
    if (!open_or_init_project(error) || !pipe_open(&lifeline, &output, error))
        return false;
    g_autoptr(EventTail) events = event_tail_new(project, false);
    g_auto(GStrv) argv =
        hand_over(ARGV("ov-serve", "--party", "--tied"), host_command.options, args);
    pid_t server = process_start(&(Process){.argv = (const char *const *)argv},
                                 (int[]){-1, output, STDERR_FILENO}, error);
    if (server < 0)
        return false;
    fd_close(&output);

    g_autoptr(JsonlReader) first_line = jsonl_reader_new(lifeline, "ov-serve");
    auto_jv address = jv_invalid();
    if (!jsonl_read(first_line, &address, nullptr))
        exit(process_end(server)); /* it has said why */
    warn_of_uncommitted(stderr);
    offer_model();
    catch_signals();
    if (as_json)
        jsonl_print(address, nullptr);
    else
        show_welcome(address);
    fflush(stdout);
    if (!as_json)
        show_waiting();
    bool closed = preside(server, events, error);
    process_end(server);
    return closed;
}

const Command host_command = {
    .name = "host",
    .summary = "Open the queue to a party, and work on what its members ask",
    .options = OPTIONS(
        OPTION_TEXT("port", 'p', "N", &port, "The port, for serve.port; 0 picks one"),
        OPTION_TEXT("seats", 'm', "N", &seats, "Room for N members, for party.seats"),
        OPTION_TEXT("url", 0, "URL", &url, "The address by which others reach you"),
        OPTION_TEXT("listen", 0, "ADDRESS", &listen_address, "Listen beyond loopback, with TLS"),
        OPTION_TEXT("cert", 0, "FILE", &cert, "The PEM certificate for that"),
        OPTION_TEXT("key", 0, "FILE", &key, "The certificate's key"),
        OPTION_FLAG("new", 0, &anew, "Begin a new party: a new code and invite, no members")),
    .run = host,
};
