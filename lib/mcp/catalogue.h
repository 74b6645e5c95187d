/* The tools of a toolbox as text for a model, which costs far less than their schemas. */
#pragma once

#include "base/json.h"

/* A line a tool, "git_log(repo_path, max_count?): Shows the commit logs", and "" for no tools.
 * To stay within `limit` bytes it drops the summaries, then the parameters, then the last names. */
char *catalogue_list(jv tools, size_t limit);

/* All that there is to know before calling one tool: its description and its schema. */
char *catalogue_describe(jv tool);
