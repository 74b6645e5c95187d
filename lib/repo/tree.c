/* Trees: who holds which, and what commit each is at.
 *
 * PATH.json is a tree's state. While it has a `commit`, the files are that commit plus the work of
 * whoever had `branch`; it loses the member for as long as we ourselves are changing them. */
#include "repo/tree.h"

#include "base/file.h"
#include "base/pulse.h"
#include "repo/files.h"
#include "repo/gitdir.h"
#include "repo/seclusion.h"

bool tree_is_gone(const Tree *tree)
{
    g_autofree char *head = g_strconcat(tree->path, ".git/HEAD", nullptr);
    return !file_exists(tree->path) || !file_exists(head);
}

void tree_release(Tree *tree)
{
    fd_close(&tree->lock);
    json_clear(&tree->state);
    g_free(tree->path);
    g_free(tree->commit);
    g_free(tree->branch);
    g_free(tree);
}

static bool save_state(Tree *tree, GError **error)
{
    g_autofree char *path = g_strconcat(tree->path, ".json", nullptr);
    g_autofree char *text = json_dump(tree->state);
    return file_write(path, text, -1, error);
}

static bool unsettle(Tree *tree, GError **error)
{
    if (!json_has(tree->state, "commit"))
        return true;
    json_del(&tree->state, "commit");
    return save_state(tree, error);
}

static bool settle(Tree *tree, const char *commit, GError **error)
{
    char *id = g_strdup(commit);
    g_free(tree->commit);
    tree->commit = id;
    if (!gitdir_set_head(tree, id, error))
        return false;
    if (!tree->branch)
        return true; /* a judge tree holds nobody's work */
    json_set_str(&tree->state, "commit", id);
    json_set_str(&tree->state, "branch", tree->branch);
    return save_state(tree, error);
}

char *tree_snapshot(Tree *tree, const char *message, GError **error)
{
    git_repository *git = tree->repo->git;
    g_autoptr(git_commit) parent = repo_commit(tree->repo, tree->commit, error);
    git_oid id;
    if (!parent || !files_record(tree, &id, error))
        return nullptr;
    if (git_oid_equal(&id, git_commit_tree_id(parent)))
        return g_strdup(tree->commit);

    g_autoptr(git_signature) author = repo_signature(tree->repo, "committer");
    g_autoptr(git_tree) files = nullptr;
    if (git_tree_lookup(&files, git, &id) ||
        git_commit_create_v(&id, git, nullptr, author, author, nullptr, message, files, 1,
                            parent)) {
        fail_git(error, "cannot commit the files of '%s'", tree->path);
        return nullptr;
    }
    g_autofree char *commit = repo_hex(&id);
    return seclusion_add(tree, commit, error) ? g_steal_pointer(&commit) : nullptr;
}

static bool move_branch(Tree *tree, const char *commit, GError **error)
{
    return !tree->branch || g_str_equal(commit, tree->commit) ||
           (repo_branch_is_free(tree->repo, tree->branch, error) &&
            repo_move_branch(tree->repo, tree->branch, tree->commit, commit, error));
}

bool tree_adopt(Tree *tree, const char *snapshot, GError **error)
{
    return g_str_equal(snapshot, tree->commit) ||
           (move_branch(tree, snapshot, error) && settle(tree, snapshot, error));
}

bool tree_checkpoint(Tree *tree, const char *message, GError **error)
{
    g_autofree char *commit = tree_snapshot(tree, message, error);
    return commit && tree_adopt(tree, commit, error);
}

static bool start_afresh(Tree *tree, GError **error)
{
    json_assign(&tree->state, jv_object());
    return save_state(tree, error) && tree_remove(tree, "", error) &&
           tree_remove(tree, ".git", error) && tree_remove(tree, ".home", error) &&
           gitdir_prepare(tree, error);
}

bool tree_reset(Tree *tree, const char *commit, GError **error)
{
    g_autofree char *id = repo_resolve(tree->repo, commit, error);
    return id && move_branch(tree, id, error) && unsettle(tree, error) &&
           files_check_out(tree, id, error) && seclusion_begin(tree, id, error) &&
           settle(tree, id, error);
}

bool tree_wipe(Tree *tree, const char *commit, GError **error)
{
    return start_afresh(tree, error) && files_check_out(tree, commit, error) &&
           seclusion_lift(tree, error) && gitdir_set_head(tree, commit, error);
}

bool tree_keep_extras(Tree *tree, const char *stamp, GError **error)
{
    g_auto(GStrv) extras = files_extra(tree, error);
    jv paths = jv_object();
    for (char **path = extras; path && *path; path++)
        json_set_member(&paths, *path, jv_true());
    json_set(&tree->state, "provisioned.paths", paths);
    json_set_str(&tree->state, "provisioned.stamp", stamp);
    return extras && save_state(tree, error);
}

const char *tree_stamp(const Tree *tree)
{
    return json_str(tree->state, "provisioned.stamp");
}

bool tree_stage_on(Tree *tree, const char *parent, GError **error)
{
    return seclusion_add(tree, parent, error) && gitdir_copy(tree, parent, error);
}

