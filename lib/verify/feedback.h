/* A failing run, put into few words for the model. */
#pragma once

#include "base/json.h"

/* "a, b, c and 4 more" */
char *feedback_names(jv names);
/* "`make test` exited with status 2", "... ran past its time limit", and so on. */
char *feedback_ending(jv run);
/* "test_a: its last words", for the first test that failed. */
char *feedback_example(jv run);
/* What the runner said of the first of these tests, or else the ends of its output. With no
 * `names`, of the first that failed. */
char *feedback_failures(jv run, jv names);
