/* ov-watch: turns arriving request files, due times and new events into lines. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "base/process.h"
#include "base/watch.h"
#include "queue/look.h"
#include "queue/run.h"

static gboolean once, no_wait, quiet;
static char *only;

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
        look->changes = watch_wait(look->watch, look->wake - time_now());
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
    Look look = {project, watch, .patient = !no_wait, .only = only, .events = events};
    bool done = follow(
        &look, *args ? (const char *const *)args : ARGV("requests", "queue", "events"), error);
    json_clear(&look.lines);
    return done;
}

static const Command program = {
    .name = "ov-watch",
    .arguments = "[SUBJECT...]",
    .summary =
        "Print a line for what is new in requests, queue, run, sync or events, or at the start",
    .options = OPTIONS(
        OPTION_FLAG("once", 0, &once, "Exit as soon as there is something"),
        OPTION_FLAG("no-wait", 0, &no_wait, "Look just once, and exit 75 if there is nothing"),
        OPTION_FLAG("quiet", 'q', &quiet, "Print nothing"),
        OPTION_TEXT("only", 0, "ID", &only, "In the queue, heed only this task and its children")),
    .run = run,
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
