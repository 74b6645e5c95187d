/* The event log, for many readers. A reader is just a cursor: the log itself is the buffer of
 * those who are behind, and those who are not share the frames of its latest events. */
#pragma once

#include "serve/frame.h"

typedef struct Feed Feed;

Feed *feed_new(const Project *project, bool has_members);
void feed_free(Feed *feed);

/* Notes where the log ends now. Events are read only for those who ask. */
void feed_advance(Feed *feed);
/* The cursor of that place, and a count that grows whenever it moves. */
const char *feed_end(const Feed *feed);
guint64 feed_version(const Feed *feed);

/* Appends what the caller may see of a few events after `*cursor`, and moves it past them.
 * False once there are no more. */
bool feed_read(Feed *feed, const Caller *caller, char **cursor, GString *out);
