/* Text that a server would take for a template's own token. */
#include "model/marks.h"

#define DOT "·"
/* What follows the bracket and any dots: ChatML, Llama, DeepSeek and harmony; Gemma; Mistral. */
#define MARK                                                                                       \
    "(?=" DOT "*(?:[|｜][\\w▁.-]+[|｜]?>|\\w+\\|>|(?:start|end)_of_turn>"                      \
    "|/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)]))"

static jv replace(GRegex **regex, const char *pattern, jv value, const char *by)
{
    if (!*regex)
        *regex = g_regex_new(pattern, 0, 0, NULL);
    g_autofree char *text = json_dump(value);
    g_autofree char *changed = g_regex_replace(*regex, text, -1, 0, by, 0, NULL);
    return changed && !g_str_equal(changed, text) ? json_parse(changed, -1, NULL) : jv_copy(value);
}

jv marks_hide(jv value)
{
    static GRegex *regex;
    return replace(&regex, "[<[]" MARK, value, "\\0" DOT);
}

jv marks_restore(jv value)
{
    static GRegex *regex;
    return replace(&regex, "([<[])" DOT MARK, value, "\\1");
}
