/* A tree's files and its index. */
#include "repo/files.h"

#include "base/file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Ignored in every project, unless its own rules say otherwise. */
static const char litter[] = "__pycache__/ *.py[co] *.egg-info/ .pytest_cache/ .mypy_cache/ "
                             ".ruff_cache/ .hypothesis/ .tox/ .venv/ .coverage node_modules "
                             ".nyc_output/ *.o *.gcda *.gcno *.class *.orig *.rej *.swp nohup.out ";

/* The tree itself, or a submodule in it. */
typedef struct {
    Tree *tree;
    git_repository *git;
    const char *prefix; /* "" or "vendor/zlib/" */
} Module;

static char *beside(const Tree *tree, const char *suffix)
{
    return g_strconcat(tree->path, suffix, NULL);
}

static bool write_beside(const Tree *tree, const char *suffix, const char *text, GError **error)
{
    g_autofree char *path = beside(tree, suffix);
    g_autoptr(GString) old = file_read(path, MIB, NULL);
    return (old && g_str_equal(old->str, text)) || file_write(path, text, -1, error);
}

bool files_remove(Tree *tree, const char *suffix, GError **error)
{
    g_autofree char *path = beside(tree, suffix);
    if (path_remove(path, NULL))
        return true;
    g_free(process_output(&(Process){.argv = ARGV("chmod", "-R", "u+rwX", path)}, NULL));
    return path_remove(path, error);
}

/* Our own git folder. */

static void append_file(GString *text, const char *path)
{
    g_autoptr(GString) more = file_read(path, MIB, NULL);
    if (more)
        g_string_append_printf(text, "%s\n", more->str);
}

