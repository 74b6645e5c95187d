/* ov-github: takes work from GitHub issues, and lands it by pull request. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "base/pulse.h"
#include "base/watch.h"
#include "fleet/member.h"
#include "github/critique.h"
#include "github/gates.h"
#include "github/issues.h"
#include "github/mirror.h"
#include "github/pull.h"
#include "queue/companion.h"
#include "queue/run.h"
#include "queue/sync.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/stage.h"

/* How long a watcher leaves GitHub alone after a failure that names no time. */
constexpr Time RETRY_SPAN = MINUTE;
constexpr Time SWEEP_SPAN = 5 * MINUTE;

static gboolean whole_fleet, watching, approving, dry_run;
static char **arguments, *fleet_file;
/* The fleet's name for the project in hand, or nullptr. */
static const char *member_name;

typedef bool Job(Github *github, GError **error);

static Github *open_github(const Project *project, GError **error)
{
    g_autoptr(Fleet) fleet = fleet_open(fleet_file, nullptr);
    const char *name = fleet ? fleet_name_of(fleet, project->root) : nullptr;
    return github_open(project, name ? member_remote(fleet_peek(fleet, name), project) : nullptr,
                       error);
}

static bool in_project(Job *job, GError **error)
{
    g_autoptr(Project) project = sync_open_project(error);
    g_autoptr(Github) github = project ? open_github(project, error) : nullptr;
    return github && job(github, error);
}

static bool in_member(Job *job, jv member, int *served, GError **error)
{
    if (json_has(member, "error"))
        return fail(error, "%s", json_str(member, "error"));
    g_autoptr(Project) project = project_open_at(json_str(member, "path"), error);
    const char *listed = project ? member_remote(member, project) : nullptr;
    if (!project || !(listed || companion_github_is_at_hand(project)))
        return project != nullptr;
    ++*served;
    g_autoptr(Github) github = github_open(project, listed, error);
    return github && job(github, error);
}

/* One project's trouble holds up no other. */
static bool in_fleet(Job *job, GError **error)
{
    g_autoptr(Fleet) fleet = fleet_open(fleet_file, error);
    if (!fleet)
        return false;
    int served = 0, failed = 0;
    ErrorCode code = OV_LATER;
    json_each_member(fleet->members, name, member) {
        g_autoptr(GError) cause = nullptr;
        member_name = name;
        if (in_member(job, member, &served, &cause))
            continue;
        if (error_code(cause) == OV_STOPPED)
            return fail_as(error, OV_STOPPED, "%s", cause->message);
        cli_warn("%s: %s", name, cause->message);
        code = error_code(cause) == OV_LATER ? code : OV_FAILED;
        failed++;
    }
    if (failed)
        return fail_as(error, code, "%d of %d projects were left out", failed,
                       json_len(fleet->members, ""));
    return served || fail(error, "no project of the fleet is set up for GitHub (is GITHUB_TOKEN "
                                 "set? see ov-github(1))");
}

static bool in_scope(Job *job, GError **error)
{
    return whole_fleet || fleet_file ? in_fleet(job, error) : in_project(job, error);
}

/* A fleet's lines are wrapped, so that no one queue can take them all by mistake. */
static bool print_all(jv records, const char *kind, GError **error)
{
    json_each(records, record) {
        auto_jv line = member_name ? JV_OBJECT(jv_string("project"), jv_string(member_name),
                                               jv_string(kind), jv_copy(record))
                                   : jv_copy(record);
        if (!jsonl_print(line, error))
            return false;
    }
    return json_ok(records);
}

static bool read_number(const char *text, gint64 *number, GError **error)
{
    return g_ascii_string_to_signed(text + (*text == '#'), 10, 1, G_MAXINT32, number, nullptr) ||
           fail_as(error, OV_MISUSE, "'%s' is not the number of an issue or a pull request", text);
}

