/* Making a landing survive a power cut. Neither git nor libgit2 syncs loose objects or refs. */
#pragma once

#include "repo/repo.h"

/* Syncs the objects that `to` has and `from` lacks. That must come before a branch moves there. */
bool durable_commits(Repo *repo, const char *from, const char *to, GError **error);
/* Syncs a branch that has moved. */
bool durable_branch(Repo *repo, const char *branch, GError **error);
/* Syncs the index of the checkout in `folder`, and those files that differ between two commits. */
bool durable_checkout(Repo *repo, const char *folder, const char *from, const char *to,
                      GError **error);
