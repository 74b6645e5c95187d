/* The functions of a source text, found by their first lines and their indentation. */
#include "agent/outline.h"

#include "agent/indent.h"

#include <string.h>

#define SIGNATURE                                                                                  \
    "^\\s*+(?!(?:if|elif|else|for|while|switch|match|with|return|catch|except|class)\\b)"          \
    "(?:func \\([^)]*\\) )?[\\w \\t*&:<>,.\\[\\]]*?\\b(\\w++)(?:<[^>]*>)?\\(.*([:{)])\\s*$"

static const char *words_of(const char *line)
{
    return line + indent_of(line);
}

/* The first line from `line` on that is neither blank, a comment nor part of a docstring. */
static char **skip_documentation(char **line)
{
    for (; *line; line++) {
        const char *words = words_of(*line);
        words += g_str_has_prefix(words, "r\"") || g_str_has_prefix(words, "r'");
        if (g_str_has_prefix(words, "\"\"\"") || g_str_has_prefix(words, "'''")) {
            g_autofree char *quotes = g_strndup(words, 3);
            for (const char *rest = words + 3; line[1] && !strstr(rest, quotes);)
                rest = *++line;
        } else if (*words && *words != '#' && !g_str_has_prefix(words, "//")) {
            break;
        }
    }
    return line;
}

/* Adds the function that begins at `line`, if one does, and returns its last line. */
static char **add_function(jv *functions, const GRegex *signature, char **lines, char **line)
{
    g_autoptr(GMatchInfo) match = nullptr;
    if (!g_regex_match(signature, *line, 0, &match))
        return line;
    g_autofree char *name = g_match_info_fetch(match, 1), *end = g_match_info_fetch(match, 2);
    bool brace_follows = *end == ')';
    if (brace_follows && !(line[1] && g_str_equal(words_of(line[1]), "{")))
        return line;

    size_t indent = indent_of(*line);
    char **first = skip_documentation(line + 1 + brace_follows), **last = nullptr;
    for (char **next = first; *next && (!*words_of(*next) || indent_of(*next) > indent); next++)
        last = *words_of(*next) ? next : last;
    if (!last)
        return line;
    jv function = JV_OBJECT(jv_string("name"), jv_string(name));
    json_set_printf(&function, "header", "%s\n%s%s", *line, brace_follows ? line[1] : "",
                    brace_follows ? "\n" : "");
    json_set_printf(&function, "indent", "%.*s", (int)indent, *line);
    json_set_num(&function, "first", (double)(first - lines + 1));
    json_set_num(&function, "last", (double)(last - lines + 1));
    json_append(functions, "", function);
    return last;
}

jv outline_of(const char *text)
{
    g_autoptr(GRegex) signature = g_regex_new(SIGNATURE, 0, 0, nullptr);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    jv functions = jv_array();
    for (char **line = lines; *line; line++)
        line = add_function(&functions, signature, lines, line);
    return functions;
}

char *lines_between(const char *text, int first, int last)
{
    GString *kept = g_string_new(nullptr);
    for (int number = 1; *text && number <= last; number++) {
        int length = (int)strcspn(text, "\n");
        if (number >= first)
            g_string_append_printf(kept, "%.*s\n", length, text);
        text += length + (text[length] == '\n');
    }
    return g_string_free(kept, false);
}
