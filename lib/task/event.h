/* Events: a line in logs/events.jsonl for programs, and one in a text log for people. */
#pragma once

#include "task/project.h"

typedef enum { EVENT_DEBUG, EVENT_INFO, EVENT_WARN, EVENT_ERROR } EventLevel;

/* `task` may be jv_null(). `type` is a word for filters: "tool", "verdict", "completed".
 * The component is this program. A log that cannot be written stops no work. */
void event_log(const Project *project, EventLevel level, jv task, const char *type,
               const char *format, ...) G_GNUC_PRINTF(5, 6);

/* The same in two steps, for an event with more members. */
jv event_new(EventLevel level, jv task, const char *type, const char *message);
void event_write(const Project *project, jv event);

/* "[2027-03-01 09:00:00] [INFO] [queue] os-3fa91c07 message", safe for a terminal. */
char *event_line(jv event);
char *event_log_path(const Project *project);

/* Reads the log as it grows, and across its rotations. */
typedef struct EventTail EventTail;

/* From the oldest event that is kept, or from now on. */
EventTail *event_tail_new(const Project *project, bool from_start);
void event_tail_free(EventTail *tail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventTail, event_tail_free)
/* False when there is no more for now. */
bool event_tail_next(EventTail *tail, jv *event);
