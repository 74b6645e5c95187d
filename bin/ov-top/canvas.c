/* Drawing on the terminal. */
#include "canvas.h"

#include "base/text.h"

#include <curses.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

constexpr int ESCAPE_MS = 25;
constexpr int TAB_CELLS = 4;
constexpr int ZERO_WIDTH_JOINER = 0x200D;
constexpr int AS_EMOJI = 0xFE0F;

static const struct {
    short colour;
    attr_t attributes;
} styles[] = {
    [BOLD] = {0, A_BOLD},
    [DIM] = {0, A_DIM},
    [THOUGHT] = {0, A_DIM | A_ITALIC},
    [RED] = {COLOR_RED, 0},
    [GREEN] = {COLOR_GREEN, 0},
    [YELLOW] = {COLOR_YELLOW, 0},
    [BLUE] = {COLOR_BLUE, 0},
    [MAGENTA] = {COLOR_MAGENTA, 0},
    [CYAN] = {COLOR_CYAN, 0},
    [BADGE] = {COLOR_CYAN, A_REVERSE | A_BOLD},
};

static SCREEN *screen;
static bool in_colour;

Area area_cut_top(Area *area, int height)
{
    Area part = *area;
    part.height = CLAMP(height, 0, area->height);
    area->top += part.height;
    area->height -= part.height;
    return part;
}

Area area_cut_bottom(Area *area, int height)
{
    Area part = *area;
    *area = area_cut_top(&part, part.height - height);
    return part;
}

Area area_cut_left(Area *area, int width)
{
    Area part = *area;
    part.width = CLAMP(width, 0, area->width);
    area->left += part.width;
    area->width -= part.width;
    return part;
}

/* Unmarked, the letters of a paste would be commands. */
static void mark_pastes(bool wanted)
{
    fputs(wanted ? "\033[?2004h" : "\033[?2004l", stdout);
    fflush(stdout);
}

bool canvas_open(GError **error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail_as(error, OV_MISUSE, "this is not a terminal (--events prints lines)");
    setlocale(LC_CTYPE, "");
    if (!(screen = newterm(nullptr, stdout, stdin)))
        return fail(error, "cannot draw on a terminal of the type '%s' (set TERM)",
                    g_getenv("TERM") ?: "");
    raw();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_MS);
    define_key("\033[200~", PASTE_BEGINS);
    define_key("\033[201~", PASTE_ENDS);
    mark_pastes(true);
    in_colour = !*(g_getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK &&
                use_default_colors() == OK;
    for (short colour = COLOR_RED; in_colour && colour < COLOR_WHITE; colour++)
        init_pair(colour, colour, -1);
    return true;
}

void canvas_close()
{
    mark_pastes(false);
    endwin();
    delscreen(screen);
}

Area canvas_begin()
{
    erase();
    return (Area){.height = LINES, .width = COLS};
}

void canvas_end(Area cursor)
{
    curs_set(cursor.width > 0);
    move(cursor.top, cursor.left);
    refresh();
}

/* For a character that the locale does not have. */
static wchar_t stand_in(wchar_t c)
{
    static const wchar_t ours[] = L"─━│╭╮╰╯…·✓✗●○◆◇›→↳↵▌↑↓⠋⠙⠸⠴⠦⠇";
    static const char plain[] = "-=|++++~-+x*o!o>>>$>^v|/-\\|/";
    const wchar_t *found = wcschr(ours, c);
    return found ? plain[found - ours] : '?';
}

/* Characters that all have a width, but for newlines. Terminals disagree on the width of joined
 * emoji, and so those are shown apart. */
static wchar_t *harmless(const char *text)
{
    g_autofree char *printable = text_printable(text);
    wchar_t *wide = g_new0(wchar_t, TAB_CELLS * strlen(printable) + 1), *out = wide;
    for (const char *in = printable; *in; in = g_utf8_next_char(in)) {
        wchar_t c = (wchar_t)g_utf8_get_char(in);
        if (c == '\t')
            out = wmemset(out, ' ', TAB_CELLS) + TAB_CELLS;
        else if (c != ZERO_WIDTH_JOINER && c != AS_EMOJI)
            *out++ = c == '\n' || wcwidth(c) >= 0 ? c : stand_in(c);
    }
    return wide;
}

static wchar_t *one_line(const char *text)
{
    wchar_t *wide = harmless(text);
    for (wchar_t *end = wide; (end = wcschr(end, '\n'));)
        *end = ' ';
    return wide;
}

