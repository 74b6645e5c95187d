/* Text that a server would take for a template's own token. */
#include "model/marks.h"

#include <string.h>

#define DOT "·"
/* What follows the bracket and any dots: ChatML, Llama, DeepSeek and harmony; Gemma; Mistral. */
#define MARK                                                                                       \
    "(?=" DOT "*(?:[|｜][\\w▁.-]+[|｜]?>|\\w+\\|>|(?:start|end)_of_turn>"                          \
    "|/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)]))"

/* The whole history passes through here for each request, and next to none of it changes. */
static jv replace(const GRegex *regex, jv value, const char *by)
{
    jv result = jv_copy(value);
    json_each(value, item)
        result = jv_array_set(result, item_index, replace(regex, item, by));
    json_each_member(value, key, member)
        json_set_member(&result, key, replace(regex, member, by));
    const char *text = json_str(value, "");
    if (strpbrk(text, "<[") && g_regex_match(regex, text, 0, nullptr)) {
        g_autofree char *changed = g_regex_replace(regex, text, -1, 0, by, 0, nullptr);
        json_assign(&result, jv_string(changed ?: text));
    }
    return result;
}

jv marks_hide(jv value)
{
    static GRegex *regex;
    regex = regex ?: g_regex_new("[<[]" MARK, 0, 0, nullptr);
    return replace(regex, value, "\\0" DOT);
}

jv marks_restore(jv value)
{
    static GRegex *regex;
    regex = regex ?: g_regex_new("([<[])" DOT MARK, 0, 0, nullptr);
    return replace(regex, value, "\\1");
}
