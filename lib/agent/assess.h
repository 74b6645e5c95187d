/* Assessment: how far the tree, as it is, has come. The verdicts behind it are cached, and so
 * cost ov-test nothing when it reaches them in its turn. */
#pragma once

#include "agent/pass.h"
#include "verify/verdict.h"

typedef struct {
    Verdict verdict;  /* its `reason` is nullptr if the tests were not run */
    bool proved;      /* the tests ask for nothing more */
    bool complete;    /* each file that the request or the plan names is changed, tests aside */
    bool lacks_test;  /* it changes code, in a project with tests, and brings none that can tell */
    char *conflicted; /* the files to resolve that still have markers; "" if none has */
} Assessment;

void assessment_clear(Assessment *assessment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Assessment, assessment_clear)

/* Runs the tests only if they might prove the change, or else `always`. */
bool assess(Pass *pass, bool always, Assessment *assessment, GError **error);
bool assessment_fails(const Assessment *assessment);

/* The line of the first conflict marker in a file of the tree; 0 if it has none. */
int conflict_line(const Pass *pass, const char *path);
