/* A task in words. */
#include "story.h"

#include "base/process.h"

#include <string.h>

constexpr int BRIEF_LINES = 3;
constexpr int STREAMING_LINES = 6;

static void add_part(Page *page, const char *label, Style style, const char *text, int lines)
{
    g_autofree char *lead = g_strdup_printf("%-9s", label);
    if (*text)
        page_add(page, (Paragraph){lead, style, .most_lines = lines}, text);
}

/* With titles in place of the ids of tasks. */
static char *titled(const Scene *scene, const char *text)
{
    GString *told = g_string_new(text);
    json_each_member(scene->rows, id, row)
        if (strstr(text, id))
            g_string_replace(told, id, json_str(row, "title"), 0);
    return g_string_free(told, false);
}

void story_opening(Page *page, const Scene *scene, jv row, int lines)
{
    jv record = json_peek_member(scene->records, task_id(row));
    jv live = json_peek_member(scene->lives, task_id(row));
    const char *plan = json_str(*json_str(live, "plan") ? live : record, "plan");
    const char *asked = json_str(record, "description");
    g_autofree char *files = json_join(row, "files", ", ");
    g_autofree char *ids = json_join(row, "dependencies", "\n"), *after = titled(scene, ids);
    int share = lines ? MAX(lines / 4, 1) : 0;
    if (json_bool(row, "private"))
        page_add(page, (Paragraph){.style = DIM}, "Only its author and the host see this task.");
    if (!lines || !*plan) {
        if (!lines || cells_of(json_str(row, "title")) > page->width / 2)
            add_part(page, "Title", BLUE, json_str(row, "title"), share);
        add_part(page, "Asked", BLUE, asked, json_is(row, "needs", "admission") ? lines : share);
        add_part(page, "Files", BLUE, files, share);
        add_part(page, "Scope", BLUE, json_str(row, "complexity"), share);
        add_part(page, "After", BLUE, after, share);
    }
    add_part(page, "Plan", BLUE, plan, share);
}

/* Results come after all the calls of a reply, in the same order. */
static jv result_of(jv steps, int call)
{
    int first = call, results = call;
    while (first && json_is(json_peek_item(steps, first - 1), "kind", "call"))
        first--;
    while (json_is(json_peek_item(steps, results), "kind", "call"))
        results++;
    for (int i = results; i <= results + call - first; i++)
        if (!json_is(json_peek_item(steps, i), "kind", "result"))
            return jv_null();
    return json_peek_item(steps, results + call - first);
}

static void add_call(Page *page, jv call, jv result, bool brief)
{
    bool failed = json_bool(result, "failed");
    bool ran = json_has(result, "") || json_is(call, "tool", "done");
    const char *mark = failed ? "✗" : ran ? "✓" : "›";
    Style style = failed ? RED : ran ? GREEN : CYAN;
    g_autofree char *lead = g_strdup_printf("%s %-6.24s ", mark, json_str(call, "tool"));
    page_add(page, (Paragraph){lead, style, .most_lines = brief}, json_str(call, "text"));
    /* A command's news is at its end. */
    int lines = !brief ? 0 : json_is(call, "tool", "run") ? -2 : 1;
    bool is_routine =
        !failed && g_strv_contains(ARGV("read", "edit", "write"), json_str(call, "tool"));
    if (*json_str(result, "text") && !(brief && is_routine))
        page_add(page, (Paragraph){"         ", .style = DIM, .most_lines = lines},
                 json_str(result, "text"));
}

static void add_words(Page *page, const char *kind, const char *text, int lines)
{
    Paragraph how = {"  ", .most_lines = lines};
    if (g_str_equal(kind, "thinking"))
        how = (Paragraph){"· ", MAGENTA, THOUGHT, .most_lines = lines};
    else if (g_str_equal(kind, "note"))
        how = (Paragraph){"→ ", YELLOW, DIM, .most_lines = lines};
    else if (g_str_equal(kind, "phase"))
        how = (Paragraph){"── ", DIM, BOLD, .most_lines = 1};
    text += strspn(text, " \n");
    if (*text)
        page_add(page, how, text);
}

static void add_streaming(Page *page, jv live, bool brief)
{
    int lines = brief ? -STREAMING_LINES : 0;
    add_words(page, "thinking", json_str(live, "thinking"), lines);
    add_words(page, "text", json_str(live, "text"), lines);
    g_autofree char *lead = g_strdup_printf("› %-6.24s ", json_str(live, "call"));
    if (*json_str(live, "call"))
        page_add(page, (Paragraph){lead, CYAN, DIM, lines / 2, true}, json_str(live, "arguments"));
    else if (*json_str(live, "tool") && !json_is(live, "stage", "ov-agent"))
        page_add(page, (Paragraph){"› test   ", CYAN, .most_lines = brief}, json_str(live, "tool"));
}

void story_steps(Page *page, const Scene *scene, jv row, int lines)
{
    jv steps = json_peek_member(scene->steps, task_id(row));
    jv live = json_peek_member(scene->lives, task_id(row));
    int count = json_len(steps, "");
    for (int i = lines ? MAX(count - 3 * lines, 0) : 0; i < count; i++) {
        jv step = json_peek_item(steps, i);
        if (json_is(step, "kind", "call"))
            add_call(page, step, result_of(steps, i), lines);
        else if (!json_is(step, "kind", "result"))
            add_words(page, json_str(step, "kind"), json_str(step, "text"),
                      lines ? BRIEF_LINES : 0);
    }
    if (json_bool(live, "running"))
        add_streaming(page, live, lines);
}

void story_ending(Page *page, const Scene *scene, jv row, int lines)
{
    g_autofree char *waiting = titled(scene, json_str(row, "waiting"));
    int share = lines ? MAX(lines / 2, 1) : 0;
    g_autofree char *commit = g_strndup(json_str(row, "commit"), 12);
    if (json_is(row, "needs", "approval") || task_state(row) == TASK_COMPLETED)
        add_part(page, "Change", BLUE, json_str(row, "summary"), share);
    if (*json_str(row, "question"))
        add_part(page, "Asks", YELLOW, json_str(row, "question"), share);
    else
        add_part(page, "Now", YELLOW, waiting, share);
    add_part(page, "Error", RED, json_str(row, "error"), share);
    add_part(page, json_has(row, "parent_task_id") ? "Commit" : "Landed", GREEN, commit, share);
}

void story_diff(Page *page, const char *diff)
{
    g_auto(GStrv) lines = g_strsplit(*diff ? diff : "No change yet.", "\n", -1);
    bool in_header = true;
    for (char **line = lines; *line; line++) {
        in_header = g_str_has_prefix(*line, "diff ") || (in_header && **line != '@');
        Style style = in_header       ? BOLD
                      : **line == '@' ? CYAN
                      : **line == '+' ? GREEN
                      : **line == '-' ? RED
                                      : PLAIN;
        page_add(page, (Paragraph){.style = style, .verbatim = true}, *line);
    }
}
