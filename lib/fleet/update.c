/* Bringing one dependent up to a release. The update is a commit on a branch of its own, which
 * stays if it fails so that a person can mend it. */
#include "fleet/update.h"

#include "base/file.h"
#include "fleet/manifest.h"
#include "merge/combine.h"
#include "sandbox/sandbox.h"
#include "verify/setup.h"

constexpr int OUTPUT_LIMIT = 2000;
constexpr int FETCH_SECS = 600;

typedef struct {
    const Member *member;
    const Release *release;
    char *tip;     /* of the target */
    char *branch;  /* of the update */
    char *trailer; /* by which its commit is known */
    jv edits;      /* by path, the {id, mode} that a manifest or a submodule is to have */
    bool dry_run;
} Update;

static void update_clear(Update *update)
{
    g_free(update->tip);
    g_free(update->branch);
    g_free(update->trailer);
    json_clear(&update->edits);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Update, update_clear)

static void add_edit(Update *update, const char *path, const char *id, git_filemode_t mode)
{
    json_set_member(&update->edits, path,
                    JV_OBJECT(jv_string("id"), jv_string(id), jv_string("mode"), jv_number(mode)));
}

static bool raise_manifest(Update *update, const git_tree_entry *entry, jv packages, GError **error)
{
    Repo *repo = update->member->repo;
    const char *file = git_tree_entry_name(entry);
    g_autoptr(GString) text = manifest_is(file) ? repo_read(repo, update->tip, file) : nullptr;
    if (text && text->len > MANIFEST_LIMIT)
        return fail(error, "%s is over %zu KiB", file, MANIFEST_LIMIT / KIB);
    if (!text || !manifest_raise(file, text, packages, update->release->version))
        return true;
    git_oid id = {};
    if (!update->dry_run && git_blob_create_from_buffer(&id, repo->git, text->str, text->len) < 0)
        return fail_git(error, "cannot store %s", file);
    add_edit(update, file, git_oid_tostr_s(&id), git_tree_entry_filemode(entry));
    return true;
}

/* A submodule is the released project if the release has its commit. So none moves back, nor off
 * work of its own. */
static int move_submodule(const char *folder, const git_tree_entry *entry, void *data)
{
    Update *update = data;
    const Release *release = update->release;
    if (git_tree_entry_filemode(entry) != GIT_FILEMODE_COMMIT)
        return 0;
    g_autofree char *old = repo_hex(git_tree_entry_id(entry));
    g_autofree char *path = g_strconcat(folder, git_tree_entry_name(entry), nullptr);
    if (!g_str_equal(old, release->commit) &&
        repo_contains(release->member->repo, release->commit, old))
        add_edit(update, path, release->commit, GIT_FILEMODE_COMMIT);
    return 0;
}

static bool find_edits(Update *update, GError **error)
{
    auto_jv packages = manifest_survey(update->release->member->project->root, error);
    g_autoptr(git_tree) root =
        json_ok(packages) ? repo_tree(update->member->repo, update->tip, error) : nullptr;
    if (!root)
        return false;
    for (size_t i = 0; i < git_tree_entrycount(root); i++)
        if (!raise_manifest(update, git_tree_entry_byindex(root, i),
                            json_peek(packages, "provides"), error))
            return false;
    return !git_tree_entry_byname(root, ".gitmodules") ||
           git_tree_walk(root, GIT_TREEWALK_PRE, move_submodule, update) == 0 ||
           fail_git(error, "cannot look for submodules");
}

/* "" unless the project uses the released one itself. */
static const char *command_of(const Update *update)
{
    jv entry = update->member->entry;
    bool is_direct = json_lists(entry, "depends_on", update->release->member->name);
    return is_direct || json_len(update->edits, "") ? json_str(entry, "update_command") : "";
}

static bool run_command(const Update *update, const Tree *tree, GError **error)
{
    const Project *project = update->member->project;
    const char *command = command_of(update);
    g_autofree char *name =
        g_strconcat("OVERSEER_PROJECT=", update->release->member->name, nullptr);
    g_autofree char *version = g_strconcat("OVERSEER_VERSION=", update->release->version, nullptr);
    Sandbox sandbox = {.project = project,
                       .tree = tree->path,
                       .own_tools = true,
                       .network = true,
                       .installing = true};
    Process shell = {ARGV("sh", "-c", command), .env = ARGV(name, version), .merge_stderr = true,
                     .output_limit = OUTPUT_LIMIT,
                     .timeout_secs = (int)json_int(project->config, "test.timeout_secs")};
    g_auto(Outcome) outcome = {};
    return sandbox_run(&sandbox, &shell, &outcome, error) &&
           (outcome.status == 0 ||
            fail(error, "update_command `%s` failed:\n%s", command, g_strchomp(outcome.out->str)));
}

/* Tests fill a submodule from the user's copy of it, which therefore needs the commit. None of its
 * files or refs change. */
static bool supply_submodule(const Update *update, const char *path, GError **error)
{
    const Release *release = update->release;
    g_autofree char *folder = g_build_filename(update->member->project->root, path, nullptr);
    g_autofree char *git = g_build_filename(folder, ".git", nullptr);
    if (!file_exists(git))
        return true;
    Process fetch = {ARGV("fetch", "--quiet", "--no-tags", "--no-write-fetch-head",
                          "--no-recurse-submodules", "--no-auto-maintenance", "--",
                          release->member->project->root, release->commit),
                     folder, .timeout_secs = FETCH_SECS};
    g_autofree char *output = repo_git(update->member->repo, &fetch, error);
    return output || fail_within(error, "cannot fetch %s into %s", release->version, path);
}

