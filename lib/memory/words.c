/* The words that say what a text is about, and FTS5 queries made of words. */
#include "memory/words.h"

#include <string.h>

constexpr int SHORTEST = 3;
constexpr int LONGEST = 40;

/* What English needs, and what any request to a programmer says. */
static const char idle[] =
    " about after again all already also always and any are because been before being both but can"
    " could did does each for from had has have how into its just may more most must never not now"
    " off once one only other our out over please same shall should some still such than that the"
    " their them then there these they this those too two under until very was were what when where"
    " which while who why will with without would you your"
    " add added adds answer asked bug change changed changes code create error fail failed failing"
    " fails file files fix fixed fixes function implement implemented made make makes method need"
    " needs new pass passes question return returns review run src support task test tests txt"
    " update updated use used uses using work works write ";

static bool is_telling(const char *word)
{
    g_autofree char *spaced = g_strconcat(" ", word, " ", nullptr);
    size_t length = strlen(word);
    return length >= SHORTEST && length <= LONGEST && strspn(word, "0123456789") < length &&
           !strstr(idle, spaced);
}

/* Enough for "parse", "parser", "parsed" and "parsing" to meet. */
static char *stem_of(const char *word)
{
    static const char *const endings[] = {"ies", "s", "ing", "ed", "er", "e", "y"};
    char *stem = g_strdup(word);
    for (size_t i = 0; i < G_N_ELEMENTS(endings) && !g_str_has_suffix(stem, "ss"); i++)
        if (g_str_has_suffix(stem, endings[i]) && strlen(stem) >= SHORTEST + strlen(endings[i]))
            stem[strlen(stem) - strlen(endings[i])] = '\0';
    return stem;
}

jv words_of(const char *text, int limit)
{
    jv words = jv_object();
    while (*text && limit > 0) {
        const char *end = text;
        while (g_unichar_isalnum(g_utf8_get_char(end)))
            end = g_utf8_next_char(end);
        g_autofree char *word = end - text < SHORTEST ? nullptr : g_utf8_strdown(text, end - text);
        if (word && is_telling(word)) {
            g_autofree char *stem = stem_of(word);
            limit -= !json_has(json_peek_member(words, stem), "");
            json_set_member(&words, stem, jv_string(word));
        }
        text = *end ? g_utf8_next_char(end) : end;
    }
    return words;
}

int words_shared(jv a, jv b)
{
    int shared = 0;
    json_each_member(a, stem, word)
        shared += json_has(json_peek_member(b, stem), "");
    return shared;
}

static void take_word(const char *word, jv *filter, GPtrArray *terms)
{
    const char *value = strchr(word, ':') ? strchr(word, ':') + 1 : "";
    if (g_str_has_prefix(word, "cat:"))
        json_set_str(filter, "category", value);
    else if (g_str_has_prefix(word, "proj:"))
        json_set_str(filter, "project", value);
    else if (g_str_has_prefix(word, "tag:"))
        json_append(filter, "tags", jv_string(value));
    else if (*word)
        g_ptr_array_add(terms, g_strdup(word));
}

GStrv query_read(const char *typed, jv *filter)
{
    GPtrArray *terms = g_ptr_array_new();
    g_autofree char *query = g_utf8_make_valid(typed, -1);
    g_auto(GStrv) parts = g_strsplit(query, "\"", -1);
    for (int i = 0; parts[i]; i++) {
        g_auto(GStrv) words = g_strsplit_set(parts[i], i % 2 ? "" : " \t\n", -1);
        for (char **word = words; *word; word++)
            take_word(*word, filter, terms);
    }
    g_ptr_array_add(terms, nullptr);
    return (GStrv)g_ptr_array_free(terms, false);
}

void query_add(GString *query, const char *glue, const char *term)
{
    g_autoptr(GString) escaped = g_string_new(term);
    g_string_replace(escaped, "\"", "\"\"", 0);
    g_string_append_printf(query, "%s\"%s\"", query->len ? glue : "", escaped->str);
}

char *query_any(jv words)
{
    GString *query = g_string_new(nullptr);
    json_each_member(words, stem, word)
        query_add(query, " OR ", json_str(word, ""));
    return g_string_free(query, false);
}
