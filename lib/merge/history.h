/* What has landed on the target while a task was being worked on. */
#pragma once

#include "repo/repo.h"

/* The commits that `tip` has and `since` lacks, newest first, each as message_read gives it and
 * with `commit`. If `since` is no commit, that is all of them. */
jv history_read(Repo *repo, const char *since, const char *tip, GError **error);
/* The one of them that brought the task, or nullptr. It is a part of `history`. */
const char *history_commit_of(jv history, const char *id);
/* OV_BLOCKED while the target lacks a dependency that landed in another clone, unless a person
 * has cleared that wait. */
bool history_has_predecessors(const Project *project, jv task, GError **error);

/* The `test` of each task in it, once. */
jv history_tests(jv history);
/* Those of the tests that pass on `tip`. */
jv history_still_passing(Repo *repo, jv tests, const char *tip, GError **error);
/* The tests that the task must not break: the `test` of each other task that has landed on `tip`
 * after its `landing.since`, if that still passes there. */
jv history_promises(Repo *repo, jv task, const char *tip, GError **error);
