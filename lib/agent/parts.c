/* Reading the subtasks out of a plan, as models write them. */
#include "agent/parts.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

constexpr int TITLE_COLUMNS = 72;

/* Each may be a heading, an item of a list, or in bold. */
#define HEADING                                                                                    \
    "^[#*_\\s\\d.)-]*sub[ -]?task\\s*#?(\\d{1,4})[*_\\s]*(?:[:.)-]|–|—)[*_\\s]*(.*?)[*\\s]*$"
#define FIELD "^[*_\\s-]*(files?|after|depends[ _]on)[*_\\s]*:(?:\\*\\*(?=\\s))?\\s*(.*)$"
#define RANGE "\\b(\\d\\d?)\\s*(?:-|–|to)\\s*(\\d\\d?)\\b"
#define FILE_NAME "^[\\s`'\"]*(?:\\./)?(.*?)[`'\"]*(?:\\s+\\(.*\\))?\\.?\\s*$"

typedef struct {
    jv parts;   /* those that have ended */
    jv numbers; /* from the number that the model gave each, to its index */
    jv part;    /* the one in hand, or null */
    GString *preface, *text;
} Reader;

static void reader_clear(Reader *reader)
{
    json_clear(&reader->parts);
    json_clear(&reader->numbers);
    json_clear(&reader->part);
    g_string_free(reader->preface, true);
    g_string_free(reader->text, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

/* The whole match and then its groups; nullptr if there is none. */
static GStrv groups_of(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : nullptr;
}

/* A model may put all its subtasks in one block of code, whose fences are then no part's. */
static const char *trimmed(GString *text)
{
    g_auto(GStrv) pieces = g_strsplit(text->str, "```", -1);
    char *last = g_strrstr(g_strstrip(text->str), "```");
    if (last && g_strv_length(pieces) % 2 == 0 && !strchr(last, '\n'))
        *last = '\0';
    return g_strchomp(text->str);
}

static void end_part(Reader *reader)
{
    if (!json_has(reader->part, ""))
        return;
    json_set_str(&reader->part, "text", trimmed(reader->text));
    json_append(&reader->parts, "", jv_copy(reader->part));
    g_string_truncate(reader->text, 0);
}

static bool begin_part(Reader *reader, const char *number, const char *title, GError **error)
{
    end_part(reader);
    if (json_has(reader->numbers, number))
        return fail(error, "two subtasks have the number %s: write each one once", number);
    if (!*title)
        return fail(error, "subtask %s needs a title, on the line of its number", number);
    g_autofree char *line = text_line(title, TITLE_COLUMNS);
    json_set_num(&reader->numbers, number, json_len(reader->parts, ""));
    json_assign(&reader->part, JV_OBJECT(jv_string("title"), jv_string(line)));
    g_string_printf(reader->text, "%s", g_str_equal(line, title) ? "" : title);
    g_string_append_c(reader->text, '\n');
    return true;
}

static void read_files(Reader *reader, const char *list)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) name = groups_of(FILE_NAME, *item);
        if (name && *name[1] &&
            !g_regex_match_simple("^(none|n/a|[.-]+)$", name[1], G_REGEX_CASELESS, 0))
            json_append(&reader->part, "files", jv_string(name[1]));
    }
}

static gboolean spell_range(const GMatchInfo *match, GString *text, void *)
{
    g_autofree char *first = g_match_info_fetch(match, 1), *last = g_match_info_fetch(match, 2);
    for (long number = strtol(first, nullptr, 10); number <= strtol(last, nullptr, 10); number++)
        g_string_append_printf(text, " %ld ", number);
    return false;
}

/* That a part can wait only for earlier ones rules out a cycle. */
static bool read_after(Reader *reader, const char *list, GError **error)
{
    int own = json_len(reader->parts, "");
    if (g_regex_match_simple("^all\\b", list, G_REGEX_CASELESS, 0)) {
        for (int index = 0; index < own; index++)
            json_append(&reader->part, "after", jv_number(index));
        return true;
    }
    g_autoptr(GRegex) range = g_regex_new(RANGE, 0, 0, nullptr);
    g_autofree char *spelt =
        g_regex_replace_eval(range, list, -1, 0, 0, spell_range, nullptr, nullptr);
    g_auto(GStrv) numbers = g_regex_split_simple("\\(.*?\\)|\\D", spelt, 0, 0);
    for (char **number = numbers; *number; number++) {
        if (!**number || (g_str_equal(*number, "0") && !json_has(reader->numbers, "0")))
            continue;
        if (!json_has(reader->numbers, *number) || json_int(reader->numbers, *number) == own)
            return fail(error, "'%s' comes after subtask %s, which is not an earlier one",
                        json_str(reader->part, "title"), *number);
        json_append(&reader->part, "after", jv_copy(json_peek(reader->numbers, *number)));
    }
    return true;
}

static bool read_line(Reader *reader, const char *line, GError **error)
{
    g_auto(GStrv) heading = groups_of(HEADING, line);
    if (heading)
        return begin_part(reader, heading[1], heading[2], error);
    bool in_part = json_has(reader->part, "");
    g_auto(GStrv) field = in_part ? groups_of(FIELD, line) : nullptr;
    if (!field)
        g_string_append_printf(in_part ? reader->text : reader->preface, "%s\n", line);
    else if (g_ascii_tolower(*field[1]) == 'f')
        read_files(reader, field[2]);
    else
        return read_after(reader, field[2], error);
    return true;
}

jv parts_read(const char *plan, GError **error)
{
    g_auto(Reader) reader = {jv_array(), jv_object(), jv_null(), g_string_new(nullptr),
                             g_string_new(nullptr)};
    g_auto(GStrv) lines = g_strsplit(plan, "\n", -1);
    for (char **line = lines; *line; line++)
        if (!read_line(&reader, g_strchomp(*line), error))
            return jv_invalid();
    end_part(&reader);
    return JV_OBJECT(jv_string("preface"), jv_string(trimmed(reader.preface)), jv_string("parts"),
                     jv_copy(reader.parts));
}
