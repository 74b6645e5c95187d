/* A berth: the place on a node that stands for the project. */
#include "remote/berth.h"

#include "model/cache.h"
#include "model/ration.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

const char *berth_node_name()
{
    return g_getenv("SLURMD_NODENAME") ?: g_get_host_name();
}

static bool remove_all_but(const char *folder, const char *const *kept, GError **error)
{
    g_auto(GStrv) names = folder_list(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, nullptr);
        if (!g_strv_contains(kept, *name) && !path_remove(path, error))
            return false;
    }
    return true;
}

static bool clear(const Berth *berth, GError **error)
{
    g_autofree char *state = g_build_filename(berth->root, ".overseer", nullptr);
    return remove_all_but(berth->root, ARGV(".overseer"), error) &&
           remove_all_but(state, ARGV("trees", "runs", "cache", "story.db"), error);
}

void berth_leave(Berth *berth)
{
    g_clear_pointer(&berth->store, repo_free);
    g_clear_pointer(&berth->repo, repo_free);
    g_clear_pointer(&berth->project, project_free);
    if (berth->lock >= 0)
        clear(berth, nullptr);
    fd_close(&berth->lock);
    g_free(berth->root);
    g_free(berth);
}

static bool lock_first_free(Berth *berth, const char *folder, GError **error)
{
    for (;;) {
        g_autofree char *path = g_strdup_printf("%s/berth-%d.lock", folder, ++berth->number);
        g_autoptr(GError) cause = nullptr;
        if ((berth->lock = file_lock(path, LOCK_EX | LOCK_NB, &cause)) >= 0)
            break;
        if (error_code(cause) != OV_LATER)
            return fail(error, "%s", cause->message);
    }
    berth->root = g_strdup_printf("%s/berth-%d", folder, berth->number);
    return true;
}

static bool put(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    return file_write(path, text, -1, error);
}

/* All that git needs to take a folder for its own. No branch is checked out there. Making one that
 * exists is harmless, so jobs that start together need no lock. */
static bool make_git_folder(const char *path, GError **error)
{
    g_autofree char *refs = g_build_filename(path, "refs", nullptr);
    return folder_make(refs, error) && put(path, "HEAD", "ref: refs/heads/overseer/none\n", error);
}

static bool make_repositories(const Berth *berth, const char *store, GError **error)
{
    g_autofree char *objects = g_build_filename(store, "objects", nullptr);
    g_autofree char *packs = g_build_filename(objects, "pack", nullptr);
    g_autofree char *own = g_build_filename(berth->root, ".git", nullptr);
    g_autofree char *link = g_build_filename(own, "objects", nullptr);
    return folder_make(packs, error) && make_git_folder(store, error) &&
           make_git_folder(own, error) &&
           (symlink(objects, link) == 0 || fail_errno(error, "cannot make '%s'", link));
}

static bool open_repositories(Berth *berth, const char *store, jv papers, GError **error)
{
    if (!(berth->repo = repo_open(berth->project, error)))
        return false;
    g_autofree char *settings = g_build_filename(berth->root, ".git/config", nullptr);
    berth->store = g_new0(Repo, 1);
    berth->store->project = berth->project;
    g_autoptr(git_config) config = nullptr;
    if (git_repository_open_bare(&berth->store->git, store) ||
        git_config_open_ondisk(&config, settings) ||
        git_config_set_string(config, "user.name", json_str(papers, "user.name")) ||
        git_config_set_string(config, "user.email", json_str(papers, "user.email")))
        return fail_git(error, "cannot set up '%s'", berth->root);
    return true;
}

/* Without its folders no command would start, and that would look like failing tests. */
static bool has_mapped_folders(const Project *project, GError **error)
{
    jv map = json_peek(project->config, "sandbox.map");
    json_each_member(map, place, folder)
        if (!file_exists(json_str(folder, "")))
            return fail(error, "sandbox.map needs '%s', which is not here", json_str(folder, ""));
    return true;
}

