/* Edits as splices. Matching is done on a view of the file that has "\n" for each line end. */
#include "agent/splice.h"

#include "agent/indent.h"
#include "agent/likeness.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
constexpr int NEAR_LINES = 12;
constexpr int NEAR_BYTES = 1000;
constexpr int PLACES_NAMED = 5;

/* A comment in any style, or a line of dots. */
#define COMMENT                                                                                    \
    "^\\s*+(//++|#++|/\\*++|\\{/\\*|<!--|--++|;++|%++|\\(\\*|\\{-|\\*|'|\"\"\"|rem\\b|[[(]"        \
    "|(?=\\.\\.\\.|…))\\s*+"
#define DOTS "(\\.\\.\\.|…)"
#define STANDS_IN                                                                                  \
    "\\b((rest|remainder) of|(existing|remaining|previous|original|other) (\\w+ )?(code|"          \
    "functions?|methods?|lines|tests|imports|content|logic|implementation)|unchanged|omitted|"     \
    "(same )?as (before|above)|(remains?|stays?) the same)\\b"
/* With both dots and such words it stands in for code; with either, if code went missing too. */
#define SURELY_ELIDED COMMENT "(?=.*" DOTS ").*" STANDS_IN
#define PERHAPS_ELIDED COMMENT "(" DOTS "\\W*$|.{0,24}" STANDS_IN ".{0,32}$)"

typedef struct {
    size_t from, to; /* in the view */
} Span;

static const char *after_mark(const char *text)
{
    return text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

static char *view_of(const char *text)
{
    char *view = g_strdup(text), *end = view;
    for (; *text; text++)
        if (*text != '\r' || text[1] != '\n')
            *end++ = *text;
    *end = '\0';
    return view;
}

/* Where `text` is after `length` bytes of its view. */
static const char *advance(const char *text, size_t length)
{
    for (; length; length--)
        text += 1 + (*text == '\r' && text[1] == '\n');
    return text;
}

static bool refuse_elision(const char *view, Span span, const char *new, GError **error)
{
    bool shrinks = strlen(new) < span.to - span.from;
    if (!*view || !(shrinks || strstr(new, "...") || strstr(new, "…")))
        return true;
    g_autoptr(GRegex) elided = g_regex_new(
        shrinks ? SURELY_ELIDED "|" PERHAPS_ELIDED : SURELY_ELIDED, G_REGEX_CASELESS, 0, nullptr);
    g_autofree char *valid = g_utf8_make_valid(new, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_regex_match(elided, *line, 0, nullptr) && !strstr(view, g_strstrip(*line)))
            return fail(error,
                        "nothing was changed: '%s' stands in for code, which would be lost. "
                        "Write every line out, or edit a smaller part",
                        *line);
    return true;
}

/* The line end that is in use at `place`. */
static const char *line_end_at(const char *text, const char *place)
{
    const char *end = strchr(place, '\n') ?: strrchr(text, '\n');
    if (!end && strchr(text, '\r'))
        return "\r";
    return end && end > text && end[-1] == '\r' ? "\r\n" : "\n";
}

/* What the old and the new text share at their ends is no part of the change. */
static GString *replace(const Source *source, const char *view, Span span, const char *new,
                        GError **error)
{
    if (!refuse_elision(view, span, new, error))
        return nullptr;
    const char *new_end = new + strlen(new);
    for (; span.from < span.to && new < new_end && view[span.from] == *new; new++)
        span.from++;
    for (; span.from < span.to && new < new_end && view[span.to - 1] == new_end[-1]; new_end--)
        span.to--;

    const char *text = source->text->str, *from = advance(after_mark(text), span.from);
    const char *line_end = line_end_at(text, from);
    GString *result = g_string_new_len(text, from - text);
    for (; new < new_end; new++)
        *new == '\n' ? g_string_append(result, line_end) : g_string_append_c(result, *new);
    return g_string_append(result, advance(from, span.to - span.from));
}

/* To make, and in data, a tab is no mere style. A change of style alone is what was meant. */
static GString *replace_in_style(const Source *source, const char *view, Span span, const char *new,
                                 GError **error)
{
    g_autofree char *name = g_ascii_strdown(source->path, -1);
    bool tabs_matter = strstr(name, "makefile") || g_str_has_suffix(name, ".mk");
    bool is_data = g_regex_match_simple("\\.(tsv|csv|diff|patch)$", name, G_REGEX_RAW, 0);
    g_autofree char *styled = indent_restyle(new, span.from && view[span.from - 1] != '\n', view);
    bool undone =
        strlen(styled) == span.to - span.from && g_str_has_prefix(view + span.from, styled);
    bool as_typed = undone || is_data || (tabs_matter && strchr(new, '\t'));
    return replace(source, view, span, as_typed ? new : styled, error);
}

static size_t start_of_line(const char *view, int number)
{
    const char *line = view;
    for (; number > 1 && *line; line++)
        number -= *line == '\n';
    return line - view;
}

GString *splice_lines(const Source *source, int first, int last, const char *new, GError **error)
{
    if (!source->text->len)
        return g_string_new(new);
    g_autofree char *view = view_of(after_mark(source->text->str));
    g_autofree char *typed = view_of(after_mark(new));
    Span span = {start_of_line(view, first), start_of_line(view, MIN(last, G_MAXINT - 1) + 1)};
    return replace_in_style(source, view, span, typed, error);
}

static bool refuse_many(const Source *source, GArray *lines, GError **error)
{
    g_autoptr(GString) places = g_string_new(nullptr);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(places, "%s%d", i ? ", " : "", g_array_index(lines, int, i));
    return fail(error, "'old' is in %s more than once (lines %s). Add the lines around it",
                source->path, places->str);
}

static bool refuse_miss(const Source *source, const char *view, const char *old, GError **error)
{
    int first = MAX(likest_line(view, old) - 1, 1);
    int count = MIN(line_at(old, old + strlen(old)) + 2, NEAR_LINES);
    g_auto(Page) page = page_of(source->text, first, count, NEAR_BYTES);
    return fail(error, "'old' is not in %s. The nearest lines are %d-%d:\n%s", source->path,
                page.first, page.last, page.text->str);
}

/* The lines on which `part` begins in `text`, up to a few. `found` is the first such place. */
static GArray *places_of(const char *text, const char *part, const char **found)
{
    GArray *lines = g_array_new(false, false, sizeof(int));
    *found = strstr(text, part);
    for (const char *p = *found; p && lines->len < PLACES_NAMED; p = strstr(p + 1, part)) {
        int line = line_at(text, p);
        g_array_append_val(lines, line);
    }
    return lines;
}

/* The lines that are not blank, each between newlines, with one space for each gap inside it and
 * none around it. `starts` gets where each began. */
static char *squeeze(const char *text, GPtrArray *starts)
{
    GString *squeezed = g_string_new("\n");
    for (const char *line = text, *end; *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        size_t before = squeezed->len;
        for (const char *p = line; p < end; p++) {
            if (g_ascii_isspace(*p))
                continue;
            if (squeezed->len > before && g_ascii_isspace(p[-1]))
                g_string_append_c(squeezed, ' ');
            g_string_append_c(squeezed, *p);
        }
        if (squeezed->len > before) {
            g_string_append_c(squeezed, '\n');
            g_ptr_array_add(starts, (char *)line);
        }
    }
    return g_string_free(squeezed, false);
}

static GStrv copy_lines(gpointer *starts, guint count)
{
    GStrv lines = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++)
        lines[i] = g_strndup(starts[i], strcspn(starts[i], "\n"));
    return lines;
}

