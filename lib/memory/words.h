/* The words that say what a text is about, and FTS5 queries made of words. */
#pragma once

#include "base/json.h"

/* An object of the text's first `limit` telling words, in lower case, by their stems. */
jv words_of(const char *text, int limit);
int words_shared(jv a, jv b);

/* The terms of a search: its words, and whole what it has between double quotes. Those such as
 * "tag:db" go into `filter` instead. */
GStrv query_read(const char *typed, jv *filter);
/* Adds a term to a query, quoted so that nothing in it is syntax. `glue` goes between terms. */
void query_add(GString *query, const char *glue, const char *term);
/* A query for any of the words; "" if there are none. */
char *query_any(jv words);
