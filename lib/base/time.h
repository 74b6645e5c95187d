/* Instants and spans, in microseconds: as records hold them, and as people write them. */
#pragma once

#include "base/json.h"

/* Since 1970. 0 stands for no time at all. */
typedef gint64 Time;

constexpr Time SECOND = G_TIME_SPAN_SECOND;
constexpr Time MINUTE = G_TIME_SPAN_MINUTE;
constexpr Time HOUR = G_TIME_SPAN_HOUR;
constexpr Time DAY = G_TIME_SPAN_DAY;

Time time_now();
/* For spans and deadlines within one process, which a change of the clock must not stretch. */
#define time_steady() ((Time)g_get_monotonic_time())

/* A member in RFC 3339. One that is missing, unreadable or before 1970 reads as 0. */
Time json_time(jv object, const char *path);
void json_set_time(jv *object, const char *path, Time time);

/* Reads "+2d", "+1h30m", "tomorrow", "friday 9:00", "2027-03-01 14:00", "1 March 2027" or RFC 3339.
 * With no zone, a time is local; with no clock, a day is its first moment. */
bool time_parse(const char *text, Time now, Time *time, GError **error);
/* Reads "90s", "1h30m" or "2 days". */
bool span_parse(const char *text, GTimeSpan *span);

/* Local time, in a strftime(3) format. */
char *time_show(Time time, const char *format);
#define TIME_TO_THE_MINUTE "%Y-%m-%d %H:%M"
#define TIME_TO_THE_SECOND "%Y-%m-%d %H:%M:%S"
/* "0.4s", "12s", "3m20s", "2h05m", "3d" */
char *span_show(GTimeSpan span);
