/* The notes that a model leaves for its successor, and that another agent ends its output with. */
#include "agent/notes.h"

#include "base/yaml.h"
#include "verify/pattern.h"

#include <string.h>

#define WRAPPING "^\\s*+```.*$|</?handoff_summary>"
#define HEADING "(?i)^[#* ]*+(summary|key[ _]learnings|next[ _]steps|blockers)[* ]*+(?::[* ]*+|$)"
#define BULLET "^([-*]|\\d{1,3}\\.)( |$)"

/* An agent may dress either up as markdown. */
#define RETURN_MARKER "^\\W*-NEBULUS-RETURN-\\W*$"
#define RETURN_FIELD                                                                               \
    "^(?|[*\\s]*([A-Z_]{4,})|\\W*((?i:status|summary|blockers)))[*`\\s]*:[*\\s]*(.*)"
constexpr int LONGEST_FIELD = 16384;

typedef struct {
    jv notes;
    char *key;     /* of the list in hand */
    GString *item; /* its last, which the next line may go on with */
} Reader;

/* A list in brackets, or a text in quotes, is YAML's business. */
static void end_item(Reader *reader)
{
    g_autofree char *text = g_strdup(g_strstrip(reader->item->str));
    g_string_truncate(reader->item, 0);
    if (!text[strspn(text, "|>+-")])
        return;
    bool enclosed = strchr("[\"'", *text) && !strchr(text, '#');
    g_auto(Origin) origin = {.name = "notes"};
    auto_jv value = enclosed ? yaml_read(text, &origin, nullptr) : jv_invalid();
    if (jv_get_kind(value) != JV_KIND_ARRAY)
        json_assign(&value, JV_ARRAY(jv_string(*json_str(value, "") ? json_str(value, "") : text)));
    json_each(value, item) {
        g_autofree char *note = json_to_text(item);
        json_append(&reader->notes, reader->key, jv_string(note));
    }
}

/* The length of the line's start that the pattern matches; `name`, if asked for, is its group. */
static int opening_of(const char *line, const char *pattern, char **name)
{
    g_autoptr(GMatchInfo) match = pattern_find(line, pattern);
    int length = 0;
    if (match && g_match_info_fetch_pos(match, 0, nullptr, &length) && name)
        *name = g_match_info_fetch(match, 1);
    return length;
}

jv notes_read(const char *reply)
{
    g_autoptr(GString) item = g_string_new(nullptr);
    Reader reader = {jv_object(), g_strdup("summary"), item};
    g_auto(GStrv) lines = g_strsplit(reply, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *text = g_strstrip(pattern_replace(*line, WRAPPING, "")), *name = nullptr;
        int opening = opening_of(text, BULLET, nullptr) ?: opening_of(text, HEADING, &name);
        if (opening || (item->len == 1 && strchr("|>", *item->str)))
            end_item(&reader);
        if (name) {
            g_free(reader.key);
            reader.key = g_strdelimit(g_ascii_strdown(name, -1), " ", '_');
        }
        g_string_append(g_string_append(item, item->len ? " " : ""), text + opening);
    }
    end_item(&reader);
    g_free(reader.key);
    return reader.notes;
}

/* A field comes once, and so a later "status: 200" is part of another's value. */
static bool is_taken(jv fields, const char *name)
{
    g_autofree char *key = g_ascii_strdown(name, -1);
    return json_has(fields, key);
}

/* A value runs up to the next field or an empty line, and so may be a list. */
jv notes_read_return(const char *output)
{
    g_autoptr(GRegex) marker = g_regex_new(RETURN_MARKER, 0, 0, nullptr);
    g_autoptr(GRegex) field = g_regex_new(RETURN_FIELD, 0, 0, nullptr);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    g_autofree char *key = nullptr;
    jv fields = jv_null();
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_regex_split(field, g_strstrip(*line), 0);
        if (g_regex_match(marker, *line, 0, nullptr))
            json_assign(&fields, jv_object());
        if (!json_has(fields, "") || !**line || g_str_has_prefix(*line, "---") ||
            g_str_has_prefix(*line, "```")) {
            g_clear_pointer(&key, g_free);
        } else if (parts[1] && !is_taken(fields, parts[1])) {
            g_free(key);
            json_set_str(&fields, key = g_ascii_strdown(parts[1], -1), parts[2]);
        } else if (key && strlen(json_str(fields, key)) < LONGEST_FIELD) {
            const char *so_far = json_str(fields, key);
            json_set_printf(&fields, key, "%s%s%s", so_far, *so_far ? "\n" : "", *line);
        }
    }
    return fields;
}
