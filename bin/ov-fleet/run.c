/* ov-fleet run: one process, and one inotify instance, for the queues of any number of projects.
 * It starts an ov-run in each that has work, and with --watch it runs the schedule too. */
#include "commands.h"
#include "seat.h"

#include "base/file.h"
#include "base/jsonl.h"
#include "base/watch.h"
#include "fleet/schedule.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr Time NEVER = G_MAXINT64;
/* Nothing tells us that a missing path has come back, or that the computer has slept. */
constexpr Time REREAD = MINUTE;

/* Its times, but for `since`, are those of time_steady. */
typedef struct {
    GPtrArray *seats; /* the one whose turn it is comes first */
    int watch;        /* -1 without --watch */
    int lifeline[2];
    char *config;      /* overlord.yml, or what it is a link to */
    int config_folder; /* its watch */
    Time reread_at, wake;
    jv said; /* what has been complained of, as keys */

    Time since; /* when this fleet first had a daemon */
    Time sweep_at, retry_at[SWEEPS];
    pid_t sweep;
} Daemon;

static volatile sig_atomic_t stopped;

static void note_signal(int number)
{
    stopped |= number != SIGCHLD;
}

static void wake_by(Daemon *daemon, Time time)
{
    daemon->wake = MIN(daemon->wake, time);
}

static void complain(Daemon *daemon, const char *name, const char *message)
{
    g_autofree char *text = name ? g_strjoin(": ", name, message, nullptr) : g_strdup(message);
    if (!json_has(json_peek_member(daemon->said, text), ""))
        cli_warn("%s", text);
    json_set_member(&daemon->said, text, jv_true());
}

static bool is_of(const Seat *seat, jv member)
{
    return json_is(member, "name", seat->name) && json_is(member, "path", seat->project->root) &&
           !json_has(member, "error");
}

/* Without --watch, a project that Overseer has never been in has no work, and is left untouched. */
static void seat_members(Daemon *daemon)
{
    GPtrArray *seats = daemon->seats;
    auto_jv seated = jv_object();
    for (guint i = seats->len; i-- > 0;) {
        Seat *seat = seats->pdata[i];
        if (is_of(seat, fleet_peek(fleet, seat->name)))
            json_set_member(&seated, seat->name, jv_true());
        else
            g_ptr_array_remove_index(seats, i);
    }
    json_each_member(fleet->members, name, member) {
        g_autofree char *state = g_build_filename(json_str(member, "path"), ".overseer", nullptr);
        g_autoptr(GError) cause = nullptr;
        if (json_has(member, "error"))
            complain(daemon, name, json_str(member, "error"));
        else if (json_has(json_peek_member(seated, name), "") ||
                 (daemon->watch < 0 && !file_exists(state)))
            continue;
        Seat *seat =
            json_has(member, "error") ? nullptr : seat_new(name, json_str(member, "path"), &cause);
        if (seat)
            g_ptr_array_add(seats, seat);
        if (cause)
            complain(daemon, name, cause->message);
    }
}

/* A file that no longer reads leaves the fleet as it was. */
static void reread(Daemon *daemon)
{
    if (daemon->reread_at <= time_steady()) {
        g_autoptr(GError) cause = nullptr;
        g_autoptr(Fleet) old = fleet;
        if (!(fleet = fleet_open(old->path, &cause))) {
            complain(daemon, nullptr, cause->message);
            fleet = g_steal_pointer(&old);
        }
        seat_members(daemon);
        daemon->reread_at = time_steady() + REREAD;
        daemon->sweep_at = 0;
    }
    wake_by(daemon, daemon->reread_at);
}

/* One sweep at a time, the longest due first. */
static void start_sweep(Daemon *daemon)
{
    auto_jv entries = timetable_read(fleet, daemon->since);
    Sweep first = SWEEPS, sweep;
    daemon->sweep_at = NEVER;
    json_each(entries, entry) {
        if (json_has(entry, "error"))
            complain(daemon, nullptr, json_str(entry, "error"));
        if (!json_has(entry, "next") || !sweep_named(json_str(entry, "sweep"), &sweep, nullptr))
            continue;
        /* One that could not even begin is still due. */
        Time due = time_steady() + json_time(entry, "next") - time_now();
        Time next = MAX(due, daemon->retry_at[sweep]);
        first = next < daemon->sweep_at ? sweep : first;
        daemon->sweep_at = MIN(daemon->sweep_at, next);
    }
    if (first == SWEEPS || daemon->sweep_at > time_steady())
        return;
    g_autoptr(GError) cause = nullptr;
    daemon->retry_at[first] = time_steady() + MINUTE / 2;
    daemon->sweep = companion_start(
        ARGV("ov-fleet", "--config", fleet->path, "sweep", sweep_name(first)), "/", -1, &cause);
    if (cause)
        complain(daemon, nullptr, cause->message);
}

static void follow_schedule(Daemon *daemon)
{
    int status;
    companion_reap(&daemon->sweep, &status);
    if (daemon->sweep <= 0 && daemon->sweep_at <= time_steady())
        start_sweep(daemon);
    if (daemon->sweep <= 0)
        wake_by(daemon, daemon->sweep_at);
}

static bool start_run(Daemon *daemon, Seat *seat)
{
    g_autoptr(GError) cause = nullptr;
    g_autoptr(Member) member = seat_has_work(seat, daemon->watch, &cause)
                                   ? member_open(fleet, seat->name, &cause)
                                   : nullptr;
    bool started =
        member && member_enrol(member, &cause) && seat_start(seat, daemon->lifeline[1], &cause);
    if (cause)
        complain(daemon, seat->name, cause->message);
    return started;
}

