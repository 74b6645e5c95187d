/* The user's checkout of the target: what is in the way of a landing, and the move itself.
 *
 * A move writes its intent, {from, to}, to landing.json; has git update the files, the index and
 * the branch; and blanks the intent. One that is found later belongs to a move that was cut
 * short, which is finished if it had touched any file, and else forgotten. */
#include "merge/checkout.h"

#include "base/file.h"
#include "base/pulse.h"
#include "merge/combine.h"
#include "merge/worktrees.h"
#include "repo/durable.h"
#include "task/gate.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int MAX_NAMED = 5;
constexpr int INTENT_COLUMNS = 160;

void checkout_clear(Checkout *checkout)
{
    g_clear_pointer(&checkout->folder, g_free);
    g_clear_pointer(&checkout->edits, edits_free);
}

bool checkout_open(Repo *repo, Checkout *checkout, GError **error)
{
    *checkout = (Checkout){.repo = repo};
    if (!worktrees_find_target(repo, &checkout->folder, error))
        return false;
    checkout->edits = checkout->folder ? edits_new(repo, checkout->folder) : nullptr;
    return true;
}

static bool is_tracked(git_tree *tree, const char *path)
{
    g_autoptr(git_tree_entry) entry = nullptr;
    return git_tree_entry_bypath(&entry, tree, path) == 0;
}

/* An empty folder gives way to a file, and any folder will do where one is wanted. */
static bool takes_room(const char *file, bool folder_wanted)
{
    struct stat status;
    if (lstat(file, &status) < 0)
        return false;
    if (!S_ISDIR(status.st_mode) || folder_wanted)
        return !S_ISDIR(status.st_mode);
    g_auto(GStrv) inside = folder_list(file);
    return *inside != nullptr;
}

/* The first untracked thing at or below `path`, all of which a file in its place would remove. */
static char *find_untracked(const Checkout *checkout, git_tree *old, const char *path)
{
    g_autofree char *file = g_build_filename(checkout->folder, path, nullptr);
    g_autoptr(git_tree_entry) entry = nullptr;
    if (git_tree_entry_bypath(&entry, old, path) < 0)
        return takes_room(file, false) ? g_strdup(path) : nullptr;
    if (git_tree_entry_type(entry) != GIT_OBJECT_TREE)
        return nullptr;
    g_auto(GStrv) names = folder_list(file);
    char *found = nullptr;
    for (char **name = names; *name && !found; name++) {
        g_autofree char *below = g_build_filename(path, *name, nullptr);
        found = find_untracked(checkout, old, below);
    }
    return found;
}

/* Names what the user has that a change to `path` would harm, if anything: the path itself, or a
 * file that stands where a folder above it has to be. */
static bool find_obstacle(const Checkout *checkout, git_tree *old, const char *path,
                          char **obstacle, GError **error)
{
    for (const char *end = path; *end && !*obstacle;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *part = g_strndup(path, end - path);
        g_autofree char *file = g_build_filename(checkout->folder, part, nullptr);
        bool edited;
        if (!edits_include(checkout->edits, part, &edited, error))
            return false;
        if (edited)
            *obstacle = g_strdup_printf("'%s' (uncommitted changes)", part);
        else if (*end && takes_room(file, true) && !is_tracked(old, part))
            *obstacle = g_strdup_printf("'%s' (untracked or ignored)", part);
    }
    g_autofree char *inside = *obstacle ? nullptr : find_untracked(checkout, old, path);
    if (inside)
        *obstacle = g_strdup_printf("'%s' (untracked or ignored)", inside);
    return true;
}

