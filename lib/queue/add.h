/* Adding requests to the queue: new tasks, duplicates and amendments. */
#pragma once

#include "queue/store.h"

typedef struct {
    jv coming;  /* keys: the stems and ids of the requests that are being added with this one */
    bool again; /* make a task even of what has been asked before */
} Adding;

/* Adds a draft from request.h, whole or not at all. Gives an array of its tasks, each with
 * `context.outcome`: "added", "amended" or "duplicate". */
jv add_request(Store *store, jv request, const Adding *how, GError **error);

/* The draft in a request file, with its `source`. "-" is stdin, which has none. */
jv add_read_file(const Project *project, const char *path, jv overrides, GString **bytes,
                 GError **error);
/* Notes in `coming` that the request with this file name or id is still to come, or no longer. */
void add_expect(jv *coming, const char *name, bool expected);
