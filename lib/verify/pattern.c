/* Regular expressions, each compiled once. */
#include "verify/pattern.h"

#include <string.h>

/* Some patterns are made from paths, and so there is no end to them. */
constexpr int MOST_KEPT = 512;
/* For a text of this length, it pays to turn a pattern into machine code. */
constexpr int LONG_TEXT = 256 * 1024;

/* One that is too long to compile matches nothing. */
static GRegex *compile(const char *pattern, GRegexCompileFlags flags)
{
    flags |= G_REGEX_RAW | G_REGEX_NEWLINE_ANYCRLF;
    return g_regex_new(pattern, flags, 0, nullptr) ?: g_regex_new("(*FAIL)", flags, 0, nullptr);
}

/* It lasts until the next call. */
static GRegex *compiled(const char *pattern)
{
    static GHashTable *kept;
    if (!kept)
        kept =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_regex_unref);
    GRegex *regex = g_hash_table_lookup(kept, pattern);
    if (regex)
        return regex;
    if (g_hash_table_size(kept) == MOST_KEPT)
        g_hash_table_remove_all(kept);
    regex = compile(pattern, 0);
    g_hash_table_insert(kept, g_strdup(pattern), regex);
    return regex;
}

bool pattern_matches(const char *text, const char *pattern)
{
    g_autoptr(GRegex) quick =
        strnlen(text, LONG_TEXT) == LONG_TEXT ? compile(pattern, G_REGEX_OPTIMIZE) : nullptr;
    return g_regex_match(quick ?: compiled(pattern), text, 0, nullptr);
}

GMatchInfo *pattern_find(const char *text, const char *pattern)
{
    g_autoptr(GMatchInfo) match = nullptr;
    return g_regex_match(compiled(pattern), text, 0, &match) ? g_steal_pointer(&match) : nullptr;
}

char *pattern_replace(const char *text, const char *pattern, const char *by)
{
    return g_regex_replace_literal(compiled(pattern), text, -1, 0, by, 0, nullptr) ?: g_strdup("");
}

char *pattern_quote(const char *text)
{
    GString *quoted = g_string_new(nullptr);
    for (; *text; text++) {
        if (g_ascii_ispunct(*text) && *text != '_')
            g_string_append_c(quoted, '\\');
        g_string_append_c(quoted, *text);
    }
    return g_string_free(quoted, false);
}
