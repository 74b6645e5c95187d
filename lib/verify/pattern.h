/* Regular expressions, each compiled once. A line ends only at CR or LF: left to itself, GLib also
 * ends one at the byte 0x85, which is a part of "Å" and of "✅". */
#pragma once

#include "base/error.h"

/* These read bytes. Options go in the pattern: "(?im)", or "(*UTF)" to read characters. */
bool pattern_matches(const char *text, const char *pattern);
/* The first match, which borrows `text`; nullptr if there is none. */
GMatchInfo *pattern_find(const char *text, const char *pattern);
/* `text` with `by` in place of each match; "" if it is too intricate to search. */
char *pattern_replace(const char *text, const char *pattern, const char *by);
/* A pattern that matches just these bytes. */
char *pattern_quote(const char *text);
