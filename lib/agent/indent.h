/* Indentation: text that a model typed, moved to the depth and the style that a file has. */
#pragma once

#include <glib.h>

/* In bytes. */
size_t indent_of(const char *line);
/* The next line of a text, or its end. */
const char *line_after(const char *line);

/* `typed` with tabs for its spaces, or the other way round, if it is wholly in the one style and
 * `file` is wholly in the other. Strings of several lines stay as they are, and so does the first
 * line if it begins `midline`. */
char *indent_restyle(const char *typed, bool midline, const char *file);

/* The model typed the lines `old` for the file's lines `real`; none is blank. Gives `new` as it
 * would have been typed had `old` been exact, or nullptr if no rule leads from `old` to `real`. */
char *indent_follow(const char *new, char **old, char **real);
