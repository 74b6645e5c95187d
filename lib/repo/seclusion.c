/* Which of git's objects the sandbox gets. PATH.seen/shallow lists the commits of the store. */
#include "repo/seclusion.h"

#include "base/file.h"
#include "repo/gitdir.h"

#include <unistd.h>

static bool link_common(Tree *tree, const char *common, GError **error)
{
    g_autofree char *link = g_strconcat(tree->path, ".git/common", nullptr);
    g_autofree char *old = g_file_read_link(link, nullptr);
    if (g_strcmp0(old, common) == 0)
        return true;
    /* Left by a mount, it would have git call any history shallow. */
    g_autofree char *mount_point = g_strconcat(tree->path, ".git/shallow", nullptr);
    unlink(mount_point);
    unlink(link);
    return symlink(common, link) == 0 || fail_errno(error, "cannot make '%s'", link);
}

bool seclusion_lift(Tree *tree, GError **error)
{
    return link_common(tree, git_repository_commondir(tree->repo->git), error);
}

static GStrv commits_seen(const Tree *tree)
{
    g_autofree char *path = g_strconcat(tree->path, ".seen/shallow", nullptr);
    g_autoptr(GString) list = file_read(path, MIB, nullptr);
    return g_strsplit(list ? g_strchomp(list->str) : "", "\n", -1);
}

bool seclusion_begin(Tree *tree, const char *commit, GError **error)
{
    if (!tree->repo->is_secluded)
        return seclusion_lift(tree, error);
    g_auto(GStrv) seen = commits_seen(tree);
    bool all_its_own = *seen;
    for (char **other = seen; *other && all_its_own; other++)
        all_its_own = repo_contains(tree->repo, commit, *other);
    g_autofree char *store = g_strconcat(tree->path, ".seen", nullptr);
    return (all_its_own ||
            (tree_remove(tree, ".seen/shallow", error) && tree_remove(tree, ".seen", error))) &&
           seclusion_add(tree, commit, error) && link_common(tree, store, error);
}

/* Git drafts a pack in its own folder of objects, so that has to be the store's. */
static bool write_pack(const Tree *tree, const char *wanted, GError **error)
{
    g_autofree char *common = g_strescape(git_repository_commondir(tree->repo->git), nullptr);
    g_autofree char *theirs =
        g_strdup_printf("GIT_ALTERNATE_OBJECT_DIRECTORIES=\"%sobjects\"", common);
    g_autofree char *ours = g_strdup_printf("GIT_OBJECT_DIRECTORY=%s.seen/objects", tree->path);
    g_autofree char *name = g_strconcat(tree->path, ".seen/objects/pack/pack", nullptr);
    Process pack = {ARGV("pack-objects", "--quiet", "--revs", "--window=0", name),
                    .env = ARGV(theirs, ours), .input = wanted};
    g_autofree char *made = repo_git(tree->repo, &pack, error);
    return made != nullptr;
}

bool seclusion_add(Tree *tree, const char *commit, GError **error)
{
    g_auto(GStrv) seen = tree->repo->is_secluded ? commits_seen(tree) : nullptr;
    if (!seen || g_strv_contains((const char *const *)seen, commit))
        return true;
    g_autoptr(GString) wanted = g_string_new(nullptr);
    g_string_printf(wanted, "--shallow %s\n%s\n", commit, commit);
    if (*seen)
        g_string_append_printf(wanted, "^%s^{tree}\n", seen[g_strv_length(seen) - 1]);

    g_autofree char *packs = g_strconcat(tree->path, ".seen/objects/pack", nullptr);
    g_autofree char *list = g_strconcat(tree->path, ".seen/shallow", nullptr);
    g_autofree char *line = g_strconcat(commit, "\n", nullptr);
    return folder_make(packs, error) && write_pack(tree, wanted->str, error) &&
           file_append(list, line, error);
}
