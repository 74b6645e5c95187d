/* Markdown that we read from GitHub, and that we write there. */
#include "github/markdown.h"

#include "base/process.h"
#include "base/text.h"
#include "task/record.h"
#include "verify/feedback.h"

#include <string.h>

#define BEGIN "<!-- overseer: evidence -->"
#define END "<!-- overseer: end -->"
constexpr int QUOTE_BYTES = 6000;

char *markdown_visible(const char *markdown)
{
    g_autoptr(GRegex) hidden = g_regex_new(
        "(^ {0,3}(`{3,}+|~{3,}+)[^`\\n]*+\\n.*?^ {0,3}\\2|`[^`\\n]++`)|<!--.*?(?:-->|\\z)",
        G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, nullptr);
    g_autofree char *shown = g_regex_replace(hidden, markdown, -1, 0, "\\1", 0, nullptr);
    return g_strstrip(text_printable(shown ?: ""));
}

void markdown_quote(GString *page, const char *lead, const char *text)
{
    g_autofree char *clipped = text_clip(text, strlen(text), QUOTE_BYTES);
    g_autofree char *plain = g_strstrip(text_printable(clipped));
    size_t ticks = 3;
    for (const char *next = plain; (next = strchr(next, '`')); next += strspn(next, "`"))
        ticks = MAX(ticks, strspn(next, "`") + 1);
    g_autofree char *fence = g_strnfill(ticks, '`');
    if (*plain)
        g_string_append_printf(page, "%s%s%stext\n%s\n%s\n\n", lead, *lead ? "\n\n" : "", fence,
                               plain, fence);
}

void markdown_verdict(GString *page, jv verdict)
{
    g_autoptr(GString) text = g_string_new(json_str(verdict, "reason"));
    if (json_int(verdict, "tests.count"))
        g_string_append_printf(text, "\nran: %d", (int)json_int(verdict, "tests.count"));
    for (const char *const *list = ARGV("fixed", "broken", "vanished", "flaky", "failing"); *list;
         list++) {
        g_autofree char *names = feedback_names(json_peek(json_peek(verdict, "tests"), *list));
        if (*names)
            g_string_append_printf(text, "\n%s: %s", *list, names);
    }
    markdown_quote(page, "The tests, run in a sandbox:", text->str);
}

void markdown_line_comment(GString *text, jv comment)
{
    /* A hunk ends with the line that was commented on. Its number may have changed since. */
    const char *line = strrchr(json_str(comment, "diff_hunk"), '\n');
    gint64 number = json_int(comment, "line") ?: json_int(comment, "original_line");
    g_autofree char *body = markdown_visible(json_str(comment, "body"));
    g_string_append_printf(text, "\n\n%s", json_str(comment, "path"));
    if (number)
        g_string_append_printf(text, ":%" G_GINT64_FORMAT, number);
    if (line && line[1])
        g_string_append_printf(text, "\n> %s", g_utf8_next_char(line + 1));
    g_string_append_printf(text, "\n%s", body);
}

static void append_evidence(GString *page, jv task)
{
    g_autofree char *resolved = json_join(task, "resolves.files", "\n");
    g_string_append_printf(page, BEGIN "\n### Evidence for %.12s\n\n",
                           json_str(task, "pull.commit"));
    markdown_quote(page, "> [!WARNING]\n> **Low confidence.** Check how the conflict was resolved:",
                   json_str(task, "pull.doubts"));
    markdown_verdict(page, json_peek(task, *resolved ? "resolves.verdict" : "verdict"));
    markdown_quote(page, "The request's own test:", json_str(task, "test"));
    markdown_quote(page,
                   "Conflicts were resolved in these files, and the tests run again:", resolved);
    if (json_is(task, "review.commit", json_str(task, "head")))
        markdown_quote(page, "Overseer's review:", json_str(task, "review.reason"));
    if (task_is_approved(task))
        markdown_quote(page, "Approved in Overseer by:", json_str(task, "approval.by"));
    g_string_append_printf(page, "Written by a model, as Overseer's task `%s`.\n" END,
                           task_id(task));
}

char *markdown_of_pull(jv task, const char *old)
{
    GString *page = g_string_new(nullptr);
    if (old) {
        const char *begin = strstr(old, BEGIN), *end = begin ? g_strrstr(begin, END) : nullptr;
        g_string_append_len(page, old, end ? begin - old : -1);
        g_string_append(page, end || !*old ? "" : "\n\n");
        append_evidence(page, task);
        g_string_append(page, end ? end + strlen(END) : "");
        return g_string_free(page, false);
    }
    /* The body of the commit's message lies between its subject and its trailers. */
    const char *message = json_str(task, "pull.message"), *body = strchrnul(message, '\n');
    const char *trailers = strstr(body, "\nOverseer-Task: ");
    g_autofree char *summary = g_strndup(body, trailers ? (size_t)(trailers - body) : strlen(body));
    g_autoptr(GString) unmarked = g_string_new(summary);
    g_string_replace(unmarked, BEGIN, "<!-- -->", 0);
    markdown_quote(page, "", unmarked->str);
    if (json_has(task, "pull.closes"))
        g_string_append_printf(page, "Closes #%.0f.\n\n", json_num(task, "pull.closes"));
    append_evidence(page, task);
    return g_string_free(page, false);
}
