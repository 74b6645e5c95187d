/* A tree's files, to and from commits. A survey finds what differs, and git is started only where
 * there is something to write, or a new file that it might ignore. */
#include "repo/files.h"

#include "base/file.h"
#include "repo/survey.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t MOST_RECORDED = 1024 * MIB;

/* What stays out of commits, and what a reset spares. */

static bool is_provisioned(const Tree *tree, const char *path)
{
    jv extras = json_peek(tree->state, "provisioned.paths");
    for (const char *end = path; *end;) {
        end = strchrnul(end, '/');
        end += *end == '/';
        g_autofree char *part = g_strndup(path, end - path);
        if (json_has(json_peek_member(extras, part), ""))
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
    auto_fd fd = file_open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, nullptr);
    return read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, "\177ELF", 4) == 0;
}

static bool is_test_report(const Tree *tree, const char *path, const char *file)
{
    if (!g_str_has_suffix(path, ".xml") ||
        !strstr(json_str(tree->repo->project->config, "test.command"), path))
        return false;
    char top[256] = "";
    auto_fd fd = file_open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, nullptr);
    return read(fd, top, sizeof top - 1) > 0 && strstr(top, "<testsuite") &&
           !strstr(top, "<phpunit");
}

/* Whether a new file is one that a build, the tests or the setup left, though no rule ignores it.
 */
static bool is_litter(const Tree *tree, git_tree *committed, const char *path)
{
    for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
        g_autofree char *folder = g_strndup(path, end - path);
        g_autoptr(git_tree_entry) entry = nullptr;
        if (git_tree_entry_bypath(&entry, committed, folder) &&
            is_build_folder(tree, path, end - path))
            return true;
    }
    g_autofree char *file = g_build_filename(tree->path, path, nullptr);
    return is_provisioned(tree, path) || is_compiled(file) || is_test_report(tree, path, file);
}

/* The new files that no rule ignores. */
static GStrv list_new(const Module *module, const Survey *survey, GError **error)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    bool any = false;
    for (char **path = survey->extra; *path; path++)
        any |= *module->prefix || !is_provisioned(module->tree, *path);
    if (!any)
        return g_strv_builder_end(paths);

    g_autoptr(GString) output = module_git(
        module, ARGV("ls-files", "-z", "--others", "--exclude-standard"), nullptr, error);
    if (!output)
        return nullptr;
    for (const char *path = output->str; *path; path += strlen(path) + 1)
        g_strv_builder_add(paths, path);
    return g_strv_builder_end(paths);
}

GStrv files_extra(Tree *tree, GError **error)
{
    g_auto(Survey) survey = {};
    survey_take(&survey, &(Module){tree, tree->repo->git, ""}, SURVEY_NAMES, error);
    return g_steal_pointer(&survey.extra);
}

/* Checking out. */

static bool check_out(const Module *module, const char *commit, bool was_there, GError **error);

static bool has_submodules(const Module *module)
{
    g_autofree char *listing =
        g_build_filename(module->tree->path, module->prefix, ".gitmodules", nullptr);
    return file_exists(listing);
}

/* A submodule is filled from the user's own copy of it, and stays empty if they have none. */
static bool check_out_submodule(const Module *parent, const git_index_entry *entry, bool was_there,
                                GError **error)
{
    Tree *tree = parent->tree;
    g_autofree char *prefix = g_strconcat(parent->prefix, entry->path, "/", nullptr);
    g_autofree char *commit = repo_hex(&entry->id);
    g_autoptr(Repo) theirs = nullptr;
    g_autoptr(git_commit) found = nullptr;
    if (!repo_open_submodule(tree->repo->project, prefix, &theirs, error))
        return false;
    if (!theirs)
        return true;
    if (git_commit_lookup(&found, theirs->git, &entry->id))
        return fail_as(error, OV_LATER,
                       "the submodule %s lacks the commit %.12s (try: git submodule update)",
                       prefix, commit);
    g_autofree char *ours = g_build_filename(tree->path, parent->prefix, entry->path, nullptr);
    if (g_file_test(ours, G_FILE_TEST_IS_SYMLINK))
        unlink(ours);
    return folder_make(ours, error) &&
           check_out(&(Module){tree, theirs->git, prefix}, commit, was_there, error);
}

