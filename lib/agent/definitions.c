/* Where a project defines the functions and types that a request names. */
#include "agent/definitions.h"

#include "agent/source.h"
#include "verify/paths.h"
#include "verify/pattern.h"

#include <string.h>

constexpr int MOST_NAMES = 8;
constexpr size_t MOST_SEARCHED = 32 * MIB;

/* After a keyword; or after its type, as in C; or as in the shell. */
#define DEFINITION                                                                                 \
    "(?m)^(?|[ \\t]*+(?:(?:export|default|pub(?:\\(\\w+\\))?|async|public|private) +)*+"           \
    "(?:def|fn|func|function|sub|class|type|struct(?= \\w+ ?[{<(])) (?:\\(.*?\\) )?(\\w++)|"       \
    "\\w[\\w *&:<>,]{0,200}[ *&:](\\w++)\\([^;\\n]*+$|(\\w++) ?\\(\\) ?\\{)"

/* From each name to an object, for its place. */
static jv names_in(const char *text)
{
    jv names = jv_object();
    g_autoptr(GMatchInfo) match = pattern_find(text, CODE_NAME);
    for (; match && g_match_info_matches(match) && json_len(names, "") < MOST_NAMES;
         g_match_info_next(match, nullptr)) {
        g_autofree char *name = g_match_info_fetch(match, 0);
        json_set_member(&names, name, jv_object());
    }
    return names;
}

static bool mentions_any(const char *code, jv names)
{
    json_each_member(names, name, place)
        if (strstr(code, name))
            return true;
    return false;
}

static void note_definitions(jv *names, const char *path, const char *code)
{
    g_autoptr(GMatchInfo) match = pattern_find(code, DEFINITION);
    for (; match && g_match_info_matches(match); g_match_info_next(match, nullptr)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        jv known = json_peek_member(*names, name);
        if (!json_has(known, "") || json_is(known, "path", path))
            continue;
        int start = 0;
        g_match_info_fetch_pos(match, 1, &start, nullptr);
        jv place = JV_OBJECT(jv_string("path"), jv_string(path));
        json_set_num(&place, "line", line_at(code, code + start));
        json_set_bool(&place, "only", !json_has(known, "path"));
        json_set_member(names, name, place);
    }
}

void definitions_point(Pointers *pointers, const char *text, const char *tree, char **paths)
{
    auto_jv names = names_in(text);
    for (size_t searched = 0; *paths && json_len(names, "") && searched < MOST_SEARCHED; paths++) {
        g_auto(Source) source = {};
        if (!path_is(*paths, PATH_CODE) || path_is(*paths, PATH_TEST) ||
            path_is(*paths, PATH_GENERATED) || !source_load(&source, tree, *paths, nullptr))
            continue;
        searched += source.text->len + 4 * KIB; /* for opening it */
        if (mentions_any(source.text->str, names))
            note_definitions(&names, *paths, source.text->str);
    }
    json_each_member(names, name, place)
        if (json_bool(place, "only"))
            pointers_add(pointers, json_str(place, "path"), (int)json_int(place, "line"));
}
