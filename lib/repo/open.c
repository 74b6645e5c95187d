/* Opening a repository, so that libgit2 takes it as git does. */
#include "repo/repo.h"

#include "base/file.h"
#include "repo/shallow.h"

#include <git2/sys/repository.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* These change nothing in how objects and refs are stored. */
static const char *harmless_extensions[] = {"partialclone", "preciousobjects", "relativeworktrees",
                                            "worktreeconfig"};

static const struct {
    const char *complaint, *advice; /* how libgit2's message ends, in any version */
} unreadable[] = {
    {"refstorage$", "its refs are in a reftable, and Overseer needs them in files (try: git refs "
                    "migrate --ref-format=files)"},
    {"objectformat$|'sha256'$", "it has SHA-256 ids, and Overseer needs SHA-1"},
};

static bool start_libgit2()
{
    return git_libgit2_init() > 0 &&
           git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0) == 0 && /* see is_trusted */
           git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, harmless_extensions,
                            G_N_ELEMENTS(harmless_extensions)) == 0;
}

static const char *why_unreadable()
{
    const char *said = git_error_last()->message;
    for (size_t i = 0; i < G_N_ELEMENTS(unreadable); i++)
        if (g_regex_match_simple(unreadable[i].complaint, said, 0, 0))
            return unreadable[i].advice;
    return said;
}

/* Of another user's repository git is the judge: libgit2 knows no `*` in safe.directory. */
static bool is_trusted(Repo *repo, const char *folder, GError **error)
{
    g_autofree char *link = g_build_filename(folder, ".git", nullptr);
    bool is_ours = true;
    struct stat status;
    for (const char *const *path = ARGV(folder, link, git_repository_path(repo->git)); *path;
         path++)
        is_ours &= stat(*path, &status) < 0 || status.st_uid == geteuid();
    Process ask = {ARGV("rev-parse", "--git-dir"), .folder = folder};
    g_autofree char *answer = is_ours ? nullptr : repo_git(repo, &ask, error);
    return is_ours || answer;
}

/* Configuration. */

static int find_unknown_include(const git_config_entry *entry, void *)
{
    return g_str_has_prefix(entry->name, "includeif.hasconfig:");
}

/* Whether git reads configuration that libgit2 does not. */
static bool has_more_config(git_repository *git)
{
    g_autofree char *own = g_build_filename(git_repository_path(git), "config.worktree", nullptr);
    g_autoptr(git_config) config = nullptr;
    return g_getenv("GIT_CONFIG_GLOBAL") || g_getenv("GIT_CONFIG_SYSTEM") ||
           g_getenv("GIT_CONFIG_COUNT") || file_exists(own) ||
           (git_repository_config(&config, git) == 0 &&
            git_config_foreach(config, find_unknown_include, nullptr) > 0);
}

static void append_quoted(GString *text, const char *from, const char *to)
{
    g_string_append_c(text, '"');
    for (; from < to; from++) {
        g_string_append(text, strchr("\"\\\n", *from) ? "\\" : "");
        g_string_append_c(text, *from == '\n' ? 'n' : *from);
    }
    g_string_append_c(text, '"');
}

/* `entry` is SECTION[.SUBSECTION].NAME, and then its value, if it has one, on a new line. */
static void append_setting(GString *text, const char *entry)
{
    const char *end = strchrnul(entry, '\n');
    const char *first = strchr(entry, '.'), *last = memrchr(entry, '.', end - entry);
    if (!last || g_str_has_prefix(entry, "include.") || g_str_has_prefix(entry, "includeif."))
        return;
    g_string_append_printf(text, "[%.*s", (int)(first - entry), entry);
    if (first < last)
        append_quoted(g_string_append_c(text, ' '), first + 1, last);
    g_string_append_printf(text, "]\n%.*s", (int)(end - last - 1), last + 1);
    if (*end)
        append_quoted(g_string_append_c(text, '='), end + 1, strchr(end, '\0'));
    g_string_append_c(text, '\n');
}

git_config *repo_read_config(const GString *listing, GError **error)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const char *entry = listing->str; entry < listing->str + listing->len;
         entry += strlen(entry) + 1)
        append_setting(text, entry);

    auto_fd file = memfd_create("config", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    g_autoptr(git_config) read = nullptr;
    git_config *config = nullptr;
    if (fd_write(file, text->str, text->len, path, error) &&
        (git_config_open_ondisk(&read, path) || git_config_snapshot(&config, read)))
        fail_git(error, "cannot read git's configuration");
    return config;
}

/* Gives libgit2 the settings as git has them now, read-only. */
static bool take_config(Repo *repo, const char *folder, GError **error)
{
    Process list = {ARGV("config", "--list", "--null"), .folder = folder};
    g_auto(Outcome) outcome = {};
    if (!repo_git_run(repo, &list, &outcome, error))
        return false;
    if (outcome.status)
        return fail(error, "git config: %s", g_strstrip(outcome.err->str));
    g_autoptr(git_config) config = repo_read_config(outcome.out, error);
    return config && (git_repository_set_config(repo->git, config) == 0 ||
                      fail_git(error, "cannot use git's configuration"));
}

static bool open_git(Repo *repo, const char *folder, GError **error)
{
    static bool ready;
    ready = ready || start_libgit2();
    if (git_repository_open_ext(&repo->git, folder, GIT_REPOSITORY_OPEN_NO_SEARCH, nullptr))
        return fail(error, "%s", why_unreadable());
    return is_trusted(repo, folder, error) &&
           (!has_more_config(repo->git) || take_config(repo, folder, error));
}

static Repo *open_at(const Project *project, const char *folder, GError **error)
{
    g_autoptr(Repo) repo = g_new0(Repo, 1);
    g_autoptr(GError) cause = nullptr;
    repo->project = project;
    if (open_git(repo, folder, &cause))
        return g_steal_pointer(&repo);
    fail_as(error, error_code(cause) == OV_STOPPED ? OV_STOPPED : OV_LATER,
            "cannot open a git repository at '%s': %s", folder, cause->message);
    return nullptr;
}

Repo *repo_open(const Project *project, GError **error)
{
    Repo *repo = open_at(project, project->root, error);
    if (repo)
        shallow_stand_in(repo->git);
    return repo;
}

bool repo_open_submodule(const Project *project, const char *path, Repo **module, GError **error)
{
    g_autofree char *folder = g_build_filename(project->root, path, nullptr);
    g_autofree char *mark = g_build_filename(folder, ".git", nullptr);
    *module = nullptr;
    return !file_exists(mark) || (*module = open_at(project, folder, error));
}

void repo_free(Repo *repo)
{
    git_repository_free(repo->git);
    g_free(repo);
}
