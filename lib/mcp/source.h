/* A source of tools: one server, or one executable. What a server last listed is kept in
 * .overseer/cache/mcp/, and holds until its entry, its program or its script changes. */
#pragma once

#include "mcp/client.h"

typedef struct {
    jv entry;
    jv listing; /* {stamp, tools, handshake}, or {stamp, error, until}; invalid until needed */
    bool fresh; /* the server gave `listing` to this very process */
    Client client;
} Source;

/* `site` must outlive the source. */
Source *source_new(const Site *site, jv entry);
void source_free(Source *source);

/* An array of MCP's definitions of tools. A server that would not start is left in peace for a
 * while, unless `anew`, so that it does not cost every task its timeout. */
jv source_list(Source *source, bool anew, GError **error);
jv source_call(Source *source, jv definition, jv arguments, GError **error);
