/* A tree's files and its index, for tree.c alone.
 *
 * Git runs on them with our own git folder and none of the user's configuration, so that no hook,
 * monitor or filter (but LFS) can be made to run what the model wrote. */
#pragma once

#include "repo/tree.h"

/* Writes PATH.git afresh, all but its index. */
bool files_prepare(Tree *tree, GError **error);
/* Makes the files and the index those of `commit`, submodules included. */
bool files_check_out(Tree *tree, const char *commit, GError **error);
/* Brings the index up to the files, and gives the id of the git tree that it then holds. */
bool files_record(Tree *tree, git_oid *id, GError **error);
/* The files and folders that the index lacks, ignored or not. */
GStrv files_extra(Tree *tree, GError **error);
/* Makes PATH.scratch, a copy of PATH.git whose HEAD is `head`. */
bool files_copy_git(Tree *tree, const char *head, GError **error);
/* Tells git in the sandbox which commit the tree is at. */
bool files_set_head(Tree *tree, const char *commit, GError **error);
/* Removes PATH + `suffix`, even where a command has taken away the right to. */
bool files_remove(Tree *tree, const char *suffix, GError **error);
