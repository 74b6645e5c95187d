/* A failing run, put into few words for the model. */
#include "verify/feedback.h"

#include "base/text.h"
#include "verify/pattern.h"
#include "verify/results.h"
#include "verify/run.h"

#include <string.h>

constexpr int FIRST = 3;
constexpr int NAME_COLUMNS = 120;
constexpr int OUTPUT_BYTES = 2500;
constexpr int LEAST_ECHO = 5; /* lines */

char *feedback_names(jv names)
{
    GString *text = g_string_new(nullptr);
    int count = json_len(names, "");
    for (int i = 0; i < MIN(count, FIRST); i++) {
        g_autofree char *name = text_line(json_str(json_peek_item(names, i), ""), NAME_COLUMNS);
        g_string_append_printf(text, "%s%s", i ? ", " : "", name);
    }
    if (count > FIRST)
        g_string_append_printf(text, " and %d more", count - FIRST);
    return g_string_free(text, false);
}

char *feedback_ending(jv run)
{
    g_autofree char *command = text_line(json_str(run, "command"), NAME_COLUMNS);
    if (json_bool(run, "timed_out"))
        return g_strdup_printf("`%s` did not end within test.timeout_secs", command);
    if (run_is_empty(run))
        return g_strdup_printf("`%s` ran no test", command);
    if (json_int(run, "status"))
        return g_strdup_printf("`%s` exited with status %d", command, (int)json_int(run, "status"));
    if (json_bool(run, "unfinished"))
        return g_strdup_printf("`%s` quit before its tests had all run", command);
    return g_strdup_printf("`%s` reported failing tests", command);
}

static jv failing_in(jv run)
{
    jv names = jv_array(), tests = json_peek(run, "tests");
    json_each_member(tests, name, status)
        if (json_is(status, "", "failed"))
            json_append(&names, "", jv_string(name));
    return names;
}

char *feedback_example(jv run)
{
    auto_jv names = failing_in(run);
    const char *name = json_str(json_peek_item(names, 0), ""), *detail = results_detail(run, name);
    g_autoptr(GMatchInfo) last = pattern_find(detail ?: "", "(?m)^[^\\w\\n]*+(\\w.*+)\\W*+\\z");
    g_autofree char *last_line = last ? g_match_info_fetch(last, 1) : nullptr;
    g_autofree char *example = g_strjoin(": ", name, last_line, nullptr);
    return text_line(example, 200);
}

/* Appends `detail` without its long runs of lines that `text` has, such as the source of a test
 * that is run with several sets of parameters. */
static void append_news(GString *text, const char *detail)
{
    g_auto(GStrv) before = g_strsplit(text->str, "\n", -1), lines = g_strsplit(detail, "\n", -1);
    for (char **line = lines; *line;) {
        int echo = 0;
        while (line[echo] && g_strv_contains((const char **)before, line[echo]))
            echo++;
        g_string_append_printf(text, "\n%s", echo < LEAST_ECHO ? *line : "[as above]");
        line += echo < LEAST_ECHO ? 1 : echo;
    }
}

char *feedback_failures(jv run, jv names)
{
    auto_jv wanted = json_len(names, "") ? jv_copy(names) : failing_in(run);
    g_autoptr(GString) text = g_string_new(nullptr);
    int count = json_len(wanted, ""), shown = 0;
    for (int i = 0; i < count && shown < FIRST; i++) {
        const char *name = json_str(json_peek_item(wanted, i), "");
        const char *detail = results_detail(run, name);
        if (!detail)
            continue;
        g_string_append_printf(text, "%sFAILED %s", shown++ ? "\n\n" : "", name);
        append_news(text, detail);
    }
    if (!shown || json_bool(run, "timed_out")) {
        const char *output = json_str(run, "output");
        return g_strchomp(text_clip(output, strlen(output), OUTPUT_BYTES));
    }
    if (count > shown)
        g_string_append_printf(text, "\n\n(and %d more)", count - shown);
    return g_strdup(text->str);
}