bool checkout_admits(const Checkout *checkout, const char *from, const char *to, GError **error)
{
    if (!checkout->folder)
        return true;
    g_autoptr(git_tree) old = repo_tree(checkout->repo, from, error);
    g_autoptr(git_diff) diff = old ? repo_changes(checkout->repo, from, to, error) : nullptr;
    if (!diff)
        return false;

    auto_jv named = jv_array();
    for (size_t i = 0; i < git_diff_num_deltas(diff) && json_len(named, "") < MAX_NAMED; i++) {
        g_autofree char *obstacle = nullptr;
        if (!find_obstacle(checkout, old, git_diff_get_delta(diff, i)->new_file.path, &obstacle,
                           error))
            return false;
        if (obstacle && !json_lists(named, "", obstacle))
            json_append(&named, "", jv_string(obstacle));
    }
    g_autofree char *list = json_join(named, "", ", ");
    return !*list || fail(error, "landing would overwrite %s in '%s': commit, stash or move that",
                          list, checkout->folder);
}

bool checkout_wait(Repo *repo, jv *task, const GError *obstacle, GError **error)
{
    if (error_code(obstacle) == OV_STOPPED)
        return fail_as(error, OV_STOPPED, "%s", obstacle->message);
    gate_wait_for_checkout(task, repo->project->config, obstacle->message);
    return true;
}

/* Each switch overrides a setting or a default under which git would harm the user's files, or
 * run what the model wrote. */
static bool fast_forward(Repo *repo, const char *folder, const char *to, GError **error)
{
    g_autofree char *no_options =
        g_strdup_printf("branch.%s.mergeOptions=", repo_target_name(repo));
    Process merge = {
        .argv = ARGV("-c", "core.hooksPath=/dev/null", "-c", "maintenance.auto=false", "-c",
                     no_options, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore",
                     "--no-autostash", "--no-verify-signatures", to),
        .folder = folder,
        .env = ARGV("GIT_REFLOG_ACTION=overseer"),
    };
    g_autofree char *output = repo_git(repo, &merge, error);
    return output != nullptr;
}

/* The process that does it is no descendant of ours and has a session of its own, so nothing
 * aimed at us reaches it. It inherits the landing lock, and reports through a pipe. */
static bool fast_forward_detached(Repo *repo, const char *folder, const char *to, GError **error)
{
    auto_fd reader = -1, writer = -1;
    if (!pipe_open(&reader, &writer, error))
        return false;
    pid_t between = fork();
    if (between == 0) {
        GError *refusal = nullptr;
        pulse_listen(nullptr);
        if (setsid() > 0 && fork() == 0 && !fast_forward(repo, folder, to, &refusal))
            fd_write(writer, refusal->message, strlen(refusal->message), "a pipe", nullptr);
        _exit(0);
    }
    if (between < 0)
        return fail_errno(error, "cannot start a process");
    fd_close(&writer);
    TEMP_FAILURE_RETRY(waitpid(between, nullptr, 0));

    g_autoptr(GString) refusal = fd_read(reader, "a pipe", MIB, nullptr);
    g_autofree char *tip = repo_target(repo, nullptr);
    return (tip && repo_contains(repo, tip, to)) ||
           fail(error, "cannot update '%s': %s", folder,
                refusal && refusal->len ? refusal->str : "git was interrupted");
}

static bool holds_blob(const char *file, const git_oid *blob)
{
    git_oid id;
    g_autofree char *link = g_file_read_link(file, nullptr);
    int hashed = link ? git_odb_hash(&id, link, strlen(link), GIT_OBJECT_BLOB)
                      : git_odb_hashfile(&id, file, GIT_OBJECT_BLOB);
    return hashed == 0 && git_oid_equal(&id, blob);
}

/* The paths that a move has already removed or written, each ended by a NUL. */
static GString *traces_of_move(Repo *repo, const char *folder, const char *from, const char *to)
{
    GString *paths = g_string_new(nullptr);
    g_autoptr(git_diff) diff = repo_changes(repo, from, to, nullptr);
    for (size_t i = 0; diff && i < git_diff_num_deltas(diff); i++) {
        const git_diff_delta *delta = git_diff_get_delta(diff, i);
        const char *path = delta->new_file.path;
        g_autofree char *file = g_build_filename(folder, path, nullptr);
        if (delta->status == GIT_DELTA_DELETED
                ? !file_exists(file)
                : !git_oid_equal(&delta->old_file.id, &delta->new_file.id) &&
                      holds_blob(file, &delta->new_file.id))
            g_string_append_len(paths, path, strlen(path) + 1);
    }
    return paths;
}

