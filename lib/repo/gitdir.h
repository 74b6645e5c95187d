/* A tree's own git folder, PATH.git, and running git with it: for lib/repo alone.
 *
 * Git runs with none of the user's configuration, so that no hook, monitor or filter (but LFS) can
 * be made to run what the model wrote. */
#pragma once

#include "repo/tree.h"

/* Writes PATH.git afresh, all but its index. */
bool gitdir_prepare(Tree *tree, GError **error);
/* Which commit git in the sandbox takes the tree to be at. */
bool gitdir_set_head(Tree *tree, const char *commit, GError **error);
char *gitdir_head(const Tree *tree);
/* Makes PATH.scratch, a copy of PATH.git whose HEAD is `head`. */
bool gitdir_copy(Tree *tree, const char *head, GError **error);
/* Removes PATH + `suffix`, even where a command has taken away the right to. */
bool tree_remove(Tree *tree, const char *suffix, GError **error);

/* The tree itself, or a submodule in it. */
typedef struct {
    Tree *tree;
    git_repository *git;
    const char *prefix; /* "" or "vendor/zlib/" */
} Module;

char *module_index_path(const Module *module);
git_index *module_index(const Module *module, GError **error);
/* Runs a git command on the module, and gives its output. `input` may be nullptr. */
GString *module_git(const Module *module, const char *const *args, const GString *input,
                    GError **error);
