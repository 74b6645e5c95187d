/* Output: indented JSON for scripts; tables, colour and harmless text for people. */
#include "show.h"

#include "base/file.h"
#include "base/text.h"
#include "commands.h"
#include "task/event.h"

#include <string.h>
#include <unistd.h>

constexpr int DEEPEST = 1000;
constexpr int MAX_COLUMNS = 8;
constexpr int CELL_COLUMNS = 60;
constexpr int LAST_CELL_COLUMNS = 160;

Colour colour_of_state(State state)
{
    static const Colour colours[TASK_UNKNOWN + 1] = {
        [TASK_REVIEW] = YELLOW,   [TASK_CONFLICT] = YELLOW, [TASK_BLOCKED] = YELLOW,
        [TASK_COMPLETED] = GREEN, [TASK_FAILED] = RED,      [TASK_CANCELLED] = DIM,
    };
    return states[state].active ? CYAN : colours[state];
}

static bool takes_colour(FILE *stream)
{
    static int answers[3]; /* 0: not asked yet */
    int *answer = &answers[fileno(stream)];
    const char *refusal = g_getenv("NO_COLOR");
    if (!*answer)
        *answer =
            isatty(fileno(stream)) && !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb")
                ? 1
                : -1;
    return *answer > 0;
}

static void paint(FILE *stream, Colour colour, const char *text)
{
    static const int codes[] = {[BOLD] = 1,   [DIM] = 2,     [RED] = 31,
                                [GREEN] = 32, [YELLOW] = 33, [CYAN] = 36};
    if (colour && takes_colour(stream))
        fprintf(stream, "\033[%dm%s\033[m", codes[colour], text);
    else
        fputs(text, stream);
}

void show(FILE *stream, Colour colour, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *harmless = text_printable(text);
    paint(stream, colour, harmless);
}

void erase_live_line()
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

void show_event(FILE *stream, jv event)
{
    g_autofree char *line = event_line(event);
    show(stream,
         json_is(event, "level", "error")      ? RED
         : json_is(event, "level", "warn")     ? YELLOW
         : json_is(event, "type", "completed") ? GREEN
                                               : PLAIN,
         "%s\n", line);
}

static char *new_line(char *out, int depth)
{
    depth = CLAMP(depth, 0, DEEPEST);
    *out++ = '\n';
    return (char *)memset(out, ' ', 2 * depth) + 2 * depth;
}

/* The length of the string that begins here, with its quotes. */
static size_t string_length(const char *open)
{
    for (const char *close = open;;) {
        if (!*(close = strchrnul(close + 1, '"')))
            return close - open;
        int slashes = 0;
        while (close[-1 - slashes] == '\\')
            slashes++;
        if (slashes % 2 == 0)
            return close + 1 - open;
    }
}

/* This is most of the time that a long list takes, so it fills a buffer of its own. */
bool show_json_text(const char *text, int depth)
{
    char buffer[8 * KIB], *out = buffer;
    for (const char *p = text; *p;) {
        size_t length = *p == '"' ? string_length(p) : 1;
        if (out + length > buffer + sizeof buffer / 2) {
            fwrite(buffer, 1, out - buffer, stdout);
            out = buffer;
        }
        if (length > sizeof buffer / 2) {
            fwrite(p, 1, length, stdout);
        } else if (*p == '"') {
            out = mempcpy(out, p, length);
        } else if (*p == ':') {
            out = mempcpy(out, ": ", 2);
        } else if ((*p == '{' && p[1] == '}') || (*p == '[' && p[1] == ']')) {
            out = mempcpy(out, p, length = 2);
        } else if (*p == '{' || *p == '[' || *p == ',') {
            *out++ = *p;
            out = new_line(out, depth += *p != ',');
        } else if (*p == '}' || *p == ']') {
            out = new_line(out, --depth);
            *out++ = *p;
        } else if (!g_ascii_isspace(*p)) {
            *out++ = *p;
        }
        p += length;
    }
    fwrite(buffer, 1, out - buffer, stdout);
    return depth > 0 || putchar('\n');
}

bool show_json(jv value)
{
    g_autofree char *text = json_dump(value);
    return show_json_text(text, 0);
}

bool show_through_jq(jv records, GError **error)
{
    g_autoptr(Filter) filter = nullptr;
    bool shown = filter_compile(jq_program, &filter, error);
    json_each(records, record) {
        g_autofree char *text = json_dump(record);
        shown = shown && filter_print(filter, text, error);
    }
    return shown;
}

bool show_reply(jv reply, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    auto_jv whole = jv_object(), rest = reply;
    json_set_str(&whole, "message", message);
    json_update(&whole, rest);
    if (!as_json)
        show(stdout, PLAIN, "%s\n", message);
    return !as_json || show_json(whole);
}

struct Table {
    GPtrArray *cells;
    GArray *colours;
    guint columns;
    size_t widths[MAX_COLUMNS];
};

Table *table_new(const char *const *headings)
{
    Table *table = g_new0(Table, 1);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    table->colours = g_array_new(false, false, sizeof(Colour));
    table->columns = g_strv_length((GStrv)headings);
    table_add(table, DIM, headings);
    return table;
}

void table_add(Table *table, Colour colour, const char *const *cells)
{
    g_array_append_val(table->colours, colour);
    for (guint i = 0; i < table->columns; i++) {
        char *cell = text_line(cells[i], i + 1 < table->columns ? CELL_COLUMNS : LAST_CELL_COLUMNS);
        table->widths[i] = MAX(table->widths[i], text_columns(cell));
        g_ptr_array_add(table->cells, cell);
    }
}

static void print_row(const Table *table, guint row)
{
    char **cells = (char **)table->cells->pdata + row * table->columns;
    int gap = 0;
    for (guint i = 0; i < table->columns; i++) {
        if (*cells[i]) {
            printf("%*s", gap, "");
            paint(stdout, row == 0 || i == 1 ? g_array_index(table->colours, Colour, row) : PLAIN,
                  cells[i]);
            gap = 0;
        }
        gap += (int)(table->widths[i] - text_columns(cells[i])) + 2;
    }
    putchar('\n');
}

void table_finish(Table *table, const char *title)
{
    static bool follows_another;
    if (table->colours->len > 1) {
        if (title)
            show(stdout, BOLD, "%s%s\n", follows_another ? "\n" : "", title);
        for (guint row = 0; row < table->colours->len; row++)
            print_row(table, row);
        follows_another = true;
    }
    g_ptr_array_unref(table->cells);
    g_array_unref(table->colours);
    g_free(table);
}