/* `new` without as many of the line ends around it as `old` has, for those are not matched. */
static char *trim_like(const char *new, const char *old)
{
    new += MIN(strspn(new, "\n"), strspn(old, "\n"));
    size_t length = strlen(new);
    for (size_t end = strlen(old); end && length && g_ascii_isspace(old[end - 1]); end--)
        length -= old[end - 1] == new[length - 1];
    return g_strndup(new, length);
}

static GString *match_loosely(const Source *source, const char *view, const char *old,
                              const char *new, GError **error)
{
    g_autoptr(GPtrArray) starts = g_ptr_array_new(), old_starts = g_ptr_array_new();
    g_autofree char *text = squeeze(view, starts), *part = squeeze(old, old_starts);
    const char *found = nullptr;
    g_autoptr(GArray) places = old_starts->len ? places_of(text, part, &found) : nullptr;
    if (!found) {
        refuse_miss(source, view, old, error);
        return nullptr;
    }
    gpointer *matched = starts->pdata + g_array_index(places, int, 0) - 1;
    if (places->len > 1) {
        for (int *line = (int *)places->data; line < (int *)places->data + places->len; line++)
            *line = line_at(view, starts->pdata[*line - 1]);
        refuse_many(source, places, error);
        return nullptr;
    }
    g_auto(GStrv) typed = copy_lines(old_starts->pdata, old_starts->len);
    g_auto(GStrv) real = copy_lines(matched, old_starts->len);
    g_autofree char *trimmed = trim_like(new, old), *moved = indent_follow(trimmed, typed, real);
    if (!moved) {
        refuse_miss(source, view, old, error);
        return nullptr;
    }
    const char *end = strchrnul(matched[old_starts->len - 1], '\n');
    end += !*new && *end;
    return replace_in_style(source, view, (Span){(char *)matched[0] - view, end - view}, moved,
                            error);
}

/* An exact match that begins inside a line's indentation was typed at the wrong depth. */
static bool splits_indent(const char *view, const char *place)
{
    const char *start = place;
    while (start > view && (start[-1] == ' ' || start[-1] == '\t'))
        start--;
    return (*place == ' ' || *place == '\t') && start < place &&
           (start == view || start[-1] == '\n');
}

GString *splice_match(const Source *source, const char *typed_old, const char *typed_new,
                      GError **error)
{
    g_autofree char *view = view_of(after_mark(source->text->str));
    g_autofree char *old = view_of(after_mark(typed_old)), *new = view_of(after_mark(typed_new));
    if (!*old && !*view)
        return splice_lines(source, 1, G_MAXINT, typed_new, error);
    if (!*old) {
        fail(error, "'old' is empty. Give the lines to replace, or those that the new ones follow");
        return nullptr;
    }
    const char *found;
    g_autoptr(GArray) places = places_of(view, old, &found);
    if (places->len > 1) {
        refuse_many(source, places, error);
        return nullptr;
    }
    GString *result = nullptr;
    if (!found || splits_indent(view, found))
        result = match_loosely(source, view, old, new, found ? nullptr : error);
    if (result || !found)
        return result;
    return replace_in_style(source, view, (Span){found - view, found - view + strlen(old)}, new,
                            error);
}
