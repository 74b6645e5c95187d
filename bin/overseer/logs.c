/* overseer logs and diff: what happened, and what was changed. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "base/jsonl.h"
#include "base/process.h"
#include "base/text.h"
#include "base/watch.h"
#include "task/event.h"

#include <string.h>
#include <unistd.h>

/* The end of the log that is tried first, since it mostly has the latest events that are wanted. */
constexpr size_t RECENT = 128 * KIB;

constexpr int USUAL_EVENTS = 50;

static gboolean following, verbose, stat_only;
static char *component;
static int last = -1;

static bool is_wanted(jv event, jv task)
{
    return (!json_has(task, "") || json_is(event, "task", task_id(task))) &&
           (!component || json_is(event, "component", component)) &&
           (verbose || !json_is(event, "level", "debug"));
}

static jv read_events(EventTail *tail, jv task, int most)
{
    jv events = jv_array();
    for (auto_jv event = jv_invalid(); event_tail_next(tail, &event);)
        if (is_wanted(event, task))
            json_append(&events, "", jv_copy(event));
    int count = json_len(events, "");
    return most < 0 || most >= count ? events : jv_array_slice(events, count - most, count);
}

static jv read_notes(jv task)
{
    jv files = jv_object();
    g_autofree char *workspace = project_workspace(project, task, "");
    g_auto(GStrv) names = folder_list(workspace);
    for (char **name = names; *name; name++) {
        g_autofree char *path = project_workspace(project, task, *name);
        g_autoptr(GString) text = strstr(*name, ".json") ? nullptr : file_read(path, MIB, nullptr);
        if (text)
            json_set_member(&files, *name, jv_string_sized(text->str, (int)text->len));
    }
    return files;
}

static bool show_events(jv events, GError **error)
{
    json_each(events, event) {
        if (!as_json)
            show_event(stdout, event);
        else if (!jsonl_print(event, error))
            return false;
    }
    fflush(stdout);
    return true;
}

static bool follow(EventTail *tail, jv task, GError **error)
{
    auto_fd watch = watch_new(error);
    while (watch >= 0 && watch_add(watch, project->logs, error)) {
        auto_jv events = read_events(tail, task, -1);
        if (!show_events(events, error))
            return false;
        watch_wait(watch, MINUTE);
        if (stdout_is_abandoned())
            return true;
    }
    return false;
}

static bool logs(char **args, GError **error)
{
    auto_jv task = *args ? open_task(*args, error) : jv_null();
    if (!json_ok(task) || !open_project(error))
        return false;
    int most = last < 0 && !*args ? USUAL_EVENTS : last;
    g_autoptr(EventTail) tail = event_tail_recent(project, RECENT);
    auto_jv events = most < 0 ? jv_array() : read_events(tail, task, most);
    if (json_len(events, "") != most) {
        event_tail_free(tail);
        tail = event_tail_new(project, true);
        event_tail_seek_text(tail, task_id(task));
        json_assign(&events, read_events(tail, task, most));
    }
    auto_jv files = *args ? read_notes(task) : jv_object();
    if (as_json && !following) {
        auto_jv reply = jv_object();
        json_set_str(&reply, "task_id", task_id(task));
        json_set(&reply, "files", jv_copy(files));
        json_set(&reply, "events", jv_copy(events));
        return show_json(*args ? reply : events);
    }
    json_each_member(as_json ? jv_null() : files, name, text) {
        show(stdout, BOLD, "== %s\n", name);
        show(stdout, PLAIN, "%s\n", json_str(text, ""));
    }
    return show_events(events, error) && (!following || follow(tail, task, error));
}

const Command logs_command = {
    .name = "logs",
    .arguments = "[ID]",
    .summary = "Show a task's plan, test output and events, or the latest events of all",
    .options = OPTIONS(
        OPTION_FLAG("follow", 'f', &following, "Go on as events come; --json then gives JSONL"),
        OPTION_INT("lines", 'n', "N", &last, "Only the last N events"),
        OPTION_TEXT("component", 0, "NAME", &component,
                    "Only the events of queue, agent, test, merge, ..."),
        OPTION_FLAG("verbose", 'v', &verbose, "Debugging events too")),
    .run = logs,
};

static char *range_of(jv task)
{
    const char *commit = json_str(task, "commit");
    if (*commit)
        return g_strconcat(commit, "^..", commit, nullptr);
    g_autofree char *branch = g_strconcat("refs/heads/", json_str(task, "branch"), nullptr);
    g_autofree char *tip = task_state(task) == TASK_REVIEW && json_has(task, "head")
                               ? g_strdup(json_str(task, "head")) /* what an approval is bound to */
                               : GIT(nullptr, "rev-parse", "--verify", branch);
    const char *target = json_has(task, "action.into")
                             ? json_str(task, "action.into")
                             : json_str(project->config, "git.merge_target");
    return tip ? g_strconcat("refs/heads/", target, "...", tip, nullptr) : nullptr;
}

static void show_patch(char *patch)
{
    for (char *line; (line = strsep(&patch, "\n"));)
        show(stdout,
             g_str_has_prefix(line, "diff ") ? BOLD
             : *line == '+'                  ? GREEN
             : *line == '-'                  ? RED
             : *line == '@'                  ? CYAN
                                             : PLAIN,
             "%s\n", line);
}

static bool diff(char **args, GError **error)
{
    auto_jv task = open_task(args[0], error);
    if (!json_ok(task))
        return false;
    g_autofree char *range = range_of(task);
    g_autofree char *patch =
        range ? GIT(error, "diff", "--no-color", "--no-ext-diff", "--no-textconv",
                    stat_only ? "--stat" : "--patch", "--end-of-options", range, "--")
              : g_strdup("");
    if (!patch)
        return json_has(task, "owner") &&
               fail_within(error, "%s was the clone %s's; fetch its work", task_id(task),
                           json_str(task, "owner"));
    if (as_json) {
        auto_jv reply = jv_object();
        json_set_str(&reply, "task_id", task_id(task));
        json_set_str(&reply, "diff", patch);
        return show_json(reply);
    }
    if (!*patch)
        cli_warn("%s has changed nothing", task_id(task));
    else if (isatty(STDOUT_FILENO))
        show_patch(patch);
    else
        puts(patch); /* byte for byte, for git apply */
    return true;
}

const Command diff_command = {
    .name = "diff",
    .arguments = "ID",
    .summary = "Show what a task has changed",
    .options = OPTIONS(OPTION_FLAG("stat", 0, &stat_only, "Only which files, and how much")),
    .run = diff,
};
