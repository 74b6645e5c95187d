/* Guards: reasons, found in the diff itself, why a change that passes should wait for a person. */
#pragma once

#include "verify/change.h"

/* The reasons, on one line; "" if the change is clear. It may run the old tests. */
char *guards_check(const Change *change, GError **error);

/* Whether the proof rests on new tests that assert nothing of a value, and so may show only that
 * a name exists. */
bool guards_doubt_proof(const Change *change);

/* For guards.c. Each says what is wrong with one file, or gives nullptr. */
const char *guard_tests(const Change *change, const FileChange *file);
const char *guard_runner(const Change *change, const FileChange *file);
const char *guard_dodges(const Change *change, const FileChange *file);
