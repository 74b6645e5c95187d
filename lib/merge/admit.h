/* The two ends of a task's way through ov-merge: whether it may land, and what follows once it has.
 */
#pragma once

#include "repo/repo.h"

/* Leaves the task in `merging` only if its `head` may go onto `target`. Any other it sends where
 * it belongs: to its tests, to a person, or to its end. An undo gets its `head` here. */
bool admit(Repo *repo, jv *task, const char *target, GError **error);

/* Completes a task whose `commit` is on the target, and removes its branch and its subtasks'. */
void admit_complete(Repo *repo, jv *task, const char *commit);
