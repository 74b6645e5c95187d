/* A call as the model made it, turned into one that the offered tools can take.
 *
 * A draft is {name, id, text}, where `text` is the arguments as they were written; or, from a
 * dialect that gives each value as bare text, {name, values}. `id` may be missing. */
#pragma once

#include "base/json.h"

/* {id, name, arguments}, and `error` and `unknown` as Reply.calls has them. */
jv call_from_draft(jv draft, jv tools);
/* The call as a member of an assistant message's `tool_calls`. Its arguments are always a JSON
 * object: the model's own bytes if they needed no mending, so that the server's cache holds. */
jv call_for_history(jv call, jv draft);

/* The offered function that `name` stands for, or null. Part of `tools`. */
jv tool_find(jv tools, const char *name);
/* The parameter of that function that `key` stands for, or nullptr. */
const char *tool_parameter(jv function, const char *key);
