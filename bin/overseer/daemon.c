/* overseer daemon: `ov-run --watch` for one project, or `ov-fleet run --watch` for many, with a log
 * for people and the adapters beside it. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "base/process.h"
#include "base/watch.h"
#include "fleet/fleet.h"
#include "queue/companion.h"
#include "task/event.h"

#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int START_MS = 10000;
constexpr int STOP_MS = 30000;
constexpr int STEP_MS = 5;

static gboolean verbose, quiet, for_fleet;
static char *fleet_file;

/* The overlord.yml of the fleet that is meant; nullptr if this project is. */
static const char *chosen_fleet()
{
    static char *path;
    if (!path && (for_fleet || fleet_file))
        path = fleet_locate(fleet_file);
    return path;
}

static char *pid_file_path(const char *fleet)
{
    return fleet ? fleet_state_path(fleet, "daemon.pid") : project_path(project, "daemon.pid");
}

/* Opens the project, or sees that the fleet can be read. */
static bool open_subject(bool (*open)(GError **), GError **error)
{
    g_autoptr(Fleet) fleet = chosen_fleet() ? fleet_open(chosen_fleet(), error) : nullptr;
    static bool warned;
    if (fleet && !quiet && !warned)
        json_each(fleet->caveats, caveat)
            cli_warn("%s", json_str(caveat, ""));
    warned = true;
    return chosen_fleet() ? fleet != nullptr : open(error);
}

pid_t start_run(const char *const *options, int complaints, int *lifeline, GError **error)
{
    auto_fd output = -1;
    fd_close(lifeline);
    if (!pipe_open(lifeline, &output, error))
        return -1;
    fcntl(*lifeline, F_SETFL, O_NONBLOCK);
    g_autofree char *program = path_of_program(chosen_fleet() ? "ov-fleet" : "ov-run");
    Process run = {chosen_fleet() ? ARGV(program, "--config", chosen_fleet(), "run", options[0])
                                  : ARGV(program, options[0], options[1]),
                   .folder = project ? project->root : "/"};
    return process_start(&run, (int[]){-1, output, complaints}, error);
}

/* The daemon is whoever holds a lock on the project's root folder, which `git clean` cannot remove
 * and which we can find with a broken configuration; or on the state folder of the `fleet`. */
static int open_root(const char *fleet, GError **error)
{
    g_autofree char *root = fleet ? fleet_state_path(fleet, "") : project_find_root();
    return file_open(root, O_RDONLY, error);
}