static bool write_ignore_rules(Tree *tree, git_config *config, GError **error)
{
    g_autofree char *usual = g_build_filename(g_get_user_config_dir(), "git/ignore", NULL);
    g_autofree char *local =
        g_build_filename(git_repository_commondir(tree->repo->git), "info/exclude", NULL);
    g_auto(git_buf) named = {0};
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

/* The sandbox finds the real objects and refs by the link `common`. */
static bool link_common(Tree *tree, const char *suffix, GError **error)
{
    const char *common = git_repository_commondir(tree->repo->git);
    g_autofree char *link = g_strconcat(tree->path, suffix, "/common", NULL);
    g_autofree char *old = g_file_read_link(link, NULL);
    if (g_strcmp0(old, common) == 0)
        return true;
    unlink(link);
    return symlink(common, link) == 0 || fail_errno(error, "cannot make '%s'", link);
}

bool files_prepare(Tree *tree, GError **error)
{
    g_autoptr(git_config) config = NULL;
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
           write_config(tree, config, error) && write_ignore_rules(tree, config, error) &&
           link_common(tree, ".git", error);
}

bool files_set_head(Tree *tree, const char *commit, GError **error)
{
    return write_beside(tree, ".git/HEAD", commit, error);
}

bool files_copy_git(Tree *tree, const char *head, GError **error)
{
    if (!files_remove(tree, ".scratch", error))
        return false;
    static const char *const parts[] = {"index", "config", "info/exclude",
                                        "objects/info/alternates"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *from = g_strconcat(tree->path, ".git/", parts[i], NULL);
        g_autofree char *to = g_strconcat(tree->path, ".scratch/", parts[i], NULL);
        g_autoptr(GString) bytes = file_read(from, G_MAXSIZE, error);
        if (!bytes || !file_write(to, bytes->str, (gssize)bytes->len, error))
            return false;
    }
    return write_beside(tree, ".scratch/HEAD", head, error);
}

/* Running git. */

static char *index_of(const Module *module)
{
    g_autofree char *name = g_uri_escape_string(module->prefix, NULL, false);
    return g_strconcat(module->tree->path, ".git/index", name, NULL);
}

/* LFS works on the objects that the user has. With an address that leads nowhere it fetches no
 * others, whatever a .lfsconfig says, and leaves their pointers as they are. */
static void add_lfs(GStrvBuilder *argv, git_repository *git)
{
    g_autoptr(git_config) config = NULL;
    const char *value;
    if (git_repository_config_snapshot(&config, git) ||
        git_config_get_string(&value, config, "filter.lfs.clean"))
        return;
    if (git_config_get_string(&value, config, "lfs.storage"))
        value = "lfs";
    g_autofree char *folder = g_canonicalize_filename(value, git_repository_commondir(git));
    g_autofree char *storage = g_strconcat("lfs.storage=", folder, NULL);
    g_strv_builder_add_many(argv, "-c", "filter.lfs.process=git-lfs filter-process", "-c",
                            "filter.lfs.required=true", "-c", storage, "-c",
                            "lfs.url=file:///dev/null", "-c", "lfs.skipDownloadErrors=true", NULL);
}

/* Runs a git command on the module, and gives its output. */
static GString *run_git(const Module *module, const char *const *args, const GString *input,
                        GError **error)
{
    Tree *tree = module->tree;
    g_autofree char *folder = beside(tree, ".git");
    g_autofree char *files = g_build_filename(tree->path, module->prefix, NULL);
    g_autofree char *index = index_of(module);
    g_autofree char *set_index = g_strconcat("GIT_INDEX_FILE=", index, NULL);
    g_autofree char *set_objects = g_strconcat(
        "GIT_OBJECT_DIRECTORY=", git_repository_commondir(module->git), "objects", NULL);
    /* The tree is ours alone, so a lock can only be that of a holder who was killed. */
    g_autofree char *lock = g_strconcat(index, ".lock", NULL);
    unlink(lock);

    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    g_strv_builder_add_many(list, "--git-dir", folder, "--work-tree", files, "-c",
                            "core.hooksPath=/dev/null", NULL);
    add_lfs(list, module->git);
    g_strv_builder_addv(list, (const char **)args);
    g_auto(GStrv) argv = g_strv_builder_end(list);

    Process git = {
        .argv = (const char *const *)argv,
        .folder = folder,
        .env = ARGV(set_index, set_objects, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
                    "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"),
        .input = input ? input->str : NULL,
        .input_length = input ? input->len : 0,
    };
    g_auto(Outcome) outcome = {0};
    if (!repo_git_run(tree->repo, &git, &outcome, error))
        return NULL;
    if (outcome.status == 0)
        return g_steal_pointer(&outcome.out);
    bool lacks_lfs = strstr(outcome.err->str, "git-lfs") && strstr(outcome.err->str, "not found");
    if (lacks_lfs)
        fail_as(error, OV_LATER, "this repository needs Git LFS (try: apt install git-lfs)");
    else
        fail(error, "git %s: %s", args[0], g_strstrip(outcome.err->str));
    return NULL;
}

/* The paths that a form of `git ls-files -z` prints. */
static GStrv list_files(const Module *module, const char *const *args, GError **error)
{
    g_autoptr(GString) output = run_git(module, args, NULL, error);
    if (!output)
        return NULL;
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (const char *path = output->str; *path; path += strlen(path) + 1)
        g_strv_builder_add(paths, path);
    return g_strv_builder_end(paths);
}

static GStrv list_extra(const Module *module, GError **error)
{
    return list_files(module, ARGV("ls-files", "-z", "--others", "--directory"), error);
}

GStrv files_extra(Tree *tree, GError **error)
{
    return list_extra(&(Module){tree, tree->repo->git, ""}, error);
}

/* What stays out of commits, and what a reset spares. */

static bool is_provisioned(const Tree *tree, const char *path)
{
    jv extras = json_peek(tree->state, "extras");
    json_each(extras, item) {
        const char *extra = json_str(item, "");
        if (g_str_has_suffix(extra, "/") ? g_str_has_prefix(path, extra) : g_str_equal(path, extra))
            return true;
    }
    return false;
}

/* Whether a folder is that of cargo, CMake or Ninja, which know when their outputs are stale. */
static bool is_build_folder(const Tree *tree, const char *path, size_t length)
{
    for (const char *const *mark = ARGV("CACHEDIR.TAG", "CMakeCache.txt", ".ninja_log"); *mark;
         mark++) {
        g_autofree char *file = g_strdup_printf("%s/%.*s/%s", tree->path, (int)length, path, *mark);
        if (file_exists(file))
            return true;
    }
    return false;
}

static bool is_kept(const Tree *tree, const char *path)
{
    if (is_provisioned(tree, path))
        return true;
    if (tree->branch)
        return false;
    g_autofree char *name = g_strndup(path, strlen(path) - g_str_has_suffix(path, "/"));
    jv patterns = json_peek(tree->repo->project->config, "test.keep");
    json_each(patterns, pattern)
        if (g_pattern_match_simple(json_str(pattern, ""), name) || json_is(pattern, "", path))
            return true;
    return is_build_folder(tree, name, strlen(name));
}

static bool is_compiled(const char *file)
{
    char magic[4];
    auto_fd fd = file_open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, NULL);
    return read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, "\177ELF", 4) == 0;
}

