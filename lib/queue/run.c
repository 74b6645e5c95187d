/* Runs and brakes. Their files are beside the log, so that one watch sees all that can matter. */
#include "queue/run.h"

#include "base/file.h"
#include "queue/spare.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

constexpr Time FIRST_PAUSE = 2 * SECOND;
constexpr Time LONGEST_PAUSE = MINUTE;

int run_id()
{
    const char *shell = g_getenv("OVERSEER_RUN");
    return shell ? (int)strtol(shell, nullptr, 10) : -getpgrp(); /* as kill(2) takes them */
}

static bool is_gone(int run)
{
    return kill(run, 0) < 0 && errno == ESRCH;
}

bool run_is_over()
{
    return is_gone(run_id());
}

static char *hold_path(const Project *project, Lane lane)
{
    return g_strdup_printf("%s/hold.%d.%d", project->tasks, run_id(), lane);
}

static jv read_hold(const char *path)
{
    g_autoptr(GString) text = file_read(path, MIB, nullptr);
    return text ? json_parse(text->str, text->len, nullptr) : jv_invalid();
}

/* A hold that ends further off than it was long dates from before the clock was put back. */
static Time held_until(jv hold)
{
    Time until = json_time(hold, "until"), now = time_now();
    return until > now + json_int(hold, "pause") + SECOND ? now - SECOND : until;
}

/* The last outage, which outlasts the run that met it. */
static char *outage_path(const Project *project, Lane lane)
{
    return project_path(project, "away.%d", lane);
}

static void drop_dead_holds(const Project *project)
{
    g_auto(GStrv) names = folder_list(project->tasks);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(project->tasks, *name, nullptr);
        if (g_str_has_prefix(*name, "hold.") &&
            is_gone(strtol(*name + strlen("hold."), nullptr, 10)))
            unlink(path);
    }
}

bool run_round_has_ended(const Project *project)
{
    g_autofree char *path = hold_path(project, LANE_NONE);
    g_autoptr(GString) ended = file_read(path, KIB, nullptr);
    return ended && g_strcmp0(ended->str, g_getenv("OVERSEER_ROUND")) == 0;
}

void run_end_round(const Project *project)
{
    const char *round = g_getenv("OVERSEER_ROUND");
    if (!round || run_round_has_ended(project))
        return;
    drop_dead_holds(project);
    g_autofree char *path = hold_path(project, LANE_NONE);
    file_write(path, round, -1, nullptr);
}

bool run_back_off(const Project *project, Lane lane, const char *why)
{
    drop_dead_holds(project);
    g_autofree char *path = hold_path(project, lane);
    auto_jv hold = read_hold(path);
    bool first = !json_ok(hold);
    if (held_until(hold) > time_now()) /* another worker met the same outage */
        return false;
    GTimeSpan pause = CLAMP(2 * json_int(hold, "pause"), FIRST_PAUSE, LONGEST_PAUSE);
    json_set_num(&hold, "pause", pause);
    json_set_time(&hold, "until", time_now() + pause);
    g_autofree char *text = json_dump(hold), *outage = outage_path(project, lane);
    g_autofree char *now = time_show(time_now(), TIME_TO_THE_MINUTE);
    g_autofree char *note = g_strdup_printf("at %s: %s", now, why);
    file_write(outage, note, -1, nullptr);
    file_write(path, text, -1, nullptr);
    return first;
}

void run_recover(const Project *project, Lane lane)
{
    g_autofree char *path = hold_path(project, lane), *outage = outage_path(project, lane);
    unlink(path);
    unlink(outage);
}

Time run_held_until(const Project *project, Lane lane)
{
    g_autofree char *path = hold_path(project, lane);
    auto_jv hold = read_hold(path);
    return held_until(hold);
}

char *run_outage(const Project *project)
{
    GString *note = nullptr;
    for (Lane lane = LANE_WORK; lane <= LANE_LAND && !note; lane++) {
        g_autofree char *path = outage_path(project, lane);
        note = file_read(path, MIB, nullptr);
    }
    return note ? g_string_free(note, false) : nullptr;
}

static char *pause_path(const Project *project)
{
    return g_build_filename(project->tasks, "paused", nullptr);
}

bool run_is_paused(const Project *project)
{
    g_autofree char *path = pause_path(project), *spare = spare_path(project, path);
    return file_exists(path) || file_exists(spare);
}

bool run_set_paused(const Project *project, bool paused, GError **error)
{
    g_autofree char *path = pause_path(project), *spare = spare_path(project, path);
    if (!paused)
        return path_remove(spare, error) && path_remove(path, error);
    if (!file_write_synced(path, "", 0, error))
        return false;
    spare_keep(project, path);
    return true;
}
