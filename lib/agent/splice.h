/* Edits as splices: every byte outside the change stays, and new text takes the file's line ends
 * and indentation. Each function gives the file's new text, or an error written for the model.
 * Text that stands in for code ("// ... the rest is unchanged") is refused. */
#pragma once

#include "agent/source.h"

/* Replaces the one place where `old` is. Only white space may differ. */
GString *splice_match(const Source *source, const char *old, const char *new, GError **error);
/* Replaces the lines from `first` to `last`; G_MAXINT is the end of the file. */
GString *splice_lines(const Source *source, int first, int last, const char *new, GError **error);
