/* overseer do: one request in the foreground, with live progress. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "base/watch.h"
#include "queue/add.h"
#include "queue/run.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/lease.h"
#include "task/request.h"
#include "task/subtask.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr Time REFRESH = 200 * G_TIME_SPAN_MILLISECOND;
/* Into a log, the live line goes this seldom. */
constexpr Time LOG_REFRESH = 15 * SECOND;

typedef struct {
    jv task;
    char *wait;   /* why it is not moving */
    bool moving;  /* it, or a child of it, has a worker */
    bool offered; /* ... or could have one */
    jv live;
    Time began, last_shown;
} Progress;

static void progress_clear(Progress *progress)
{
    json_clear(&progress->task);
    json_clear(&progress->live);
    g_free(progress->wait);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)

static bool names_file(const char *word)
{
    return g_str_equal(word, "-") || file_exists(word) ||
           (request_has_extension(word) && !strchr(word, ' '));
}

/* A draft for each file, if every word names one; else the words are the request. */
static jv read_requests(char **args, GError **error)
{
    auto_jv overrides = request_overrides(), drafts = jv_array();
    bool are_files = true;
    for (char **word = args; *word; word++)
        are_files &= names_file(*word);
    if (!are_files) {
        g_autofree char *words = g_strjoinv(" ", args);
        g_autoptr(GString) text = g_string_new(words);
        jv draft = request_from_markdown(text, "the request", overrides, project->config, error);
        return json_ok(draft) ? JV_ARRAY(draft) : draft;
    }
    for (char **path = args; *path; path++) {
        jv draft = add_read_file(project, *path, overrides, nullptr, error);
        if (!json_ok(draft))
            return draft;
        json_append(&drafts, "", draft);
    }
    return jv_copy(drafts);
}

static bool look(Progress *progress, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_READ, error);
    const char *id = g_intern_string(task_id(progress->task));
    if (!store || !json_assign(&progress->task, store_resolve(store, id, error)))
        return false;
    g_free(progress->wait);
    progress->wait = run_is_paused(project) ? g_strdup("waits while the queue is paused")
                                            : schedule_describe(store, progress->task);
    g_autoptr(GArray) offer = schedule_offer(store, &(Shift){BOTH_LANES, id}, 1);
    progress->offered = offer->len;
    progress->moving = false;
    auto_jv claimed = schedule_claimed(store);
    json_each(claimed, task) {
        if (!json_is(task, "id", id) && !json_is(task, "parent_task_id", id) &&
            !json_is(task, "subtask.of", id))
            continue;
        g_auto(LeaseView) lease = lease_look(project, json_str(task, "claim.token"));
        progress->moving |= schedule_health(project, task) == CLAIM_LIVE;
        json_assign(&progress->live, jv_copy(lease.status));
    }
    return true;
}

static void show_progress(Progress *progress, EventTail *events)
{
    g_autofree char *elapsed = span_show(time_now() - progress->began);
    erase_live_line();
    for (auto_jv event = jv_invalid(); event_tail_next(events, &event);) {
        g_autofree char *line = text_line(json_str(event, "message"), 200);
        if (split_has_part(progress->task, json_str(event, "task")) && json_has(event, "state"))
            show(stderr, PLAIN, "%6s  %s: %s\n", elapsed, json_str(event, "title"),
                 json_str(event, "state"));
        if (json_is(event, "task", task_id(progress->task)) && !json_is(event, "level", "debug") &&
            !g_strv_contains(ARGV("completed", "failed", "needs-you", "away"),
                             json_str(event, "type")))
            show(stderr, json_is(event, "type", "state") ? BOLD : PLAIN, "%6s  %s\n", elapsed,
                 line);
    }

    struct winsize terminal = {};
    bool is_terminal = ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0;
    if (!progress->moving || (!is_terminal && time_now() < progress->last_shown + LOG_REFRESH))
        return;
    g_autofree char *doing = describe_live(progress->live);
    g_autofree char *line = text_line(doing, MAX(terminal.ws_col ? terminal.ws_col : 80, 20) - 10);
    show(stderr, DIM, "%6s  %s%s", elapsed, line, is_terminal ? "" : "\n");
    progress->last_shown = time_now();
}

/* A daemon may take the task from us between two phases, so we watch the queue, not our own run. */
static bool follow(Progress *progress, EventTail *events, GError **error)
{
    auto_fd watch = watch_new(error), lifeline = -1;
    if (watch < 0 || !watch_add(watch, project->tasks, error))
        return false;
    pid_t run = 0;
    int status = 0;
    bool fine = true;
    while (!stop_signal && (fine = look(progress, error))) {
        show_progress(progress, events);
        if (!run && (status || !(progress->moving || progress->offered)))
            break;
        if (!run && progress->offered &&
            !(fine = (run = start_run(ARGV("--only", task_id(progress->task)), STDERR_FILENO,
                                      &lifeline, error)) > 0))
            break;
        watch_wait(watch, progress->moving ? REFRESH : REFRESH / 20);
        for (char records[4 * KIB]; read(lifeline, records, sizeof records) > 0;)
            continue;
        if (run && waitpid(run, &status, WNOHANG) == run)
            run = 0;
    }
    if (run > 0)
        process_end(run);
    erase_live_line();
    return fine;
}

static bool conclude(const Progress *progress, GError **error)
{
    jv task = progress->task;
    const char *id = task_id(task);
    State state = task_state(task);
    g_autofree char *elapsed = span_show(time_now() - progress->began);
    if (as_json)
        show_json(task);
    else if (state == TASK_COMPLETED)
        show(stdout, GREEN, "%.12s %s (on %s, in %s)\n", json_str(task, "commit"),
             json_str(task, "title"), json_str(project->config, "git.merge_target"), elapsed);

    if (state == TASK_COMPLETED)
        return true;
    if (states[state].finished)
        return fail(error, "%s %s: %s", id, states[state].name, json_str(task, "error"));
    g_autofree char *advice = run_is_paused(project) ? g_strdup("overseer resume") : advise(task);
    return fail_as(error, stop_signal ? 128 + stop_signal : OV_LATER, "%s %s (%s)", id,
                   progress->wait ? progress->wait : "stays in the queue",
                   advice ? advice : HOW_TO_GO_ON);
}

static bool see_through(jv tasks, bool has_model, GError **error)
{
    json_each(tasks, task) {
        g_autoptr(EventTail) events = event_tail_new(project, false);
        g_auto(Progress) progress = {
            .task = jv_copy(task), .began = time_now(), .last_shown = time_now()};
        show(stderr, BOLD, "%s: %s%s\n", task_id(task), json_str(task, "title"),
             task_state(task) == TASK_COMPLETED ? " (done before; --again does it anew)" : "");
        if ((has_model && !follow(&progress, events, error)) || !conclude(&progress, error))
            return false;
    }
    return true;
}

static bool run(char **args, GError **error)
{
    auto_jv drafts = open_or_init_project(error) ? read_requests(args, error) : jv_invalid();
    if (!json_ok(drafts))
        return false;
    warn_of_uncommitted(stderr);
    bool has_model = false;
    json_each(drafts, draft) {
        auto_jv tasks = add_draft(draft, error);
        if (!json_ok(tasks))
            return false;
        has_model = has_model || offer_model();
        catch_signals();
        if (!see_through(tasks, has_model, error))
            return false;
    }
    return true;
}

const Command do_command = {
    .name = "do",
    .arguments = "TEXT|FILE...",
    .summary = "Run one request now, and end on its commit or the reason why there is none",
    .options = request_options,
    .run = run,
};
