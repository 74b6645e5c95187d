/* git.auto_push: the target's namesake on its remote. Each error here is a reason to wait. */
#pragma once

#include "repo/repo.h"

/* The remote that git would push the target to; NULL if there is none, or no wish to push. */
char *remote_of_target(Repo *repo);
/* A commit that holds both `target` and all that the remote has now: one of the two if it can
 * be, and else a merge. */
char *remote_integrate(Repo *repo, const char *remote, const char *target, GError **error);
/* Never by force. */
bool remote_push(Repo *repo, const char *remote, const char *commit, GError **error);
