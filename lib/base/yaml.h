/* YAML, to and from JSON values. */
#pragma once

#include "base/json.h"

/* Where a value was read, for messages. */
typedef struct {
    const char *name; /* of the file */
    int first_line;   /* lines of the file that come before the text */
    jv lines;         /* dotted path as written -> its line; see origin_line */
} Origin;

void origin_clear(Origin *origin);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_clear)
/* The line of a key, or of the nearest key above it. */
int origin_line(const Origin *origin, const char *path);

/* The one document in `text`; null if it is empty. Fills `origin->lines`.
 * A plain scalar becomes a number or a boolean only if that prints as the very same text, so
 * "1.10" and "007" stay strings, and nothing is lost in turning a number back into one. */
jv yaml_read(const char *text, Origin *origin, GError **error);
/* The same for a file of at most 1 MiB, which `origin->name` names in messages. */
jv yaml_read_file(const char *path, Origin *origin, GError **error);

/* A document in block style that yaml_read, or any other reader, gives back as `value`. */
char *yaml_write(jv value);
