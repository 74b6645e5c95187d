/* The opening of a conversation: the fixed prompt, the briefing, and what a handoff carries. */
#pragma once

#include "agent/pass.h"
#include "mcp/toolbox.h"

/* Begins a new conversation in the transcript, in place of any that is there. */
bool opening_begin(Pass *pass, Toolbox *toolbox, GError **error);
