/* A tree's own git folder, and running git with it. */
#include "repo/gitdir.h"

#include "base/file.h"

#include <string.h>
#include <unistd.h>

/* Ignored in every project, unless its own rules say otherwise. */
static const char litter[] =
    "__pycache__/ *.py[co] *.egg-info/ .pytest_cache/ .mypy_cache/ "
    ".ruff_cache/ .hypothesis/ .tox/ .venv/ .coverage node_modules "
    ".nyc_output/ *.o *.gcda *.gcno *.class *.orig *.bak *.rej *.swp nohup.out ";

static char *beside(const Tree *tree, const char *suffix)
{
    return g_strconcat(tree->path, suffix, nullptr);
}

static bool write_beside(const Tree *tree, const char *suffix, const char *text, GError **error)
{
    g_autofree char *path = beside(tree, suffix);
    g_autoptr(GString) old = file_read(path, MIB, nullptr);
    return (old && g_str_equal(old->str, text)) || file_write(path, text, -1, error);
}

bool tree_remove(Tree *tree, const char *suffix, GError **error)
{
    g_autofree char *path = beside(tree, suffix);
    if (path_remove(path, nullptr))
        return true;
    g_free(process_output(&(Process){.argv = ARGV("chmod", "-R", "u+rwX", path)}, nullptr));
    return path_remove(path, error);
}

static void append_file(GString *text, const char *path)
{
    g_autoptr(GString) more = file_read(path, MIB, nullptr);
    if (more)
        g_string_append_printf(text, "%s\n", more->str);
}

static bool write_ignore_rules(Tree *tree, git_config *config, GError **error)
{
    g_autofree char *usual = g_build_filename(g_get_user_config_dir(), "git/ignore", nullptr);
    g_autofree char *local =
        g_build_filename(git_repository_commondir(tree->repo->git), "info/exclude", nullptr);
    g_auto(git_buf) named = {};
    g_autoptr(GString) rules = g_string_new(litter);
    g_strdelimit(rules->str, " ", '\n');
    append_file(rules,
                git_config_get_path(&named, config, "core.excludesFile") ? usual : named.ptr);
    append_file(rules, local);
    return write_beside(tree, ".git/info/exclude", rules->str, error);
}

/* Of the user's configuration we take only what it says of the file system. */
static bool write_config(Tree *tree, git_config *config, GError **error)
{
    g_autoptr(GString) text = g_string_new("[core]\n\trepositoryformatversion = 0\n");
    for (const char *const *key = ARGV("core.filemode", "core.symlinks"); *key; key++) {
        int value;
        if (git_config_get_bool(&value, config, *key) == 0 && !value)
            g_string_append_printf(text, "\t%s = false\n", strchr(*key, '.') + 1);
    }
    return write_beside(tree, ".git/config", text->str, error);
}

bool gitdir_prepare(Tree *tree, GError **error)
{
    g_autoptr(git_config) config = nullptr;
    if (git_repository_config_snapshot(&config, tree->repo->git))
        return fail_git(error, "cannot read git's configuration");
    for (const char *const *suffix = ARGV("/.git", ".git/refs", ".home"); *suffix; suffix++) {
        g_autofree char *folder = beside(tree, *suffix);
        if (!folder_make(folder, error))
            return false;
    }
    g_autofree char *head = beside(tree, ".git/HEAD");
    return (file_exists(head) || file_write(head, "ref: refs/heads/none\n", -1, error)) &&
           write_beside(tree, ".git/objects/info/alternates", "/run/git/objects\n", error) &&
           write_config(tree, config, error) && write_ignore_rules(tree, config, error);
}

bool gitdir_set_head(Tree *tree, const char *commit, GError **error)
{
    return write_beside(tree, ".git/HEAD", commit, error);
}

char *gitdir_head(const Tree *tree)
{
    g_autofree char *path = beside(tree, ".git/HEAD");
    g_autoptr(GString) head = file_read(path, KIB, nullptr);
    return g_strdup(head ? head->str : "");
}

