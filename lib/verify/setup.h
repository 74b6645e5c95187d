/* Trees that are ready to run things in: test.copy is copied, and test.setup has run.
 *
 * test.setup has the network, so it runs only on a commit of the target, in a tree that holds
 * nothing else. It runs again when it or a file that lists dependencies has changed. Its failure
 * is OV_LATER, for it is no task's fault. */
#pragma once

#include "repo/tree.h"

/* As tree_lease_work and tree_lease_judge. */
Tree *setup_work_tree(Repo *repo, jv *task, GError **error);
Tree *setup_judge_tree(Repo *repo, const char *commit, GError **error);

/* Changes whenever trees have to be set up again; "" if there is nothing to set up. */
char *setup_stamp(Repo *repo, GError **error);
