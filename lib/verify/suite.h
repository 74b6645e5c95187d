/* The project's tests on a commit, set against the commit before it. */
#pragma once

#include "verify/run.h"

typedef struct {
    Runner runner;
    const char *start, *commit; /* before and after */
    bool tests_edited;
    bool recheck;

    jv before, after; /* the runs. `before` is null where it was not needed */
    jv change;        /* as compare_runs gives it */
} Suite;

void suite_clear(Suite *suite);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Suite, suite_clear)

/* test.command; "" if the project has none. */
const char *suite_command(const Repo *repo);

/* Fills in the runs and `change`. With `thrifty`, a green run is compared with the cache alone.
 * An environment that is broken on both sides is OV_LATER. */
bool suite_run(Suite *suite, bool thrifty, GError **error);
/* Strikes from `change` what did not pass at `commit` either; `change.excused` is then set if the
 * tests as a whole failed there. */
bool suite_excuse(Suite *suite, const char *commit, GError **error);
/* Whether a run that fails has named tests to account for all of its failure. */
bool run_is_explained(jv run);
/* A run that found no test does neither. */
bool run_succeeds(jv run);
bool run_fails(jv run);
/* Whether it fails, and is not explained. */
bool run_fails_blindly(jv run);

/* A run of `command` on a commit that the model has not touched. If it tested nothing for want of
 * something, that is an error with this code. */
jv runner_run_baseline(Runner *runner, const char *commit, const char *command, ErrorCode code,
                       GError **error);
