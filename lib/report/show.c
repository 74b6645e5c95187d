/* The digest for people, as plain text or markdown. */
#include "report/digest.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

constexpr int MOST_ITEMS = 20;
constexpr int MOST_FINDINGS = 5;
constexpr int COSTLIEST = 3;
constexpr int LINE_COLUMNS = 300;

typedef struct {
    GString *text;
    DigestFormat format;
} Sheet;

typedef enum { TITLE, HEADING, ITEM, DETAIL } LineKind;

static const char *const openings[][2] = {
    [TITLE] = {"", "# "},
    [HEADING] = {"\n", "\n## "},
    [ITEM] = {"  ", "- "},
    [DETAIL] = {"      ", "  - "},
};

G_GNUC_PRINTF(3, 4) static void say(Sheet *sheet, LineKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line = text_line(raw, LINE_COLUMNS);
    bool markdown = sheet->format == DIGEST_MARKDOWN;
    g_string_append(sheet->text, openings[kind][markdown]);
    for (const char *c = line; *c; c++) {
        if (markdown && (strchr("\\`*_[]<>&~|#", *c) || (c == line && strchr("+-", *c))))
            g_string_append_c(sheet->text, '\\');
        g_string_append_c(sheet->text, *c);
    }
    g_string_append(sheet->text, markdown && kind == HEADING ? "\n\n" : "\n");
}

static char *secs_show(jv object, const char *path)
{
    return span_show((GTimeSpan)(fmin(fmax(json_num(object, path), 0), 1e12) * SECOND));
}

static char *count_show(double count)
{
    if (count < 1e4)
        return g_strdup_printf("%.0f", count);
    return count < 1e6 ? g_strdup_printf("%.0fk", count / 1e3)
                       : g_strdup_printf("%.1fM", count / 1e6);
}

static void say_usage(Sheet *sheet, LineKind kind, const char *label, jv usage)
{
    double sent = json_num(usage, "prompt_tokens"), requests = json_num(usage, "requests");
    g_autofree char *time = secs_show(usage, "model_secs"), *in = count_show(sent);
    g_autofree char *out = count_show(json_num(usage, "completion_tokens"));
    g_autofree char *cost = g_strdup_printf(", cost %.4g", json_num(usage, "cost"));
    say(sheet, kind, "%s: %s in %.0f request%s, %s tokens in (%.0f%% cached), %s out%s", label,
        time, requests, requests == 1 ? "" : "s", in,
        sent ? 100 * json_num(usage, "cached_tokens") / sent : 0, out,
        json_num(usage, "cost") ? cost : "");
}

static void say_waiting(Sheet *sheet, jv task)
{
    g_autofree char *span = span_show(time_now() - json_time(task, "since"));
    say(sheet, DETAIL, "%s", json_str(task, "reason"));
    say(sheet, DETAIL, "for %s; next: %s", span, json_str(task, "next"));
}

static void say_failed(Sheet *sheet, jv task)
{
    say(sheet, DETAIL, "%s", json_str(task, "error"));
}

static void say_merged(Sheet *sheet, jv task)
{
    const char *commit = json_str(task, "commit");
    const char *reason = json_str(task, json_has(task, "verdict") ? "verdict.reason" : "summary");
    const char *approver = json_str(task, "approval.by");
    say(sheet, DETAIL, "%.12s%s%s%s%s", commit, *commit ? ": " : "",
        *reason ? reason : "no verdict", *approver ? "; approved by " : "", approver);
}

static void say_tasks(Sheet *sheet, const char *heading, jv tasks, void (*detail)(Sheet *, jv))
{
    int count = json_len(tasks, "");
    if (count)
        say(sheet, HEADING, "%s (%d)", heading, count);
    for (int i = 0; i < MIN(count, MOST_ITEMS); i++) {
        jv task = json_peek_item(tasks, i);
        say(sheet, ITEM, "%s %s", json_str(task, "task"), json_str(task, "title"));
        detail(sheet, task);
    }
    if (count > MOST_ITEMS)
        say(sheet, ITEM, "and %d more, which --json lists", count - MOST_ITEMS);
}

