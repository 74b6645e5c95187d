/* Which tracked files in one of the user's worktrees have uncommitted changes.
 *
 * `git status` has the last word, for only git runs filters. But it costs a process and a look at
 * every file, so it is not asked about a file that is just as the index remembers it. */
#include "merge/edits.h"

#include "repo/survey.h"

#include <string.h>

struct Edits {
    Repo *repo;
    const char *folder;
    git_repository *git;
    git_index *index; /* nullptr if it has conflicts, or is of a kind that libgit2 cannot read */
    git_tree *head;
    GHashTable *listed; /* what `git status` said, once it has been asked */
};

Edits *edits_new(Repo *repo, const char *folder)
{
    Edits *edits = g_new(Edits, 1);
    *edits = (Edits){.repo = repo, .folder = folder};
    if (git_repository_open_ext(&edits->git, folder, GIT_REPOSITORY_OPEN_NO_SEARCH, nullptr) == 0 &&
        (edits->head = repo_tree(&(Repo){repo->project, .git = edits->git}, "HEAD", nullptr)))
        git_repository_index(&edits->index, edits->git);
    if (edits->index && git_index_has_conflicts(edits->index))
        g_clear_pointer(&edits->index, git_index_free);
    return edits;
}

void edits_free(Edits *edits)
{
    g_clear_pointer(&edits->listed, g_hash_table_unref);
    git_tree_free(edits->head);
    git_index_free(edits->index);
    git_repository_free(edits->git);
    g_free(edits);
}

static bool is_plainly_unedited(const Edits *edits, const char *path)
{
    if (!edits->index)
        return false;
    const git_index_entry *staged = git_index_get_bypath(edits->index, path, 0);
    g_autoptr(git_tree_entry) committed = nullptr;
    if (git_tree_entry_bypath(&committed, edits->head, path) < 0 ||
        git_tree_entry_type(committed) == GIT_OBJECT_TREE)
        return !staged;

    g_autofree char *file = g_build_filename(edits->folder, path, nullptr);
    struct stat status;
    return staged && git_oid_equal(&staged->id, git_tree_entry_id(committed)) &&
           staged->mode == git_tree_entry_filemode(committed) && lstat(file, &status) == 0 &&
           survey_finds_as_noted(staged, &status);
}

GHashTable *edits_read_status(const GString *output)
{
    GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (const char *entry = output->str; entry < output->str + output->len;
         entry += strlen(entry) + 1)
        if (strlen(entry) > strlen("XY "))
            g_hash_table_add(paths, g_strdup(entry + strlen("XY ")));
    return paths;
}

static bool ask_git(Edits *edits, GError **error)
{
    Process status = {.argv = ARGV("status", "--porcelain", "-z", "--untracked-files=no",
                                   "--no-renames", "--ignore-submodules=all"),
                      .folder = edits->folder};
    g_auto(Outcome) outcome = {};
    if (!repo_git_run(edits->repo, &status, &outcome, error))
        return false;
    if (outcome.status)
        return fail(error, "git status fails in '%s': %s", edits->folder,
                    g_strstrip(outcome.err->str));
    edits->listed = edits_read_status(outcome.out);
    return true;
}

/* `git status` says nothing of a file that is assume-unchanged or skip-worktree. One that a sparse
 * checkout leaves out is no edit. */
static bool is_overlooked_edit(const Edits *edits, const char *path)
{
    const git_index_entry *staged =
        edits->index ? git_index_get_bypath(edits->index, path, 0) : nullptr;
    if (!staged || !(staged->flags & GIT_INDEX_ENTRY_VALID ||
                     staged->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE))
        return false;
    g_autofree char *file = g_build_filename(edits->folder, path, nullptr);
    git_oid id;
    return !is_plainly_unedited(edits, path) &&
           git_repository_hashfile(&id, edits->git, file, GIT_OBJECT_BLOB, path) == 0 &&
           !git_oid_equal(&id, &staged->id);
}

bool edits_include(Edits *edits, const char *path, bool *edited, GError **error)
{
    if (!edits->listed && !is_plainly_unedited(edits, path) && !ask_git(edits, error))
        return false;
    *edited = (edits->listed && g_hash_table_contains(edits->listed, path)) ||
              is_overlooked_edit(edits, path);
    return true;
}