static char *intent_path(Repo *repo)
{
    return project_path(repo->project, "landing.json");
}

/* Every intent has the same size and overwrites the last, so that one flush makes it durable. */
static bool record_intent(Repo *repo, const char *from, const char *to, GError **error)
{
    g_autofree char *path = intent_path(repo), *folder = g_path_get_dirname(path);
    g_autofree char *json = g_strdup_printf("{\"from\":\"%s\",\"to\":\"%s\"}", from, to);
    g_autofree char *line = g_strdup_printf("%-*s\n", INTENT_COLUMNS, json);
    bool is_new = !file_exists(path);
    auto_fd fd = file_open(path, O_WRONLY | O_CREAT, error);
    return fd >= 0 && fd_write(fd, line, strlen(line), path, error) &&
           (!*from || fdatasync(fd) == 0 || fail_errno(error, "cannot sync '%s'", path)) &&
           (!is_new || folder_sync(folder, error));
}

static bool forget_intent(Repo *repo, GError **error)
{
    return record_intent(repo, "", "", error);
}

static bool target_is_at(Repo *repo, const char *commit)
{
    g_autofree char *tip = repo_target(repo, nullptr);
    return g_strcmp0(tip, commit) == 0;
}

static bool find_ready(Repo *repo, const char *from, char **folder, GError **error)
{
    return worktrees_find_target(repo, folder, error) &&
           (!*folder || worktrees_nobody_commits(*folder, error)) &&
           (target_is_at(repo, from) || fail(error, "the target keeps moving while the tests run"));
}

bool checkout_is_ready(Repo *repo, const char *from, GError **error)
{
    g_autofree char *folder = nullptr;
    return find_ready(repo, from, &folder, error);
}

static bool move_with_files(Repo *repo, const char *folder, const char *from, const char *to,
                            GError **error)
{
    if (!record_intent(repo, from, to, error))
        return false;
    bool moved = target_is_at(repo, from) ? fast_forward_detached(repo, folder, to, error)
                                          : fail(error, "the target has moved");
    g_autoptr(GString) traces = moved ? nullptr : traces_of_move(repo, folder, from, to);
    if (moved || traces->len == 0)
        forget_intent(repo, nullptr);
    return moved && durable_checkout(repo, folder, from, to, error);
}

bool checkout_move(Repo *repo, const char *from, const char *to, GError **error)
{
    g_autofree char *folder = nullptr;
    const char *branch = repo_target_name(repo);
    return durable_commits(repo, from, to, error) && find_ready(repo, from, &folder, error) &&
           (folder ? move_with_files(repo, folder, from, to, error)
                   : repo_move_branch(repo, branch, from, to, error)) &&
           durable_branch(repo, branch, error);
}

bool checkout_recover(Repo *repo, GError **error)
{
    g_autofree char *folder = nullptr, *path = intent_path(repo);
    g_autoptr(GString) text = file_read(path, KIB, nullptr);
    auto_jv intent = text ? json_parse(text->str, -1, nullptr) : jv_null();
    const char *from = json_str(intent, "from"), *to = json_str(intent, "to");
    if (!*from)
        return true;
    if (target_is_at(repo, from) && !find_ready(repo, from, &folder, error))
        return false;
    g_autoptr(GString) traces = folder ? traces_of_move(repo, folder, from, to) : nullptr;
    if (!traces || traces->len == 0)
        return forget_intent(repo, error);

    /* Once the index knows of them, git sees that those files are not the user's edits. */
    Process stage = {
        .argv = ARGV("update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
        .folder = folder,
        .input = traces->str,
        .input_length = traces->len,
    };
    g_autofree char *output = repo_git(repo, &stage, error);
    return (output && checkout_move(repo, from, to, error)) ||
           fail_within(error, "a landing was cut short");
}