/* Whether a new file is one that a build or the setup left, though no rule ignores it. */
static bool is_litter(const Tree *tree, git_tree *committed, const char *path)
{
    for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
        g_autofree char *folder = g_strndup(path, end - path);
        g_autoptr(git_tree_entry) entry = NULL;
        if (git_tree_entry_bypath(&entry, committed, folder) &&
            is_build_folder(tree, path, end - path))
            return true;
    }
    g_autofree char *file = g_build_filename(tree->path, path, NULL);
    return is_provisioned(tree, path) || is_compiled(file);
}

/* Checking out. */

static bool check_out(const Module *module, const char *commit, GError **error);

/* A submodule is filled from the user's own copy of it, and stays empty if they have none. */
static bool check_out_submodule(const Module *parent, const git_index_entry *entry, GError **error)
{
    Tree *tree = parent->tree;
    g_autofree char *prefix = g_strconcat(parent->prefix, entry->path, "/", NULL);
    g_autofree char *theirs = g_build_filename(tree->repo->project->root, prefix, NULL);
    g_autofree char *commit = repo_hex(&entry->id);
    g_autoptr(git_repository) git = NULL;
    g_autoptr(git_commit) found = NULL;
    if (git_repository_open_ext(&git, theirs, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL))
        return true;
    if (git_commit_lookup(&found, git, &entry->id))
        return fail_as(error, OV_LATER,
                       "the submodule %s lacks the commit %.12s (try: git submodule update)",
                       prefix, commit);
    g_autofree char *ours = g_build_filename(tree->path, parent->prefix, entry->path, NULL);
    if (g_file_test(ours, G_FILE_TEST_IS_SYMLINK))
        unlink(ours);
    return folder_make(ours, error) && check_out(&(Module){tree, git, prefix}, commit, error);
}

static git_index *open_index(const Module *module, GError **error)
{
    g_autofree char *path = index_of(module);
    git_index *index = NULL;
    if (git_index_open(&index, path))
        fail_git(error, "cannot read '%s'", path);
    return index;
}

static bool check_out_submodules(const Module *module, GError **error)
{
    g_autofree char *list =
        g_build_filename(module->tree->path, module->prefix, ".gitmodules", NULL);
    if (!file_exists(list))
        return true;
    g_autoptr(git_index) index = open_index(module, error);
    for (size_t i = 0; index && i < git_index_entrycount(index); i++) {
        const git_index_entry *entry = git_index_get_byindex(index, i);
        if (entry->mode == GIT_FILEMODE_COMMIT && !check_out_submodule(module, entry, error))
            return false;
    }
    return index != NULL;
}

