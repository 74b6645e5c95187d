/* The client of one MCP server, in whichever revision of the protocol the server speaks. It
 * connects at its first request, and again at the first after the server has gone. */
#pragma once

#include "mcp/link.h"

typedef struct {
    const Site *site;
    jv entry;
    /* The server is known to want a handshake, so there is no need to ask it first. */
    bool wants_handshake;
    Link *link;
    int last_id;
} Client;

void client_disconnect(Client *client);

/* An array of the server's tools, as it defines them. */
jv client_list(Client *client, GError **error);
/* The result of one of those, even if that tells of a failure. */
jv client_call(Client *client, jv definition, jv arguments, GError **error);
