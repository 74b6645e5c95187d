/* Work with a model that is too small for tools. It is shown the files and the failing tests,
 * answers with files as text under a grammar, and is sampled again until the tests pass. */
#pragma once

#include "agent/pass.h"

/* Until the pass is over, or agent.max_samples have failed. */
bool plain_work(Pass *pass, GError **error);