static bool print_issues(Github *github, GError **error)
{
    auto_jv requests = *arguments ? jv_array() : issues_waiting(github, error);
    for (char **word = arguments; *word; word++) {
        gint64 number;
        jv request = read_number(*word, &number, error) ? issue_request(github, number, error)
                                                        : jv_invalid();
        if (!json_ok(request))
            return false;
        json_append(&requests, "", request);
    }
    return print_all(requests, "request", error);
}

static bool issues(char **args, GError **error)
{
    arguments = args;
    if ((whole_fleet || fleet_file) && *args)
        return fail_as(error, OV_MISUSE,
                       "an issue's number belongs to one project, not to --fleet");
    return in_scope(print_issues, error);
}

/* With `take`, it first queues the issues that wait, and gives their tasks. */
static bool attend(Github *github, bool take, jv *tasks, GError **error)
{
    const Project *project = github->project;
    g_autofree char *path = project_path(project, "github.lock");
    auto_fd lock = project_prepare(project, error) ? pulse_lock(path, error) : -1;
    github->reserve = json_int(project->config, "github.reserve");
    return lock >= 0 &&
           (!take || run_is_paused(project) || json_assign(tasks, issues_sweep(github, error))) &&
           mirror_issues(github, error);
}

static bool sweep_once(Github *github, GError **error)
{
    auto_jv tasks = jv_array();
    bool done = attend(github, true, &tasks, error);
    if (!done)
        event_log(github->project, EVENT_WARN, jv_null(), "sweep", "%s", (*error)->message);
    return print_all(tasks, "task", done ? error : nullptr) && done;
}

static bool sweep(char **, GError **error)
{
    return in_scope(sweep_once, error);
}

static bool has_news(EventTail *events)
{
    bool moved = false;
    for (auto_jv event = jv_invalid(); event_tail_next(events, &event);)
        moved |= json_has(event, "state");
    return moved;
}

/* A trouble that lasts is logged once. */
static bool attend_and_log(Github *github, bool take, char **trouble)
{
    g_autoptr(GError) cause = nullptr;
    auto_jv tasks = jv_null();
    bool done = attend(github, take, &tasks, &cause);
    if (!done && g_strcmp0(*trouble, cause->message) != 0)
        event_log(github->project, EVENT_WARN, jv_null(), take ? "sweep" : "github", "%s",
                  cause->message);
    g_free(*trouble);
    *trouble = done ? nullptr : g_strdup(cause->message);
    return done;
}

static bool keep_following(Github *github, GError **error)
{
    const Project *project = github->project;
    GTimeSpan period = json_has(project->config, "github.sweep_secs")
                           ? json_int(project->config, "github.sweep_secs") * SECOND
                           : SWEEP_SPAN;
    g_autoptr(EventTail) events = event_tail_new(project, false);
    g_autofree char *trouble = nullptr;
    auto_fd watch = watch_new(error);
    Time next_sweep = period ? 0 : G_MAXINT64, held_until = 0;
    bool outdated = true;
    while (watch >= 0 && watch_add(watch, project->logs, error)) {
        Time now = time_steady();
        outdated |= has_news(events);
        if (now >= held_until && (outdated || now >= next_sweep)) {
            bool take = now >= next_sweep;
            outdated = !attend_and_log(github, take, &trouble);
            GTimeSpan limit = github->retry_at - time_now();
            if (outdated)
                held_until = time_steady() + (limit > 0 ? limit : RETRY_SPAN);
            else if (take)
                next_sweep = now + period;
        }
        GTimeSpan rest = (outdated ? held_until : next_sweep) - time_steady();
        watch_wait(watch, rest);
        if (stdout_is_abandoned() || !file_exists(project->root))
            return true;
    }
    return false;
}

static bool follow_once(Github *github, GError **error)
{
    return attend(github, false, nullptr, error);
}

static bool follow(char **, GError **error)
{
    return in_project(watching ? keep_following : follow_once, error);
}

static bool review_one(Github *github, GError **error)
{
    gint64 number;
    auto_jv critique = read_number(*arguments, &number, error)
                           ? critique_make(github, number, approving, error)
                           : jv_invalid();
    return json_ok(critique) && (dry_run || critique_post(github, &critique, error)) &&
           jsonl_print(critique, error);
}

