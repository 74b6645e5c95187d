/* Text from people, models and commands, made fit to keep and to show. */
#include "base/text.h"

#include <string.h>
#include <sys/random.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

char *text_decode(const GString *bytes, const char *name, GError **error)
{
    const char *bad;
    if (!g_utf8_validate_len(bytes->str, bytes->len, &bad)) {
        int line = 1;
        for (const char *p = bytes->str; p < bad; p++)
            line += *p == '\n';
        fail(error, "%s:%d: not UTF-8 text (save the file as UTF-8)", name, line);
        return nullptr;
    }
    const char *p = bytes->str;
    while (g_str_has_prefix(p, BYTE_ORDER_MARK))
        p += strlen(BYTE_ORDER_MARK);

    GString *text = g_string_sized_new(bytes->len);
    for (; *p; p++)
        if (*p != '\r' || p[1] != '\n')
            g_string_append_c(text, *p == '\r' ? '\n' : *p);
    return g_string_free(text, false);
}

/* The last are tags: a copy of ASCII that a model reads, and that a terminal does not show. */
static bool reorders_or_hides(gunichar c)
{
    return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069) ||
           (c >= 0xE0000 && c <= 0xE007F);
}

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *shown = g_string_sized_new(strlen(valid));
    for (const char *p = valid; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        bool unsafe = (g_unichar_iscntrl(c) && c != '\n' && c != '\t') || reorders_or_hides(c);
        if (c != '\r' || p[1] != '\n')
            g_string_append_unichar(shown, unsafe ? '?' : c);
    }
    return g_string_free(shown, false);
}

static size_t cells(const char *character)
{
    gunichar c = g_utf8_get_char(character);
    return c < 0x80 ? 1 : g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

size_t text_columns(const char *text)
{
    size_t columns = 0;
    for (; *text; text = g_utf8_next_char(text))
        columns += cells(text);
    return columns;
}

char *text_line(const char *text, size_t columns)
{
    g_autofree char *line = g_strstrip(g_strdelimit(text_printable(text), "\n\t", ' '));
    if (text_columns(line) <= columns)
        return g_steal_pointer(&line);
    const char *end = line;
    for (size_t used = strlen("..."); (used += cells(end)) <= columns;)
        end = g_utf8_next_char(end);
    return g_strdup_printf("%.*s...", (int)(end - line), line);
}

char *text_random_hex(size_t count)
{
    unsigned char noise[64];
    if (count > sizeof noise || getentropy(noise, count) < 0)
        g_error("cannot get %zu random bytes", count);
    char *hex = g_malloc0(count + 1);
    for (size_t i = 0; i < count; i++)
        hex[i] = "0123456789abcdef"[noise[i] % 16];
    return hex;
}

Clip clip_new(size_t limit)
{
    return (Clip){.kept = g_string_new(nullptr), .limit = limit};
}

static void drop_middle(Clip *clip)
{
    size_t excess = clip->kept->len - clip->limit;
    g_string_erase(clip->kept, clip->limit / 2, excess);
    clip->dropped += excess;
}

void clip_append(Clip *clip, const char *bytes, size_t length)
{
    g_string_append_len(clip->kept, bytes, length);
    if (clip->kept->len / 2 > clip->limit) /* seldom, so that the cost stays linear */
        drop_middle(clip);
}

GString *clip_finish(Clip *clip)
{
    if (clip->kept->len > clip->limit)
        drop_middle(clip);
    if (clip->dropped) {
        g_autofree char *note = g_strdup_printf("\n[%zu bytes left out]\n", clip->dropped);
        g_string_insert(clip->kept, clip->limit / 2, note);
    }
    return g_steal_pointer(&clip->kept);
}

char *text_clip(const char *bytes, size_t length, size_t limit)
{
    Clip clip = clip_new(limit);
    clip_append(&clip, bytes, length);
    g_autoptr(GString) kept = clip_finish(&clip);
    return g_utf8_make_valid(kept->str, kept->len);
}
