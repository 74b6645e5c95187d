/* The message of a commit that lands, and what later landings read back from its trailers.
 *
 * A trailer counts on any line of a message, so that it outlives a hook or a person who adds a
 * paragraph below it. No line that a model wrote is allowed to look like one. */
#include "merge/message.h"

#include "base/text.h"
#include "task/record.h"
#include "verify/pattern.h"

#include <string.h>

#define OURS "Overseer-"
#define TASK_TRAILER OURS "Task: "
#define TEST_TRAILER OURS "Test: "

constexpr int COLUMNS = 72;
constexpr int BODY_BYTES = 4000;

/* Breaks a line of prose at spaces. What is indented is code, and stays as it is. */
static void append_wrapped(GString *text, const char *line)
{
    do {
        const char *end = line + strlen(line);
        if (!g_ascii_isspace(*line) && g_utf8_strlen(line, -1) > COLUMNS) {
            const char *space =
                g_strrstr_len(line, g_utf8_offset_to_pointer(line, COLUMNS + 1) - line, " ");
            end = space ? space : strchrnul(line, ' ');
        }
        if (g_ascii_strncasecmp(line, OURS, strlen(OURS)) == 0)
            g_string_append(text, "> ");
        g_string_append_len(text, line, end - line);
        g_string_append_c(text, '\n');
        line = end + strspn(end, " ");
    } while (*line);
}

static void append_paragraphs(GString *text, const char *prose)
{
    g_autofree char *clipped = text_clip(prose, strlen(prose), BODY_BYTES);
    g_autofree char *printable = text_printable(clipped);
    g_auto(GStrv) lines = g_strsplit_set(g_strstrip(printable), "\n", -1);
    if (*lines && text->len)
        g_string_append_c(text, '\n');
    for (char **line = lines; *line; line++)
        append_wrapped(text, g_strchomp(*line));
}

/* On GitHub, "fixes #7" in a commit closes that issue. A task made of an issue may close only its
 * own, which ov-github sees to. */
static char *without_closings(const char *prose)
{
    return pattern_replace(
        prose, "(?i)\\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\\s+(?=\\S*(#|/issues/)\\d)", "see ");
}

char *message_text(jv task)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    const char *title = json_str(task, "title"), *summary = json_str(task, "summary");
    if (json_bool(task, "landing.message_refused") && *summary) {
        g_auto(GStrv) parts = g_strsplit(summary, "\n", 2);
        append_paragraphs(text, parts[0]);
        append_paragraphs(text, parts[1] ? parts[1] : "");
    } else if (json_has(task, "resolves.message")) {
        g_string_append(text, json_str(task, "resolves.message"));
    } else {
        g_autofree char *subject = text_line(title, COLUMNS);
        append_paragraphs(text, *subject ? subject : task_id(task));
        if (text_columns(title) > COLUMNS)
            append_paragraphs(text, title);
        g_auto(GStrv) asked = g_strsplit(json_str(task, "description"), "\n\n", 2);
        bool is_private = json_has(task, "author"); /* a party member's prompt */
        const char *body = *summary || !*asked || is_private ? summary : *asked;
        const char *parts = json_str(task, "subtasks.landed");
        append_paragraphs(text, parts);
        if (g_ascii_strcasecmp(body, title) != 0 && !g_str_equal(body, parts))
            append_paragraphs(text, body);
    }
    return json_has(task, "issue") ? without_closings(text->str) : g_strdup(text->str);
}

static void append_trailer(GString *text, const char *key, const char *value)
{
    g_autofree char *line = text_line(value, 4 * COLUMNS);
    if (*line)
        g_string_append_printf(text, "%s%s\n", key, line);
}

/* A command has to come back exactly, so one that a line cannot hold is written as JSON. */
static void append_test(GString *text, jv test)
{
    const char *command = json_str(test, "");
    g_autofree char *plain = text_line(command, G_MAXINT), *json = json_dump(test);
    if (*command)
        g_string_append_printf(text, TEST_TRAILER "%s\n",
                               g_str_equal(plain, command) && *command != '"' ? plain : json);
}

/* Forges show a co-author only if there is an address. */
static void append_author(GString *text, jv author)
{
    const char *name = json_str(author, "name"), *email = json_str(author, "email");
    g_autofree char *whole = g_strdup_printf("%s <%s>", name, email);
    append_trailer(text, *email ? "Co-authored-by: " : "Requested-by: ", *email ? whole : name);
}

/* Every landing runs test.command, even one that was set after the task had its verdict. */
static void append_verdict(GString *text, jv verdict, jv config)
{
    const char *reason = json_str(verdict, "reason");
    if (strstr(reason, "there is no test.command") && *json_str(config, "test.command"))
        reason = "test.command was set after the change was held, and first run as it landed";
    append_trailer(text, OURS "Verdict: ", reason);
}

char *message_with_trailers(const char *text, jv task, jv config)
{
    auto_jv present = message_read(text);
    if (json_lists(present, "tasks", task_id(task)))
        return g_strdup(text);

    GString *message = g_string_new(text);
    g_string_append(message, g_str_has_suffix(text, "\n") ? "\n" : "\n\n");
    jv parents = json_peek(task, "resolves.tasks");
    json_each(parents, id)
        append_trailer(message, TASK_TRAILER, json_str(id, ""));
    append_trailer(message, TASK_TRAILER, task_id(task));
    append_trailer(message, OURS "Undoes: ", json_str(task, "undoes"));
    append_test(message, json_peek(task, "test"));
    /* A resolution's own verdict only compares it with a tree full of markers. */
    g_autofree char *resolved = json_join(task, "resolves.files", ", ");
    if (json_is(task, "verdict.commit", json_str(task, "head")))
        append_verdict(message, json_peek(task, *resolved ? "resolves.verdict" : "verdict"),
                       config);
    append_trailer(message, OURS "Conflicts: ", resolved);
    if (task_is_approved(task))
        append_trailer(message, OURS "Approved-By: ", json_str(task, "approval.by"));
    append_author(message, json_peek(task, "author"));
    return g_string_free(message, false);
}

jv message_read(const char *message)
{
    jv facts = jv_object();
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, TASK_TRAILER))
            json_append(&facts, "tasks", jv_string(g_strchomp(*line + strlen(TASK_TRAILER))));
        if (!g_str_has_prefix(*line, TEST_TRAILER))
            continue;
        const char *test = *line + strlen(TEST_TRAILER);
        auto_jv quoted = *test == '"' ? json_parse(test, -1, nullptr) : jv_string(test);
        json_set_str(&facts, "test", json_str(quoted, ""));
    }
    return facts;
}
