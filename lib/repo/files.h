/* A tree's files, to and from commits: for tree.c alone. */
#pragma once

#include "repo/tree.h"

/* Makes the files and the index those of `commit`, submodules included. */
bool files_check_out(Tree *tree, const char *commit, GError **error);
/* Brings the index up to the files, and gives the id of the git tree that it then holds. */
bool files_record(Tree *tree, git_oid *id, GError **error);
/* The files and folders that the index lacks, ignored or not. */
GStrv files_extra(Tree *tree, GError **error);
