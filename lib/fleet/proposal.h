/* Proposals: tasks that carry an `action`, in their project's own queue. One waits in `review` at
 * an approval gate, and ov-merge carries it out once it is `merging`. Its `proposal` holds
 * what autonomy made of it. Nothing here needs libgit2. */
#pragma once

#include "fleet/fleet.h"
#include "task/project.h"
#include "task/record.h"

/* The `source` of each, by which the index finds them. */
#define PROPOSAL_SOURCE "(proposal)"
/* How long a failure counts against a project. */
constexpr Time RECENT = 7 * DAY;

/* "pending", "approved", "executing", "completed", "failed", "denied", "expired" or "cancelled". */
const char *proposal_status(jv task);
/* Whether it has not ended, in one way or another. */
bool proposal_is_open(jv task);
/* The line that ov-fleet(1) describes. */
jv proposal_describe(const char *name, jv task);
/* An array of a project's proposals, even the removed, and of its tasks that failed of late. */
jv proposal_history(const Project *project, GError **error);
