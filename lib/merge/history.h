/* What has landed on the target while a task was being worked on. */
#pragma once

#include "repo/repo.h"

/* The commits that `tip` has and `since` lacks, newest first, each as message_read gives it and
 * with `commit`. If `since` is no commit, that is all of them. */
jv history_read(Repo *repo, const char *since, const char *tip, GError **error);
/* The one of them that brought the task, or NULL. It is a part of `history`. */
const char *history_commit_of(jv history, const char *id);

/* The `test` of each task in `history` and each of the task's own `must_pass`, if it passes at
 * `tip`. These are the promises to others that the task must not break. */
jv history_promises(Repo *repo, jv history, jv task, const char *tip, GError **error);
