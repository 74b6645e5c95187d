/* The prompt line. */
#include "entry.h"

#include <curses.h>

constexpr int RUB_OUT = 127;
constexpr int WIDEST_LINE = 1000;

void entry_insert(Entry *entry, gunichar character)
{
    g_string_insert_unichar(entry->text, (gssize)entry->cursor, character);
    entry->cursor += g_unichar_to_utf8(character, nullptr);
}

static void delete_between(Entry *entry, size_t from, size_t to)
{
    g_string_erase(entry->text, (gssize)from, (gssize)(to - from));
    entry->cursor = from;
}

void entry_empty(Entry *entry)
{
    delete_between(entry, 0, entry->text->len);
}

static size_t word_before(const char *text, size_t at)
{
    while (at && g_ascii_isspace(text[at - 1]))
        at--;
    while (at && !g_ascii_isspace(text[at - 1]))
        at--;
    return at;
}

void entry_edit(Entry *entry, Key key)
{
    const char *text = entry->text->str;
    size_t at = entry->cursor, end = entry->text->len;
    size_t before = at ? g_utf8_prev_char(text + at) - text : 0;
    size_t after = at < end ? (size_t)(g_utf8_next_char(text + at) - text) : end;
    if (key == (FUNCTION | KEY_LEFT) || key == CONTROL('B'))
        entry->cursor = before;
    else if (key == (FUNCTION | KEY_RIGHT) || key == CONTROL('F'))
        entry->cursor = after;
    else if (key == (FUNCTION | KEY_HOME) || key == CONTROL('A'))
        entry->cursor = 0;
    else if (key == (FUNCTION | KEY_END) || key == CONTROL('E'))
        entry->cursor = end;
    else if (key == (FUNCTION | KEY_BACKSPACE) || key == CONTROL('H') || key == RUB_OUT)
        delete_between(entry, before, at);
    else if (key == (FUNCTION | KEY_DC) || key == CONTROL('D'))
        delete_between(entry, at, after);
    else if (key == CONTROL('W'))
        delete_between(entry, word_before(text, at), at);
    else if (key == CONTROL('U'))
        delete_between(entry, 0, at);
    else if (key == CONTROL('K'))
        delete_between(entry, at, end);
    else if (key == '\n' || (key < FUNCTION && !g_unichar_iscntrl(key)))
        entry_insert(entry, key);
}

static char *shown(const char *from, const char *to)
{
    GString *text = g_string_new_len(from, to - from);
    g_string_replace(text, "\n", "↵", 0);
    return g_string_free(text, false);
}

Area entry_draw(const Entry *entry, Area row)
{
    const char *text = entry->text->str, *cursor = text + entry->cursor, *first = cursor;
    for (int room = row.width - 2; first > text;) {
        g_autofree char *character = shown(g_utf8_prev_char(first), first);
        if ((room -= cells_of(character)) < 0)
            break;
        first = g_utf8_prev_char(first);
    }
    const char *last = cursor;
    for (int count = 0; *last && count < WIDEST_LINE; count++)
        last = g_utf8_next_char(last);
    g_autofree char *before = shown(first, cursor), *after = shown(cursor, last);
    put(&row, PLAIN, "%s", before);
    Area place = row;
    put(&row, PLAIN, "%s", after);
    return place;
}
