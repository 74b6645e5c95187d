/* What we keep for the user rather than for a project, under ~/.cache/overseer/. */
#pragma once

#include "base/json.h"

char *cache_path(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A file name that stands for any text. */
char *cache_name(const char *text);

/* Null if the file is missing or unreadable: all that is kept this way can be found out again. */
jv cache_load(const char *path);
bool cache_store(const char *path, jv value, GError **error);
