/* Looking at a project for something to do. */
#include "queue/look.h"

#include "base/file.h"
#include "base/watch.h"
#include "queue/intake.h"
#include "queue/schedule.h"
#include "queue/sync.h"

/* A network share sends no events, so we also look this often. */
constexpr Time RESCAN = 30 * SECOND;
/* A script may write a file in several steps, and close it after each. */
constexpr Time SETTLE = 250 * G_TIME_SPAN_MILLISECOND;

static void wake_by(Look *look, Time time)
{
    look->wake = time ? MIN(look->wake, time) : look->wake;
}

static void note(Look *look, const char *type, const char *key, const char *value)
{
    jv line = jv_object();
    json_set_str(&line, "type", type);
    json_set_str(&line, key, value);
    json_append(&look->lines, "", line);
}

static bool watch_folder(const Look *look, const char *folder, GError **error)
{
    return look->watch < 0 || watch_add(look->watch, folder, error);
}

static bool look_at_requests(Look *look, GError **error)
{
    if (!watch_folder(look, look->project->requests, error))
        return false;
    g_auto(DropFolder) folder = intake_look(look->project);
    bool fresh =
        look->patient && !(look->changes & IN_MOVED_TO) && ABS(time_now() - folder.newest) < SETTLE;
    if (fresh || folder.busy)
        wake_by(look, time_now() + SETTLE);
    json_each(fresh ? jv_null() : folder.ready, name) {
        g_autofree char *path =
            g_build_filename(look->project->requests, json_str(name, ""), nullptr);
        note(look, "request", "file", path);
    }
    return true;
}

static Store *open_to_watch(const Look *look, GError **error)
{
    return watch_folder(look, look->project->tasks, error)
               ? store_open(look->project, STORE_READ, error)
               : nullptr;
}

static bool look_at_queue(Look *look, GError **error)
{
    Time now = time_now();
    g_autoptr(Store) store = open_to_watch(look, error);
    if (!store)
        return false;
    for (Lane lane = LANE_WORK; lane <= LANE_LAND; lane++) {
        auto_jv next = store_read_all(store, schedule_offer(store, &(Shift){lane, look->only}, 1));
        json_each(next, task)
            note(look, "ready", "id", task_id(task));
    }
    wake_by(look, schedule_wake(store, now));
    return store_close(store, error);
}

static bool look_at_run(Look *look, GError **error)
{
    g_autoptr(Store) store = open_to_watch(look, error);
    if (store && schedule_run_is_busy(store))
        note(look, "run", "state", "busy");
    return store && store_close(store, error);
}

static bool look_at_sync(Look *look, GError **error)
{
    if (!watch_folder(look, look->project->tasks, error))
        return false;
    Time due = sync_due(look->project);
    if (due && due <= time_now())
        note(look, "sync", "ref", SYNC_REF);
    else
        wake_by(look, due);
    return true;
}

static bool look_at_events(Look *look, GError **error)
{
    if (!watch_folder(look, look->project->logs, error))
        return false;
    for (auto_jv event = jv_invalid(); event_tail_next(look->events, &event);)
        json_append(&look->lines, "", jv_copy(event));
    return true;
}

static bool look_at_start(Look *look, GError **error)
{
    note(look, "start", "folder", look->project->tasks);
    return watch_folder(look, look->project->tasks, error);
}

static const struct {
    const char *name;
    bool (*look)(Look *look, GError **error);
} subjects[] = {
    {"requests", look_at_requests}, {"queue", look_at_queue},   {"run", look_at_run},
    {"sync", look_at_sync},         {"events", look_at_events}, {"start", look_at_start},
};

bool look_at(Look *look, const char *const *names, GError **error)
{
    if (!file_exists(look->project->root))
        return fail(error, "'%s' has gone", look->project->root);
    json_assign(&look->lines, jv_array());
    look->wake = time_now() + RESCAN;
    for (; *names; names++) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(subjects) && !g_str_equal(*names, subjects[i].name))
            i++;
        if (i == G_N_ELEMENTS(subjects))
            return fail_as(error, OV_MISUSE, "cannot watch '%s'", *names);
        if (!project_prepare(look->project, error) || !subjects[i].look(look, error))
            return false;
    }
    return true;
}
