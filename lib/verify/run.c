/* One run of a test command on a commit, in the sandbox, cached in .overseer/runs/. */
#include "verify/run.h"

#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"
#include "base/time.h"
#include "sandbox/sandbox.h"
#include "task/event.h"
#include "verify/paths.h"
#include "verify/pattern.h"
#include "verify/results.h"
#include "verify/setup.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t OUTPUT_READ = 64 * MIB;
constexpr size_t OUTPUT_KEPT = 32 * KIB;
/* A failure may be the machine's, and the user may have mended that since. */
constexpr Time LIFE_OF_A_FAILURE = HOUR;
constexpr Time LIFE_OF_A_RUN = 7 * DAY;
/* Past this many, none is kept for longer than a failure is. */
constexpr int MOST_RUNS = 2000;

/* Where runners leave JUnit XML, if the command names no file. */
#define REPORTS                                                                                    \
    "{,*/}{,reports/,test-reports/,test-results/,test-results/*/,build/test-results/*/,"           \
    "target/surefire-reports/,target/nextest/*/}*.xml"

void runner_clear(Runner *runner)
{
    g_clear_pointer(&runner->tree, tree_release);
}

bool run_is_green(jv run)
{
    return json_int(run, "status") == 0 && !json_bool(run, "timed_out") &&
           !json_bool(run, "unfinished") && json_int(run, "failed") == 0;
}

bool run_is_empty(jv run)
{
    constexpr int PYTHON_FOUND_NO_TESTS = 5;
    gint64 status = json_int(run, "status");
    return json_has(run, "count") && json_int(run, "count") == 0 && !json_bool(run, "unfinished") &&
           (status == 0 || status == PYTHON_FOUND_NO_TESTS ||
            strstr(json_str(run, "output"), "No tests found"));
}

/* The cache. */

static char *key_of(Runner *runner, const char *commit, const char *command, int take,
                    GError **error)
{
    jv config = runner->repo->project->config;
    g_autofree char *tree = repo_tree_id(runner->repo, commit, error);
    g_autofree char *stamp = tree ? setup_stamp(runner->repo, error) : nullptr;
    if (!stamp)
        return nullptr;
    g_autofree char *grants = json_dump(json_peek(config, "sandbox"));
    g_autofree char *facts =
        g_strdup_printf("%s %s %d %d %g %s %s", tree, stamp, take, runner->repo->is_secluded,
                        json_num(config, "test.timeout_secs"), grants, command);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
}

static GTimeSpan age_of(const char *path)
{
    struct stat status;
    return stat(path, &status) < 0 ? G_MAXINT64 : ABS(time_now() - status.st_mtime * SECOND);
}

static jv recall(const Project *project, const char *key)
{
    g_autofree char *path = project_path(project, "runs/%s", key);
    g_autoptr(GString) text = file_read(path, OUTPUT_READ, nullptr);
    auto_jv run = text ? json_parse(text->str, (gssize)text->len, nullptr) : jv_invalid();
    bool fresh = json_has(run, "status") &&
                 age_of(path) < (run_is_green(run) ? LIFE_OF_A_RUN : LIFE_OF_A_FAILURE);
    return fresh ? jv_copy(run) : jv_null();
}

static void prune(const Project *project)
{
    g_autofree char *folder = project_path(project, "runs");
    g_auto(GStrv) keys = folder_list(folder);
    GTimeSpan life = g_strv_length(keys) > MOST_RUNS ? LIFE_OF_A_FAILURE : LIFE_OF_A_RUN;
    for (char **key = keys; *key; key++) {
        g_autofree char *path = g_build_filename(folder, *key, nullptr);
        if (age_of(path) > life)
            unlink(path);
    }
}

static bool remember(const Project *project, jv run, GError **error)
{
    g_autofree char *path = project_path(project, "runs/%s", json_str(run, "key"));
    g_autofree char *text = json_dump(run);
    if (g_str_has_prefix(json_str(run, "key"), "00")) /* once in 256 runs is enough */
        prune(project);
    return file_write(path, text, -1, error);
}

bool runner_replace(Runner *runner, jv run, jv truer, GError **error)
{
    auto_jv kept = jv_copy(truer);
    json_set_str(&kept, "key", json_str(run, "key"));
    return remember(runner->repo->project, kept, error);
}

void runner_forget(Runner *runner, jv run)
{
    g_autofree char *path = project_path(runner->repo->project, "runs/%s", json_str(run, "key"));
    unlink(path);
}

jv runner_recall(Runner *runner, const char *commit, const char *command, GError **error)
{
    g_autofree char *key = key_of(runner, commit, command, 0, error);
    return key ? recall(runner->repo->project, key) : jv_invalid();
}

