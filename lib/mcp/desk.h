/* What other agents may do with the queue: add a task and look at tasks, and no more. */
#pragma once

#include "base/json.h"

/* The MCP result of calling one of the tools in share/mcp/queue.json. An argument that its
 * definition does not name is refused, and so a client cannot set a state, a gate or an approval.
 */
jv desk_call(jv definition, jv arguments, const char *client);
