/* The project's git repository: its objects and refs through libgit2, and `git` for the rest. */
#include "repo/repo.h"

#include "base/text.h"

#include <string.h>

#define OUR_NAME "Overseer"
#define OUR_EMAIL "overseer@localhost"

bool fail_git(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    const git_error *last = git_error_last();
    return fail(error, "%s: %s", what, last ? last->message : "unknown error");
}

char *repo_hex(const git_oid *id)
{
    return g_strdup(git_oid_tostr_s(id));
}

static void *look_up(Repo *repo, const char *revision, git_object_t type, GError **error)
{
    g_autoptr(git_object) named = nullptr;
    git_object *peeled = nullptr;
    /* libgit2 would take a missing branch with "-g" in its name for the output of git describe. */
    git_oid id;
    bool is_missing = g_str_has_prefix(revision, "refs/") &&
                      git_reference_name_to_id(&id, repo->git, revision) == GIT_ENOTFOUND;
    if (is_missing || git_revparse_single(&named, repo->git, revision) ||
        git_object_peel(&peeled, named, type))
        fail_git(error, "cannot find the commit '%s'", revision);
    return peeled;
}

git_commit *repo_commit(Repo *repo, const char *revision, GError **error)
{
    return look_up(repo, revision, GIT_OBJECT_COMMIT, error);
}

char *repo_resolve(Repo *repo, const char *revision, GError **error)
{
    g_autoptr(git_commit) commit = repo_commit(repo, revision, error);
    return commit ? repo_hex(git_commit_id(commit)) : nullptr;
}

git_tree *repo_tree(Repo *repo, const char *revision, GError **error)
{
    return look_up(repo, revision, GIT_OBJECT_TREE, error);
}

char *repo_tree_id(Repo *repo, const char *revision, GError **error)
{
    g_autoptr(git_tree) tree = repo_tree(repo, revision, error);
    return tree ? repo_hex(git_tree_id(tree)) : nullptr;
}

bool repo_contains(Repo *repo, const char *commit, const char *ancestor)
{
    g_autoptr(git_commit) late = repo_commit(repo, commit, nullptr);
    g_autoptr(git_commit) early = repo_commit(repo, ancestor, nullptr);
    return late && early &&
           (git_oid_equal(git_commit_id(late), git_commit_id(early)) ||
            git_graph_descendant_of(repo->git, git_commit_id(late), git_commit_id(early)) == 1);
}

RepoWalk *repo_walk(Repo *repo, const char *since, const char *tip, GError **error)
{
    g_autoptr(git_commit) known = repo_commit(repo, since, nullptr);
    g_autoptr(RepoWalk) walk = nullptr;
    git_oid id;
    if (git_oid_fromstr(&id, tip) || git_revwalk_new(&walk, repo->git) ||
        git_revwalk_push(walk, &id) || (known && git_revwalk_hide(walk, git_commit_id(known)))) {
        fail_git(error, "cannot read the history of %.12s", tip);
        return nullptr;
    }
    return g_steal_pointer(&walk);
}

bool repo_signs(Repo *repo, const char *key)
{
    if (json_has(repo->project->config, "git.sign_commits"))
        return json_bool(repo->project->config, "git.sign_commits");
    g_autoptr(git_config) config = nullptr;
    int signs;
    return git_repository_config_snapshot(&config, repo->git) == 0 &&
           git_config_get_bool(&signs, config, key) == 0 && signs;
}

/* Looks for a role's name or email where git does, in its order. */
static const char *identity(git_config *config, const char *role, const char *part,
                            const char *ours)
{
    g_autofree char *lower = g_strdup_printf("git_%s_%s", role, part),
                    *variable = g_ascii_strup(lower, -1);
    const char *value = g_getenv(variable);
    for (const char *const *section = ARGV(role, "user"); !value && config && *section; section++) {
        g_autofree char *key = g_strjoin(".", *section, part, nullptr);
        git_config_get_string(&value, config, key);
    }
    return value ?: ours;
}

git_signature *repo_signature(Repo *repo, const char *role)
{
    g_autoptr(git_config) config = nullptr;
    git_repository_config_snapshot(&config, repo->git);
    const char *name = identity(config, role, "name", OUR_NAME),
               *email = identity(config, role, "email", OUR_EMAIL);
    git_signature *signature = nullptr;
    if (git_signature_now(&signature, name, email))
        git_signature_now(&signature, OUR_NAME, OUR_EMAIL);
    return signature;
}

GString *repo_read(Repo *repo, const char *revision, const char *path)
{
    g_autoptr(git_tree) tree = repo_tree(repo, revision, nullptr);
    g_autoptr(git_tree_entry) entry = nullptr;
    g_autoptr(git_blob) blob = nullptr;
    if (!tree || git_tree_entry_bypath(&entry, tree, path) ||
        git_blob_lookup(&blob, repo->git, git_tree_entry_id(entry)))
        return nullptr;
    return g_string_new_len(git_blob_rawcontent(blob), (gssize)git_blob_rawsize(blob));
}

static int list_entry(const char *folder, const git_tree_entry *entry, void *paths)
{
    if (git_tree_entry_type(entry) != GIT_OBJECT_TREE)
        g_ptr_array_add(paths, g_strconcat(folder, git_tree_entry_name(entry), nullptr));
    return 0;
}