static bool sweep(const Module *module, const Survey *survey, GError **error)
{
    Tree *tree = module->tree;
    g_auto(GStrv) paths = tree->branch ? list_new(module, survey, error) : g_strdupv(survey->extra);
    for (char **path = paths; path && *path; path++) {
        g_autofree char *suffix = g_strconcat("/", module->prefix, *path, nullptr);
        if (!is_kept(tree, suffix + 1) && !tree_remove(tree, suffix, error))
            return false;
    }
    return paths != nullptr;
}

/* Whether the index is that of `commit`. */
static bool holds_commit(const Module *module, git_index *index, const char *commit)
{
    git_oid id, held;
    g_autoptr(git_commit) wanted = nullptr;
    return git_oid_fromstr(&id, commit) == 0 && git_commit_lookup(&wanted, module->git, &id) == 0 &&
           git_index_write_tree_to(&held, index, module->git) == 0 &&
           git_oid_equal(&held, git_commit_tree_id(wanted));
}

static bool read_tree(const Module *module, const char *how, const char *commit, GError **error)
{
    g_autoptr(GString) done =
        module_git(module, ARGV("read-tree", how, "-u", commit), nullptr, error);
    return done != nullptr;
}

/* The quick way, for files that are as the index has them: git then looks only at those that
 * differ in `commit`. A branch's tree is swept by the new commit's rules for what is ignored. */
static bool move_files(const Module *module, const char *commit, bool was_there)
{
    g_auto(Survey) survey = {};
    bool by_rules = module->tree->branch;
    return survey_take(&survey, module, SURVEY_CONTENTS, nullptr) && !*survey.changed &&
           git_index_entrycount(survey.index) && (by_rules || sweep(module, &survey, nullptr)) &&
           ((was_there && holds_commit(module, survey.index, commit)) ||
            read_tree(module, "-m", commit, nullptr)) &&
           (!by_rules || sweep(module, &survey, nullptr));
}

static bool reset_files(const Module *module, const char *commit, GError **error)
{
    g_auto(Survey) survey = {};
    /* Git takes a file for present if a link to a folder leads to it, until that link is swept. */
    return read_tree(module, "--reset", commit, error) &&
           survey_take(&survey, module, SURVEY_NAMES, error) && sweep(module, &survey, error) &&
           (!*survey.changed || read_tree(module, "--reset", commit, error));
}

/* `was_there` says that the tree last had these very files, and so that a look may be enough. */
static bool check_out(const Module *module, const char *commit, bool was_there, GError **error)
{
    if (!move_files(module, commit, was_there) && !reset_files(module, commit, error))
        return false;
    if (!has_submodules(module))
        return true;
    g_autoptr(git_index) index = module_index(module, error);
    for (size_t i = 0; index && i < git_index_entrycount(index); i++) {
        const git_index_entry *entry = git_index_get_byindex(index, i);
        if (entry->mode == GIT_FILEMODE_COMMIT &&
            !check_out_submodule(module, entry, was_there, error))
            return false;
    }
    return index != nullptr;
}

bool files_check_out(Tree *tree, const char *commit, GError **error)
{
    g_autofree char *head = gitdir_head(tree);
    g_autofree char *had = repo_tree_id(tree->repo, head, nullptr);
    g_autofree char *wanted = repo_tree_id(tree->repo, commit, error);
    return wanted && check_out(&(Module){tree, tree->repo->git, ""}, commit,
                               g_strcmp0(had, wanted) == 0, error);
}

/* Recording. */

/* Git lists a repository that was made inside the tree (by `cargo new`, say) as a folder and looks
 * no further. So we take its .git away, and ask again. */
