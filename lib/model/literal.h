/* Values as models write them: JSON, with raw line breaks, stray commas, bare keys, Python's quotes
 * and constants, or Gemma's quotes. What a string holds is never guessed at or changed. */
#pragma once

#include "base/json.h"

/* Reads the value at `*at`, and moves past it. Invalid, with `*at` at the fault, if there is none.
 * Of an object, or of Python's "(key=value)", `sources` (may be nullptr) gets each member's own
 * text, which libjq could not give back: it would print 1.10 as 1.1. */
jv literal_read(const char **at, jv *sources);
/* The same for a text that holds one value and no more. */
jv literal_parse(const char *text, jv *sources);

/* Each moves `*at` past what it finds. skip_word looks behind white space. */
void skip_space(const char **at);
bool skip_word(const char **at, const char *word);
/* The letters, digits and "_.-" at `*at`; nullptr if there are none. */
char *take_name(const char **at);
