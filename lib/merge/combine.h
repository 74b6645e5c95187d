/* Merges and commits, made among the repository's objects with no checkout. */
#pragma once

#include "repo/repo.h"

/* The commits that a three-way merge takes. */
typedef struct {
    const char *base, *ours, *theirs;
} Sides;

/* The commit from which the task's `head` is to count as its change, when it goes onto `tip`.
 * If the user has since dropped commits from the target, they are no part of that change. */
char *combine_origin(Repo *repo, jv task, const char *tip, GError **error);

/* The id of the merged tree. Each path that did not merge is appended to the array `conflicts`,
 * and if it is text, it is in that tree with base, ours and theirs between markers. */
char *combine_trees(Repo *repo, Sides sides, jv *conflicts, GError **error);
/* How many lines begin as the markers of such a conflict do. */
int combine_count_markers(const GString *text);

/* A commit by the user on top of `sides.ours`, on no branch. `sides.theirs` is its second parent,
 * unless that is nullptr or would bring back commits that the user has dropped. One that
 * `is_final` will be a part of history as it is, and is signed if the user wants that. */
char *combine_commit(Repo *repo, const char *tree, Sides sides, const char *message, bool is_final,
                     GError **error);

bool combine_has_tree(Repo *repo, const char *commit, const char *tree);