bool gitdir_copy(Tree *tree, const char *head, GError **error)
{
    if (!tree_remove(tree, ".scratch", error))
        return false;
    static const char *const parts[] = {"index", "config", "info/exclude",
                                        "objects/info/alternates"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *from = g_strconcat(tree->path, ".git/", parts[i], nullptr);
        g_autofree char *to = g_strconcat(tree->path, ".scratch/", parts[i], nullptr);
        g_autoptr(GString) bytes = file_read(from, G_MAXSIZE, error);
        if (!bytes || !file_write(to, bytes->str, (gssize)bytes->len, error))
            return false;
    }
    return write_beside(tree, ".scratch/HEAD", head, error);
}

/* Running git. */

char *module_index_path(const Module *module)
{
    g_autofree char *name = g_uri_escape_string(module->prefix, nullptr, false);
    return g_strconcat(module->tree->path, ".git/index", name, nullptr);
}

git_index *module_index(const Module *module, GError **error)
{
    g_autofree char *path = module_index_path(module);
    git_index *index = nullptr;
    if (git_index_open(&index, path))
        fail_git(error, "cannot read '%s'", path);
    return index;
}

/* LFS works on the objects that the user has. With an address that leads nowhere it fetches no
 * others, whatever a .lfsconfig says, and leaves their pointers as they are. */
static void add_lfs(GStrvBuilder *argv, git_repository *git)
{
    g_autoptr(git_config) config = nullptr;
    const char *value;
    if (git_repository_config_snapshot(&config, git) ||
        git_config_get_string(&value, config, "filter.lfs.clean"))
        return;
    if (git_config_get_string(&value, config, "lfs.storage"))
        value = "lfs";
    g_autofree char *folder = g_canonicalize_filename(value, git_repository_commondir(git));
    g_autofree char *storage = g_strconcat("lfs.storage=", folder, nullptr);
    g_strv_builder_add_many(argv, "-c", "filter.lfs.process=git-lfs filter-process", "-c",
                            "filter.lfs.required=true", "-c", storage, "-c",
                            "lfs.url=file:///dev/null", "-c", "lfs.skipDownloadErrors=true",
                            nullptr);
}

GString *module_git(const Module *module, const char *const *args, const GString *input,
                    GError **error)
{
    Tree *tree = module->tree;
    g_autofree char *folder = beside(tree, ".git");
    g_autofree char *files = g_build_filename(tree->path, module->prefix, nullptr);
    g_autofree char *index = module_index_path(module);
    g_autofree char *set_index = g_strconcat("GIT_INDEX_FILE=", index, nullptr);
    g_autofree char *set_objects = g_strconcat(
        "GIT_OBJECT_DIRECTORY=", git_repository_commondir(module->git), "objects", nullptr);
    /* The tree is ours alone, so a lock can only be that of a holder who was killed. */
    g_autofree char *lock = g_strconcat(index, ".lock", nullptr);
    unlink(lock);

    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    g_strv_builder_add_many(list, "--git-dir", folder, "--work-tree", files, "-c",
                            "core.hooksPath=/dev/null", nullptr);
    add_lfs(list, module->git);
    g_strv_builder_addv(list, (const char **)args);
    g_auto(GStrv) argv = g_strv_builder_end(list);

    Process git = {
        .argv = (const char *const *)argv,
        .folder = folder,
        .env = ARGV(set_index, set_objects, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
                    "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"),
        .input = input ? input->str : nullptr,
        .input_length = input ? input->len : 0,
    };
    g_auto(Outcome) outcome = {};
    if (!repo_git_run(tree->repo, &git, &outcome, error))
        return nullptr;
    if (outcome.status == 0)
        return g_steal_pointer(&outcome.out);
    bool lacks_lfs = strstr(outcome.err->str, "git-lfs") && strstr(outcome.err->str, "not found");
    if (lacks_lfs)
        fail_as(error, OV_LATER, "this repository needs Git LFS (try: apt install git-lfs)");
    else if (strstr(outcome.err->str, "unable to read sha1 file"))
        fail_as(error, OV_LATER,
                "the repository lacks files of this commit (in a partial clone, try: git "
                "sparse-checkout disable)");
    else
        fail(error, "git %s: %s", args[0], g_strstrip(outcome.err->str));
    return nullptr;
}
