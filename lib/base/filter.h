/* Printing records, as they are or through a jq filter. */
#pragma once

#include "base/json.h"

#include <jq.h>

typedef jq_state Filter;

/* Compiling takes some 30 ms. With no program, `*filter` stays nullptr. */
bool filter_compile(const char *program, Filter **filter, GError **error);
void filter_free(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

/* Prints the JSON `text` on a line of stdout. With a filter, it prints each result, and a string
 * with no quotes. */
bool filter_print(Filter *filter, const char *text, GError **error);
