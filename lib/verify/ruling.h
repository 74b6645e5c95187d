/* The steps that every verdict is made of: for verdict.c and tip.c.
 *
 * A verdict begins as a pass, and each step may find a reason against it. A step returns true once
 * it has done its part, whatever it found. */
#pragma once

#include "verify/suite.h"
#include "verify/verdict.h"

void ruling_begin(Verdict *verdict);
bool ruling_stands(const Verdict *verdict);
/* `detail`, which may be nullptr, follows the reason in the feedback. */
bool rule(Verdict *verdict, VerdictKind kind, const char *detail, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Runs the request's own test, if the verdict stands so far. */
bool rule_on_own_test(Suite *suite, jv task, Verdict *verdict, GError **error);
/* Rules against a suite that is worse than before, or that fails and cannot be compared. */
void rule_on_suite(const Suite *suite, bool may_lose_tests, Verdict *verdict);
bool rule_lost_tests(const Suite *suite, VerdictKind kind, Verdict *verdict);

/* Copies the names and the counts into the verdict. */
void ruling_note_tests(const Suite *suite, Verdict *verdict);
/* Whether a verdict's `tests`, or a suite's `change`, has fewer tests than before. */
bool ruling_loses_tests(jv tests);
/* An undo may lose what its commit gained. A resolution need only match the target, and a subtask
 * its parent's branch. */
bool ruling_excuse(Suite *suite, jv task, GError **error);
