/* A reply's text, taken apart into thoughts, prose and calls. */
#include "model/rescue.h"

#include "model/dialect.h"
#include "model/literal.h"

#include <string.h>

static void move_thoughts(GString *content, const char *start, const char *closer,
                          GString *reasoning)
{
    const char *end = strstr(start, closer);
    const char *rest = end = end ? end : content->str + content->len;
    g_string_append_len(reasoning, start, end - start);
    skip_word(&rest, closer);
    skip_space(&rest);
    g_string_erase(content, 0, rest - content->str);
}

void rescue_thoughts(GString *content, GString *reasoning)
{
    static const char *const pairs[][2] = {
        {"<think>", "</think>"},
        {"[THINK]", "[/THINK]"},
        {"<|channel|>analysis<|message|>", "<|end|>"},
    };
    const char *start = content->str;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (skip_word(&start, pairs[i][0]))
            return move_thoughts(content, start, pairs[i][1], reasoning);

    /* Some templates open the block themselves. A closer behind a fence or a call is a file's. */
    const char *closer = strstr(start, "</think>\n");
    g_autofree char *before = closer ? g_strndup(start, closer - start) : nullptr;
    if (before && !reasoning->len && !strstr(before, "```") &&
        !g_regex_match_simple("<[^ <>]*(call|function|invoke)|\"name\"|\\[TOOL_", before, 0, 0))
        move_thoughts(content, start, "</think>", reasoning);
}

typedef struct {
    Scan scan;
    GString *prose;
    const char *start;
    const char *barren; /* no run of bare calls that starts before here ends the text */
    size_t settled;     /* the length of `prose` at the last call */
} Reading;

static const char *line_end(const char *at)
{
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

/* The end of the fenced block or quoted line that starts on the line at `at`; else `at`. */
static const char *skip_quoted_lines(const char *at)
{
    const char *mark = at + strspn(at, " \t");
    size_t width = strspn(mark, *mark == '~' ? "~" : "`");
    if (*mark == '>')
        return line_end(at);
    if (width < 3 || memchr(mark + width, '`', line_end(mark) - mark - width))
        return at;
    for (at = line_end(at); *at; at = line_end(at)) {
        const char *closer = at + strspn(at, " \t");
        size_t length = strspn(closer, *mark == '~' ? "~" : "`");
        if (length >= width && strchr("\r\n", closer[length + strspn(closer + length, " ")]))
            return line_end(at);
    }
    return at;
}

/* The end of the `code` that starts at `at`, or of the one character there. */
static const char *skip_span(const char *at)
{
    size_t width = strspn(at, "`");
    const char *closer = width ? memmem(at + width, line_end(at) - at - width, at, width) : nullptr;
    return closer ? closer + width : at + MAX(width, 1);
}

static bool announces_example(const GString *prose)
{
    g_autofree char *text = g_strchomp(g_strdup(prose->str));
    const char *line = strrchr(text, '\n');
    return g_regex_match_simple(
        "\\b(example|e\\.g\\.|for instance|looks? like( this)?)( call)?[:,]?$", line ? line : text,
        G_REGEX_CASELESS, 0);
}

static bool is_over(const char *at)
{
    do
        skip_space(&at);
    while (dialect_skip_markup(&at));
    return !*at;
}

/* Small models often give the call first, and their reasons below it. */
static bool opens_text(const Reading *reading)
{
    const char *after = reading->scan.at + strspn(reading->scan.at, " \t\r");
    return is_over(reading->prose->str) && (*after == '\n' || reading->scan.at[-1] == '\n') &&
           !g_regex_match_simple("\\A\\s*(that|this) is (how|what|an example)", after,
                                 G_REGEX_CASELESS, 0);
}

/* Calls with no markup count only in a run that opens or ends the text. */
static bool take_bare_calls(Reading *reading)
{
    Scan *scan = &reading->scan;
    const char *first = scan->at + strspn(scan->at, " \t");
    if (scan->at < reading->barren || !strchr("{[`", *first) || json_len(scan->drafts, ""))
        return false;
    const char *start = scan->at;
    while (dialect_read_bare(scan))
        reading->barren = scan->at;
    if (scan->at > start &&
        (is_over(scan->at) ? !announces_example(reading->prose) : opens_text(reading)))
        return true;
    scan->at = start;
    json_assign(&scan->drafts, jv_array());
    return false;
}

/* A call with words on both sides of it, on its own line, is being talked about. */
static bool take_marked_call(Reading *reading)
{
    Scan *scan = &reading->scan, trial = {scan->at, scan->tools, scan->cut, jv_array()};
    bool found = dialect_read_marked(&trial);
    auto_jv drafts = trial.drafts;
    if (!found)
        return false;
    const char *before = reading->prose->str + reading->prose->len, *after = trial.at;
    while (before > reading->prose->str && before[-1] == ' ')
        before--;
    do
        after += strspn(after, " ");
    while (dialect_skip_markup(&after));
    if (before > reading->prose->str && before[-1] != '\n' && *after != '\n' &&
        !dialect_structure_follows(after))
        g_string_append_len(reading->prose, scan->at, trial.at - scan->at);
    else
        json_each(drafts, draft) {
            json_append(&scan->drafts, "", jv_copy(draft));
            reading->settled = reading->prose->len;
        }
    scan->at = trial.at;
    return true;
}

/* In a reply that was cut off, all that follows may be this call's values, and not calls. */
static bool opens_bare_call(const char *line)
{
    g_autofree char *start = g_strndup(line, 80);
    return g_regex_match_simple("\\A[ \\t]*\\[?\\s*(\\w+\\(\\s*\\w+ ?=|\\{\\s*[\"'])", start,
                                G_REGEX_RAW, 0);
}

static void read_on(Reading *reading)
{
    Scan *scan = &reading->scan;
    const char *end = scan->at;
    if (scan->at == reading->start || scan->at[-1] == '\n') {
        if (take_bare_calls(reading)) {
            reading->settled = reading->prose->len;
            return;
        }
        end = scan->cut && opens_bare_call(scan->at) ? strchr(end, '\0') : skip_quoted_lines(end);
    }
    if (end == scan->at) {
        if (strchr("<[", *end) && (take_marked_call(reading) || dialect_skip_markup(&scan->at)))
            return;
        end = skip_span(scan->at);
    }
    g_string_append_len(reading->prose, scan->at, end - scan->at);
    scan->at = end;
}

static jv rescue(GString *text, jv tools, bool cut, bool must_end)
{
    g_autoptr(GString) prose = g_string_new(nullptr);
    Reading reading = {{text->str, tools, cut, jv_array()}, prose, text->str, text->str, 0};
    while (*reading.scan.at)
        read_on(&reading);
    if (must_end && !is_over(prose->str + reading.settled))
        json_assign(&reading.scan.drafts, jv_array());
    if (json_len(reading.scan.drafts, "") || cut)
        g_string_assign(text, g_strstrip(prose->str));
    return reading.scan.drafts;
}

jv rescue_calls(GString *text, jv tools, bool cut)
{
    return rescue(text, tools, cut, false);
}

jv rescue_last_calls(GString *text, jv tools)
{
    return rescue(text, tools, false, true);
}
