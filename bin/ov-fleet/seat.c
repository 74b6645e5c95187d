/* A project's seat in `ov-fleet run`. */
#include "seat.h"

#include "base/file.h"
#include "base/jsonl.h"
#include "base/process.h"
#include "base/watch.h"
#include "queue/look.h"

#include <signal.h>
#include <sys/wait.h>

constexpr Time SHORTEST_PAUSE = 100 * G_TIME_SPAN_MILLISECOND;
constexpr Time LONGEST_PAUSE = MINUTE;

enum { REQUESTS, TASKS, LOGS };

Seat *seat_new(const char *name, const char *root, GError **error)
{
    Project *project = project_open_at(root, error);
    if (!project)
        return nullptr;
    Seat *seat = g_new(Seat, 1);
    *seat = (Seat){g_strdup(name), project, .events = event_tail_new(project, false)};
    return seat;
}

void seat_free(Seat *seat)
{
    if (seat->run > 0 && kill(seat->run, SIGTERM) == 0) { /* it ends its stages in good order */
        waitid(P_PID, seat->run, &(siginfo_t){}, WEXITED | WNOWAIT);
        process_end(seat->run);
    }
    companion_end(&seat->github);
    event_tail_free(seat->events);
    project_free(seat->project);
    g_free(seat->name);
    g_free(seat);
}

/* Asking again for a folder that is watched gives the number by which its changes come. */
static bool watch_folders(Seat *seat, int watch, GError **error)
{
    const char *folders[] = {seat->project->requests, seat->project->tasks, seat->project->logs};
    if (!project_prepare(seat->project, error))
        return false;
    for (int i = REQUESTS; i <= LOGS; i++) {
        if (!watch_add(watch, folders[i], error))
            return false;
        seat->folders[i] = inotify_add_watch(watch, folders[i], IN_MASK_ADD | IN_MODIFY);
    }
    return true;
}

bool seat_has_work(Seat *seat, int watch, GError **error)
{
    if (seat->run || MAX(seat->look_at, seat->not_before) > time_steady())
        return false;
    seat->look_at = time_steady() + LONGEST_PAUSE;
    if (!file_exists(seat->project->root))
        return fail(error, "'%s' has gone", seat->project->root);
    Project *fresh = project_open_at(seat->project->root, error);
    if (!fresh)
        return false;
    project_free(seat->project);
    seat->project = fresh;

    Look look = {fresh, -1, .patient = watch >= 0, .changes = seat->changes};
    bool looked = (watch < 0 || watch_folders(seat, watch, error)) &&
                  look_at(&look, ARGV("requests", "queue", "sync"), error);
    auto_jv lines = look.lines;
    seat->changes = 0;
    seat->has_news = true;
    if (looked)
        seat->look_at = time_steady() + MIN(look.wake - time_now(), LONGEST_PAUSE);
    return looked && json_len(lines, "");
}

bool seat_start(Seat *seat, int lifeline, GError **error)
{
    pid_t run = companion_start(ARGV("ov-run"), seat->project->root, lifeline, error);
    seat->run = MAX(run, 0);
    return run > 0;
}

void seat_reap(Seat *seat)
{
    if (!companion_reap(&seat->run, &seat->status))
        return;
    seat->setbacks = seat->status ? MIN(seat->setbacks + 1, 10) : 0;
    seat->not_before =
        time_steady() +
        (seat->status ? MIN(SECOND << seat->setbacks >> 1, LONGEST_PAUSE) : SHORTEST_PAUSE);
    seat->look_at = 0;
    seat->has_news = true;
}

void seat_notice(Seat *seat, int folder, unsigned change)
{
    seat->has_news |= folder == seat->folders[LOGS];
    if (folder == seat->folders[REQUESTS] || folder == seat->folders[TASKS]) {
        seat->changes |= change;
        seat->look_at = 0;
    }
}

bool seat_relay(Seat *seat, GError **error)
{
    for (auto_jv event = jv_invalid(); seat->has_news && event_tail_next(seat->events, &event);) {
        json_set_str(&event, "name", seat->name);
        if (!jsonl_print(event, error))
            return false;
    }
    seat->has_news = false;
    return true;
}
