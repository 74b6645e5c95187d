/* Files as a model writes them with no tools: a path on a line, and then a fenced block. */
#pragma once

#include "base/json.h"

/* May stand before a path, and is no part of its label. */
#define NEW_FILE "New file: "

/* [{label, text}], where `label` is the last line before the block, less its markdown. A block that
 * is never closed is an error. */
jv blocks_read(const char *reply, GError **error);
