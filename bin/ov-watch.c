/* ov-watch: turns arriving request files, due times and new events into lines. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "base/process.h"
#include "base/watch.h"
#include "queue/intake.h"
#include "queue/run.h"
#include "queue/schedule.h"
#include "queue/sync.h"
#include "task/event.h"

/* A network share sends no events, so we also look this often. */
#define RESCAN (30 * SECOND)
/* A script may write a file in several steps, and close it after each. */
#define SETTLE (250 * G_TIME_SPAN_MILLISECOND)

static gboolean once, no_wait, quiet;
static char *only;

typedef struct {
    const Project *project;
    int watch;
    unsigned changes; /* that ended the last wait */
    Time wake;
    EventTail *events;
    jv lines; /* all that holds now */
} Look;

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
    return no_wait || watch_add(look->watch, folder, error);
}

static bool look_at_requests(Look *look, GError **error)
{
    if (!watch_folder(look, look->project->requests, error))
        return false;
    g_auto(DropFolder) folder = intake_look(look->project);
    bool fresh =
        !no_wait && !(look->changes & IN_MOVED_TO) && ABS(time_now() - folder.newest) < SETTLE;
    if (fresh || folder.busy)
        wake_by(look, time_now() + SETTLE);
    json_each(fresh ? jv_null() : folder.ready, name) {
        g_autofree char *path = g_build_filename(look->project->requests, json_str(name, ""), NULL);
        note(look, "request", "file", path);
    }
    return true;
}

static bool look_at_queue(Look *look, GError **error)
{
    Time now = time_now();
    g_autoptr(Store) store = watch_folder(look, look->project->tasks, error)
                                 ? store_open(look->project, STORE_READ, error)
                                 : NULL;
    if (!store)
        return false;
    for (Lane lane = LANE_WORK; lane <= LANE_LAND; lane++) {
        auto_jv next = store_read_all(store, schedule_offer(store, &(Shift){lane, only}, 1));
        json_each(next, task)
            note(look, "ready", "id", task_id(task));
    }
    wake_by(look, schedule_wake(store, now));
    return store_close(store, error);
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

static const struct {
    const char *name;
    bool (*look)(Look *look, GError **error);
} subjects[] = {
    {"requests", look_at_requests},
    {"queue", look_at_queue},
    {"sync", look_at_sync},
    {"events", look_at_events},
};

static bool look_at(Look *look, const char *const *names, GError **error)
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

/* Prints the lines that did not hold last time, which are the keys of `seen`. */
static bool print_news(jv lines, jv *seen, GError **error)
{
    auto_jv before = *seen;
    *seen = jv_object();
    json_each(lines, line) {
        g_autofree char *text = json_dump(line);
        json_set_member(seen, text, jv_true());
        if (!quiet && !json_has(json_peek_member(before, text), "") && !jsonl_print(line, error))
            return false;
    }
    return true;
}

static bool follow(Look *look, const char *const *names, GError **error)
{
    auto_jv seen = jv_object();
    while (!stdout_is_abandoned() && !run_is_over()) {
        if (!look_at(look, names, error) || !print_news(look->lines, &seen, error))
            return false;
        if ((once || no_wait) && json_len(look->lines, ""))
            return true;
        if (no_wait)
            return fail_as(error, OV_LATER, "%s", "");
        look->changes = watch_wait(look->watch, look->wake);
    }
    return fail_as(error, OV_STOPPED, "nobody is listening");
}

static bool run(char **args, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    auto_fd watch = project && !no_wait ? watch_new(error) : -1;
    if (!project || (watch < 0 && !no_wait))
        return false;
    g_autoptr(EventTail) events = event_tail_new(project, false);
    Look look = {.project = project, .watch = watch, .events = events};
    bool done = follow(
        &look, *args ? (const char *const *)args : ARGV("requests", "queue", "events"), error);
    json_clear(&look.lines);
    return done;
}

static const Command program = {
    .name = "ov-watch",
    .arguments = "[SUBJECT...]",
    .summary = "Print a line when there is something to do: for requests, queue, sync or events",
    .options = OPTIONS(
        OPTION_FLAG("once", 0, &once, "Exit as soon as there is something"),
        OPTION_FLAG("no-wait", 0, &no_wait, "Look just once, and exit 75 if there is nothing"),
        OPTION_FLAG("quiet", 'q', &quiet, "Print nothing"),
        OPTION_TEXT("only", 0, "ID", &only, "In the queue, heed only this task and its children")),
    .run = run,
};

int main(int argc, char **argv)
{
    return cli_main(&program, argv);
}