static GStrv list_new_flat(const Module *module, const Survey *survey, GError **error)
{
    for (;;) {
        g_auto(GStrv) paths = list_new(module, survey, error);
        bool nested = false;
        for (char **path = paths; path && *path; path++) {
            if (!g_str_has_suffix(*path, "/") || is_provisioned(module->tree, *path))
                continue;
            g_autofree char *suffix = g_strconcat("/", *path, ".git", nullptr);
            if (!tree_remove(module->tree, suffix, error))
                return nullptr;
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
        module_git(module, ARGV("update-index", how, "--replace", "-z", "--stdin"), paths, error);
    return done != nullptr;
}

/* Whether git could add what is at `path`: a file or a link, with no link on the way to it. */
static bool is_addable(const Tree *tree, const char *path)
{
    g_autofree char *file = g_build_filename(tree->path, path, nullptr);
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
    g_autoptr(git_tree_entry) entry = nullptr;
    return git_tree_entry_bypath(&entry, committed, path) == 0 &&
           git_tree_entry_type(entry) == GIT_OBJECT_COMMIT;
}

static void append_path(GString *list, const char *path)
{
    g_string_append_len(list, path, (gssize)strlen(path) + 1);
}

/* Git would keep it in the user's repository, whatever became of the task. */
static bool is_bearable(const Tree *tree, const GString *paths, GError **error)
{
    size_t total = 0;
    for (const char *path = paths->str; *path; path += strlen(path) + 1) {
        g_autofree char *file = g_build_filename(tree->path, path, nullptr);
        struct stat status;
        if (lstat(file, &status) == 0 && (total += status.st_size) > MOST_RECORDED)
            return fail(error,
                        "with '%s', over %zu MiB of files have changed, which is too much to "
                        "commit (have git ignore them)",
                        path, MOST_RECORDED / MIB);
    }
    return true;
}

bool files_record(Tree *tree, git_oid *id, GError **error)
{
    Module module = {tree, tree->repo->git, ""};
    g_autoptr(git_tree) committed = repo_tree(tree->repo, tree->commit, error);
    g_auto(Survey) survey = {};
    if (!committed || !survey_take(&survey, &module, SURVEY_CONTENTS, error))
        return false;
    g_auto(GStrv) new = list_new_flat(&module, &survey, error);
    if (!new)
        return false;

    g_autoptr(GString) gone = g_string_new(nullptr), present = g_string_new(nullptr);
    for (char **path = survey.changed; *path; path++)
        if (!is_submodule(committed, *path))
            append_path(is_addable(tree, *path) ? present : gone, *path);
    for (char **path = new; *path; path++)
        if (!is_litter(tree, committed, *path) && is_addable(tree, *path))
            append_path(present, *path);
    if (!is_bearable(tree, present, error) ||
        !update_index(&module, "--force-remove", gone, error) ||
        !update_index(&module, "--add", present, error))
        return false;
    if (git_index_read(survey.index, gone->len || present->len) ||
        git_index_write_tree_to(id, survey.index, module.git))
        return fail_git(error, "cannot record the files of '%s'", tree->path);
    return true;
}

/* Submodules, whose files no commit of ours can hold. */

static bool list_submodule_edits(const Module *module, jv *paths, GError **error)
{
    g_autoptr(git_index) index = module_index(module, error);
    for (size_t i = 0; index && i < git_index_entrycount(index); i++) {
        const git_index_entry *entry = git_index_get_byindex(index, i);
        if (entry->mode != GIT_FILEMODE_COMMIT)
            continue;
        g_autofree char *prefix = g_strconcat(module->prefix, entry->path, "/", nullptr);
        g_autofree char *ours = g_build_filename(module->tree->path, prefix, nullptr);
        g_autoptr(Repo) theirs = nullptr;
        if (!repo_open_submodule(module->tree->repo->project, prefix, &theirs, error))
            return false;
        if (!theirs || !file_exists(ours))
            continue;
        Module inner = {module->tree, theirs->git, prefix};
        g_autoptr(GString) edited = module_git(
            &inner, ARGV("ls-files", "-z", "--modified", "--others", "--exclude-standard"), nullptr,
            error);
        if (!edited || !list_submodule_edits(&inner, paths, error))
            return false;
        for (const char *path = edited->str; *path; path += strlen(path) + 1) {
            g_autofree char *whole = g_strconcat(prefix, path, nullptr),
                            *file = g_strconcat(ours, path, nullptr);
            if (!is_compiled(file) && !is_provisioned(module->tree, whole))
                json_append(paths, "", jv_string(whole));
        }
    }
    return index != nullptr;
}

jv tree_submodule_edits(Tree *tree, GError **error)
{
    auto_jv paths = jv_array();
    Module whole = {tree, tree->repo->git, ""};
    return !has_submodules(&whole) || list_submodule_edits(&whole, &paths, error) ? jv_copy(paths)
                                                                                  : jv_invalid();
}