static pid_t holder_of(const char *fleet)
{
    auto_fd root = open_root(fleet, nullptr);
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(root, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

static pid_t running()
{
    return holder_of(chosen_fleet());
}

pid_t daemon_pid()
{
    pid_t own = holder_of(nullptr);
    if (own)
        return own;
    g_autofree char *file = fleet_locate(json_str(project->config, "fleet.config"));
    pid_t shared = holder_of(file);
    g_autoptr(Fleet) fleet = shared ? fleet_open(file, nullptr) : nullptr;
    return fleet && fleet_name_of(fleet, project->root) ? shared : 0;
}

Time daemon_started()
{
    g_autofree char *file = fleet_locate(json_str(project->config, "fleet.config"));
    g_autofree char *path = pid_file_path(holder_of(nullptr) ? nullptr : file);
    struct stat status = {};
    stat(path, &status);
    return status.st_mtime * SECOND;
}

/* A folder takes only shared locks, so those who start take turns by the pid file's. */
static int become_daemon(const char *pid_path, GError **error)
{
    auto_fd pid_file = file_lock(pid_path, LOCK_EX, error);
    pid_t other = running();
    if (pid_file < 0 ||
        (other && !fail(error, "a daemon is already running for this %s, as process %d",
                        chosen_fleet() ? "fleet" : "project", other)))
        return -1;
    auto_fd root = open_root(chosen_fleet(), nullptr);
    if (fcntl(root, F_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0 &&
        ftruncate(pid_file, 0) == 0 && dprintf(pid_file, "%d\n", getpid()) > 0)
        return g_steal_fd(&root);
    fail_errno(error, "cannot take the daemon's lock and write '%s'", pid_path);
    return -1;
}

static void do_nothing(int)
{
}

typedef struct {
    pid_t run;
    int lifeline;      /* its stdout */
    GString *unread;   /* from that, in a fleet: the start of an event */
    EventTail *events; /* of the one project */
    Companion slack, github;
} Daemon;

static void tell(jv event)
{
    if (quiet || (json_is(event, "level", "debug") && !verbose))
        return;
    g_autofree char *json = as_json ? json_dump(event) : nullptr;
    if (json) {
        fprintf(stderr, "%s\n", json);
        return;
    }
    if (chosen_fleet() && json_has(event, "name"))
        show(stderr, BOLD, "%s ", json_str(event, "name"));
    show_event(stderr, event);
}

/* ov-fleet prints its projects' events. ov-run prints records, of which the events say the same. */
static void relay(Daemon *daemon)
{
    GString *unread = daemon->unread;
    char chunk[4 * KIB];
    for (ssize_t got; (got = read(daemon->lifeline, chunk, sizeof chunk)) > 0;) {
        g_string_append_len(unread, chunk, chosen_fleet() ? got : 0);
        for (const char *end; (end = strchr(unread->str, '\n'));) {
            auto_jv event = json_parse(unread->str, end - unread->str, nullptr);
            g_string_erase(unread, 0, end + 1 - unread->str);
            tell(event);
        }
    }
    for (auto_jv event = jv_invalid(); project && event_tail_next(daemon->events, &event);)
        tell(event);
}

static void note(const char *type, const char *message)
{
    auto_jv event = event_new(EVENT_INFO, jv_null(), type, message);
    json_set_str(&event, "component", "daemon");
    if (project)
        event_write(project, event);
    else
        tell(event);
}

/* Gives how long they can be left alone. A fleet's run has an ov-github for each project. */
static struct timespec keep_companions(Daemon *daemon)
{
    Time slack =
        companion_keep_slack(&daemon->slack, project ? project->root : "/", chosen_fleet());
    Time github = project ? companion_keep_github(&daemon->github, project) : slack;
    return (struct timespec){.tv_sec =
                                 CLAMP(MIN(slack, github) - time_steady(), 0, DAY) / SECOND + 1};
}

static bool supervise(Daemon *daemon, GError **error)
{
    auto_fd watch = watch_new(error), ended = process_handle(daemon->run);
    sigset_t wakers, others;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGINT);
    sigaddset(&wakers, SIGTERM);
    sigaddset(&wakers, SIGCHLD);
    sigprocmask(SIG_BLOCK, &wakers, &others); /* but while we wait, so that none is missed */
    struct pollfd watched[] = {
        {ended, POLLIN, 0}, {watch, POLLIN, 0}, {daemon->lifeline, POLLIN, 0}};
    while (!stop_signal && watch >= 0 && (!project || watch_add(watch, project->logs, error))) {
        watch_wait(watch, 0);
        relay(daemon);
        struct timespec patience = keep_companions(daemon);
        if (ppoll(watched, G_N_ELEMENTS(watched), &patience, &others) > 0 && watched[0].revents)
            return fail(error, "%s has ended", project ? "ov-run" : "ov-fleet");
    }
    kill(daemon->run, SIGTERM);
    poll(watched, 1, STOP_MS / 2);
    return stop_signal;
}

static bool run_here(char **, GError **error)
{
    g_autofree char *pid_path =
        open_subject(open_or_init_project, error) ? pid_file_path(chosen_fleet()) : nullptr;
    auto_fd lock = pid_path ? become_daemon(pid_path, error) : -1;
    if (lock < 0)
        return false;
    if (project)
        offer_model();
    catch_signals();
    signal(SIGHUP, do_nothing);
    signal(SIGCHLD, do_nothing);

    g_autoptr(EventTail) events = project ? event_tail_new(project, false) : nullptr;
    g_autoptr(GString) unread = g_string_new(nullptr);
    Daemon daemon = {.lifeline = -1, .unread = unread, .events = events};
    daemon.run = start_run(ARGV("--watch"), STDERR_FILENO, &daemon.lifeline, error);
    auto_fd lifeline = daemon.lifeline;
    if (daemon.run < 0)
        return false;
    g_autofree char *watching =
        g_strconcat("watching ", project ? project->requests : chosen_fleet(), nullptr);
    note("started", watching);
    bool stopped = supervise(&daemon, error);
    process_end(daemon.run);
    companion_end(&daemon.slack);
    companion_end(&daemon.github);
    note("stopped", "stopped");
    relay(&daemon);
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

static bool start(char **, GError **error)
{
    if (!open_subject(open_or_init_project, error))
        return false;
    if (running())
        return show_state("is already running", running());
    if (project) {
        warn_of_uncommitted(stderr);
        offer_model();
    }
    g_autoptr(GError) refusal = nullptr;
    if (!companion_check_slack(project ? project->root : "/", chosen_fleet(), &refusal))
        cli_warn("%s", refusal->message);
    /* The logs have every event; this file is for what the programs say besides. */
    g_autofree char *self = path_of_program("overseer");
    g_autofree char *log = project ? event_child_log(project, "stderr")
                                   : fleet_state_path(chosen_fleet(), "stderr.log");
    Process daemon = {
        ARGV(self, "daemon", "--quiet", project ? nullptr : "--config", chosen_fleet()),
        .folder = project ? project->root : "/"};
    if (!process_detach(&daemon, log, error))
        return false;
    for (int waited = 0; waited < START_MS && !running(); waited += STEP_MS)
        g_usleep(STEP_MS * G_TIME_SPAN_MILLISECOND);
    return running() ? show_state(refusal ? "has started without Slack" : "has started", running())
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

static bool stop(char **, GError **error)
{
    pid_t pid = running();
    return end_daemon(pid, error) && show_state(pid ? "has stopped" : "is not running", 0);
}

static bool restart(char **args, GError **error)
{
    return open_subject(open_project, error) && end_daemon(running(), error) && start(args, error);
}

static bool status(char **, GError **)
{
    pid_t pid = running();
    return show_state(pid ? "is running" : "is not running", pid) && pid;
}

const Command daemon_command = {
    .name = "daemon",
    .summary = "Work on whatever comes, in the foreground",
    .options = OPTIONS(OPTION_FLAG("verbose", 'v', &verbose, "Show every event"),
                       OPTION_FLAG("quiet", 'q', &quiet, "Show no events; the logs still get them"),
                       OPTION_FLAG("fleet", 0, &for_fleet,
                                   "Serve every project of the fleet, and run its schedule"),
                       OPTION_TEXT("config", 0, "FILE", &fleet_file,
                                   "The same for the fleet of this overlord.yml")),
    .run = run_here,
    .commands = COMMANDS(
        &(Command){"start", .summary = "Start it in the background", .run = start},
        &(Command){"stop", .summary = "Stop it; tasks go on later from where they were",
                   .run = stop},
        &(Command){"restart", .summary = "Stop it and start it", .run = restart},
        &(Command){"status", .summary = "Say whether it runs; exit 1 if not", .run = status}),
};