Berth *berth_take(jv papers, GError **error)
{
    /* Nodes that share a home each have a cache of their own. */
    g_autofree char *facts =
        g_strjoin("\n", json_str(papers, "project"), berth_node_name(), nullptr);
    g_autofree char *name = cache_name(facts), *folder = cache_path("nodes/%s", name);
    g_autofree char *store = g_build_filename(folder, "store.git", nullptr);
    g_autofree char *config = json_dump(json_peek(papers, "config"));
    if (g_mkdir_with_parents(folder, 0700) < 0) {
        fail_errno(error, "cannot make '%s'", folder);
        return nullptr;
    }
    g_autoptr(Berth) berth = g_new0(Berth, 1);
    bool ready = lock_first_free(berth, folder, error) && clear(berth, error) &&
                 make_repositories(berth, store, error) &&
                 put(berth->root, ".overseer/config.yaml", config, error) &&
                 (berth->project = project_open_at(berth->root, error)) &&
                 has_mapped_folders(berth->project, error) &&
                 open_repositories(berth, store, papers, error) &&
                 ration_charge(berth->project, json_peek(papers, "usage"), error);
    return ready ? g_steal_pointer(&berth) : nullptr;
}

static int note_held(git_reference *taken, void *commits)
{
    g_autoptr(git_reference) ref = taken;
    if (git_reference_target(ref))
        json_append(commits, "", jv_string(git_oid_tostr_s(git_reference_target(ref))));
    return 0;
}

jv berth_held(Berth *berth)
{
    jv commits = jv_array();
    git_reference_foreach(berth->store->git, note_held, &commits);
    return commits;
}

/* A failure here costs only a larger pack next time. */
void berth_hold(Berth *berth, jv commits)
{
    json_each(commits, commit) {
        g_autofree char *name = g_strdup_printf("refs/berth-%d/%d", berth->number, commit_index);
        g_autoptr(git_reference) ref = nullptr;
        git_oid id;
        if (git_oid_fromstr(&id, json_str(commit, "")) == 0)
            git_reference_create(&ref, berth->store->git, name, &id, true, nullptr);
    }
}

bool berth_put_file(Berth *berth, jv message, const GString *body, GError **error)
{
    g_autofree char *path = g_build_filename(berth->root, json_str(message, "path"), nullptr);
    g_autofree char *folder = g_path_get_dirname(path);
    mode_t mode = (mode_t)json_int(message, "mode");
    if (S_ISLNK(mode))
        return folder_make(folder, error) && (symlink(body->str, path) == 0 || errno == EEXIST ||
                                              fail_errno(error, "cannot make '%s'", path));
    if (!(S_ISDIR(mode) ? folder_make(path, error)
                        : file_write(path, body->str, (gssize)body->len, error)))
        return false;
    /* By its time, a tree knows whether its copy of a file in test.copy is still good. */
    struct timespec time = {.tv_sec = json_int(message, "time")};
    return (chmod(path, (mode & ACCESSPERMS) | (S_ISDIR(mode) ? S_IRWXU : 0)) == 0 &&
            utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0) == 0) ||
           fail_errno(error, "cannot set up '%s'", path);
}

/* Git's own upkeep, when it is due. It has to know where a shallow history ends. */
static void tidy_store(Berth *berth)
{
    const char *store = git_repository_path(berth->store->git);
    g_autofree char *path = g_build_filename(berth->root, ".git/shallow", nullptr);
    g_autoptr(GString) shallow = file_read(path, 16 * MIB, nullptr);
    if (shallow)
        put(store, "shallow", shallow->str, nullptr);
    Process gc = {.argv = ARGV("--git-dir", store, "-c", "gc.autoDetach=false", "gc", "--auto")};
    g_free(repo_git(berth->store, &gc, nullptr));
}

bool berth_arrange(Berth *berth, jv order, GError **error)
{
    /* Only now has it been told where a shallow history ends. */
    g_clear_pointer(&berth->repo, repo_free);
    if (!(berth->repo = repo_open(berth->project, error)))
        return false;
    jv branches = json_peek(order, "branches"), submodules = json_peek(order, "submodules");
    json_each_member(branches, name, tip)
        if (!repo_move_branch(berth->repo, name, nullptr, json_str(tip, ""), error))
            return false;
    g_autofree char *link =
        g_strconcat("gitdir: ", git_repository_path(berth->store->git), nullptr);
    json_each(submodules, place) {
        g_autofree char *name = g_build_filename(json_str(place, ""), ".git", nullptr);
        if (!put(berth->root, name, link, error))
            return false;
    }
    berth_hold(berth, json_peek(order, "commits"));
    tidy_store(berth);
    return true;
}
