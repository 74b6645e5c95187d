/* Trees that are ready to run things in. */
#include "verify/setup.h"

#include "base/file.h"
#include "base/text.h"
#include "sandbox/sandbox.h"
#include "task/event.h"
#include "verify/paths.h"

#include <string.h>
#include <sys/stat.h>

constexpr int OUTPUT_LIMIT = 2000;

typedef struct {
    const char *command;
    GString *facts;
} Stamp;

static bool is_needed(jv config)
{
    return *json_str(config, "test.setup") || json_len(config, "test.copy");
}

/* The paths, from the root, that test.copy names and the checkout has. */
static GStrv paths_to_copy(const Project *project)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    jv patterns = json_peek(project->config, "test.copy");
    json_each(patterns, item) {
        g_auto(GStrv) found = path_glob(project->root, json_str(item, ""));
        for (char **file = found; *file; file++) {
            const char *path = project_relative(project, *file);
            if (!g_path_is_absolute(path) && !path_matches(path, ".git") &&
                !path_matches(path, ".overseer"))
                g_strv_builder_add(paths, path);
        }
    }
    return g_strv_builder_end(paths);
}

static int stamp_file(const char *folder, const git_tree_entry *entry, void *data)
{
    Stamp *stamp = data;
    g_autofree char *path = g_strconcat(folder, git_tree_entry_name(entry), nullptr);
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB &&
        (path_is(path, PATH_DEPENDENCIES) || (!*folder && path_is(path, PATH_BUILD)) ||
         strstr(stamp->command, path)))
        g_string_append_printf(stamp->facts, "%s %s\n", path,
                               git_oid_tostr_s(git_tree_entry_id(entry)));
    return 0;
}

/* The files that test.setup may read, with their ids. Each run of the tests asks, and a large tree
 * takes long to walk, so the answer lasts until the question changes. */
static const char *inputs_of(const char *command, git_tree *files)
{
    static char *asked;
    static GString *facts;
    g_autofree char *question = g_strconcat(git_oid_tostr_s(git_tree_id(files)), command, nullptr);
    if (facts && g_str_equal(question, asked))
        return facts->str;
    g_free(asked);
    asked = g_steal_pointer(&question);
    facts = facts ? g_string_truncate(facts, 0) : g_string_new(nullptr);
    git_tree_walk(files, GIT_TREEWALK_PRE, stamp_file, &(Stamp){command, facts});
    return facts->str;
}

static char *stamp_at(Repo *repo, const char *commit, GError **error)
{
    const Project *project = repo->project;
    g_autoptr(git_tree) files = repo_tree(repo, commit, error);
    if (!files)
        return nullptr;
    const char *command = json_str(project->config, "test.setup");
    g_autoptr(GString) facts = g_string_new(command);
    if (!json_is(project->config, "sandbox.engine", "bubblewrap"))
        g_string_append(facts, json_str(project->config, "sandbox.image"));
    if (*command)
        g_string_append(facts, inputs_of(command, files));

    g_auto(GStrv) copied = paths_to_copy(project);
    for (char **path = copied; *path; path++) {
        g_autofree char *file = g_build_filename(project->root, *path, nullptr);
        struct stat status;
        if (stat(file, &status) == 0)
            g_string_append_printf(facts, "%s %ld.%ld\n", *path, status.st_mtim.tv_sec,
                                   status.st_mtim.tv_nsec);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts->str, -1);
}

char *setup_stamp(Repo *repo, GError **error)
{
    if (!is_needed(repo->project->config))
        return g_strdup("");
    g_autofree char *target = repo_target(repo, error);
    return target ? stamp_at(repo, target, error) : nullptr;
}

static bool copy_files(const Tree *tree, GError **error)
{
    const Project *project = tree->repo->project;
    g_auto(GStrv) paths = paths_to_copy(project);
    for (char **path = paths; *path; path++) {
        Process copy = {
            .argv = ARGV("cp", "-aH", "--reflink=auto", "--parents", "--", *path, tree->path),
            .folder = project->root,
            .timeout_secs = (int)json_int(project->config, "test.timeout_secs"),
        };
        g_autofree char *output = process_output(&copy, error);
        if (!output)
            return fail_within(error, "test.copy");
    }
    return true;
}

static bool run_setup(const Tree *tree, GError **error)
{
    const Project *project = tree->repo->project;
    const char *command = json_str(project->config, "test.setup");
    if (!*command)
        return true;
    event_log(project, EVENT_INFO, jv_null(), "setup", "running test.setup: %s", command);
    Sandbox sandbox = {.project = project,
                       .tree = tree->path,
                       .own_tools = true,
                       .network = true,
                       .installing = true};
    Process setup = {
        .argv = ARGV("sh", "-c", command),
        .merge_stderr = true,
        .output_limit = OUTPUT_LIMIT,
        .timeout_secs = (int)json_int(project->config, "test.timeout_secs"),
    };
    g_auto(Outcome) outcome = {};
    if (!sandbox_run(&sandbox, &setup, &outcome, error))
        return false;
    g_autofree char *output = text_printable(outcome.out->str);
    return (outcome.status == 0 && !outcome.timed_out) ||
           fail_as(error, OV_LATER, "test.setup `%s` %s (fix it in .overseer/config.yaml):\n%s",
                   command, outcome.timed_out ? "ran past test.timeout_secs" : "failed",
                   g_strchomp(output));
}

static bool provision(Tree *tree, GError **error)
{
    g_autofree char *stamp = setup_stamp(tree->repo, error);
    if (!stamp || g_str_equal(stamp, tree_stamp(tree)))
        return stamp != nullptr;
    g_autofree char *target = repo_target(tree->repo, error);
    return target && tree_wipe(tree, target, error) && copy_files(tree, error) &&
           run_setup(tree, error) && tree_keep_extras(tree, stamp, error) &&
           tree_reset(tree, tree->commit, error);
}

Tree *setup_work_tree(Repo *repo, jv *task, GError **error)
{
    g_autoptr(Tree) tree = tree_lease_work(repo, task, error);
    return tree && provision(tree, error) ? g_steal_pointer(&tree) : nullptr;
}

Tree *setup_judge_tree(Repo *repo, const char *commit, GError **error)
{
    g_autoptr(Tree) tree = tree_lease_judge(repo, commit, error);
    return tree && provision(tree, error) ? g_steal_pointer(&tree) : nullptr;
}
