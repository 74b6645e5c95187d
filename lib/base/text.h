/* Text from people, models and commands, made fit to keep and to show. */
#pragma once

#include "base/error.h"

/* A file that a person saved, with no byte order mark and "\n" for each line end. Bytes that are
 * not UTF-8 are an error, which says "NAME:LINE: ". */
char *text_decode(const GString *bytes, const char *name, GError **error);

/* Valid UTF-8 that cannot drive a terminal: control characters become '?', bar "\n" and "\t". */
char *text_printable(const char *text);
/* The same on one line, of at most `columns` terminal cells; a cut ends in "...". */
char *text_line(const char *text, size_t columns);
size_t text_columns(const char *text);

/* `count` random hex digits, at most 64. */
char *text_random_hex(size_t count);

/* The two ends of a stream of any length, in bounded memory. */
typedef struct {
    GString *kept;
    size_t limit;
    size_t dropped; /* bytes left out of the middle */
} Clip;

Clip clip_new(size_t limit);
void clip_append(Clip *clip, const char *bytes, size_t length);
/* Ends the clip. Where the middle is gone, a line in its place says how much. */
GString *clip_finish(Clip *clip);
/* Valid UTF-8 of about `limit` bytes at most, cut in the same way. */
char *text_clip(const char *bytes, size_t length, size_t limit);
