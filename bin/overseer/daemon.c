/* overseer daemon: ov-run --watch with a log for people, one to a project. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "base/process.h"
#include "base/watch.h"
#include "task/event.h"

#include <glib-unix.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { START_MS = 10000, STOP_MS = 30000, STEP_MS = 5 };

static gboolean verbose, quiet;

pid_t start_run(const char *const *options, int complaints, int *lifeline, GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return -1;
    fd_close(lifeline);
    *lifeline = ends[0];
    fcntl(*lifeline, F_SETFL, O_NONBLOCK);
    auto_fd output = ends[1];
    g_autofree char *program = path_of_program("ov-run");
    Process run = {ARGV(program, options[0], options[1]), .folder = project->root};
    return process_start(&run, (int[]){-1, output, complaints}, error);
}

/* The daemon is whoever holds a lock on the project's root folder, which `git clean` cannot remove
 * and which we can find with a broken configuration. */
static int open_root(GError **error)
{
    g_autofree char *root = project_find_root();
    return file_open(root, O_RDONLY, error);
}

pid_t daemon_pid(void)
{
    auto_fd root = open_root(NULL);
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(root, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

Time daemon_started(void)
{
    g_autofree char *path = project_path(project, "daemon.pid");
    struct stat status = {0};
    stat(path, &status);
    return status.st_mtime * SECOND;
}

/* A folder takes only shared locks, so those who start take turns by the pid file's. */
static int become_daemon(const char *pid_path, GError **error)
{
    auto_fd pid_file = file_lock(pid_path, LOCK_EX, error);
    pid_t other = daemon_pid();
    if (pid_file < 0 ||
        (other &&
         !fail(error, "a daemon is already running for this project, as process %d", other)))
        return -1;
    auto_fd root = open_root(NULL);
    if (fcntl(root, F_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0 &&
        ftruncate(pid_file, 0) == 0 && dprintf(pid_file, "%d\n", getpid()) > 0)
        return g_steal_fd(&root);
    fail_errno(error, "cannot lock '%s' and write its daemon.pid", project->root);
    return -1;
}

static void do_nothing(int number)
{
}

static void relay(EventTail *events, int lifeline)
{
    for (char records[4 * KIB]; read(lifeline, records, sizeof records) > 0;)
        continue; /* the events say the same */
    for (auto_jv event = jv_invalid(); event_tail_next(events, &event);) {
        if (quiet || (json_is(event, "level", "debug") && !verbose))
            continue;
        g_autofree char *json = as_json ? json_dump(event) : NULL;
        if (json)
            fprintf(stderr, "%s\n", json);
        else
            show_event(stderr, event);
    }
}

static void note(const char *type, const char *message)
{
    auto_jv event = event_new(EVENT_INFO, jv_null(), type, message);
    json_set_str(&event, "component", "daemon");
    event_write(project, event);
}

static bool supervise(pid_t run, int lifeline, EventTail *events, GError **error)
{
    auto_fd watch = watch_new(error), ended = process_handle(run);
    sigset_t stops, others;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, &others); /* but while we wait, so that none is missed */
    struct pollfd watched[] = {{ended, POLLIN, 0}, {watch, POLLIN, 0}, {lifeline, POLLIN, 0}};
    while (!stop_signal && watch >= 0 && watch_add(watch, project->logs, error)) {
        watch_wait(watch, 0);
        relay(events, lifeline);
        if (ppoll(watched, G_N_ELEMENTS(watched), NULL, &others) > 0 && watched[0].revents)
            return fail(error, "ov-run has ended");
    }
    kill(run, SIGTERM);
    poll(watched, 1, STOP_MS / 2);
    return stop_signal;
}

static bool run_here(char **args, GError **error)
{
    g_autofree char *pid_path =
        open_or_init_project(error) ? project_path(project, "daemon.pid") : NULL;
    auto_fd lock = pid_path ? become_daemon(pid_path, error) : -1;
    if (lock < 0)
        return false;
    offer_model();
    catch_signals();
    signal(SIGHUP, do_nothing);

    g_autoptr(EventTail) events = event_tail_new(project, false);
    auto_fd lifeline = -1;
    pid_t run = start_run((const char *[]){"--watch", NULL}, STDERR_FILENO, &lifeline, error);
    if (run < 0)
        return false;
    g_autofree char *watching = g_strconcat("watching ", project->requests, NULL);
    note("started", watching);
    bool stopped = supervise(run, lifeline, events, error);
    process_end(run);
    note("stopped", "stopped");
    relay(events, lifeline);
    unlink(pid_path);
    return stopped;
}

static bool show_state(const char *what, pid_t pid)
{
    jv reply = jv_object();
    json_set_bool(&reply, "running", pid);
    if (!pid)
        return show_reply(reply, "The daemon %s", what);
    json_set_num(&reply, "pid", pid);
    return show_reply(reply, "The daemon %s, as process %d", what, pid);
}

static bool start(char **args, GError **error)
{
    if (!open_or_init_project(error))
        return false;
    if (daemon_pid())
        return show_state("is already running", daemon_pid());
    warn_of_uncommitted(stderr);
    offer_model();
    /* The logs have every event; this file is for what the programs say besides. */
    g_autofree char *self = path_of_program("overseer");
    g_autofree char *log = g_build_filename(project->logs, "stderr.log", NULL);
    if (!process_detach(&(Process){ARGV(self, "daemon", "--quiet"), .folder = project->root}, log,
                        error))
        return false;
    for (int waited = 0; waited < START_MS && !daemon_pid(); waited += STEP_MS)
        g_usleep(STEP_MS * G_TIME_SPAN_MILLISECOND);
    return daemon_pid() ? show_state("has started", daemon_pid())
                        : fail(error, "the daemon did not start; see %s", log);
}

static bool end_daemon(pid_t pid, GError **error)
{
    auto_fd ended = process_handle(pid);
    if (ended >= 0 && kill(pid, SIGTERM) < 0)
        return fail_errno(error, "cannot stop process %d", pid);
    return ended < 0 || poll(&(struct pollfd){ended, POLLIN, 0}, 1, STOP_MS) > 0 ||
           fail(error, "process %d has not stopped", pid);
}

static bool stop(char **args, GError **error)
{
    pid_t pid = daemon_pid();
    return end_daemon(pid, error) && show_state(pid ? "has stopped" : "is not running", 0);
}

static bool restart(char **args, GError **error)
{
    return open_project(error) && end_daemon(daemon_pid(), error) && start(args, error);
}

static bool status(char **args, GError **error)
{
    pid_t pid = daemon_pid();
    return show_state(pid ? "is running" : "is not running", pid) && pid;
}

const Command daemon_command = {
    .name = "daemon",
    .summary = "Work on whatever comes, in the foreground",
    .options =
        OPTIONS(OPTION_FLAG("verbose", 'v', &verbose, "Show every event"),
                OPTION_FLAG("quiet", 'q', &quiet, "Show no events; the logs still get them")),
    .run = run_here,
    .commands = COMMANDS(
        &(Command){"start", .summary = "Start it in the background", .run = start},
        &(Command){"stop", .summary = "Stop it; tasks go on later from where they were",
                   .run = stop},
        &(Command){"restart", .summary = "Stop it and start it", .run = restart},
        &(Command){"status", .summary = "Say whether it runs; exit 1 if not", .run = status}),
};
