/* Drawing on the terminal. All text goes through here, and none of it can drive the terminal. */
#pragma once

#include "base/error.h"

/* The terminal's own colours, so that they suit a light one and a dark one. */
typedef enum { PLAIN, BOLD, DIM, THOUGHT, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, BADGE } Style;

typedef struct {
    int top, left, height, width;
} Area;

/* Each takes a part off `area`, and gives it. */
Area area_cut_top(Area *area, int height);
Area area_cut_bottom(Area *area, int height);
Area area_cut_left(Area *area, int width);

/* The two ends of pasted text. Curses gives the codes just past KEY_MAX to a terminal's own keys.
 */
enum { PASTE_BEGINS = 0x7000, PASTE_ENDS };

bool canvas_open(GError **error);
void canvas_close();
/* A frame: begin gives the whole screen. The cursor shows only if `cursor` has a width. */
Area canvas_begin();
void canvas_end(Area cursor);

int cells_of(const char *text);
/* Each writes on the first line of `area`, at its left or right, and takes that much off it.
 * What does not fit ends in an ellipsis. */
void put(Area *area, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void put_right(Area *area, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void put_repeated(Area *area, Style style, const char *glyph, int count);

typedef struct {
    Area head, foot; /* on the border, for labels */
    Area inside;
} Box;

Box box_draw(Area area, Style style);

/* Text that has been broken into lines of one width. */
typedef struct {
    GArray *lines;
    int width;
} Page;

Page page_new(int width);
void page_clear(Page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

typedef struct {
    const char *lead; /* before the first line; the others are indented as far */
    Style lead_style, style;
    int most_lines; /* 0: all. Below 0: the last ones */
    bool verbatim;  /* break at the edge, and not between words */
} Paragraph;

void page_add(Page *page, Paragraph how, const char *text);
int page_length(const Page *page);
void page_draw(const Page *page, int first, Area area);
