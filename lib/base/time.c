/* Instants and spans: as records hold them, and as people write them. */
#include "base/time.h"

#include <string.h>
#include <time.h>

constexpr Time LONGEST_SPAN = 100 * 365 * DAY;

Time time_now()
{
    return g_get_real_time();
}

/* Needs a zone. */
static Time read_rfc3339(const char *text)
{
    g_autoptr(GDateTime) moment = *text ? g_date_time_new_from_iso8601(text, nullptr) : nullptr;
    if (!moment)
        return 0;
    return MAX(0, g_date_time_to_unix(moment) * SECOND + g_date_time_get_microsecond(moment));
}

Time json_time(jv object, const char *path)
{
    return read_rfc3339(json_str(object, path));
}

void json_set_time(jv *object, const char *path, Time time)
{
    time_t seconds = time / SECOND;
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    json_set_printf(object, path, "%s.%06dZ", text, (int)(time % SECOND));
}

/* Microseconds in a unit, or 0. */
static double unit_named(const char *name)
{
    static const struct {
        const char *names;
        double span;
    } units[] = {
        {" ns ", 0.001},
        {" us ", 1},
        {" ms ", G_TIME_SPAN_MILLISECOND},
        {" s sec secs second seconds ", SECOND},
        {" m min mins minute minutes ", MINUTE},
        {" h hr hrs hour hours ", HOUR},
        {" d day days ", DAY},
        {" w wk week weeks ", 7 * DAY},
    };
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autofree char *word = g_strconcat(" ", lower, " ", nullptr);
    /* "1M" is a month to some and a minute to others. */
    for (size_t i = 0; i < G_N_ELEMENTS(units) && !g_str_equal(name, "M"); i++)
        if (strstr(units[i].names, word))
            return units[i].span;
    return 0;
}

bool span_parse(const char *text, GTimeSpan *span)
{
    double total = 0;
    text += strspn(text, "+ ");
    do {
        size_t digits = strspn(text, "0123456789.");
        g_autofree char *number = g_strndup(text, digits);
        text += digits + strspn(text + digits, " ");
        size_t letters = strcspn(text, "0123456789. ");
        g_autofree char *name = g_strndup(text, letters);
        text += letters + strspn(text + letters, " ");

        char *end;
        double count = g_ascii_strtod(number, &end), unit = unit_named(name);
        total += count * unit;
        if (!digits || *end || unit == 0 || total > LONGEST_SPAN)
            return false;
    } while (*text);
    *span = (GTimeSpan)total;
    return true;
}

/* Reads a prefix of `*text` by the first format that fits, and steps over it. */
static bool read_by(const char *const formats[], const char **text, struct tm *parts)
{
    for (; *formats; formats++) {
        struct tm attempt = *parts;
        const char *end = strptime(*text, *formats, &attempt);
        if (end && strchr(" ,Tt", *end) && attempt.tm_year >= 70) {
            *parts = attempt;
            *text = end;
            return true;
        }
    }
    return false;
}

static bool is_real_day(const struct tm *day)
{
    return g_date_valid_dmy(day->tm_mday, day->tm_mon + 1, day->tm_year + 1900);
}

/* `day` comes in as today. A weekday is the next one, from tomorrow on. */
static bool read_day(const char **text, struct tm *day, bool *ambiguous)
{
    static const char *const plain[] = {"%Y-%m-%d",  "%Y/%m/%d", "%d %b %Y",
                                        "%b %d, %Y", "%b %d %Y", nullptr};
    static const char *const day_first[] = {"%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", nullptr};
    static const char *const month_first[] = {"%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y", nullptr};
    int today = day->tm_wday;

    if (read_by((const char *[]){"today", nullptr}, text, day))
        return true;
    if (read_by((const char *[]){"tomorrow", nullptr}, text, day)) {
        day->tm_mday++;
        return true;
    }
    if (read_by((const char *[]){"%a", nullptr}, text, day)) {
        day->tm_mday += (day->tm_wday - today + 6) % 7 + 1;
        return true;
    }
    if (read_by(day_first, text, day)) {
        *ambiguous = day->tm_mday <= 12 && day->tm_mday != day->tm_mon + 1;
        return is_real_day(day) && !*ambiguous;
    }
    return (read_by(month_first, text, day) || read_by(plain, text, day)) && is_real_day(day);
}

static Time read_local(const char *text, Time now, bool *ambiguous)
{
    static const char *const clocks[] = {"%I:%M %p", "%I %p", "%H:%M:%S", "%H:%M", nullptr};
    time_t seconds = now / SECOND;
    struct tm parts;
    localtime_r(&seconds, &parts);
    if (!read_day(&text, &parts, ambiguous))
        return 0;

    parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
    text += strspn(text, " ,t");
    text += g_str_has_prefix(text, "at ") ? strlen("at ") : 0;
    if (*text && (!read_by(clocks, &text, &parts) || *text))
        return 0;
    parts.tm_isdst = -1;
    return mktime(&parts) * SECOND;
}

bool time_parse(const char *text, Time now, Time *time, GError **error)
{
    g_autofree char *typed = g_strstrip(g_strdup(text));
    g_autofree char *lower = g_ascii_strdown(typed, -1);
    bool ambiguous = false;
    GTimeSpan span = 0;

    if (g_str_equal(lower, "now") ||
        span_parse(typed + (g_str_has_prefix(lower, "in ") ? strlen("in ") : 0), &span))
        *time = now + span;
    else if (!(*time = read_rfc3339(typed)))
        *time = read_local(lower, now, &ambiguous);

    if (ambiguous)
        return fail(error,
                    "the date '%s' is ambiguous: day or month first? (write it as 2027-03-01)",
                    typed);
    return *time > 0 || fail(error, "cannot read the date '%s' (try +1w or 2027-03-01)", typed);
}

char *time_show(Time time, const char *format)
{
    time_t seconds = time / SECOND;
    struct tm parts;
    char text[64];
    return g_strndup(text, strftime(text, sizeof text, format, localtime_r(&seconds, &parts)));
}

char *span_show(GTimeSpan span)
{
    int seconds = (int)(span / SECOND), minutes = (int)(span / MINUTE);
    if (span < MINUTE)
        return g_strdup_printf("%.*fs", span < 10 * SECOND, (double)span / SECOND);
    if (span < HOUR)
        return g_strdup_printf("%dm%02ds", minutes, seconds % 60);
    if (span < 2 * DAY)
        return g_strdup_printf("%dh%02dm", minutes / 60, minutes % 60);
    return g_strdup_printf("%dd", (int)(span / DAY));
}
