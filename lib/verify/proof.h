/* Proof: a test that fails without the change, and passes with it. */
#pragma once

#include "verify/change.h"
#include "verify/suite.h"

/* Sets `proved` if there is one. `suite` has been run, if the project has tests. */
bool proof_seek(Suite *suite, const Change *change, bool *proved, GError **error);
