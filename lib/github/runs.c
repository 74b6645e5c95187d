/* The runs of GitHub Actions: whether they have succeeded, and what the failed ones logged. */
#include "github/finding.h"

#include "base/text.h"

#include <string.h>

constexpr int COMMIT_DIGITS = 40;
constexpr int MAX_LOGS = 3;
constexpr int LOG_LINES = 60;
constexpr int LOG_BYTES = 4000;

/* The time that begins each line of a log, and the codes for colours. */
#define LOG_NOISE "^(\\xEF\\xBB\\xBF)?\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z ?|\\x1B\\[[\\d;]*[A-Za-z]|\\r"

void finding_clear(Finding *finding)
{
    g_clear_pointer(&finding->result, g_free);
    g_clear_pointer(&finding->feedback, g_free);
}

static bool ended_in(jv run, const char *conclusion)
{
    return json_is(run, "status", "completed") && json_is(run, "conclusion", conclusion);
}

/* Of a run or a job. One that was cancelled, or awaits a permission, says nothing of the change. */
static bool has_failed(jv run)
{
    return ended_in(run, "failure") || ended_in(run, "timed_out");
}

/* As for a required check on GitHub. */
static bool stands_in_the_way(jv run)
{
    return !ended_in(run, "success") && !ended_in(run, "skipped") && !ended_in(run, "neutral");
}

char *runs_excerpt(const GString *log)
{
    const char *mark = g_strrstr(log->str, "##[error]");
    const char *end = mark ? strchrnul(mark, '\n') : log->str + log->len, *start = end;
    for (int lines = 0; start > log->str && lines < LOG_LINES; start--)
        lines += start[-1] == '\n' && start < end;
    g_autoptr(GRegex) noise = g_regex_new(LOG_NOISE, G_REGEX_RAW | G_REGEX_MULTILINE, 0, nullptr);
    g_autofree char *plain = g_regex_replace_literal(noise, start, end - start, 0, "", 0, nullptr);
    g_autofree char *clipped = text_clip(plain, strlen(plain), LOG_BYTES);
    return g_strstrip(text_printable(clipped));
}

static bool append_logs(Github *github, jv run, GString *feedback, int *room, GError **error)
{
    auto_jv jobs =
        github_list(github, "jobs", error, "actions/runs/%.0f/jobs", json_num(run, "id"));
    json_each(jobs, job) {
        if (!has_failed(job) || (*room)-- <= 0)
            continue;
        GError *cause = nullptr;
        g_autoptr(GString) log =
            github_download(github, &cause, "actions/jobs/%.0f/logs", json_num(job, "id"));
        if (!log && error_code(cause) != OV_FAILED) {
            g_propagate_error(error, cause);
            return false;
        }
        g_autofree char *excerpt =
            log ? runs_excerpt(log) : g_strconcat("No log: ", cause->message, nullptr);
        g_clear_error(&cause);
        g_string_append_printf(feedback, "\n\n## %s: %s\n\n%s", json_str(run, "name"),
                               json_str(job, "name"), excerpt);
    }
    return json_ok(jobs);
}

static bool explain(Github *github, jv runs, Finding *finding, GError **error)
{
    g_autoptr(GString) feedback = g_string_new("The change fails in CI, on GitHub Actions.");
    int room = MAX_LOGS;
    json_each(runs, run)
        if (has_failed(run) && !append_logs(github, run, feedback, &room, error))
            return false;
    finding->feedback = g_strdup(feedback->str);
    return true;
}

/* A workflow that is started again for the same event supersedes its earlier run. */
static jv runs_of_commit(Github *github, const char *commit, GError **error)
{
    auto_jv all = github_list(github, "workflow_runs", error,
                              "actions/runs?head_sha=%s&exclude_pull_requests=true", commit);
    if (!json_ok(all))
        return jv_invalid();
    auto_jv latest = jv_object();
    json_each(all, run) {
        g_autofree char *key =
            g_strdup_printf("%.0f %s", json_num(run, "workflow_id"), json_str(run, "event"));
        if (json_is(run, "head_sha", commit) &&
            json_num(run, "id") > json_num(json_peek_member(latest, key), "id"))
            json_set_member(&latest, key, jv_copy(run));
    }
    jv runs = jv_array();
    json_each_member(latest, key, run)
        json_append(&runs, "", jv_copy(run));
    return runs;
}

static jv runs_of(Github *github, const char *ref, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(ref, nullptr, false);
    if (strlen(ref) == COMMIT_DIGITS)
        return runs_of_commit(github, escaped, error);
    jv run = github_get(github, error, "actions/runs/%s", escaped);
    return json_ok(run) ? JV_ARRAY(run) : run;
}

static char *describe(jv run)
{
    bool ended = json_is(run, "status", "completed");
    return g_strdup_printf("%s %s %s (%s)", json_str(run, "name"), ended ? "ended as" : "is",
                           json_str(run, ended ? "conclusion" : "status"),
                           json_str(run, "html_url"));
}

bool finding_of_runs(Github *github, const char *ref, bool for_debug, Finding *finding,
                     GError **error)
{
    auto_jv runs = runs_of(github, ref, error);
    if (!json_ok(runs))
        return false;
    jv worst = jv_null();
    bool succeeded = false;
    json_each(runs, run) {
        succeeded |= ended_in(run, "success");
        if (stands_in_the_way(run) && !has_failed(worst))
            worst = run;
    }
    if (!succeeded && !json_has(worst, ""))
        worst = json_peek_item(runs, 0);

    *finding = (Finding){succeeded && !json_has(worst, ""), .unseen = json_len(runs, "") == 0};
    finding->result =
        finding->unseen ? g_strdup_printf("no workflow has run on %.12s", ref) : describe(worst);
    return !has_failed(worst) || !for_debug || explain(github, runs, finding, error);
}
