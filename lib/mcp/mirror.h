/* The parts of a message that the stateless revision repeats in HTTP headers, for proxies. */
#pragma once

#include "base/json.h"

/* Whether each `x-mcp-header` in a tool's schema is one that the protocol allows. */
bool mirror_check(jv schema, GError **error);

/* Adds "Name: value" lines to `headers`. `schema` is that of the tool that `message` calls. */
void mirror_message(GPtrArray *headers, jv message, jv schema);
