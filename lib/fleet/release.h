/* A release: test, merge and tag a project, then update and test each dependent in order. */
#pragma once

#include "fleet/job.h"

/* `commit` is what to release, from the development branch if there is one. A dependent that fails
 * holds back only those that depend on it. */
bool release_run(Job *job, const Member *member, const char *version, const char *commit,
                 GError **error);
