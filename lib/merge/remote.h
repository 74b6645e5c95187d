/* The target's remote: fetching from it, and pushing to it. Each error here is a reason to wait. */
#pragma once

#include "repo/repo.h"

/* The remote that git would push the target to, and its URL. Each is nullptr if there is none. */
char *remote_of_target(Repo *repo, GError **error);
char *remote_address(Repo *repo);

/* Sets `tip` to that of the remote's branch, or to nullptr if it has none. No ref of the user's
 * moves.
 */
bool remote_fetch(Repo *repo, const char *remote, const char *branch, char **tip, GError **error);
/* The head of a pull request. */
char *remote_fetch_pull(Repo *repo, const char *remote, gint64 number, GError **error);
/* Tells git that the remote's target is at `commit`, so that ours does not seem to be ahead of it.
 * Ours must hold that commit. */
void remote_note_tip(Repo *repo, const char *commit);
/* Drops the ref that keeps what was fetched of a branch. */
void remote_forget(Repo *repo, const char *branch);
/* A commit that holds both `target` and all that its namesake on the remote has now: one of the two
 * if it can be, and else a merge. */
char *remote_integrate(Repo *repo, const char *remote, const char *target, GError **error);
/* Never by force. */
bool remote_push(Repo *repo, const char *remote, const char *commit, const char *branch,
                 GError **error);