static void say_findings(Sheet *sheet, jv findings)
{
    if (json_len(findings, ""))
        say(sheet, HEADING, "Findings");
    json_each_member(findings, category, list) {
        say(sheet, ITEM, "%s (%d)", category, json_len(list, ""));
        json_each(list, finding)
            if (finding_index >= json_len(list, "") - MOST_FINDINGS)
                say(sheet, DETAIL, "%s%s%s", json_str(finding, "severity"),
                    json_has(finding, "severity") ? ": " : "", json_str(finding, "message"));
    }
}

static void say_problems(Sheet *sheet, jv problems)
{
    int shown = 0;
    if (json_len(problems, ""))
        say(sheet, HEADING, "Problems (%d)", json_len(problems, ""));
    json_each_member(problems, message, problem) {
        g_autofree char *times = g_strdup_printf("%d times: ", (int)json_int(problem, "count"));
        if (shown++ < MOST_ITEMS)
            say(sheet, ITEM, "%s%s", json_int(problem, "count") > 1 ? times : "", message);
    }
}

static int by_model_time(const void *a, const void *b)
{
    double lead =
        json_num(*(const jv *)a, "usage.model_secs") - json_num(*(const jv *)b, "usage.model_secs");
    return (lead < 0) - (lead > 0);
}

static void say_costliest(Sheet *sheet, jv digest)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(jv));
    for (int failed = 0; failed < 2; failed++)
        json_each(json_peek(digest, failed ? "failed" : "merged"), task)
            if (json_has(task, "usage"))
                g_array_append_val(tasks, task);
    g_array_sort(tasks, by_model_time);
    if (tasks->len < 2)
        return;
    say(sheet, ITEM, "Costliest tasks");
    for (guint i = 0; i < MIN(tasks->len, COSTLIEST); i++) {
        jv task = g_array_index(tasks, jv, i);
        say_usage(sheet, DETAIL, json_str(task, "task"), json_peek(task, "usage"));
    }
}

static void say_spending(Sheet *sheet, jv digest)
{
    g_autoptr(GString) stays = g_string_new(nullptr);
    json_each_member(json_peek(digest, "states"), state, secs) {
        g_autofree char *span = secs_show(secs, "");
        g_string_append_printf(stays, "%s%s %s", stays->len ? ", " : "", state, span);
    }
    if (!json_num(digest, "usage.requests") && !json_num(digest, "tests.runs"))
        return;
    say(sheet, HEADING, "Time and tokens");
    say_usage(sheet, ITEM, "Model", json_peek(digest, "usage"));
    json_each_member(json_peek(digest, "phases"), phase, usage)
        if (json_len(digest, "phases") > 1)
            say_usage(sheet, DETAIL, phase, usage);
    json_each_member(json_peek(digest, "models"), model, usage)
        if (json_len(digest, "models") > 1)
            say_usage(sheet, DETAIL, model, usage);
    g_autofree char *testing = secs_show(digest, "tests.secs");
    int runs = (int)json_int(digest, "tests.runs");
    say(sheet, ITEM, "Tests: %s in %d run%s", testing, runs, runs == 1 ? "" : "s");
    if (stays->len)
        say(sheet, ITEM, "Time in each state, over all tasks: %s", stays->str);
    say_costliest(sheet, digest);
}

char *digest_headline(jv digest)
{
    return g_strdup_printf("%s: %d merged, %d waiting for you, %d failed",
                           json_str(digest, "project"), json_len(digest, "merged"),
                           json_len(digest, "waiting"), json_len(digest, "failed"));
}

char *digest_show(jv digest, DigestFormat format)
{
    Sheet sheet = {g_string_new(nullptr), format};
    g_autofree char *headline = digest_headline(digest);
    g_autofree char *since = time_show(json_time(digest, "since"), TIME_TO_THE_MINUTE);
    say(&sheet, TITLE, "%s, since %s", headline, since);
    say_tasks(&sheet, "Waiting for you", json_peek(digest, "waiting"), say_waiting);
    say_tasks(&sheet, "Failed", json_peek(digest, "failed"), say_failed);
    say_tasks(&sheet, "Merged", json_peek(digest, "merged"), say_merged);
    say_findings(&sheet, json_peek(digest, "findings"));
    say_problems(&sheet, json_peek(digest, "problems"));
    say_spending(&sheet, digest);
    return g_string_free(sheet.text, false);
}
