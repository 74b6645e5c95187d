/* Arguments that stand unescaped between tags. A value may itself hold any of the tags, so a tag
 * counts only by what follows it. */
#include "model/tagged.h"

#include "model/call.h"
#include "model/literal.h"

#include <string.h>

typedef struct {
    const Tags *tags;
    jv function; /* that is being called */
    jv values;   /* so far */
} Arguments;

static bool begins(const char *at, const char *word)
{
    return strncmp(at, word, strlen(word)) == 0;
}

/* Whether a parameter opens here that the tool takes and the call has yet to give. */
static bool opens_next_parameter(const Arguments *arguments, const char *at)
{
    g_autofree char *key = skip_word(&at, arguments->tags->key_open) ? take_name(&at) : nullptr;
    return key && tool_parameter(arguments->function, key) &&
           !json_has(json_peek_member(arguments->values, key), "");
}

static int count_between(const char *at, const char *end, const char *word)
{
    int count = 0;
    while ((at = memmem(at, end - at, word, strlen(word))))
        count++, at++;
    return count;
}

/* The end of a whole call that the value quotes at `at`, or nullptr. What closes more values than
 * it opens is a lone opener, followed by the end of the real call. */
static const char *skip_quoted_call(const Tags *tags, const char *at)
{
    const char *close = begins(at, tags->call_open) ? strstr(at, tags->call_close) : nullptr;
    bool whole =
        close && strstr(close, tags->value_close) &&
        count_between(at, close, tags->value_close) <= count_between(at, close, tags->key_open);
    return whole ? close + strlen(tags->call_close) : nullptr;
}

/* Where the value that starts at `at` ends; nullptr if only the text's end does that. */
static const char *find_value_end(const Arguments *arguments, const char *at)
{
    const Tags *tags = arguments->tags;
    const char *before_prose = nullptr; /* the call seems to end, yet the model talks on */
    for (; (at = strchr(at, '<')); at++) {
        const char *after = skip_quoted_call(tags, at);
        if (after) {
            at = after - 1;
            continue;
        }
        after = at;
        bool closed = skip_word(&after, tags->value_close);
        if (closed ? skip_word(&after, tags->key_open)
                   : at[-1] == '\n' && opens_next_parameter(arguments, at))
            return at;
        bool ends_call = skip_word(&after, tags->call_close) || skip_word(&after, "</tool_call>");
        if ((closed || ends_call) && dialect_structure_follows(after))
            return at;
        if (ends_call && (closed || !before_prose))
            before_prose = at;
        at = closed || ends_call ? after - 1 : at;
    }
    return before_prose;
}

static bool read_argument(Scan *scan, Arguments *arguments)
{
    const Tags *tags = arguments->tags;
    skip_space(&scan->at);
    g_autofree char *key = take_name(&scan->at);
    const char *start = strstr(scan->at, tags->value_open);
    if (!key || !start || json_has(json_peek_member(arguments->values, key), ""))
        return false;
    json_set_member(&arguments->values, key, jv_string(""));

    start += strlen(tags->value_open);
    const char *end = find_value_end(arguments, start);
    scan->at = end = end ? end : start + strlen(start);
    bool closed = skip_word(&scan->at, tags->value_close);
    start += tags->layout && start < end && *start == '\n';
    end -= (tags->layout || !closed) && start < end && end[-1] == '\n';
    json_set_member(&arguments->values, key, jv_string_sized(start, end - start));
    return closed || !scan->cut;
}

jv tagged_read(Scan *scan, const Tags *tags, const char *name)
{
    Arguments arguments = {tags, tool_find(scan->tools, name), jv_object()};
    bool sound = true;
    while (sound && skip_word(&scan->at, tags->key_open))
        sound = read_argument(scan, &arguments);
    if (!sound || (!skip_word(&scan->at, tags->call_close) && scan->cut))
        json_clear(&arguments.values);
    return arguments.values;
}
