/* Which of git's objects the sandbox gets: for lib/repo alone.
 *
 * It follows the link PATH.git/common. As a rule that leads to the user's repository. For a party
 * member's task it leads to PATH.seen, a shallow store of just the commits that the task has had in
 * this tree, for the member reads what its commands print. */
#pragma once

#include "repo/tree.h"

/* Shows the user's whole repository. */
bool seclusion_lift(Tree *tree, GError **error);
/* Shows what a holder at `commit` may see, and nothing of an earlier holder's. */
bool seclusion_begin(Tree *tree, const char *commit, GError **error);
/* Shows `commit` as well. */
bool seclusion_add(Tree *tree, const char *commit, GError **error);
