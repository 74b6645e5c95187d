/* The repository's commit hooks, run in the sandbox on a commit that is about to be made. */
#include "merge/hooks.h"

#include "base/file.h"
#include "base/text.h"
#include "merge/combine.h"
#include "sandbox/sandbox.h"
#include "verify/lack.h"
#include "verify/setup.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MESSAGE_FILE "/tmp/COMMIT_EDITMSG"

constexpr int COMPLAINT_BYTES = 4000;
constexpr int REASON_COLUMNS = 200;
constexpr int NO_SUCH_COMMAND = 127;

static const struct {
    const char *name;
    const char *arguments;
    bool of_message;
} hooks[] = {
    {"pre-commit", "", false},
    {"prepare-commit-msg", MESSAGE_FILE " message", true},
    {"commit-msg", MESSAGE_FILE, true},
};

void draft_clear(Draft *draft)
{
    g_free(draft->tree);
    g_free(draft->message);
    g_free(draft->complaint);
    g_clear_error(&draft->obstacle);
    *draft = (Draft){};
}

static char *hooks_folder(Repo *repo)
{
    g_autoptr(git_config) config = nullptr;
    g_auto(git_buf) path = {};
    if (git_repository_config_snapshot(&config, repo->git) == 0 &&
        git_config_get_path(&path, config, "core.hooksPath") == 0)
        return g_canonicalize_filename(path.ptr, repo->project->root);
    return g_canonicalize_filename("hooks", git_repository_commondir(repo->git));
}

/* Hooks find their other parts by paths from their own, so each keeps its place in the project. */
static char *place_inside(const Project *project, const char *path)
{
    return g_canonicalize_filename(project_relative(project, path), SANDBOX_TREE);
}

/* Takes from `snapshot` the files that the draft changes anyway, as a formatter left them. */
static bool take_edits(Repo *repo, const char *parent, const char *snapshot, Draft *draft,
                       GError **error)
{
    g_autoptr(git_diff) changes = repo_changes(repo, parent, draft->tree, error);
    g_autoptr(git_tree) before = changes ? repo_tree(repo, draft->tree, error) : nullptr;
    g_autoptr(git_tree) after = before ? repo_tree(repo, snapshot, error) : nullptr;
    if (!after)
        return false;
    g_autoptr(GArray) edits = g_array_new(false, false, sizeof(git_tree_update));
    for (size_t i = 0; i < git_diff_num_deltas(changes); i++) {
        const git_diff_file *file = &git_diff_get_delta(changes, i)->new_file;
        g_autoptr(git_tree_entry) entry = nullptr;
        if (git_tree_entry_bypath(&entry, after, file->path) < 0 ||
            git_tree_entry_filemode(entry) != file->mode)
            continue;
        git_tree_update edit = {GIT_TREE_UPDATE_UPSERT, *git_tree_entry_id(entry), file->mode,
                                file->path};
        g_array_append_val(edits, edit);
    }
    git_oid tree;
    if (git_tree_create_updated(&tree, repo->git, before, edits->len, (void *)edits->data) < 0)
        return fail_git(error, "cannot take the hooks' changes");
    g_free(draft->tree);
    draft->tree = repo_hex(&tree);
    return true;
}

/* The message goes in on stdin and comes back on stdout. The user's own hooks cover the draft's,
 * and so does the script that one links to. */
static bool run_confined(const Tree *tree, const char *path, const char *arguments,
                         const char *message, Outcome *outcome, GError **error)
{
    const Project *project = tree->repo->project;
    g_autofree char *folder = g_path_get_dirname(path), *link = g_file_read_link(path, nullptr);
    g_autofree char *real = realpath(path, nullptr);
    if (!real) {
        fail_errno(error, "cannot read '%s'", path);
        return false;
    }
    g_autofree char *folder_inside = place_inside(project, folder);
    g_autofree char *real_inside = place_inside(project, real);
    g_autofree char *hook_inside = place_inside(project, link && *link == '/' ? real : path);
    g_autofree char *script = g_strdup_printf(
        "cat >" MESSAGE_FILE " && \"$0\" %s </dev/null >&2 && cat " MESSAGE_FILE, arguments);

    Sandbox sandbox = {project, tree->path, .scratch_git = true, .own_tools = true,
                       .mapped = ARGV(folder, folder_inside, real, real_inside)};
    Process process = {
        .argv = ARGV("sh", "-c", script, hook_inside),
        .env = ARGV("GIT_EDITOR=:"),
        .input = message,
        .output_limit = MIB,
        .timeout_secs = json_int(project->config, "test.timeout_secs"),
    };
    return sandbox_run(&sandbox, &process, outcome, error);
}

/* What the hook missed in the sandbox, if that is why it failed. No model could mend that. */
static char *find_lack(const Tree *tree, int status, const char *said)
{
    if (status == NO_SUCH_COMMAND || strstr(said, "`pre-commit` not found"))
        return text_line(said, REASON_COLUMNS);
    auto_jv run =
        JV_OBJECT(jv_string("status"), jv_number(status), jv_string("output"), jv_string(said));
    return lack_find(tree->repo, tree->commit, run);
}

static bool run_hook(const Tree *tree, size_t hook, const char *path, Draft *draft, GError **error)
{
    g_auto(Outcome) outcome = {};
    if (!run_confined(tree, path, hooks[hook].arguments, draft->message, &outcome, error))
        return false;
    if (outcome.status || outcome.timed_out) {
        g_autofree char *said = text_clip(outcome.err->str, outcome.err->len, COMPLAINT_BYTES);
        g_autofree char *lack = find_lack(tree, outcome.status, said);
        if (lack)
            fail(&draft->obstacle,
                 "the %s hook cannot run in the sandbox: %s (set test.setup or sandbox.read, or "
                 "turn git.run_hooks off)",
                 hooks[hook].name, lack);
        draft->of_message = hooks[hook].of_message;
        draft->complaint = g_strdup_printf(
            "The repository's %s hook %s: %s", hooks[hook].name,
            outcome.timed_out ? "ran out of time" : "refused the commit", g_strstrip(said));
    } else if (hooks[hook].of_message && outcome.out->len) {
        g_free(draft->message);
        draft->message = g_utf8_make_valid(outcome.out->str, -1);
    }
    return true;
}

/* A tree as `git commit` would leave it for a hook: the draft staged, and HEAD at `parent`. */
static Tree *stage(Repo *repo, const char *parent, const Draft *draft, GError **error)
{
    g_autofree char *commit =
        combine_commit(repo, draft->tree, (Sides){.ours = parent}, draft->message, false, error);
    g_autoptr(Tree) tree = commit ? setup_judge_tree(repo, commit, error) : nullptr;
    return tree && tree_stage_on(tree, parent, error) ? g_steal_pointer(&tree) : nullptr;
}

bool hooks_run(Repo *repo, const char *parent, Draft *draft, GError **error)
{
    if (!json_bool(repo->project->config, "git.run_hooks"))
        return true;
    g_autofree char *folder = hooks_folder(repo);
    g_autoptr(Tree) tree = nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(hooks) && !draft->complaint; i++) {
        g_autofree char *path = g_build_filename(folder, hooks[i].name, nullptr);
        if (access(path, X_OK) < 0)
            continue;
        tree = tree ? tree : stage(repo, parent, draft, error);
        if (!tree || !run_hook(tree, i, path, draft, error))
            return false;
    }
    if (!tree || draft->complaint)
        return true;
    g_autofree char *snapshot = tree_snapshot(tree, "Run the commit hooks\n", error);
    return snapshot && take_edits(repo, parent, snapshot, draft, error);
}