/* After the checkout, so that it is the new commit's rules that say what is ignored. */
static bool sweep(const Module *module, GError **error)
{
    Tree *tree = module->tree;
    g_auto(GStrv) paths =
        tree->branch
            ? list_files(module, ARGV("ls-files", "-z", "--others", "--exclude-standard"), error)
            : list_extra(module, error);
    for (char **path = paths; path && *path; path++) {
        g_autofree char *suffix = g_strconcat("/", module->prefix, *path, NULL);
        if (!is_kept(tree, suffix + 1) && !files_remove(tree, suffix, error))
            return false;
    }
    return paths != NULL;
}

static bool check_out(const Module *module, const char *commit, GError **error)
{
    g_autoptr(GString) done =
        run_git(module, ARGV("read-tree", "--reset", "-u", commit), NULL, error);
    return done && sweep(module, error) && check_out_submodules(module, error);
}

bool files_check_out(Tree *tree, const char *commit, GError **error)
{
    return check_out(&(Module){tree, tree->repo->git, ""}, commit, error);
}

/* Recording. */

/* Git lists a repository that was made inside the tree (by `cargo new`, say) as a folder and looks
 * no further. So we take its .git away, and ask again. Each path has a tag, "? " if it is new. */
static GStrv list_changes(const Module *module, GError **error)
{
    for (;;) {
        g_auto(GStrv) paths = list_files(
            module, ARGV("ls-files", "-z", "-t", "--others", "--modified", "--exclude-standard"),
            error);
        bool nested = false;
        for (char **tagged = paths; tagged && *tagged; tagged++) {
            const char *path = *tagged + strlen("? ");
            if (!g_str_has_suffix(path, "/") || is_provisioned(module->tree, path))
                continue;
            g_autofree char *suffix = g_strconcat("/", path, ".git", NULL);
            if (!files_remove(module->tree, suffix, error))
                return NULL;
            nested = true;
        }
        if (!nested)
            return g_steal_pointer(&paths);
    }
}

static bool update_index(const Module *module, const char *how, const GString *paths,
                         GError **error)
{
    if (paths->len == 0)
        return true;
    g_autoptr(GString) done =
        run_git(module, ARGV("update-index", how, "--replace", "-z", "--stdin"), paths, error);
    return done != NULL;
}

/* Whether git could add what is at `path`: a file or a link, with no link on the way to it. */
static bool is_addable(const Tree *tree, const char *path)
{
    g_autofree char *file = g_build_filename(tree->path, path, NULL);
    struct stat status;
    if (lstat(file, &status) < 0 || !(S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)))
        return false;
    for (char *end; (end = strrchr(file + strlen(tree->path) + 1, '/'));) {
        *end = '\0';
        if (g_file_test(file, G_FILE_TEST_IS_SYMLINK))
            return false;
    }
    return true;
}

static bool is_submodule(git_tree *committed, const char *path)
{
    g_autoptr(git_tree_entry) entry = NULL;
    return git_tree_entry_bypath(&entry, committed, path) == 0 &&
           git_tree_entry_type(entry) == GIT_OBJECT_COMMIT;
}

bool files_record(Tree *tree, git_oid *id, GError **error)
{
    Module module = {tree, tree->repo->git, ""};
    g_autoptr(git_tree) committed = repo_tree(tree->repo, tree->commit, error);
    g_auto(GStrv) changes = committed ? list_changes(&module, error) : NULL;
    if (!changes)
        return false;
    g_autoptr(GString) gone = g_string_new(NULL), present = g_string_new(NULL);
    for (char **tagged = changes; *tagged; tagged++) {
        const char *path = *tagged + strlen("? ");
        if (**tagged == '?' ? !is_litter(tree, committed, path) : !is_submodule(committed, path))
            g_string_append_len(is_addable(tree, path) ? present : gone, path,
                                (gssize)strlen(path) + 1);
    }
    if (!update_index(&module, "--force-remove", gone, error) ||
        !update_index(&module, "--add", present, error))
        return false;
    g_autoptr(git_index) index = open_index(&module, error);
    return index && (git_index_write_tree_to(id, index, module.git) == 0 ||
                     fail_git(error, "cannot record the files of '%s'", tree->path));
}