/* Gives how many are at work. A project that starts goes to the back of the line. */
static int serve_seats(Daemon *daemon)
{
    GPtrArray *seats = daemon->seats;
    int active = 0, room = MAX(json_int(fleet->config, "max_active"), 1);
    for (guint i = 0; i < seats->len; i++) {
        seat_reap(seats->pdata[i]);
        active += ((Seat *)seats->pdata[i])->run > 0;
    }
    for (guint i = 0, turns = seats->len; turns > 0 && active < room; turns--) {
        Seat *seat = seats->pdata[i];
        bool has_had_turn = daemon->watch < 0 && seat->not_before;
        if (!has_had_turn && start_run(daemon, seat)) {
            g_ptr_array_add(seats, g_ptr_array_steal_index(seats, i));
            active++;
            continue;
        }
        i++;
        if (daemon->watch >= 0 && !seat->run)
            wake_by(daemon, MAX(seat->look_at, seat->not_before));
    }
    return active;
}

static void take_changes(Daemon *daemon)
{
    _Alignas(struct inotify_event) char buffer[16 * KIB];
    while (read(daemon->lifeline[0], buffer, sizeof buffer) > 0)
        continue; /* the events say the same */
    ssize_t got = read(daemon->watch, buffer, sizeof buffer);
    for (const struct inotify_event *change = (void *)buffer; (char *)change < buffer + MAX(got, 0);
         change = (void *)(change->name + change->len)) {
        for (guint i = 0; i < daemon->seats->len; i++)
            seat_notice(daemon->seats->pdata[i], change->wd, change->mask);
        /* An editor may save in several steps. */
        if (change->wd == daemon->config_folder && change->len &&
            g_str_has_suffix(daemon->config, change->name))
            daemon->reread_at = time_steady() + SECOND / 4;
    }
}

static void wait_for_change(Daemon *daemon, const sigset_t *signals)
{
    GTimeSpan span = CLAMP(daemon->wake - time_steady(), 0, REREAD);
    struct pollfd watched[] = {
        {daemon->watch, POLLIN, 0}, {daemon->lifeline[0], POLLIN, 0}, {STDOUT_FILENO, 0, 0}};
    ppoll(watched, G_N_ELEMENTS(watched), &(struct timespec){span / SECOND, span % SECOND * 1000},
          signals);
    take_changes(daemon);
}

static bool serve(Daemon *daemon, GError **error)
{
    sigset_t ours, others;
    sigemptyset(&ours);
    for (const int *number = (int[]){SIGINT, SIGTERM, SIGHUP, SIGCHLD, 0}; *number; number++) {
        signal(*number, note_signal);
        sigaddset(&ours, *number);
    }
    sigprocmask(SIG_BLOCK, &ours, &others); /* but while we wait, so that none is missed */
    while (!stopped && !stdout_is_abandoned()) {
        daemon->wake = fleet_options.watch ? NEVER : time_steady() + SECOND; /* for the events */
        if (fleet_options.watch) {
            reread(daemon);
            follow_schedule(daemon);
        }
        int active = serve_seats(daemon);
        for (guint i = 0; i < daemon->seats->len; i++) {
            Seat *seat = daemon->seats->pdata[i];
            seat->has_news |= !fleet_options.watch;
            if (fleet_options.watch)
                wake_by(daemon, companion_keep_github(&seat->github, seat->project));
            if (!seat_relay(seat, error))
                return false;
        }
        if (!fleet_options.watch && !active)
            return true;
        wait_for_change(daemon, &others);
    }
    return fleet_options.watch || fail_as(error, OV_STOPPED, "stopped");
}

static bool begin_watch(Daemon *daemon, GError **error)
{
    daemon->config = realpath(fleet->path, nullptr) ?: g_strdup(fleet->path);
    g_autofree char *folder = g_path_get_dirname(daemon->config),
                    *path = fleet_state_path(fleet->path, "since");
    auto_fd since = file_open(path, O_RDONLY | O_CREAT, error);
    struct stat status;
    if (since < 0 || (daemon->watch = watch_new(error)) < 0)
        return false;
    daemon->since = fstat(since, &status) == 0 ? status.st_mtime * SECOND : time_now();
    daemon->config_folder =
        inotify_add_watch(daemon->watch, folder, IN_MASK_ADD | IN_CLOSE_WRITE | IN_MOVED_TO);
    return true;
}

/* As ov-run has it: a failure outweighs an outage. */
static bool conclude(const Daemon *daemon, GError **error)
{
    bool failed = json_len(daemon->said, ""), away = false;
    for (guint i = 0; i < daemon->seats->len; i++) {
        int status = ((Seat *)daemon->seats->pdata[i])->status;
        away |= status == OV_LATER;
        failed |= status && status != OV_LATER;
    }
    return !failed && (!away || fail_as(error, OV_LATER, "%s", ""));
}

bool do_run(char **args, GError **error)
{
    auto_jv names = open_fleet(args, error);
    Daemon daemon = {.watch = -1};
    if (!json_ok(names) || !pipe_open(&daemon.lifeline[0], &daemon.lifeline[1], error) ||
        (fleet_options.watch && !begin_watch(&daemon, error)))
        return false;
    fcntl(daemon.lifeline[0], F_SETFL, O_NONBLOCK);
    g_autoptr(GPtrArray) seats = daemon.seats =
        g_ptr_array_new_with_free_func((GDestroyNotify)seat_free);
    daemon.said = jv_object();
    seat_members(&daemon);
    bool done = serve(&daemon, error) && (fleet_options.watch || conclude(&daemon, error));
    if (daemon.sweep > 0)
        process_end(daemon.sweep);
    fd_close(&daemon.lifeline[0]); /* which tells all the runs at once */
    json_clear(&daemon.said);
    g_free(daemon.config);
    return done;
}
