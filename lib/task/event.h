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
/* The path of logs/NAME.log, for a child to append to. A full one is moved away first. */
char *event_child_log(const Project *project, const char *name);
/* Whether a person should hear of it at once. The others wait for the digest. */
bool event_is_urgent(const Project *project, jv event);

/* Reads the log as it grows, and across its rotations. */
typedef struct EventTail EventTail;

/* From the oldest event that is kept, or from now on. */
EventTail *event_tail_new(const Project *project, bool from_start);
/* From the first event in the last `bytes` of the current log. */
EventTail *event_tail_recent(const Project *project, size_t bytes);
/* Lets the tail skip, unparsed, the lines that lack this text, which must outlive it. */
void event_tail_seek_text(EventTail *tail, const char *text);
void event_tail_free(EventTail *tail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventTail, event_tail_free)
/* False when there is no more for now. */
bool event_tail_next(EventTail *tail, jv *event);

/* The place after the last event that was read, as hex digits and a dash. It outlives the process
 * and a rotation. */
char *event_tail_cursor(EventTail *tail);
/* Goes on from a cursor. If that is no cursor or its log is gone: from the oldest event kept. */
EventTail *event_tail_resume(const Project *project, const char *cursor);
/* The same with a cursor that is kept as logs/cursors/NAME. `from_start` is for the first time.
 * Save once an event has been dealt with, and a crash can repeat it but never lose it. */
EventTail *event_tail_load(const Project *project, const char *name, bool from_start);
bool event_tail_save(EventTail *tail, const Project *project, const char *name, GError **error);
