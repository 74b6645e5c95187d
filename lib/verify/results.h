/* Per-test results, read from what a test runner prints or from its JUnit XML.
 *
 *   tests       name -> "passed", "failed" or "skipped". Some runners name only the failures
 *   count       how many tests ran; missing where no runner was recognised
 *   failed      how many are named as failed
 *   listed      `tests` names every one of them
 *   unfinished  a runner began and did not end
 *   details     [{title, text}]: what was said of each failure */
#pragma once

#include "base/json.h"

/* Variables that make runners name each test, whatever the command. */
extern const char *const results_variables[];

/* Output as valid UTF-8, without colours or carriage returns. */
char *results_plain(const GString *bytes);
/* `output` is plain. */
jv results_read(const char *output);
/* Adds the tests of a report. False, with nothing added, if it is not JUnit XML. */
bool results_add_junit(jv *results, const char *xml);
/* What the runner said of a failing test; nullptr if nothing. */
const char *results_detail(jv results, const char *test);

/* For the readers. A name that is `repeated` is the same test, and else a namesake. */
void results_add_test(jv *results, const char *name, const char *status, bool repeated);
void results_add_detail(jv *results, const char *title, const char *text);
void results_finish(jv *results);
