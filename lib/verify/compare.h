/* Two runs of one command, before and after a change, compared test by test. */
#pragma once

#include "base/json.h"

/* Arrays of names, and a number:
 *
 *   fixed      failed before, and passes now
 *   failing    failed before, and still does
 *   broken     fails now, and did not before
 *   vanished   ran before, and is now skipped or gone
 *   fewer      how many fewer tests ran
 *
 * With `tests_edited` false, a passing test may go by another name, as long as no fewer ran: such
 * names are made from data. `before` may be null. */
jv compare_runs(jv before, jv after, bool tests_edited);

/* "passed", "failed", "skipped", or "" for a test that the run does not name. */
const char *compare_status(jv run, const char *test);
