/* ov-report: the digest, and metrics. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "base/past.h"
#include "base/process.h"
#include "queue/news.h"
#include "report/digest.h"
#include "report/metrics.h"
#include "task/event.h"

#include <string.h>
#include <unistd.h>

static char *since_text, *format = "text";
static gboolean as_json, as_metrics, send, is_public;
static Time since;

static bool print(const char *text, GError **error)
{
    return text && fd_write(STDOUT_FILENO, text, strlen(text), "stdout", error);
}

static bool print_digest(jv digest, GError **error)
{
    static bool is_first = true;
    if (g_str_equal(format, "json"))
        return jsonl_print(digest, error);
    g_autofree char *text =
        digest_show(digest, g_str_equal(format, "text") ? DIGEST_TEXT : DIGEST_MARKDOWN);
    bool printed = print(is_first ? "" : "\n", error) && print(text, error);
    is_first = false;
    return printed;
}

static char *last_sent_path(const Project *project)
{
    return g_build_filename(project->logs, "cursors", "digest", nullptr);
}

static Time start_of(const Project *project, Time now)
{
    g_autofree char *path = last_sent_path(project);
    g_autoptr(GString) text = send ? file_read(path, KIB, nullptr) : nullptr;
    auto_jv last = jv_string(text ? text->str : "");
    Time sent = json_time(last, "");
    return since ?: sent && sent <= now ? sent : now - DAY; /* the clock may have been put back */
}

/* It may go to a channel that many read. */
static bool send_digest(const Project *project, jv whole, GError **error)
{
    auto_jv digest = digest_redact(whole);
    g_autofree char *headline = digest_headline(digest), *text = digest_show(digest, DIGEST_TEXT);
    g_autofree char *path = last_sent_path(project);
    auto_jv event = event_new(EVENT_INFO, jv_null(), "digest", headline);
    json_set_bool(&event, "urgent", true);
    json_set_str(&event, "text", text);
    json_set(&event, "report", jv_copy(digest));
    news_tell(project, event);
    return file_write(path, json_str(digest, "until"), -1, error);
}

static bool report(const char *folder, GError **error)
{
    g_autofree char *state = g_build_filename(folder, ".overseer", nullptr);
    g_autofree char *git = g_build_filename(folder, ".git", nullptr);
    if (!file_exists(state) && !file_exists(git))
        return fail(error, "there is no project here");
    g_autoptr(Project) project = project_open_at(folder, error);
    if (!project)
        return false;
    if (as_metrics) {
        g_autofree char *metrics = metrics_text(project, error);
        return print(metrics, error);
    }
    Time now = time_now();
    auto_jv digest = digest_make(project, start_of(project, now), now, error);
    if (json_ok(digest) && is_public)
        json_assign(&digest, digest_redact(digest));
    return json_ok(digest) &&
           (!send || (project_prepare(project, error) && send_digest(project, digest, error))) &&
           print_digest(digest, error);
}

static bool read_options(char **folders, GError **error)
{
    format = as_json ? "json" : format;
    as_metrics |= g_str_equal(format, "prometheus");
    if (!g_strv_contains(ARGV("text", "markdown", "md", "json", "prometheus"), format))
        return fail_as(error, OV_MISUSE,
                       "unknown format '%s' (try text, markdown, json or prometheus)", format);
    if (as_metrics && (send || since_text || g_strv_length(folders) > 1))
        return fail_as(error, OV_MISUSE, "metrics are of one project, with no --since or --send");
    if (since_text && !time_parse_past(since_text, &since, error))
        return false;
    return since <= time_now() || fail(error, "'%s' has not come yet", since_text);
}

static bool run(char **args, GError **error)
{
    g_autofree char *here = project_find_root();
    if (!read_options(args, error))
        return false;
    bool clean = true;
    for (char **folder = *args ? args : (char *[]){here, nullptr}; *folder; folder++) {
        g_autoptr(GError) cause = nullptr;
        if (report(*folder, &cause))
            continue;
        if (error_code(cause) == OV_STOPPED)
            return fail_as(error, OV_STOPPED, "%s", cause->message);
        cli_warn("%s: %s", *folder, cause->message);
        clean = false;
    }
    return clean;
}

int main(int, char **argv)
{
    const Command program = {
        .name = "ov-report",
        .arguments = "[DIR...]",
        .summary = "Print a digest: what merged, what waits for you, what failed, and what it cost",
        .options = OPTIONS(
            OPTION_TEXT("since", 's', "WHEN", &since_text,
                        "From this time: 12h, friday, 2027-03-01 (default 24h)"),
            OPTION_TEXT("format", 'f', "NAME", &format, "text, markdown, json or prometheus"),
            OPTION_FLAG("json", 0, &as_json, "The same as --format json"),
            OPTION_FLAG("metrics", 0, &as_metrics, "The same as --format prometheus"),
            OPTION_FLAG("public", 0, &is_public,
                        "Leave out the words of party members' tasks that have not landed"),
            OPTION_FLAG("send", 0, &send,
                        "Also notify of it; the period begins where the last one sent ended")),
        .run = run,
    };
    return cli_main(&program, argv);
}
