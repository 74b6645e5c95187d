/* What a request asks to have done to tests, read from its words. Where they are not plain English
 * the answer is no, and the cost of that is a question to a person. */
#pragma once

#include "base/json.h"

typedef enum {
    INTENT_ADD,    /* "write a test for it" */
    INTENT_EDIT,   /* "update the tests", "test.sh is wrong"; never "fix the failing test" */
    INTENT_REMOVE, /* "remove it and its tests" */
    INTENT_SKIP,
} Intent;

/* Whether it asks this for the tests in `path`; with nullptr, for any. */
bool intent_for_tests(jv task, Intent intent, const char *path);
/* Whether it asks for a change to this very file. */
bool intent_for_file(jv task, const char *path);
/* `line` as each "rename A to B" in the request would have it. */
char *intent_rename(jv task, const char *line);
