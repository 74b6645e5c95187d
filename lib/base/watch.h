/* Waiting for folders to change, on inotify. */
#pragma once

#include "base/time.h"

#include <sys/inotify.h>

/* A descriptor, or -1. Here and in watch_add, meeting one of the user's limits is OV_LATER. */
int watch_new(GError **error);
/* Makes the folder if it is missing. Adding one again is harmless, and mends a watch whose folder
 * was removed. */
bool watch_add(int watch, const char *folder, GError **error);
/* Waits until something changes, a signal comes, the reader of stdout goes, or `most` has passed.
 * Gives the kinds of change (IN_MOVED_TO, ...) that there were. */
unsigned watch_wait(int watch, GTimeSpan most);
