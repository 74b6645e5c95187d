/* The lookout keeps the board true: a row for each task, and what each running task is doing. */
#include "serve/lookout.h"

#include "base/cli.h"
#include "queue/run.h"
#include "queue/schedule.h"
#include "serve/steps.h"
#include "serve/walk.h"
#include "task/lease.h"

#include <sys/stat.h>

constexpr Time LIVE_EVERY = SECOND / 10;
/* Rows also change with no write, as when a deferral ends. We ask this often whether any has. */
constexpr Time ROWS_EVERY = 5 * SECOND;
/* Longer than a client can stay connected without reading. */
constexpr Time LINGER = MINUTE;

constexpr Time ALREADY = 1;

constexpr int ROWS_A_STATE = 500;
constexpr int FINISHED_ROWS = 100;
constexpr int KEPT_STEPS = 50;
constexpr int REST_FACTOR = 10;

typedef struct {
    jv task;
    char *reader;
    StepsPlace place;
    GQueue steps; /* their keys on the board */
    guint look;   /* the last that found it claimed */
} Running;

struct Lookout {
    const Project *project;
    Board *board;
    Walk *walk; /* of the look at the store that is under way, or nullptr */
    guint look; /* counts those */
    Time began;
    GHashTable *shown;   /* id -> the last look that posted its row */
    GHashTable *running; /* by id */
    struct stat log;     /* the task log, when that began */
    bool paused;
    Time stale; /* by the date, when the rows may cease to be true; 0 for never */
    Time rows_allowed, rows_due, live_due;
};

static void running_free(void *data)
{
    Running *running = data;
    json_clear(&running->task);
    g_queue_clear_full(&running->steps, g_free);
    g_free(running->reader);
    g_free(running);
}

Lookout *lookout_new(const Project *project, Board *board)
{
    Lookout *lookout = g_new(Lookout, 1);
    *lookout =
        (Lookout){project, board, .stale = ALREADY,
                  .shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
                  .running = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, running_free)};
    return lookout;
}

void lookout_free(Lookout *lookout)
{
    g_hash_table_unref(lookout->running);
    g_hash_table_unref(lookout->shown);
    g_clear_pointer(&lookout->walk, walk_free);
    g_free(lookout);
}

jv lookout_status(const Project *project, Store *store)
{
    g_autofree char *name = g_path_get_basename(project->root), *outage = run_outage(project);
    jv status = jv_object();
    json_set_str(&status, "project", name);
    json_set_str(&status, "version", OV_VERSION);
    json_set_str(&status, "target", json_str(project->config, "git.merge_target"));
    json_set_num(&status, "workers", json_num(project->config, "workers.count"));
    json_set_bool(&status, "paused", run_is_paused(project));
    if (outage)
        json_set_str(&status, "away", outage);
    json_set(&status, "counts", jv_object());
    for (State state = 0; state < TASK_UNKNOWN; state++) {
        g_autofree char *path = g_strconcat("counts.", states[state].name, nullptr);
        json_set_num(&status, path,
                     index_number(store_index(store),
                                  "SELECT count(*) - (SELECT count(*) FROM tasks WHERE deleted AND"
                                  " state = %Q) FROM tasks WHERE state = %Q",
                                  states[state].name, states[state].name));
    }
    return status;
}

static void post_steps(Lookout *lookout, Running *running)
{
    auto_jv steps = steps_read(lookout->project, running->task, &running->place, LIVE_EVERY);
    json_each(steps, step) {
        if (step_index < json_len(steps, "") - KEPT_STEPS)
            continue;
        char *key = g_strdup_printf("%s step %.0f", task_id(running->task), json_num(step, "n"));
        g_auto(View) view = privacy_closed(step, running->reader);
        board_post(lookout->board, key, "step", &view);
        g_queue_push_tail(&running->steps, key);
    }
    while (running->steps.length > KEPT_STEPS) {
        g_autofree char *key = g_queue_pop_head(&running->steps);
        board_expire(lookout->board, key, SECOND);
    }
}

static void post_live(Lookout *lookout, Running *running, bool goes_on)
{
    g_auto(LeaseView) lease = lease_look(lookout->project, json_str(running->task, "claim.token"));
    if (goes_on && lease.exists && !json_ok(lease.status))
        return; /* it is being written */
    auto_jv live = goes_on && json_has(lease.status, "") ? jv_copy(lease.status) : jv_object();
    if (json_has(live, "reply"))
        json_set_str(&live, "text", json_str(live, "reply"));
    json_del(&live, "reply");
    json_del(&live, "pid");
    json_set_str(&live, "task", task_id(running->task));
    json_set_bool(&live, "running", goes_on);
    json_set(&live, "plan", steps_plan(lookout->project, running->task));

    g_autofree char *key = g_strconcat(task_id(running->task), " live", nullptr);
    g_auto(View) view = privacy_live(live, running->reader);
    board_post(lookout->board, key, "live", &view);
    if (!goes_on)
        board_expire(lookout->board, key, LINGER);
}

static void look_at_running(void *, void *running, void *lookout)
{
    post_steps(lookout, running);
    post_live(lookout, running, true);
}

