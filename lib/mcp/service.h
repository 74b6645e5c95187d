/* The queue as an MCP server. Its tools, in share/mcp/queue.json, run our own programs. */
#pragma once

#include "base/json.h"

typedef struct {
    jv tools;
    char client[64]; /* as it names itself */
} Service;

bool service_open(Service *service, GError **error);
void service_clear(Service *service);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Service, service_clear)

/* The response to one line from the client, in any revision; null if it needs none. */
jv service_respond(Service *service, const char *line, size_t length);
