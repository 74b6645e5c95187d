/* Which of the user's worktrees has the target, and whether git is at work on it. */
#include "merge/worktrees.h"

#include "base/file.h"
#include "base/pulse.h"

#include <stdlib.h>
#include <string.h>

/* Editors and prompts run `git status` all day, and each holds a lock for a moment. */
constexpr int LOCK_PATIENCE_MS = 1000;
constexpr int LOCK_POLL_MS = 20;

/* Files in a worktree's git folder that show an operation in progress. */
static const struct {
    const char *file, *operation;
    bool lists_refs; /* it bears on the branches that it names, wherever HEAD is */
} marks[] = {
    {"rebase-merge/head-name", "a rebase", true},
    {"rebase-merge/update-refs", "a rebase", true},
    {"rebase-apply/head-name", "a rebase", true},
    {"rebase-apply/applying", "git am", false},
    {"MERGE_HEAD", "a merge", false},
    {"CHERRY_PICK_HEAD", "a cherry-pick", false},
    {"REVERT_HEAD", "a revert", false},
    {"sequencer/todo", "a cherry-pick or revert", false},
};

static GString *read_in(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    return file_read(path, MIB, nullptr);
}

static bool has_line(const GString *text, const char *line)
{
    g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", -1);
    return g_strv_contains((const char *const *)lines, line);
}

static bool is_unlocked(const char *git_folder, const char *name, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.lock", git_folder, name);
    for (int waited = 0; file_exists(path); waited += LOCK_POLL_MS) {
        if (waited >= LOCK_PATIENCE_MS)
            return fail(error, "'%s' exists: let git finish, or remove it if none is running",
                        path);
        if (!pulse_sleep(LOCK_POLL_MS * G_TIME_SPAN_MILLISECOND, error))
            return false;
    }
    return true;
}

static bool is_git_commit(const GString *command_line)
{
    const char *word = command_line->str, *end = word + command_line->len;
    for (word += strlen(word) + 1; word < end && *word == '-'; word += strlen(word) + 1)
        if (g_str_equal(word, "-c") || g_str_equal(word, "-C"))
            word += strlen(word) + 1;
    return word < end && g_str_equal(word, "commit");
}

bool worktrees_nobody_commits(const char *folder, GError **error)
{
    g_autofree char *real = realpath(folder, nullptr);
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, nullptr);
    for (const char *pid; processes && (pid = g_dir_read_name(processes));) {
        g_autofree char *process = g_build_filename("/proc", pid, nullptr);
        g_autofree char *link = g_build_filename(process, "cwd", nullptr);
        g_autofree char *cwd = g_file_read_link(link, nullptr);
        if (!cwd || g_strcmp0(cwd, real) != 0)
            continue;
        g_autoptr(GString) name = read_in(process, "comm");
        g_autoptr(GString) command_line = read_in(process, "cmdline");
        if (has_line(name, "git") && command_line && is_git_commit(command_line))
            return fail(error, "a commit is being made in '%s' (process %s)", folder, pid);
    }
    return true;
}

/* The files of the worktree that has this git folder; nullptr in a bare repository, and for a
 * linked one that has lost track of them. */
static char *folder_of(Repo *repo, const char *git_folder, bool linked)
{
    if (linked) {
        g_autoptr(GString) link = read_in(git_folder, "gitdir");
        if (!link || !g_str_has_suffix(g_strchomp(link->str), "/.git"))
            return nullptr;
        g_autofree char *up = g_path_get_dirname(link->str);
        return g_canonicalize_filename(up, git_folder);
    }
    g_autoptr(git_repository) main = nullptr;
    if (git_repository_is_worktree(repo->git) && git_repository_open(&main, git_folder) < 0)
        return nullptr;
    const char *folder = git_repository_workdir(main ? main : repo->git);
    return folder ? g_canonicalize_filename(folder, nullptr) : nullptr;
}

static bool inspect(Repo *repo, const char *git_folder, bool linked, const char *ref, char **found,
                    GError **error)
{
    g_autofree char *folder = folder_of(repo, git_folder, linked);
    g_autofree char *lock = g_build_filename(git_folder, "locked", nullptr);
    /* One that was deleted has no files to harm. A locked one may be on a disk that is away. */
    if (!folder || (!file_exists(folder) && !file_exists(lock)))
        return true;

    g_autofree char *pointer = g_strconcat("ref: ", ref, nullptr);
    g_autoptr(GString) head = read_in(git_folder, "HEAD");
    bool on_target = has_line(head, pointer);
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        g_autoptr(GString) mark = read_in(git_folder, marks[i].file);
        if (mark && (on_target || (marks[i].lists_refs && has_line(mark, ref))))
            return fail(error, "%s is in progress in '%s': finish it or abort it",
                        marks[i].operation, folder);
    }
    if (!on_target)
        return true;
    if (*found)
        return fail(error, "the target is checked out in both '%s' and '%s'", *found, folder);
    if (!file_exists(folder))
        return fail(error, "the target is checked out in '%s', which is missing", folder);
    *found = g_steal_pointer(&folder);
    return is_unlocked(git_folder, "index", error) && is_unlocked(git_folder, "HEAD", error);
}

bool worktrees_find_target(Repo *repo, char **folder, GError **error)
{
    const char *target = repo_target_name(repo);
    g_autofree char *ref = g_strconcat("refs/heads/", target, nullptr);
    g_autofree char *common = g_canonicalize_filename(git_repository_commondir(repo->git), nullptr);
    g_autofree char *linked = g_build_filename(common, "worktrees", nullptr);
    g_auto(GStrv) names = folder_list(linked);
    *folder = nullptr;
    for (char **name = names; *name; name++) {
        g_autofree char *git_folder = g_build_filename(linked, *name, nullptr);
        if (!inspect(repo, git_folder, true, ref, folder, error))
            return false;
    }
    return inspect(repo, common, false, ref, folder, error) && is_unlocked(common, ref, error);
}
