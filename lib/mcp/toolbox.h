/* The toolbox: the tools of the servers in `mcp.servers`, and the executables in .overseer/tools/.
 *
 * A tool is {name, server, description, input_schema, read_only, definition}. Its name is unique
 * here, is none of the agent's own, and matches [A-Za-z0-9_-]{1,64}. Its schema is one that model
 * servers take, and `definition` is the tool as its server gave it.
 *
 * A server that is misconfigured, dead or slow never stops the caller: its tools are left out, or
 * the call has `failed`, and an event says what to change. */
#pragma once

#include "task/project.h"

typedef struct Toolbox Toolbox;

/* Starts nothing and reads nothing. Tools are rooted in `worktree`, which they may change only if
 * `writable`; with nullptr, in the project, read-only. `task` is for events, and may be jv_null().
 */
Toolbox *toolbox_new(const Project *project, jv task, const char *worktree, bool writable);
/* Ends every server that was started, and whatever those started. */
void toolbox_free(Toolbox *toolbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Toolbox, toolbox_free)

/* An array of the tools, in an order that stays the same. Lists are kept on disk, so a server is
 * started for this only when its entry is new. The only error is OV_STOPPED. */
jv toolbox_list(Toolbox *toolbox, GError **error);
/* The same, but asks every server anew. */
jv toolbox_refresh(Toolbox *toolbox, GError **error);
/* An array of sentences: what went wrong with servers and tools so far, and what to do about it. */
jv toolbox_problems(const Toolbox *toolbox);

/* The tool of that name, or of the name "SERVER.TOOL". An error names the nearest ones. */
jv toolbox_find(Toolbox *toolbox, const char *name, GError **error);

/* Calls a tool with an object of arguments, starting its server, or starting it again if it died.
 * Gives {text, failed, result}: all that a model should read, uncut; whether that tells of a
 * failure, be it the tool's, the server's or an unknown name; and the tool's own result, if there
 * was one. Where a grant might help, `advice` says so. The only error is OV_STOPPED. */
jv toolbox_call(Toolbox *toolbox, const char *name, jv arguments, GError **error);
