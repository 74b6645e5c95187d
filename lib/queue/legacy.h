/* The database of the Go Overseer, which can hold tasks that it never wrote to the log. */
#pragma once

#include "base/error.h"

/* If `database` is one of those, copies its tasks into the log, and any row that makes no task as
 * a line of text. It can then be deleted. */
bool legacy_rescue(const char *database, const char *log, GError **error);
