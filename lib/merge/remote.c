/* The target's remote: fetching from it, and pushing to it. */
#include "merge/remote.h"

#include "base/file.h"
#include "merge/combine.h"

/* Ours alone, so that a fetch moves nothing that the user's `push --force-with-lease` trusts. */
#define FETCHED "refs/overseer/fetched/"
/* A pre-push hook may run the project's code, and this is outside the sandbox. */
#define NO_HOOKS "-c", "core.hooksPath=/dev/null"

constexpr int NETWORK_SECS = 600;

/* Its name; nullptr if there is none. Not by git_remote_lookup, which in libgit2 1.5 leaks 20 KB
 * for each line of configuration. */
static char *find_remote(Repo *repo)
{
    g_autoptr(git_config) config = nullptr;
    if (git_repository_config_snapshot(&config, repo->git) < 0)
        return nullptr;
    g_autofree char *pushes = g_strdup_printf("branch.%s.pushRemote", repo_target_name(repo));
    g_autofree char *pulls = g_strdup_printf("branch.%s.remote", repo_target_name(repo));
    const char *name = nullptr, *address;
    for (const char *const *key = ARGV(pushes, "remote.pushDefault", pulls); *key; key++)
        if (git_config_get_string(&name, config, *key) == 0)
            break;
    name = name ?: "origin";
    g_autofree char *url = g_strdup_printf("remote.%s.url", name);
    return git_config_get_string(&address, config, url) == 0 ? g_strdup(name) : nullptr;
}

char *remote_of_target(Repo *repo, GError **error)
{
    char *remote = find_remote(repo);
    if (!remote)
        fail(error, "the branch '%s' has no remote (git remote add origin URL)",
             repo_target_name(repo));
    return remote;
}

char *remote_address(Repo *repo)
{
    g_autofree char *remote = find_remote(repo);
    return remote ? repo_git(repo, &(Process){.argv = ARGV("remote", "get-url", "--", remote)},
                             nullptr)
                  : nullptr;
}

static bool talk(Repo *repo, const char *const *argv, GError **error)
{
    g_autofree char *output =
        repo_git(repo, &(Process){.argv = argv, .timeout_secs = NETWORK_SECS}, error);
    return output != nullptr;
}

static char *merge_diverged(Repo *repo, const char *remote, const char *ours, const char *theirs,
                            GError **error)
{
    g_autofree char *base = repo_fork_point(repo, ours, theirs, error);
    Sides sides = {base, ours, theirs};
    auto_jv conflicts = jv_array();
    g_autofree char *tree = base ? combine_trees(repo, sides, &conflicts, error) : nullptr;
    if (!tree)
        return nullptr;
    if (json_len(conflicts, "")) {
        g_autofree char *files = json_join(conflicts, "", ", ");
        fail(error, "your commits on %s conflict with those on '%s', in %s: pull and resolve that",
             repo_target_name(repo), remote, files);
        return nullptr;
    }
    g_autofree char *message =
        g_strdup_printf("Merge branch '%s' of %s\n", repo_target_name(repo), remote);
    return combine_commit(repo, tree, sides, message, true, error);
}

static bool fetch(Repo *repo, const char *remote, const char *refspec, GError **error)
{
    return talk(repo,
                ARGV(NO_HOOKS, "fetch", "--quiet", "--prune", "--no-tags", "--no-prune-tags",
                     "--refmap=", "--no-write-fetch-head", "--no-recurse-submodules",
                     "--no-auto-maintenance", "--", remote, refspec),
                error) ||
           fail_within(error, "cannot fetch from '%s'", remote);
}

bool remote_fetch(Repo *repo, const char *remote, const char *branch, char **tip, GError **error)
{
    /* With a pattern, a remote that has no such branch yet is no error. */
    g_autofree char *refspec = g_strdup_printf("+refs/heads/%s*:" FETCHED "%s*", branch, branch);
    g_autofree char *fetched = g_strconcat(FETCHED, branch, nullptr);
    if (!fetch(repo, remote, refspec, error))
        return false;
    *tip = repo_resolve(repo, fetched, nullptr);
    return true;
}

char *remote_fetch_pull(Repo *repo, const char *remote, gint64 number, GError **error)
{
    g_autofree char *fetched = g_strdup_printf("refs/overseer/pull/%" G_GINT64_FORMAT, number);
    g_autofree char *refspec =
        g_strdup_printf("+refs/pull/%" G_GINT64_FORMAT "/head:%s", number, fetched);
    char *head = fetch(repo, remote, refspec, error) ? repo_resolve(repo, fetched, error) : nullptr;
    git_reference_remove(repo->git, fetched);
    return head;
}

void remote_note_tip(Repo *repo, const char *commit)
{
    g_autofree char *remote = find_remote(repo);
    g_autofree char *name =
        remote ? g_strdup_printf("refs/remotes/%s/%s", remote, repo_target_name(repo)) : nullptr;
    g_autofree char *old = name ? repo_resolve(repo, name, nullptr) : nullptr;
    g_autoptr(git_reference) moved = nullptr;
    git_oid id;
    if (old && repo_contains(repo, commit, old) && git_oid_fromstr(&id, commit) == 0)
        git_reference_create(&moved, repo->git, name, &id, true, "overseer");
}

void remote_forget(Repo *repo, const char *branch)
{
    g_autofree char *fetched = g_strconcat(FETCHED, branch, nullptr);
    git_reference_remove(repo->git, fetched);
}

char *remote_integrate(Repo *repo, const char *remote, const char *target, GError **error)
{
    g_autofree char *theirs = nullptr;
    if (!remote_fetch(repo, remote, repo_target_name(repo), &theirs, error))
        return nullptr;
    if (!theirs || repo_contains(repo, target, theirs))
        return g_strdup(target);
    if (repo_contains(repo, theirs, target))
        return g_steal_pointer(&theirs);
    return merge_diverged(repo, remote, target, theirs, error);
}

bool remote_push(Repo *repo, const char *remote, const char *commit, const char *branch,
                 GError **error)
{
    /* LFS would send its files from a hook. */
    g_autofree char *large =
        g_build_filename(git_repository_commondir(repo->git), "lfs/objects", nullptr);
    g_autofree char *refspec = g_strdup_printf("%s:refs/heads/%s", commit, branch);
    return ((!file_exists(large) || talk(repo, ARGV("lfs", "push", "--", remote, commit), error)) &&
            talk(repo,
                 ARGV(NO_HOOKS, "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no",
                      "--", remote, refspec),
                 error)) ||
           fail_within(error, "cannot push to '%s'", remote);
}
