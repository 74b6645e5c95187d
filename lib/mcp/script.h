/* The executables in .overseer/tools/, each of which is a tool. ov-mcp(1) has their format. */
#pragma once

#include "mcp/launch.h"

/* An entry (mcp/entry.h) for each, with the `definition` that an MCP server would give of such a
 * tool. One that cannot be read is {name, error}. */
jv script_entries(const Project *project);

/* The YAML in a script's first comment that has a known key, from that key on; else nullptr. Adds
 * the lines before it to `first_line`. */
char *script_comment(const char *head, int *first_line);

/* Runs one, and gives what it printed as an MCP result. */
jv script_call(const Site *site, jv entry, jv arguments, GError **error);
