/* Making a landing survive a power cut.
 *
 * Files are synced by name, since a sync of the whole disk waits for every build on it too. Only
 * for many files is that the quicker way. */
#include "repo/durable.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

constexpr int MANY = 200;

/* A set of paths. */
typedef GHashTable Batch;

static Batch *batch_new()
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
}

static bool is_many(Batch *batch)
{
    return g_hash_table_size(batch) > MANY;
}

/* Each folder on the way to a file may be as new as it is. */
static void add_path(Batch *batch, const char *folder, const char *path)
{
    g_autofree char *part = g_strdup(path);
    for (char *end = strchr(part, '\0'); end; end = strrchr(part, '/')) {
        *end = '\0';
        g_hash_table_add(batch, g_build_filename(folder, part, nullptr));
    }
    g_hash_table_add(batch, g_strdup(folder));
}

/* What is missing has been deleted, or is in a pack, which git does sync. */
static int open_to_sync(const char *path)
{
    return file_open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, nullptr);
}

/* With all the writes begun first, the journal commits once for them all. */
static bool sync_batch(Batch *batch, const char *folder, GError **error)
{
    if (is_many(batch)) {
        auto_fd disk = file_open(folder, O_RDONLY, error);
        return disk >= 0 && (syncfs(disk) == 0 || fail_errno(error, "cannot sync '%s'", folder));
    }
    g_autofree char **paths = (char **)g_hash_table_get_keys_as_array(batch, nullptr);
    for (char **path = paths; *path; path++) {
        auto_fd file = open_to_sync(*path);
        sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    for (char **path = paths; *path; path++) {
        auto_fd file = open_to_sync(*path);
        if (file >= 0 && fsync(file) < 0 && errno != EINVAL) /* some disks cannot sync a folder */
            return fail_errno(error, "cannot sync '%s'", *path);
    }
    return true;
}

static void add_object(Batch *batch, const char *objects, const git_oid *id)
{
    char loose[2 * sizeof *id + 2] = "";
    git_oid_pathfmt(loose, id);
    add_path(batch, objects, loose);
}

/* What `new` holds that `old`, which may be nullptr, does not hold under the same name. */
static void add_tree(Batch *batch, const char *objects, const git_tree *old, const git_tree *new)
{
    git_repository *git = git_tree_owner(new);
    add_object(batch, objects, git_tree_id(new));
    for (size_t i = 0; i < git_tree_entrycount(new) && !is_many(batch); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(new, i);
        const git_tree_entry *was =
            old ? git_tree_entry_byname(old, git_tree_entry_name(entry)) : nullptr;
        if (was && git_oid_equal(git_tree_entry_id(was), git_tree_entry_id(entry)))
            continue;
        g_autoptr(git_tree) old_folder = nullptr, new_folder = nullptr;
        if (was && git_tree_entry_type(was) == GIT_OBJECT_TREE)
            git_tree_lookup(&old_folder, git, git_tree_entry_id(was));
        if (git_tree_entry_type(entry) == GIT_OBJECT_TREE &&
            git_tree_lookup(&new_folder, git, git_tree_entry_id(entry)) == 0)
            add_tree(batch, objects, old_folder, new_folder);
        else
            add_object(batch, objects, git_tree_entry_id(entry));
    }
}

bool durable_commits(Repo *repo, const char *from, const char *to, GError **error)
{
    g_autofree char *objects =
        g_build_filename(git_repository_commondir(repo->git), "objects", nullptr);
    g_autoptr(GHashTable) batch = batch_new();
    g_autoptr(RepoWalk) walk = repo_walk(repo, from, to, error);
    for (git_oid id; walk && !is_many(batch) && git_revwalk_next(&id, walk) == 0;) {
        g_autofree char *commit = repo_hex(&id), *parent = g_strconcat(commit, "^", nullptr);
        g_autoptr(git_tree) old = repo_tree(repo, parent, nullptr),
                            new = repo_tree(repo, commit, error);
        if (!new)
            return false;
        add_object(batch, objects, &id);
        add_tree(batch, objects, old, new);
    }
    return walk && sync_batch(batch, objects, error);
}

bool durable_branch(Repo *repo, const char *branch, GError **error)
{
    g_autofree char *heads =
        g_build_filename(git_repository_commondir(repo->git), "refs/heads", nullptr);
    g_autoptr(GHashTable) batch = batch_new();
    add_path(batch, heads, branch);
    return sync_batch(batch, heads, error);
}

bool durable_checkout(Repo *repo, const char *folder, const char *from, const char *to,
                      GError **error)
{
    g_autoptr(git_diff) diff = repo_changes(repo, from, to, error);
    g_autoptr(GHashTable) batch = batch_new();
    g_autoptr(git_repository) git = nullptr;
    if (git_repository_open_ext(&git, folder, GIT_REPOSITORY_OPEN_NO_SEARCH, nullptr) == 0)
        add_path(batch, git_repository_path(git), "index");
    for (size_t i = 0; diff && !is_many(batch) && i < git_diff_num_deltas(diff); i++)
        add_path(batch, folder, git_diff_get_delta(diff, i)->new_file.path);
    return diff && sync_batch(batch, folder, error);
}