/* Leasing. */

/* The tree KIND-NUMBER, locked if nobody else holds it. */
static Tree *try_tree(Repo *repo, const char *kind, int number, GError **error)
{
    g_autoptr(Tree) tree = g_new0(Tree, 1);
    tree->repo = repo;
    tree->path = project_path(repo->project, "trees/%s-%d", kind, number);
    g_autofree char *lock = g_strconcat(tree->path, ".lock", nullptr);
    tree->lock = file_lock(lock, LOCK_EX | LOCK_NB, error);
    if (tree->lock < 0)
        return nullptr;
    g_autofree char *path = g_strconcat(tree->path, ".json", nullptr);
    g_autoptr(GString) text = file_read(path, 16 * MIB, nullptr);
    g_autofree char *mark = g_build_filename(tree->path, ".git", nullptr);
    if (!text || !file_exists(mark) ||
        !json_assign(&tree->state, json_parse(text->str, -1, nullptr)))
        json_assign(&tree->state, jv_object());
    return g_steal_pointer(&tree);
}

/* Whether a tree may hold work that cannot be rescued yet, as its branch is checked out. */
static bool is_spoken_for(const Tree *tree)
{
    return json_has(tree->state, "commit") &&
           !repo_branch_is_free(tree->repo, json_str(tree->state, "branch"), nullptr);
}

/* The free tree that `branch` had last, or else the first that is free, which may be a new one. */
static Tree *choose_tree(Repo *repo, const char *kind, const char *branch, GError **error)
{
    g_autoptr(Tree) first = nullptr;
    for (int number = 1;; number++) {
        g_autofree char *lock = project_path(repo->project, "trees/%s-%d.lock", kind, number);
        if (first && !file_exists(lock))
            return g_steal_pointer(&first);
        g_autoptr(GError) busy = nullptr;
        g_autoptr(Tree) tree = try_tree(repo, kind, number, &busy);
        if (!tree && error_code(busy) != OV_LATER) {
            g_propagate_error(error, g_steal_pointer(&busy));
            return nullptr;
        }
        if (tree && (!branch || json_is(tree->state, "branch", branch)))
            return g_steal_pointer(&tree);
        if (!first && tree && !is_spoken_for(tree))
            first = g_steal_pointer(&tree);
    }
}

/* Whatever a command has done to a tree, the next holder can have one: at worst, a cold one. */
static bool take_to(Tree *tree, const char *commit, GError **error)
{
    g_free(tree->commit);
    tree->commit = g_strdup(commit);
    g_autoptr(GError) first = nullptr;
    if (tree_reset(tree, commit, &first))
        return true;
    if (error_code(first) == OV_FAILED)
        return start_afresh(tree, error) && tree_reset(tree, commit, error);
    g_propagate_error(error, g_steal_pointer(&first));
    return false;
}

/* Commits what the last holder left, unless its branch has since gone on without it. */
static bool rescue(Tree *tree, GError **error)
{
    g_autofree char *tip = repo_branch(tree->repo, json_str(tree->state, "branch"));
    if (!tip || !json_is(tree->state, "commit", tip))
        return true;
    tree->branch = g_strdup(json_str(tree->state, "branch"));
    tree->commit = g_strdup(tip);
    g_autoptr(GError) cause = nullptr;
    if (tree_checkpoint(tree, "Keep the work of an agent that was stopped\n", &cause))
        return true;
    /* Files that git cannot record would otherwise fail every later task. */
    if (error_code(cause) == OV_FAILED)
        return unsettle(tree, error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

Tree *tree_lease_work(Repo *repo, jv *task, GError **error)
{
    /* Under this lock, no task looks at its branch while another is rescuing work to it. */
    g_autofree char *path = project_path(repo->project, "trees/work.lock");
    auto_fd lock = pulse_lock(path, error);
    g_autoptr(Tree) tree =
        lock < 0 ? nullptr : choose_tree(repo, "work", json_str(*task, "branch"), error);
    if (!tree || !gitdir_prepare(tree, error) || !rescue(tree, error) ||
        !repo_locate_task(repo, task, error) ||
        !repo_branch_is_free(repo, json_str(*task, "branch"), error))
        return nullptr;
    fd_close(&lock);

    g_free(tree->branch);
    tree->branch = g_strdup(json_str(*task, "branch"));
    const char *head = json_str(*task, "head");
    bool in_place = tree->commit && json_is(tree->state, "commit", head) &&
                    json_is(tree->state, "branch", tree->branch);
    bool ready = in_place ? seclusion_begin(tree, head, error) : take_to(tree, head, error);
    return ready ? g_steal_pointer(&tree) : nullptr;
}

Tree *tree_lease_judge(Repo *repo, const char *commit, GError **error)
{
    g_autofree char *id = repo_resolve(repo, commit, error);
    g_autoptr(Tree) tree = id ? choose_tree(repo, "judge", nullptr, error) : nullptr;
    if (!tree || !gitdir_prepare(tree, error) || !take_to(tree, id, error))
        return nullptr;
    return g_steal_pointer(&tree);
}
