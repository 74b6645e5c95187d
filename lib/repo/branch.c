/* Branches: the target, and where a task stands on its own. */
#include "repo/repo.h"

#include "task/record.h"

#define REFLOG_MARK "overseer"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reflog, git_reflog_free)

static git_reference *find_branch(Repo *repo, const char *branch)
{
    git_reference *ref = nullptr;
    git_branch_lookup(&ref, repo->git, branch, GIT_BRANCH_LOCAL);
    return ref;
}

char *repo_branch(Repo *repo, const char *branch)
{
    g_autoptr(git_reference) ref = find_branch(repo, branch);
    return ref ? repo_resolve(repo, git_reference_name(ref), nullptr) : nullptr;
}

const char *repo_target_name(const Repo *repo)
{
    return json_str(repo->project->config, "git.merge_target");
}

char *repo_target(Repo *repo, GError **error)
{
    const char *target = repo_target_name(repo);
    char *tip = repo_branch(repo, target);
    if (!tip)
        fail_as(error, OV_LATER,
                "the branch '%s' has no commit to start from (make one, or set git.merge_target "
                "in .overseer/config.yaml)",
                target);
    return tip;
}

bool repo_move_branch(Repo *repo, const char *branch, const char *from, const char *to,
                      GError **error)
{
    g_autofree char *name = g_strconcat("refs/heads/", branch, nullptr);
    g_autoptr(git_reference) moved = nullptr;
    git_oid old, new;
    if (git_oid_fromstr(&new, to) || (from && git_oid_fromstr(&old, from)) ||
        git_reference_create_matching(&moved, repo->git, name, &new, from != nullptr,
                                      from ? &old : nullptr, REFLOG_MARK))
        return from
                   ? fail_git(error, "cannot move the branch '%s'", branch)
                   : fail_git(error, "cannot make the branch '%s' (see git.branch_prefix)", branch);
    return true;
}

/* Not by git_branch_delete, which in libgit2 1.5 leaks 20 KB for each line of configuration. */
bool repo_delete_branch(Repo *repo, const char *branch, GError **error)
{
    g_autoptr(git_reference) ref = find_branch(repo, branch);
    if (ref && git_branch_is_checked_out(ref))
        return fail(error, "cannot delete the branch '%s', which is checked out", branch);
    return !ref || git_reference_delete(ref) == 0 ||
           fail_git(error, "cannot delete the branch '%s'", branch);
}

bool repo_branch_is_ours(Repo *repo, const char *branch)
{
    g_autofree char *name = g_strconcat("refs/heads/", branch, nullptr);
    g_autoptr(git_reflog) log = nullptr;
    size_t count = git_reflog_read(&log, repo->git, name) ? 0 : git_reflog_entrycount(log);
    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(git_reflog_entry_message(git_reflog_entry_byindex(log, i)), REFLOG_MARK) != 0)
            return false;
    return count > 0;
}

bool repo_branch_is_free(Repo *repo, const char *branch, GError **error)
{
    g_autoptr(git_reference) ref = find_branch(repo, branch);
    return !ref || git_branch_is_checked_out(ref) != 1 ||
           fail_as(error, OV_BLOCKED,
                   "the task's branch '%s' is checked out (switch to another, so that it can move)",
                   branch);
}

char *repo_fork_point(Repo *repo, const char *a, const char *b, GError **error)
{
    git_oid one, other, common;
    if (git_oid_fromstr(&one, a) || git_oid_fromstr(&other, b) ||
        git_merge_base(&common, repo->git, &one, &other)) {
        fail_git(error, "%.12s and %.12s share no history", a, b);
        return nullptr;
    }
    return repo_hex(&common);
}

/* The recorded base stands, unless someone has rebased the branch or merged the target into it. */
static char *base_of(Repo *repo, jv task, const char *head, const char *target, GError **error)
{
    g_autofree char *base = repo_resolve(repo, json_str(task, "base"), nullptr);
    g_autofree char *fork = repo_fork_point(repo, head, target, error);
    if (fork && base && repo_contains(repo, head, base) &&
        (g_str_equal(fork, head) || !repo_contains(repo, fork, base)))
        return g_steal_pointer(&base);
    return g_steal_pointer(&fork);
}

void repo_note_reader(Repo *repo, jv task)
{
    repo->is_secluded |= json_has(task, "author");
}

bool repo_locate_task(Repo *repo, jv *task, GError **error)
{
    repo_note_reader(repo, *task);
    g_autofree char *branch = g_strdup(json_str(*task, "branch"));
    g_autofree char *target = repo_target(repo, error);
    if (!target)
        return false;
    if (!*branch || json_is(repo->project->config, "git.merge_target", branch))
        return fail(error, "the task needs a 'branch' of its own");

    g_autofree char *head = repo_branch(repo, branch);
    if (!head) {
        head = repo_resolve(repo, json_str(*task, "head"), nullptr);
        head = head ? head : g_strdup(target);
        if (!repo_move_branch(repo, branch, nullptr, head, error))
            return false;
    }
    g_autofree char *base = base_of(repo, *task, head, target, error);
    if (!base)
        return false;

    /* A task that an outage kept from starting starts from the target as it is now. */
    bool left_behind = task_state(*task) <= TASK_PLANNING && !json_has(*task, "usage") &&
                       g_str_equal(base, head) && !g_str_equal(head, target) &&
                       repo_contains(repo, target, head);
    if (left_behind && !(repo_branch_is_free(repo, branch, error) &&
                         repo_move_branch(repo, branch, head, target, error)))
        return false;
    json_set_str(task, "base", left_behind ? target : base);
    json_set_str(task, "head", left_behind ? target : head);
    return true;
}
