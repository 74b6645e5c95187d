/* Entries: what the user wrote of a server or of an executable tool, checked and in one form.
 *
 * Either has `name`, `timeout_secs` and the grants `network`, `env`, `read` and `write`. A server
 * also has `argv` or `url`, and may have `headers`, `tools`, `accept_defaults` and `disabled`. */
#pragma once

#include "task/project.h"

/* The rows of a Field table that both kinds share. */
// clang-format off
#define ENTRY_FIELDS                                                                               \
    {.key = "network", .kind = FIELD_BOOL},                                                        \
    {.key = "env", .kind = FIELD_ANY},                                                             \
    {.key = "read", .kind = FIELD_TEXTS},                                                          \
    {.key = "write", .kind = FIELD_TEXTS},                                                         \
    {.key = "timeout_secs", .kind = FIELD_COUNT}
// clang-format on

/* As fields_read, for a table that has ENTRY_FIELDS. `env` becomes a list of "KEY[=value]". */
jv entry_read(const Project *project, const Field *table, jv typed, const Origin *origin,
              GError **error);

/* The entries of `mcp.servers`. One that cannot be read is {name, error}. */
jv entry_servers(const Project *project);

/* The strings of one of an entry's lists. */
GStrv entry_strings(jv entry, const char *key);
