/* Times as crontab(5) writes them: lists, ranges, steps, names and @daily. */
#include "fleet/cron.h"

#include <stdlib.h>
#include <string.h>

enum { MINUTES, HOURS, DAYS, MONTHS, WEEKDAYS, COLUMNS };
/* The longest wait for a 29th of February. */
constexpr int HORIZON_DAYS = 8 * 366;

typedef struct {
    const char *name;
    int first, last;
    const char *words; /* three letters for each value */
} Column;

static const Column columns[COLUMNS] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"weekday", 0, 7, "sunmontuewedthufrisat"},
};

static const char *const shorthands[][2] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

typedef struct {
    guint64 sets[COLUMNS]; /* a bit for each value */
    bool starred[COLUMNS];
} Cron;

/* Each of these moves `*text` past what it has read. -1 is nothing. */

static int read_number(const char **text)
{
    long number = g_ascii_isdigit(**text) ? strtol(*text, (char **)text, 10) : -1;
    return (int)MIN(number, G_MAXINT);
}

static int read_value(const Column *column, const char **text)
{
    for (size_t i = 0; column->words[3 * i]; i++) {
        if (g_ascii_strncasecmp(*text, column->words + 3 * i, 3) == 0) {
            *text += 3;
            return column->first + (int)i;
        }
    }
    return read_number(text);
}

static bool skip(const char **text, char mark)
{
    bool found = **text == mark;
    *text += found;
    return found;
}

static bool read_column(const Column *column, const char *text, guint64 *set)
{
    do {
        bool all = skip(&text, '*');
        int from = all ? column->first : read_value(column, &text);
        int to = all || *text == '/' ? column->last
                 : skip(&text, '-')  ? read_value(column, &text)
                                     : from;
        int step = skip(&text, '/') ? read_number(&text) : 1;
        if (column == &columns[WEEKDAYS] && from > 0 && to == 0) /* "fri-sun" */
            to = column->last;
        if (from < 0 || from < column->first || to > column->last || from > to || step < 1 ||
            step > column->last + 1)
            return false;
        for (int value = from; value <= to; value += step)
            *set |= 1ULL << value; /* NOLINT(*BitwiseShift): no column passes 59 */
    } while (skip(&text, ','));
    return !*text;
}

static bool read_line(const char *line, Cron *cron, GError **error)
{
    g_autofree char *bare = g_strstrip(g_strdup(line));
    const char *spelt = bare;
    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++)
        spelt = g_ascii_strcasecmp(bare, shorthands[i][0]) ? spelt : shorthands[i][1];
    g_auto(GStrv) words = g_regex_split_simple("\\s+", spelt, 0, 0);
    if (g_strv_length(words) != COLUMNS)
        return fail(error,
                    "bad cron line '%s' (it needs minute, hour, day, month and weekday, as "
                    "in '0 2 * * *')",
                    line);
    for (int i = 0; i < COLUMNS; i++) {
        cron->starred[i] = *words[i] == '*';
        if (!read_column(&columns[i], words[i], &cron->sets[i]))
            return fail(error, "bad cron line '%s': the %s is from %d to %d, not '%s'", line,
                        columns[i].name, columns[i].first, columns[i].last, words[i]);
    }
    cron->sets[WEEKDAYS] |= (cron->sets[WEEKDAYS] & 1) << 7; /* GLib's Sunday */
    return true;
}

static bool has(const Cron *cron, int column, int value)
{
    return cron->sets[column] >> value & 1;
}

/* Where both the day and the weekday are given, either will do. */
static bool is_on(const Cron *cron, const GDate *date)
{
    bool day = has(cron, DAYS, g_date_get_day(date));
    bool weekday = has(cron, WEEKDAYS, g_date_get_weekday(date));
    return has(cron, MONTHS, g_date_get_month(date)) &&
           (cron->starred[DAYS] || cron->starred[WEEKDAYS] ? day && weekday : day || weekday);
}

/* Going by the wall clock, a time that a change of clocks skips or repeats comes once. */
static Time first_on(const Cron *cron, GTimeZone *zone, const GDate *date, Time after)
{
    for (int minute = 0; minute < 24 * 60; minute++) {
        if (!has(cron, HOURS, minute / 60) || !has(cron, MINUTES, minute % 60))
            continue;
        g_autoptr(GDateTime) time =
            g_date_time_new(zone, g_date_get_year(date), g_date_get_month(date),
                            g_date_get_day(date), minute / 60, minute % 60, 0);
        if (g_date_time_to_unix(time) * SECOND > after)
            return g_date_time_to_unix(time) * SECOND;
    }
    return 0;
}

Time cron_next(const char *line, const char *zone_name, Time after, GError **error)
{
    Cron cron = {};
    if (!read_line(line, &cron, error))
        return 0;
    GTimeZone *named = *zone_name ? g_time_zone_new_identifier(zone_name) : nullptr;
    g_autoptr(GTimeZone) zone = named ? named : g_time_zone_new_local();
    GDate date = {};
    g_date_set_time_t(&date, (after - 2 * DAY) / SECOND); /* early enough for any zone */
    for (int day = 0; day < HORIZON_DAYS; day++, g_date_add_days(&date, 1)) {
        Time time = is_on(&cron, &date) ? first_on(&cron, zone, &date, after) : 0;
        if (time)
            return time;
    }
    fail(error, "bad cron line '%s': there is no such day", line);
    return 0;
}
