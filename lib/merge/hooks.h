/* The repository's commit hooks, run in the sandbox on a commit that is about to be made. */
#pragma once

#include "repo/repo.h"

/* A commit to be. */
typedef struct {
    char *tree;
    char *message;
    char *complaint;  /* what the hook said, if one refused it */
    bool of_message;  /* ... and whether it was about the message */
    GError *obstacle; /* ... or a reason to wait, if it only lacked a program or the network */
} Draft;

void draft_clear(Draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

/* Runs pre-commit, prepare-commit-msg and commit-msg as the user has them, not as the draft does.
 * They may change the message, and those files that differ from `parent`. */
bool hooks_run(Repo *repo, const char *parent, Draft *draft, GError **error);
