/* How alike two short texts are. Only ever used to suggest: an edit is never placed by it. */
#pragma once

#include <glib.h>

/* The pairs of neighbouring characters in a text, hashed into a set of bits. */
typedef struct {
    guint64 bits[4];
} Sketch;

/* Of one line: `text` may go on after a newline. White space does not count. */
Sketch sketch_of(const char *text);
/* From 0 to 1. */
double likeness(const Sketch *a, const Sketch *b);

/* The number, from 1, of the line of `text` where something most like `lines` begins. */
int likest_line(const char *text, const char *lines);
/* The few of `paths` that are most like `path`, with commas between them; "" if none is. */
char *likest_paths(const char *const *paths, const char *path);