/* Reading what a run left. */

/* A report counts if this run wrote it: not one that is committed, old, or a link to elsewhere. */
static bool add_report(jv *results, const Tree *tree, const char *path, Time began)
{
    g_autofree char *root = realpath(tree->path, nullptr);
    g_autofree char *real = realpath(path, nullptr);
    struct stat status;
    if (!root || !real || !g_str_has_prefix(real, root) || real[strlen(root)] != '/' ||
        stat(real, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec / 1000 < began - SECOND / 100)
        return false;
    g_autoptr(GString) committed = repo_read(tree->repo, tree->commit, real + strlen(root) + 1);
    g_autoptr(GString) xml = committed ? nullptr : file_read(real, OUTPUT_READ, nullptr);
    return xml && results_add_junit(results, xml->str);
}

static bool add_reports(jv *results, const Tree *tree, const char *command, Time began)
{
    g_autoptr(GMatchInfo) match = pattern_find(command, "[^ \t\n='\"<>]+\\.xml\\b");
    g_autofree char *named = match ? g_match_info_fetch(match, 0) : nullptr;
    g_auto(GStrv) paths = path_glob(tree->path, named ? named : REPORTS);
    bool added = false;
    for (char **path = paths; *path; path++)
        added |= add_report(results, tree, *path, began);
    return added;
}

static jv results_of(const Tree *tree, const char *command, const char *output, Time began)
{
    auto_jv printed = results_read(output), reported = jv_object();
    if (json_bool(printed, "listed") ||
        !(add_reports(&reported, tree, command, began) ||
          (g_str_has_prefix(output, "<") && results_add_junit(&reported, output))))
        return jv_copy(printed);
    results_finish(&reported);
    return jv_copy(reported);
}

/* Running. */

static bool take_tree_to(Runner *runner, const char *commit, GError **error)
{
    if (runner->tree)
        return tree_reset(runner->tree, commit, error);
    return (runner->tree = setup_judge_tree(runner->repo, commit, error)) != nullptr;
}

static void show_activity(const char *command)
{
    auto_jv news = JV_OBJECT(jv_string("tool"), jv_string(command));
    pulse_report(news);
}

static jv run_afresh(Runner *runner, const char *commit, const char *command, GError **error)
{
    const Project *project = runner->repo->project;
    if (!take_tree_to(runner, commit, error))
        return jv_invalid();
    Sandbox sandbox = {.project = project,
                       .tree = runner->tree->path,
                       .own_tools = true,
                       .variables = results_variables};
    Process tests = {
        .argv = ARGV("sh", "-c", command),
        .merge_stderr = true,
        .output_limit = OUTPUT_READ,
        .timeout_secs = (int)json_int(project->config, "test.timeout_secs"),
    };
    Time began = time_now(), started = time_steady();
    g_auto(Outcome) outcome = {};
    show_activity(command);
    bool ran = sandbox_run(&sandbox, &tests, &outcome, error);
    show_activity("");
    if (!ran)
        return jv_invalid();
    if (outcome.status && disk_is_full(runner->tree->path, "")) {
        fail_as(error, OV_LATER, "the tests failed, but the disk is full");
        return jv_invalid();
    }

    g_autofree char *output = results_plain(outcome.out);
    g_autofree char *kept = text_clip(output, strlen(output), OUTPUT_KEPT);
    jv run = results_of(runner->tree, command, output, began);
    json_set_str(&run, "command", command);
    json_set_num(&run, "status", outcome.status);
    json_set_bool(&run, "timed_out", outcome.timed_out);
    json_set_str(&run, "output", kept);

    auto_jv event = event_new(EVENT_DEBUG, jv_null(), "test-run", command);
    json_set_str(&event, "commit", commit);
    json_set_num(&event, "status", outcome.status);
    json_set_num(&event, "secs", (double)(time_steady() - started) / SECOND);
    event_write(project, event);
    return run;
}

jv runner_run(Runner *runner, const char *commit, const char *command, int take, GError **error)
{
    const Project *project = runner->repo->project;
    g_autofree char *key = key_of(runner, commit, command, take, error);
    auto_jv run = key ? recall(project, key) : jv_invalid();
    if (jv_get_kind(run) != JV_KIND_NULL)
        return jv_copy(run);
    if (!json_assign(&run, run_afresh(runner, commit, command, error)))
        return jv_invalid();
    json_set_str(&run, "key", key);
    return remember(project, run, error) ? jv_copy(run) : jv_invalid();
}
