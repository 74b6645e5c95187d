/* Confidence in a conflict's resolution, from facts and never from what the model says of it. */
#pragma once

#include "repo/repo.h"

/* Each is about the `head` of a task with `resolves`, and gives a list for a person, or "". */

/* The files that still hold conflict markers. */
char *confidence_markers(Repo *repo, jv task);
/* Each side's change that is gone, the other side's tests that fail, and its own that don't run. */
char *confidence_doubts(Repo *repo, jv task, GError **error);