/* A task runs for as long as each look at the store finds it claimed. */
static void note_running(Lookout *lookout, jv task, const char *reader)
{
    Running *running = g_hash_table_lookup(lookout->running, task_id(task));
    if (!running) {
        running = g_new0(Running, 1);
        running->reader = g_strdup(reader);
        running->place = steps_near_end(lookout->project, task, KEPT_STEPS);
        g_hash_table_insert(lookout->running, g_strdup(task_id(task)), running);
    }
    json_assign(&running->task, jv_copy(task));
    running->look = lookout->look;
}

static void post_row(Store *store, jv task, void *data)
{
    Lookout *lookout = data;
    g_auto(View) row = privacy_row(store, task);
    board_post(lookout->board, task_id(task), "task", &row);
    g_hash_table_insert(lookout->shown, g_strdup(task_id(task)), GUINT_TO_POINTER(lookout->look));
    if (json_has(task, "claim"))
        note_running(lookout, task, row.reader);
}

static gboolean post_if_stopped(void *, void *value, void *data)
{
    Running *running = value;
    Lookout *lookout = data;
    if (running->look == lookout->look)
        return false;
    post_steps(lookout, running);
    post_live(lookout, running, false);
    for (GList *step = running->steps.head; step; step = step->next)
        board_expire(lookout->board, step->data, LINGER);
    return true;
}

static gboolean post_if_gone(void *id, void *look, void *data)
{
    Lookout *lookout = data;
    if (GPOINTER_TO_UINT(look) == lookout->look)
        return false;
    auto_jv gone = JV_OBJECT(jv_string("id"), jv_string(id));
    g_auto(View) view = privacy_open(gone);
    board_post(lookout->board, id, "gone", &view);
    board_expire(lookout->board, id, LINGER);
    return true;
}

/* Each state has room of its own, so that no backlog hides a task that needs a person. */
static char *rows_query()
{
    GString *query = g_string_new(nullptr);
    g_string_printf(
        query,
        "SELECT rowid FROM tasks WHERE token NOT NULL UNION ALL SELECT * FROM (SELECT "
        "rowid FROM tasks WHERE NOT open AND NOT deleted ORDER BY updated DESC LIMIT %d)",
        FINISHED_ROWS);
    for (State state = 0; state < TASK_UNKNOWN; state++)
        if (!states[state].finished)
            g_string_append_printf(query,
                                   " UNION ALL SELECT * FROM (SELECT rowid FROM tasks WHERE state ="
                                   " '%s' AND NOT deleted ORDER BY rowid LIMIT %d)",
                                   states[state].name, ROWS_A_STATE);
    return g_string_free(query, false);
}

static void notice_changes(Lookout *lookout)
{
    g_autofree char *path = store_log_path(lookout->project);
    struct stat was = lookout->log;
    bool was_paused = lookout->paused;
    if (stat(path, &lookout->log) < 0)
        lookout->log = (struct stat){};
    lookout->paused = run_is_paused(lookout->project);
    if (was.st_size != lookout->log.st_size || was.st_ino != lookout->log.st_ino ||
        was.st_mtime != lookout->log.st_mtime || was_paused != lookout->paused) {
        lookout->stale = ALREADY;
        lookout->rows_due = lookout->rows_allowed;
    }
}

static void begin_look(Lookout *lookout)
{
    g_autofree char *query = rows_query();
    g_autoptr(Store) store = store_open(lookout->project, STORE_READ, nullptr);
    lookout->began = time_steady();
    lookout->look++;
    if (!store)
        return;
    auto_jv status = lookout_status(lookout->project, store);
    g_auto(View) view = privacy_open(status);
    board_post(lookout->board, "status", "status", &view);
    lookout->stale = schedule_wake(store, time_now());
    if (store_close(store, nullptr))
        lookout->walk = walk_new(lookout->project, query, nullptr);
}

static void rest(Lookout *lookout)
{
    board_sweep(lookout->board);
    lookout->rows_due = time_steady() + ROWS_EVERY;
}

/* True once the look has ended. Between two looks we rest ten times as long, or a second. */
static bool go_on_looking(Lookout *lookout)
{
    if (lookout->walk && walk_on(lookout->walk, post_row, lookout, nullptr)) {
        if (!walk_is_over(lookout->walk))
            return false;
        g_hash_table_foreach_remove(lookout->running, post_if_stopped, lookout);
        g_hash_table_foreach_remove(lookout->shown, post_if_gone, lookout);
    } else {
        lookout->stale = ALREADY;
    }
    g_clear_pointer(&lookout->walk, walk_free);
    Time now = time_steady();
    lookout->rows_allowed = now + MIN(REST_FACTOR * (now - lookout->began), SECOND);
    rest(lookout);
    notice_changes(lookout);
    return true;
}

bool lookout_look(Lookout *lookout)
{
    if (!lookout->walk)
        notice_changes(lookout);
    bool is_due = !lookout->walk && time_steady() >= lookout->rows_due;
    bool begins = is_due && lookout->stale && lookout->stale <= time_now();
    if (begins)
        begin_look(lookout);
    else if (is_due)
        rest(lookout);
    bool has_looked = (begins || lookout->walk) && go_on_looking(lookout);
    if (time_steady() >= lookout->live_due) {
        g_hash_table_foreach(lookout->running, look_at_running, lookout);
        lookout->live_due = time_steady() + LIVE_EVERY;
    }
    return has_looked;
}

Time lookout_due(const Lookout *lookout)
{
    return g_hash_table_size(lookout->running) ? MIN(lookout->rows_due, lookout->live_due)
                                               : lookout->rows_due;
}
