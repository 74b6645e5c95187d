/* The project's git repository: its objects and refs through libgit2, and `git` for the rest.
 * Commits and trees go by their full ids in hex. */
#pragma once

#include "base/process.h"
#include "task/project.h"

#include <git2.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_blob, git_blob_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config, git_config_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_diff, git_diff_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index, git_index_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_object, git_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_patch, git_patch_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reference, git_reference_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_repository, git_repository_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_signature, git_signature_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree_entry, git_tree_entry_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(git_buf, git_buf_dispose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb, git_odb_free)
typedef git_revwalk RepoWalk;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RepoWalk, git_revwalk_free)

enum { REPO_LARGE = 8 << 20 };

typedef struct {
    const Project *project; /* must outlive the Repo */
    git_repository *git;
    bool is_secluded; /* see repo_note_reader */
} Repo;

/* One that cannot be read, or that git does not trust, is OV_LATER. */
Repo *repo_open(const Project *project, GError **error);
/* The same for the user's copy of the submodule at `path`. If they have none, it gives nullptr. */
bool repo_open_submodule(const Project *project, const char *path, Repo **module, GError **error);
void repo_free(Repo *repo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Repo, repo_free)

/* As fail(), and ends the message with libgit2's last error. */
bool fail_git(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
char *repo_hex(const git_oid *id);

/* The commit that a revision names, as an object or by its id; and its tree likewise. */
git_commit *repo_commit(Repo *repo, const char *revision, GError **error);
char *repo_resolve(Repo *repo, const char *revision, GError **error);
git_tree *repo_tree(Repo *repo, const char *revision, GError **error);
char *repo_tree_id(Repo *repo, const char *revision, GError **error);

/* The tip of a local branch; nullptr if there is none. */
char *repo_branch(Repo *repo, const char *branch);
/* git.merge_target, and its tip. The absence of that is OV_LATER, for it is no task's fault. */
const char *repo_target_name(const Repo *repo);
char *repo_target(Repo *repo, GError **error);
/* Moves a branch, only if it is at `from`; with nullptr, makes it. It touches no checkout. */
bool repo_move_branch(Repo *repo, const char *branch, const char *from, const char *to,
                      GError **error);
/* Refuses one that is checked out. One that is missing is no error. */
bool repo_delete_branch(Repo *repo, const char *branch, GError **error);
/* Whether its reflog shows that nobody else has ever moved it. */
bool repo_branch_is_ours(Repo *repo, const char *branch);
/* OV_BLOCKED if the user has a task's branch checked out, where moving it would confuse them. */
bool repo_branch_is_free(Repo *repo, const char *branch, GError **error);
/* Whether `ancestor` is `commit` or comes before it. */
bool repo_contains(Repo *repo, const char *commit, const char *ancestor);
char *repo_fork_point(Repo *repo, const char *a, const char *b, GError **error);
/* The commits that `tip` has and `since` lacks, newest first: all, if `since` is no commit. */
RepoWalk *repo_walk(Repo *repo, const char *since, const char *tip, GError **error);

/* The user's identity as "author" or "committer", as of now; ours if git has none. */
git_signature *repo_signature(Repo *repo, const char *role);
/* git.sign_commits or, where that is not set, this key of git's: "commit.gpgSign". */
bool repo_signs(Repo *repo, const char *key);

/* A party's member reads what commands print for their task. Once one such task is noted, commands
 * in this Repo's trees get none of git's objects but those of the tree's own commit. */
void repo_note_reader(Repo *repo, jv task);
/* Notes the task's reader, and gives the task the `base` and `head` that its branch calls for,
 * making the branch from the target if there is none. */
bool repo_locate_task(Repo *repo, jv *task, GError **error);

/* A file's bytes as committed; nullptr if there is no such file. */
GString *repo_read(Repo *repo, const char *revision, const char *path);
/* The path of each file, link and submodule, in git's order. */
GStrv repo_list(Repo *repo, const char *revision, GError **error);
/* The size of one side of a delta, without loading it. */
size_t repo_size(Repo *repo, const git_diff_file *side);
/* Each path that differs. A file of over REPO_LARGE bytes is never loaded, and counts as binary. */
git_diff *repo_changes(Repo *repo, const char *from, const char *to, GError **error);
/* The same, with renames found. */
git_diff *repo_diff(Repo *repo, const char *from, const char *to, GError **error);
/* The same as a patch in valid UTF-8, with its middle cut out if it is over `limit` bytes. */
char *repo_diff_text(Repo *repo, const char *from, const char *to, size_t limit, GError **error);

/* As process_run and process_output, for `git`: `process->argv` is what follows that word, and
 * the folder is the project's root unless one is given. It never prompts, takes no optional
 * lock, speaks English, and ignores the GIT_DIR and the like that we were started with. */
bool repo_git_run(Repo *repo, const Process *process, Outcome *outcome, GError **error);
char *repo_git(Repo *repo, const Process *process, GError **error);

/* What `git config --list --null` has printed, as read-only settings for libgit2. */
git_config *repo_read_config(const GString *listing, GError **error);
