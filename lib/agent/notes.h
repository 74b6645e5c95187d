/* The notes that a model leaves for its successor, and that another agent ends its output with. */
#pragma once

#include "base/json.h"

/* {summary, key_learnings, next_steps, blockers}, each a list and there only if the reply has it.
 * YAML is what was asked for, but a colon or a "#" in a note must not cost it, and so the reply is
 * read by its lines. What comes under no heading is the summary. */
jv notes_read(const char *reply);

/* The fields of the last return block, by their names in lower case; null if there is none. */
jv notes_read_return(const char *output);
