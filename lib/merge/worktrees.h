/* Which of the user's worktrees has the target, and whether git is at work on it. */
#pragma once

#include "repo/repo.h"

/* Sets `folder` to where the target is checked out, or to nullptr. Fails, with a reason to wait, if
 * moving the target now would upset a rebase, a merge or the like. */
bool worktrees_find_target(Repo *repo, char **folder, GError **error);
/* While its hooks or its editor run, `git commit` holds no lock, and fails if HEAD then moves. */
bool worktrees_nobody_commits(const char *folder, GError **error);
