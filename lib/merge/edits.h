/* Which tracked files in one of the user's worktrees have uncommitted changes. */
#pragma once

#include "repo/repo.h"

typedef struct Edits Edits;

/* `folder` must outlive it. */
Edits *edits_new(Repo *repo, const char *folder);
void edits_free(Edits *edits);

/* Sets `edited` to whether the file at `path` differs from HEAD, in the index or on disk. */
bool edits_include(Edits *edits, const char *path, bool *edited, GError **error);

/* The set of paths in what `git status --porcelain -z --no-renames` has printed. */
GHashTable *edits_read_status(const GString *output);
