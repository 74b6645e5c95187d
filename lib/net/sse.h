/* Server-sent events, read from bytes that come in pieces of any size. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *type; /* "message", unless the event names another */
    const char *data; /* may be empty */
    const char *id;   /* the last that the stream gave, or nullptr */
    int retry_ms;     /* likewise, or 0 */
} SseEvent;

/* False ends the stream; that is a failure only if `error` is set. */
typedef bool (*SseHandler)(void *data, const SseEvent *event, GError **error);

typedef struct SseReader SseReader;

/* Lines that belong to no event, such as an error in bare JSON, are appended to `stray`. */
SseReader *sse_reader_new(SseHandler handler, void *data, GString *stray);
void sse_reader_free(SseReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SseReader, sse_reader_free)

/* Calls the handler for each block that has a field, even one with only an `id` or a `retry`. */
bool sse_feed(SseReader *reader, const char *bytes, size_t length, GError **error);
/* At the stream's proper end: gives the last event, if no blank line came after it. */
bool sse_finish(SseReader *reader, GError **error);