GStrv repo_list(Repo *repo, const char *revision, GError **error)
{
    g_autoptr(git_tree) tree = repo_tree(repo, revision, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!tree)
        return nullptr;
    if (git_tree_walk(tree, GIT_TREEWALK_PRE, list_entry, paths)) {
        fail_git(error, "cannot list the files of %s", revision);
        return nullptr;
    }
    g_ptr_array_add(paths, nullptr);
    return (GStrv)g_ptr_array_steal(paths, nullptr);
}

size_t repo_size(Repo *repo, const git_diff_file *side)
{
    g_autoptr(git_odb) objects = nullptr;
    size_t size = 0;
    git_object_t type;
    if (side->mode && git_repository_odb(&objects, repo->git) == 0)
        git_odb_read_header(&size, &type, objects, &side->id);
    return size;
}

/* To measure how alike files are, libgit2 loads them whatever their size, and compares each that
 * came with each that went. */
static int find_renames(Repo *repo, git_diff *diff)
{
    constexpr int MOST_PAIRS = 250 * 250;
    size_t pairs = git_diff_num_deltas_of_type(diff, GIT_DELTA_ADDED) *
                   git_diff_num_deltas_of_type(diff, GIT_DELTA_DELETED);
    bool costly = pairs > MOST_PAIRS;
    for (size_t i = 0; pairs && !costly && i < git_diff_num_deltas(diff); i++) {
        const git_diff_delta *delta = git_diff_get_delta(diff, i);
        costly =
            MAX(repo_size(repo, &delta->old_file), repo_size(repo, &delta->new_file)) > REPO_LARGE;
    }
    git_diff_find_options options = {GIT_DIFF_FIND_OPTIONS_VERSION,
                                     .flags = GIT_DIFF_FIND_RENAMES |
                                              (costly ? GIT_DIFF_FIND_EXACT_MATCH_ONLY : 0)};
    return pairs ? git_diff_find_similar(diff, &options) : 0;
}

git_diff *repo_changes(Repo *repo, const char *from, const char *to, GError **error)
{
    g_autoptr(git_tree) old = repo_tree(repo, from, error);
    g_autoptr(git_tree) new = old ? repo_tree(repo, to, error) : nullptr;
    if (!new)
        return nullptr;
    /* What is left unset here, libgit2 takes from the user's diff.* settings. */
    git_diff_options options = {GIT_DIFF_OPTIONS_VERSION,  GIT_DIFF_INCLUDE_TYPECHANGE,
                                GIT_SUBMODULE_IGNORE_NONE, .context_lines = 3,
                                .max_size = REPO_LARGE,    .old_prefix = "a",
                                .new_prefix = "b"};
    git_diff *diff = nullptr;
    if (git_diff_tree_to_tree(&diff, repo->git, old, new, &options))
        fail_git(error, "cannot compare %.12s with %.12s", from, to);
    return diff;
}

git_diff *repo_diff(Repo *repo, const char *from, const char *to, GError **error)
{
    g_autoptr(git_diff) diff = repo_changes(repo, from, to, error);
    if (!diff || find_renames(repo, diff) == 0)
        return g_steal_pointer(&diff);
    fail_git(error, "cannot find the renames between %.12s and %.12s", from, to);
    return nullptr;
}

static int clip_line(const git_diff_delta *, const git_diff_hunk *, const git_diff_line *line,
                     void *clip)
{
    clip_append(clip, &line->origin, strchr("+- ", line->origin) != nullptr);
    clip_append(clip, line->content, line->content_len);
    return 0;
}

char *repo_diff_text(Repo *repo, const char *from, const char *to, size_t limit, GError **error)
{
    g_autoptr(git_diff) diff = repo_diff(repo, from, to, error);
    Clip clip = clip_new(limit);
    bool printed = diff && (git_diff_print(diff, GIT_DIFF_FORMAT_PATCH, clip_line, &clip) == 0 ||
                            fail_git(error, "cannot compare %.12s with %.12s", from, to));
    g_autoptr(GString) patch = clip_finish(&clip);
    return printed ? g_utf8_make_valid(patch->str, (gssize)patch->len) : nullptr;
}

/* The process that runs `git` as `asked`. Its lists are kept in `argv` and `env`. */
static Process git_process(Repo *repo, const Process *asked, GStrv *argv, GStrv *env)
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    g_strv_builder_add(list, "git");
    g_strv_builder_addv(list, (const char **)asked->argv);
    *argv = g_strv_builder_end(list);

    g_strv_builder_add_many(list, "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR",
                            "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_TERMINAL_PROMPT=0",
                            "GIT_OPTIONAL_LOCKS=0", "GIT_EDITOR=true", "LANGUAGE=en", nullptr);
    if (asked->env)
        g_strv_builder_addv(list, (const char **)asked->env);
    *env = g_strv_builder_end(list);

    Process process = *asked;
    process.argv = (const char *const *)*argv;
    process.env = (const char *const *)*env;
    process.folder = asked->folder ? asked->folder : repo->project->root;
    return process;
}

bool repo_git_run(Repo *repo, const Process *process, Outcome *outcome, GError **error)
{
    g_auto(GStrv) argv = nullptr, env = nullptr;
    Process git = git_process(repo, process, &argv, &env);
    return process_run(&git, outcome, error);
}

char *repo_git(Repo *repo, const Process *process, GError **error)
{
    g_auto(GStrv) argv = nullptr, env = nullptr;
    Process git = git_process(repo, process, &argv, &env);
    return process_output(&git, error);
}
