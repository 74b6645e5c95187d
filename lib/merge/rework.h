/* Sending back a task that cannot land as it is. Its branch first takes in the target, for Debug
 * can only mend a failure that it can see. `tree` is the merge of the two. */
#pragma once

#include "merge/hooks.h"

bool rework_for_tests(Repo *repo, jv *task, const char *target, const char *tree,
                      const char *feedback, GError **error);
/* To Debug if a hook complained of the draft; else to be tested with the edits that they made. */
bool rework_for_hooks(Repo *repo, jv *task, const char *target, const Draft *draft, GError **error);
