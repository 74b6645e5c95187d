/* Spans, from events. A span here is
 *
 *   {kind, task, session, trace, id, parent, name, start, end, error, attributes, content}
 *
 * `kind` is task, phase, chat, tool or evaluation. Times are in microseconds. `content` has the
 * attributes that tell of the request or the code, which leave the machine only on request. Ids
 * follow from the events, so the same events always give the same spans. */
#pragma once

#include "base/time.h"
#include "task/project.h"

/* Appends to `spans` those that the event ends. `open` has by task what has begun and not ended;
 * it starts as an empty object, and may be stored between calls. */
void spans_take(jv *open, jv event, jv *spans);
/* Of `open`, the tasks that have moved since then. The end of another may have left the log unread.
 */
jv spans_open_since(jv open, Time since);

/* The spans, with what only the tasks' transcripts know: when and how each tool ended, and with
 * `content`, the messages, arguments and results. */
jv spans_detail(const Project *project, jv spans, bool content);

/* An ExportTraceServiceRequest, in OTLP's JSON. */
jv spans_to_otlp(const Project *project, jv spans, bool content);