static bool review(char **args, GError **error)
{
    arguments = args;
    return in_project(review_one, error);
}

static bool print_status(Github *github, GError **error)
{
    jv config = github->project->config;
    auto_jv repo =
        pull_check_settings(config, error) ? github_get(github, error, "%s", "") : jv_invalid();
    if (!json_ok(repo))
        return false;
    auto_jv status = jv_object();
    json_set_str(&status, "repo", json_str(repo, "full_name"));
    json_set_str(&status, "url", json_str(repo, "html_url"));
    json_set(&status, "may_push", jv_copy(json_peek(repo, "permissions.push")));
    json_update(&status, json_peek(config, "github"));
    return jsonl_print(status, error);
}

static bool status(char **, GError **error)
{
    return in_project(print_status, error);
}

/* No trouble with GitHub is a task's fault: it waits, and says for what. */
static bool work_or_wait(bool (*step)(Github *, jv *, GError **), const Project *project, jv *task,
                         GError **error)
{
    g_autoptr(GError) cause = nullptr;
    g_autoptr(Github) github = open_github(project, &cause);
    if (github && step(github, task, &cause))
        return true;
    if (error_code(cause) == OV_STOPPED)
        return fail_as(error, OV_STOPPED, "%s", cause->message);
    if (!gate_holds(*task))
        gate_wait_for_pull(task, project->config, "");
    json_set_str(task, "gate.result", cause->message);
    if (github && github->retry_at > time_now())
        json_set_time(task, "gate.check_at", github->retry_at);
    return true;
}

static bool waits_on_github(jv task)
{
    return gate_holds(task) && gate_is_on_github(json_peek(task, "gate"));
}

static bool check_gate(const Project *project, jv *task, jv *, GError **error)
{
    return work_or_wait(gates_check, project, task, error);
}

static bool gate(char **, GError **error)
{
    return stage_run(&(Stage){waits_on_github, .work = check_gate}, error);
}

static bool is_pushed(jv task)
{
    return task_state(task) == TASK_MERGING && json_has(task, "pull.message");
}

static bool advance_pull(const Project *project, jv *task, jv *, GError **error)
{
    return work_or_wait(pull_advance, project, task, error);
}

static bool pull(char **, GError **error)
{
    return stage_run(&(Stage){is_pushed, .work = advance_pull}, error);
}

static const GOptionEntry fleet_options[] = {
    OPTION_FLAG("fleet", 0, &whole_fleet, "For each project of the fleet that is on GitHub"),
    OPTION_TEXT("config", 0, "FILE", &fleet_file, "The fleet's file; implies --fleet"),
    {},
};

static const Command program = {
    .name = "ov-github",
    .summary = "Take work from GitHub issues, and land it by pull request",
    .commands = COMMANDS(
        &(Command){"status", .summary = "Try the token, and print the repository and the settings",
                   .run = status},
        &(Command){"issues", "[NUMBER...]",
                   "Print a request for each labelled issue that has no task", fleet_options,
                   .run = issues},
        &(Command){"sweep",
                   .summary =
                       "Queue those issues, print their tasks, and update labels and comments",
                   fleet_options, .run = sweep},
        &(Command){
            "follow", .summary = "Show on each issue how its task stands",
            OPTIONS(OPTION_FLAG("watch", 'w', &watching,
                                "Stay, do so as tasks move, and sweep every github.sweep_secs")),
            .run = follow},
        &(Command){
            "review", "NUMBER", "Test a pull request in the sandbox, and post a review",
            OPTIONS(
                OPTION_FLAG("approve", 0, &approving, "Approve it, if nothing speaks against it"),
                OPTION_FLAG("dry-run", 'n', &dry_run, "Print the review, and post nothing")),
            .run = review},
        &(Command){"gate", .summary = "For ov-gate: check the GitHub gates of the tasks on stdin",
                   .run = gate},
        &(Command){"pull",
                   .summary = "For ov-merge: open or merge the pull requests of the tasks on stdin",
                   .run = pull}),
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