/* The id of the target's tree with the edits. */
static char *edit_tree(const Update *update, GError **error)
{
    Repo *repo = update->member->repo;
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(git_tree_update));
    json_each_member(update->edits, path, edit) {
        git_tree_update change = {GIT_TREE_UPDATE_UPSERT, .filemode = json_int(edit, "mode"), path};
        git_oid_fromstr(&change.id, json_str(edit, "id"));
        g_array_append_val(changes, change);
        if (change.filemode == GIT_FILEMODE_COMMIT && !supply_submodule(update, path, error))
            return nullptr;
    }
    g_autoptr(git_tree) root = repo_tree(repo, update->tip, error);
    git_oid id;
    if (!root ||
        (git_tree_create_updated(&id, repo->git, root, changes->len, (void *)changes->data) < 0 &&
         !fail_git(error, "cannot record the update")))
        return nullptr;
    return repo_hex(&id);
}

/* The same, once update_command has run on it. */
static char *make_tree(const Update *update, GError **error)
{
    Repo *repo = update->member->repo;
    g_autofree char *edited = edit_tree(update, error);
    if (!edited || !*command_of(update))
        return g_steal_pointer(&edited);
    g_autofree char *draft =
        combine_commit(repo, edited, (Sides){.ours = update->tip}, "Update\n", false, error);
    g_autoptr(Tree) tree = draft && project_prepare(repo->project, error)
                               ? setup_judge_tree(repo, draft, error)
                               : nullptr;
    g_autofree char *snapshot =
        tree && run_command(update, tree, error) ? tree_snapshot(tree, "Update", error) : nullptr;
    return snapshot ? repo_tree_id(repo, snapshot, error) : nullptr;
}

/* Makes no branch if nothing changes. */
static bool make_branch(const Update *update, GError **error)
{
    Repo *repo = update->member->repo;
    g_autofree char *tree = make_tree(update, error);
    if (!tree || combine_has_tree(repo, update->tip, tree))
        return tree != nullptr;
    g_autofree char *message =
        g_strdup_printf("Update %s to %s\n\n%s\n", update->release->member->name,
                        update->release->version, update->trailer);
    g_autofree char *commit =
        combine_commit(repo, tree, (Sides){.ours = update->tip}, message, true, error);
    return commit && repo_move_branch(repo, update->branch, nullptr, commit, error);
}

static bool has_landed(const Update *update)
{
    Process log = {.argv = ARGV("rev-list", "--max-count=1", "--fixed-strings", "--grep",
                                update->trailer, update->tip)};
    g_autofree char *commit = repo_git(update->member->repo, &log, nullptr);
    return commit && *commit;
}

static bool land(Job *job, const Update *update, const char *commit, jv pins, GError **error)
{
    const Member *member = update->member;
    g_autofree char *message = g_strdup_printf("Merge branch '%s'\n", update->branch);
    Merge merge = {"update", update->branch, commit, member_target(member), message, true, pins};
    if (!job_merge(job, member, &merge, error))
        return fail_within(error, "the update stays on %s", update->branch);
    if (!job->dry_run)
        repo_delete_branch(member->repo, update->branch, nullptr);
    return true;
}

static bool plan(Job *job, const Update *update, GError **error)
{
    auto_jv paths = jv_keys(jv_copy(update->edits));
    g_autofree char *list = json_join(paths, "", ", ");
    const char *command = command_of(update);
    return job_test(job, update->member, update->tip, jv_null(), error) &&
           job_step(job, update->member, "update", "done", "%s to %s%s%s%s%s",
                    update->release->member->name, update->release->version, *list ? " in " : "",
                    list, *command ? ", with " : "", command);
}

static bool advance(Job *job, Update *update, GError **error)
{
    const Member *member = update->member;
    const Release *release = update->release;
    if (!update->tip || !find_edits(update, error))
        return job_fail(job, member->name, "update", error);
    g_autofree char *commit = repo_branch(member->repo, update->branch);
    bool landed = has_landed(update);
    if (!commit && !landed && (json_len(update->edits, "") || *command_of(update))) {
        if (job->dry_run)
            return plan(job, update, error);
        if (!make_branch(update, error))
            return job_fail(job, member->name, "update", error);
        commit = repo_branch(member->repo, update->branch);
    }
    auto_jv pins = JV_OBJECT(jv_string(release->member->name), jv_string(release->commit));
    if (commit)
        return land(job, update, commit, pins, error) &&
               job_push(job, member, member_target(member), nullptr, error);
    job_step(job, member, "update", landed ? "already" : "skipped",
             landed ? "it has %s %s" : "it asks for no version of %s below %s",
             release->member->name, release->version);
    return job_test(job, member, update->tip, pins, error) &&
           (!landed || job_push(job, member, member_target(member), nullptr, error));
}

bool update_run(Job *job, const Member *dependent, const Release *release, GError **error)
{
    g_autofree char *name =
        g_strcanon(g_strdup(release->member->name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-');
    g_auto(Update) update = {
        dependent,
        release,
        member_tip(dependent, member_target(dependent), error),
        g_strdup_printf("overseer/update-%s-%s", name, release->version),
        g_strdup_printf("Overseer-Update: %s (%s)", release->member->name, release->version),
        jv_object(),
        job->dry_run,
    };
    return advance(job, &update, error);
}
