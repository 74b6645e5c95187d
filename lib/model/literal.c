/* Values as models write them. */
#include "model/literal.h"

#include <string.h>

constexpr int MAX_DEPTH = 64;

static jv read_value(const char **at, jv *sources, int depth);

void skip_space(const char **at)
{
    *at += strspn(*at, " \t\r\n");
}

static bool skip_exactly(const char **at, const char *word)
{
    bool there = strncmp(*at, word, strlen(word)) == 0;
    *at += there ? strlen(word) : 0;
    return there;
}

bool skip_word(const char **at, const char *word)
{
    const char *ahead = *at;
    skip_space(&ahead);
    if (!skip_exactly(&ahead, word))
        return false;
    *at = ahead;
    return true;
}

char *take_name(const char **at)
{
    const char *start = *at;
    while (g_ascii_isalnum(**at) || (**at && strchr("_.-", **at)))
        ++*at;
    return *at > start ? g_strndup(start, *at - start) : nullptr;
}

/* The number in "\uXXXX", or -1. */
static int take_code_unit(const char **at)
{
    if (strncmp(*at, "\\u", 2) != 0)
        return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit((*at)[i]))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value((*at)[i]);
    }
    *at += 6;
    return unit;
}

/* A backslash that begins no escape, as in the pattern "\d", stands for itself. */
static void take_escape(const char **at, char quote, GString *text)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char letter = (*at)[1];
    const char *known = letter ? strchr(letters, letter) : nullptr;
    int unit = take_code_unit(at);
    if (unit >= 0xd800 && unit < 0xdc00) {
        const char *ahead = *at;
        int low = take_code_unit(&ahead);
        if (low >= 0xdc00 && low < 0xe000) {
            unit = 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
            *at = ahead;
        }
    }
    if (unit >= 0) {
        g_string_append_unichar(text, unit);
    } else if (known || letter == quote) {
        g_string_append_c(text, known ? meanings[known - letters] : quote);
        *at += 2;
    } else {
        g_string_append_c(text, *(*at)++);
    }
}

static jv read_string(const char **at)
{
    static const char *const quotes[] = {"<|\"|>", "\"\"\"", "'''", "\"", "'"};
    for (size_t i = 0; i < G_N_ELEMENTS(quotes); i++) {
        if (!skip_exactly(at, quotes[i]))
            continue;
        g_autoptr(GString) text = g_string_new(nullptr);
        while (!skip_exactly(at, quotes[i])) {
            if (!**at)
                return jv_invalid();
            if (**at == '\\' && *quotes[i] != '<') {
                take_escape(at, *quotes[i], text);
                continue;
            }
            size_t plain = 1 + strcspn(*at + 1, "\\\"'<");
            g_string_append_len(text, *at, (gssize)plain);
            *at += plain;
        }
        return jv_string_sized(text->str, text->len);
    }
    return jv_invalid();
}

static jv read_scalar(const char **at)
{
    size_t length = strspn(*at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-.");
    if (!length)
        return read_string(at);
    g_autofree char *word = g_ascii_strdown(*at, length);
    jv value = g_str_equal(word, "none")                   ? jv_null()
               : strpbrk(word, "i") || strstr(word, "nan") ? jv_invalid()
                                                           : json_parse(word, -1, nullptr);
    *at += json_ok(value) ? length : 0;
    return value;
}

static jv read_array(const char **at, int depth)
{
    auto_jv array = jv_array();
    for (bool more = true; !skip_word(at, "]"); more = skip_word(at, ",")) {
        jv item = more ? read_value(at, nullptr, depth) : jv_invalid();
        if (!json_ok(item))
            return item;
        json_append(&array, "", item);
    }
    return jv_copy(array);
}

static char *read_key(const char **at)
{
    skip_space(at);
    auto_jv quoted = read_string(at);
    return json_ok(quoted) ? g_strdup(json_str(quoted, "")) : take_name(at);
}

static jv read_members(const char **at, const char *colon, const char *closer, jv *sources,
                       int depth)
{
    auto_jv object = jv_object();
    for (bool more = true; !skip_word(at, closer); more = skip_word(at, ",")) {
        g_autofree char *key = more ? read_key(at) : nullptr;
        if (!key || !skip_word(at, colon))
            return jv_invalid();
        skip_space(at);
        const char *start = *at;
        jv value = read_value(at, nullptr, depth);
        if (!json_ok(value))
            return value;
        json_set_member(&object, key, value);
        if (sources)
            json_set_member(sources, key, jv_string_sized(start, *at - start));
    }
    return jv_copy(object);
}

static jv read_value(const char **at, jv *sources, int depth)
{
    skip_space(at);
    if (depth == MAX_DEPTH)
        return jv_invalid();
    if (skip_exactly(at, "{"))
        return read_members(at, ":", "}", sources, depth + 1);
    if (depth == 0 && skip_exactly(at, "("))
        return read_members(at, "=", ")", sources, depth + 1);
    return skip_exactly(at, "[") ? read_array(at, depth + 1) : read_scalar(at);
}

jv literal_read(const char **at, jv *sources)
{
    return read_value(at, sources, 0);
}

jv literal_parse(const char *text, jv *sources)
{
    jv value = literal_read(&text, sources);
    skip_space(&text);
    if (*text)
        json_clear(&value);
    return value;
}
