/* One run of a test command on a commit, in the sandbox, cached by tree and command.
 *
 * A run is {command, status, timed_out, output, tests, ...}; verify/results.h has the members
 * that come from reading the output. */
#pragma once

#include "repo/tree.h"

/* Holds a judge tree from the first run that needs one. Begin with {.repo = repo}. */
typedef struct {
    Repo *repo;
    Tree *tree;
} Runner;

void runner_clear(Runner *runner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Runner, runner_clear)

/* A run from the cache alone; null if it is not there. */
jv runner_recall(Runner *runner, const char *commit, const char *command, GError **error);
/* `take` 0 is the first run, and 1 a second one, which is cached apart from it. */
jv runner_run(Runner *runner, const char *commit, const char *command, int take, GError **error);
/* Whether it succeeded: status 0, in time, with no test failing and its runner at its end. */
bool run_is_green(jv run);
/* Whether it was a runner that found no test to run. */
bool run_is_empty(jv run);
/* Drops a run from the cache, for it told of the machine and not of the commit. */
void runner_forget(Runner *runner, jv run);
/* Caches `truer` in the place of `run`. */
bool runner_replace(Runner *runner, jv run, jv truer, GError **error);