/* How many characters of its first line fit in `cells`. */
static int fitting(const wchar_t *text, int cells)
{
    int count = 0;
    while (text[count] && text[count] != '\n' && (cells -= wcwidth(text[count])) >= 0)
        count++;
    return count;
}

int cells_of(const char *text)
{
    g_autofree wchar_t *wide = one_line(text);
    return wcswidth(wide, wcslen(wide));
}

static void write_cells(Area *area, const wchar_t *text, int count)
{
    mvaddnwstr(area->top, area->left, text, count);
    area_cut_left(area, wcswidth(text, count));
}

static void put_text(Area *area, Style style, const char *text)
{
    if (area->height < 1 || area->width < 1)
        return;
    g_autofree wchar_t *wide = one_line(text);
    bool cut = wide[fitting(wide, area->width)];
    attr_set(styles[style].attributes, in_colour ? styles[style].colour : 0, nullptr);
    write_cells(area, wide, fitting(wide, area->width - cut));
    if (cut)
        put_text(area, style, "…");
}

void put(Area *area, Style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    put_text(area, style, text);
}

void put_right(Area *area, Style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    Area right = *area;
    *area = area_cut_left(&right, right.width - cells_of(text));
    put_text(&right, style, text);
}

void put_repeated(Area *area, Style style, const char *glyph, int count)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (count = MIN(count, area->width); count > 0; count--)
        g_string_append(text, glyph);
    put_text(area, style, text->str);
}

static Area draw_edge(Area row, Style style, const char *left, const char *right)
{
    put_text(&row, style, left);
    put_right(&row, style, "%s", right);
    Area line = row;
    put_repeated(&line, style, "─", line.width);
    return row;
}

Box box_draw(Area area, Style style)
{
    Box box = {.head = draw_edge(area_cut_top(&area, 1), style, "╭─", "─╮")};
    box.foot = draw_edge(area_cut_bottom(&area, 1), style, "╰─", "─╯");
    box.inside = (Area){area.top, area.left + 2, area.height, MAX(area.width - 4, 0)};
    while (area.height) {
        Area row = area_cut_top(&area, 1);
        put_text(&row, style, "│");
        put_right(&row, style, "│");
    }
    return box;
}

typedef struct {
    char *lead, *text;
    Style lead_style, style;
} Line;

static void line_clear(void *data)
{
    g_free(((Line *)data)->lead);
    g_free(((Line *)data)->text);
}

Page page_new(int width)
{
    Page page = {g_array_new(false, false, sizeof(Line)), width};
    g_array_set_clear_func(page.lines, line_clear);
    return page;
}

void page_clear(Page *page)
{
    g_autoptr(GArray) lines = page->lines;
    *page = (Page){};
}

static bool ends_line(wchar_t c)
{
    return !c || c == '\n';
}

static int line_length(const wchar_t *text, int cells, bool verbatim)
{
    int count = fitting(text, cells), space = count;
    if (verbatim || ends_line(text[count]))
        return count;
    while (space > count / 2 && text[space] != ' ')
        space--;
    return text[space] == ' ' && space ? space : count;
}

void page_add(Page *page, Paragraph how, const char *text)
{
    g_autofree wchar_t *wide = harmless(text);
    int indent = cells_of(how.lead ?: ""), room = MAX(page->width - indent, 2);
    int first = page_length(page), added = 0;
    const wchar_t *rest = wide;
    do {
        int count = line_length(rest, room, how.verbatim);
        bool cut = ++added == how.most_lines && rest[count];
        g_autofree char *part =
            g_ucs4_to_utf8((const gunichar *)rest, count, nullptr, nullptr, nullptr);
        Line line = {g_strnfill(indent, ' '), g_strconcat(part, cut ? " …" : "", nullptr),
                     how.lead_style, how.style};
        g_array_append_val(page->lines, line);
        rest += count + (rest[count] == '\n' || (rest[count] == ' ' && !how.verbatim));
    } while (*rest && added != how.most_lines);
    if (how.most_lines < 0 && added > -how.most_lines)
        g_array_remove_range(page->lines, first, added + how.most_lines);
    Line *opening = &g_array_index(page->lines, Line, first);
    g_free(opening->lead);
    opening->lead = g_strdup(how.lead ?: "");
}

int page_length(const Page *page)
{
    return (int)page->lines->len;
}

void page_draw(const Page *page, int first, Area area)
{
    for (int i = MAX(first, 0); i < page_length(page) && area.height; i++) {
        const Line *line = &g_array_index(page->lines, Line, i);
        Area row = area_cut_top(&area, 1);
        put_text(&row, line->lead_style, line->lead);
        put_text(&row, line->style, line->text);
    }
}
