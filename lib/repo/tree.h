/* Trees: folders under .overseer/trees/ that hold a commit's files, leased by flock and reused.
 *
 * They are not git's worktrees, so the user's repository has nothing to prune. Beside the tree
 * PATH lie PATH.git, a git folder of our own making that the sandbox shows read-only,
 * PATH.home, its caches, and perhaps PATH.seen (seclusion.h). A `.git` inside a tree is never read.
 *
 * To run anything in a tree, lease it through verify/setup.h, which also runs test.setup. */
#pragma once

#include "repo/repo.h"

typedef struct {
    Repo *repo; /* must outlive the Tree */
    char *path;
    char *commit; /* that it was last reset or checkpointed to */
    char *branch; /* that checkpoints go to; nullptr in a judge tree */
    jv state;     /* what the next holder needs to know */
    int lock;
} Tree;

/* A tree for the model to write in, at the tip of the task's branch, after repo_locate_task.
 * A task gets its last tree again if that is free. What a killed holder left uncommitted is
 * first committed to that holder's branch. Ignored files stay, so that builds are warm. */
Tree *tree_lease_work(Repo *repo, jv *task, GError **error);
/* A tree at `commit` in which the model's tools never wrote. */
Tree *tree_lease_judge(Repo *repo, const char *commit, GError **error);
/* Whether it has been removed under its holder, as by `git clean`. The next lease makes it anew. */
bool tree_is_gone(const Tree *tree);
/* Ends the lease. It commits nothing; the next holder does. */
void tree_release(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_release)

/* Commits what has changed in a work tree, if anything, to its branch and as `tree->commit`:
 * with no hooks or signing, and nothing ignored, provisioned or plainly built. */
bool tree_checkpoint(Tree *tree, const char *message, GError **error);
/* The same commit, but on no branch; `tree->commit` if nothing has changed. Any tree will do. */
char *tree_snapshot(Tree *tree, const char *message, GError **error);
/* An array of the files of submodules that have been edited or made here. No snapshot holds those
 * edits. */
jv tree_submodule_edits(Tree *tree, GError **error);
/* Makes a snapshot the checkpoint, if no file has changed since it was taken. */
bool tree_adopt(Tree *tree, const char *snapshot, GError **error);
/* Makes the files those of `commit`, dropping all changes. A work tree's branch moves there too.
 * A judge tree also loses its ignored files, but for those that are provisioned, in test.keep,
 * or the build folder of a tool that knows when they are stale. */
bool tree_reset(Tree *tree, const char *commit, GError **error);
/* Makes a git folder for a Sandbox with `scratch_git`, which nothing outside ever reads. In it the
 * tree's files are staged on top of `parent`, as a commit hook expects. */
bool tree_stage_on(Tree *tree, const char *parent, GError **error);

/* For provisioning. tree_wipe leaves nothing but the files of `commit`, and moves no branch.
 * tree_keep_extras marks all that has been added since as provisioned, under `stamp`. */
bool tree_wipe(Tree *tree, const char *commit, GError **error);
bool tree_keep_extras(Tree *tree, const char *stamp, GError **error);
const char *tree_stamp(const Tree *tree);
