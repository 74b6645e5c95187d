/* Indentation: text that a model typed, moved to the depth and the style that a file has. */
#include "agent/indent.h"

#include <string.h>

constexpr int USUAL_STEP = 4;
constexpr int WIDEST_STEP = 8;

/* In backquotes, in triple quotes, or a here document. */
#define LITERAL "(`|\"\"\"|''').*?\\1|<<['\"]?([A-Z_]+)\\b.*?\\n\\2\\b"

typedef struct {
    bool tabs, spaces;
    int step; /* in spaces */
} Style;

size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

const char *line_after(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

static bool is_blank(const char *line)
{
    return strchr("\n", line[strspn(line, " \t\r")]);
}

static int width_of(const char *line, int step)
{
    int width = 0;
    for (; *line == ' ' || *line == '\t'; line++)
        width += *line == '\t' ? step : 1;
    return width;
}

static int common_divisor(int a, int b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* An odd depth is alignment, as in a block comment, and says nothing of the style. */
static Style style_of(const char *text)
{
    Style style = {};
    for (const char *line = text; *line; line = line_after(line)) {
        int spaces = (int)strspn(line, " ");
        if (is_blank(line))
            continue;
        style.tabs |= *line == '\t';
        if (spaces && spaces % 2 == 0)
            style.step = common_divisor(style.step, spaces);
    }
    style.spaces = style.step;
    if (!style.step || style.step >= WIDEST_STEP)
        style.step = USUAL_STEP;
    return style;
}

static void append_at(GString *text, const char *line, int width, bool tabs, int step)
{
    for (; tabs && width >= step; width -= step)
        g_string_append_c(text, '\t');
    g_string_append_printf(text, "%*s%s", MAX(width, 0), "", line + indent_of(line));
}

/* A copy with a dot for each byte inside a string of several lines, whose white space is data. */
static char *without_literals(const char *text)
{
    g_autoptr(GRegex) literal = g_regex_new(LITERAL, G_REGEX_DOTALL | G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    char *code = g_strdup(text);
    int from, to;
    for (g_regex_match(literal, text, 0, &match);
         g_match_info_matches(match) && g_match_info_fetch_pos(match, 0, &from, &to);
         g_match_info_next(match, nullptr))
        memset(code + from, '.', to - from);
    return code;
}

char *indent_restyle(const char *typed, bool midline, const char *file)
{
    g_autofree char *code = without_literals(typed);
    size_t at = midline ? strcspn(code, "\n") : 0;
    Style ours = style_of(code + at), theirs = style_of(file);
    if (ours.tabs == ours.spaces || theirs.tabs == theirs.spaces || ours.tabs == theirs.tabs)
        return g_strdup(typed);
    int step = ours.spaces ? ours.step : theirs.step;
    GString *text = g_string_new_len(typed, at);
    while (code[at]) {
        size_t length = line_after(code + at) - (code + at);
        g_autofree char *line = g_strndup(typed + at, length);
        append_at(text, line, width_of(line, step), theirs.tabs, step);
        at += length;
    }
    return g_string_free(text, false);
}

/* What the matched lines say about how the model's depths map to the file's. */
typedef struct {
    char **old, **real;
    bool tabs; /* the file's lines have them */
    int step;  /* the columns that a tab stands for */
    double scale;
} Guide;

static Guide guide_of(const char *new, char **old, char **real)
{
    Guide guide = {old, real, .step = style_of(new).step, .scale = 1};
    g_assert(old[0]);
    for (int i = 0; old[i]; i++) {
        int tabs = (int)(strspn(real[i], "\t") + strspn(old[i], "\t"));
        int spaces = (int)(strspn(real[i], " ") + strspn(old[i], " "));
        guide.tabs |= *real[i] == '\t';
        if (tabs && spaces && spaces % tabs == 0)
            guide.step = spaces / tabs;
    }
    /* Some servers trim a value, and so its first line is no guide if others are as they are. */
    if (old[1] && !indent_of(old[0]) &&
        width_of(old[1], guide.step) == width_of(real[1], guide.step))
        guide.old++, guide.real++;
    for (int i = 1; guide.old[i]; i++) {
        int typed = width_of(guide.old[i], guide.step) - width_of(guide.old[0], guide.step);
        int actual = width_of(guide.real[i], guide.step) - width_of(guide.real[0], guide.step);
        if (typed)
            guide.scale = (double)actual / typed;
    }
    return guide;
}

/* Whether lines that the model put at one depth are at one depth, and deeper ones deeper. */
static bool guide_holds(const Guide *guide)
{
    for (int i = 0; guide->old[i]; i++) {
        for (int j = 0; j < i; j++) {
            int typed = width_of(guide->old[i], guide->step) - width_of(guide->old[j], guide->step);
            int actual =
                width_of(guide->real[i], guide->step) - width_of(guide->real[j], guide->step);
            if ((typed > 0) != (actual > 0) || (typed < 0) != (actual < 0))
                return false;
        }
    }
    return true;
}

static void append_guided(GString *text, const char *line, const Guide *guide)
{
    int width = width_of(line, guide->step), nearest = 0, gap = G_MAXINT;
    for (int i = 0; guide->old[i]; i++) {
        if (g_str_equal(line, guide->old[i])) {
            g_string_append(text, guide->real[i]);
            return;
        }
        int distance = width - width_of(guide->old[i], guide->step);
        if (ABS(distance) < ABS(gap))
            nearest = i, gap = distance;
    }
    const char *real = guide->real[nearest];
    if (gap == 0)
        g_string_append_printf(text, "%.*s%s", (int)indent_of(real), real, line + indent_of(line));
    else
        append_at(text, line, width_of(real, guide->step) + (int)(gap * guide->scale), guide->tabs,
                  guide->step);
}

char *indent_follow(const char *new, char **old, char **real)
{
    Guide guide = guide_of(new, old, real);
    if (!guide_holds(&guide))
        return nullptr;
    Guide first = {(char *[]){old[0], nullptr}, real, guide.tabs, guide.step, 1};
    g_auto(GStrv) lines = g_strsplit(new, "\n", -1);
    GString *text = g_string_new(nullptr);
    for (char **line = lines; *line; line++) {
        bool trimmed = line == lines && guide.old != old && !indent_of(*line);
        if (!is_blank(*line))
            append_guided(text, *line, trimmed ? &first : &guide);
        g_string_append(text, line[1] ? "\n" : "");
    }
    return g_string_free(text, false);
}
