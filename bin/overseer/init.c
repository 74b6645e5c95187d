/* overseer init: makes a project of a folder. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

constexpr int ROOMY_WINDOW = 16384;

static const char *const instructions[] = {
    "Check .overseer/config.yaml, commit it, and run 'overseer doctor'",
    "Try one request: overseer do 'Add a --version flag'",
    "Or put markdown requests in the drop folder",
    "Work on them with 'ov-run', or keep at it with 'overseer daemon start'",
    "See how they are doing with 'overseer status'",
};

static bool succeeds(char *output)
{
    g_free(output);
    return output;
}

bool has_branch(const char *name)
{
    g_autofree char *ref = g_strconcat("refs/heads/", name, nullptr);
    return succeeds(GIT(nullptr, "rev-parse", "--verify", ref));
}

/* The root of the repository that tracks this folder or is a project already, or else of a new one
 * here: a folder that merely lies under a repository, as under one of dotfiles, is not part of it.
 */
static char *find_repository(FILE *stream, GError **error)
{
    g_autofree char *root = GIT(nullptr, "rev-parse", "--show-toplevel");
    g_autofree char *below = GIT(nullptr, "rev-parse", "--show-prefix");
    g_autofree char *tracked = below && *below ? GIT(nullptr, "ls-files") : nullptr;
    g_autofree char *config =
        root ? g_build_filename(root, ".overseer/config.yaml", nullptr) : nullptr;
    if (root && below && (!*below || (tracked && *tracked) || file_exists(config)))
        return g_steal_pointer(&root);
    /* Whatever git's defaults, in the formats that libgit2 reads. */
    Process init = {ARGV("git", "init", "--quiet"),
                    .env = ARGV("GIT_DEFAULT_HASH=sha1", "GIT_DEFAULT_REF_FORMAT=files"),
                    .folder = project ? project->root : nullptr};
    if (!succeeds(process_output(&init, error)))
        return nullptr;
    char *here = g_get_current_dir();
    show(stream, YELLOW, "Made a git repository in %s, as none tracks that folder.\n", here);
    return here;
}

/* An empty commit, which leaves what the user has staged as it is. */
static bool make_first_commit(GError **error)
{
    if (succeeds(GIT(nullptr, "rev-parse", "--verify", "HEAD")))
        return true;
    g_autofree char *tree = GIT(error, "mktree");
    g_autofree char *commit =
        tree ? GIT(nullptr, "commit-tree", "-m", "Initial commit", tree) : nullptr;
    if (tree && !commit)
        commit = GIT(error, "-c", "user.name=Overseer", "-c", "user.email=overseer@localhost",
                     "commit-tree", "-m", "Initial commit", tree);
    return commit && succeeds(GIT(error, "update-ref", "HEAD", commit, ""));
}

static char *find_branch()
{
    char *branch = GIT(nullptr, "symbolic-ref", "--quiet", "--short", "HEAD");
    return branch ? branch : g_strdup(has_branch("master") ? "master" : "main");
}

static jv detect_tests()
{
    g_autofree char *program = path_of_program("ov-test");
    g_autofree char *text =
        process_output(&(Process){ARGV(program, "--detect"), .folder = project->root}, nullptr);
    return text ? json_parse(text, -1, nullptr) : jv_invalid();
}

static void fill_in(GString *text, const char *blank, jv value)
{
    g_autofree char *json = json_dump(value), *spaced = g_strconcat(" ", json, nullptr);
    g_string_replace(text, blank, json_has(value, "") ? spaced : "", 0);
}

/* A configuration that is there is the user's, and stays as it is. */
static bool write_config(jv tests, GError **error)
{
    g_autofree char *path = project_path(project, "config.yaml");
    g_autofree char *template = path_of_shared("config.yaml");
    if (file_exists(path))
        return true;
    g_autoptr(GString) text = file_read(template, MIB, error);
    if (!text)
        return false;
    g_autofree char *branch = find_branch();
    auto_jv target = jv_string(branch);
    fill_in(text, " @TARGET@", target);
    /* Git cannot keep both a branch "x" and a branch "x/y". */
    if (has_branch(json_str(project->config, "git.branch_prefix")))
        g_string_replace(text, "\ngit:\n", "\ngit:\n  branch_prefix: overseer-tasks\n", 1);
    fill_in(text, " @TESTS@", json_peek(tests, "command"));
    fill_in(text, " @SETUP@", json_peek(tests, "setup"));
    return file_write(path, text->str, text->len, error);
}

static bool reopen(const char *root, GError **error)
{
    Project *fresh = project_open_at(root, error);
    g_clear_pointer(&project, project_free);
    return (project = fresh);
}

static void show_target(FILE *stream)
{
    const char *target = json_str(project->config, "git.merge_target");
    g_autofree char *current = has_branch(target) ? nullptr : find_branch();
    if (current)
        show(stream, YELLOW,
             "There is no branch %s for tasks to land on. Set git.merge_target in "
             ".overseer/config.yaml, perhaps to: %s\n",
             target, current);
    else
        show(stream, PLAIN, "Tasks land on the branch %s.\n", target);
}

static bool set_up(FILE *stream, GError **error)
{
    g_autofree char *root = find_repository(stream, error);
    if (!root || !reopen(root, error) || !make_first_commit(error) ||
        !project_prepare(project, error))
        return false;
    auto_jv tests = detect_tests();
    if (!write_config(tests, error) || !reopen(root, error))
        return false;
    for (const char *const *folder =
             ARGV(project->requests, project->tasks, project->workspaces, project->logs);
         *folder; folder++)
        if (!folder_make(*folder, error))
            return false;

    const char *command = json_str(project->config, "test.command");
    show(stream, BOLD, "Overseer is set up in %s\n", project->root);
    show(stream, PLAIN, "Its drop folder is %s/\n", project_relative(project, project->requests));
    show_target(stream);
    if (*command && json_is(tests, "command", command))
        show(stream, PLAIN, "They must pass: %s (%s)\n", command, json_str(tests, "why"));
    else if (*command)
        show(stream, PLAIN, "They must pass: %s\n", command);
    else
        show(stream, YELLOW,
             "There is no test command, so changes will wait for your approval. Set test.command "
             "in .overseer/config.yaml%s%s\n",
             json_has(tests, "command") ? ", perhaps to: " : ".", json_str(tests, "command"));
    if (json_has(project->config, "test.setup"))
        show(stream, PLAIN, "Each worktree is first set up with: %s\n",
             json_str(project->config, "test.setup"));
    return true;
}

bool open_or_init_project(GError **error)
{
    if (!open_project(error))
        return false;
    g_autofree char *config = project_path(project, "config.yaml");
    return file_exists(config) || set_up(stderr, error);
}

void warn_of_uncommitted(FILE *stream)
{
    constexpr int NAMED = 3;
    constexpr int STATUS_WIDTH = 3;
    g_autofree char *status = GIT(nullptr, "status", "--porcelain", "--untracked-files=normal",
                                  "--", ".", ":(exclude).overseer");
    g_auto(GStrv) lines = g_strsplit(status ? status : "", "\n", -1);
    int count = g_strv_length(lines);
    if (!count)
        return;
    g_autoptr(GString) names = g_string_new(nullptr);
    for (int i = 0; i < MIN(count, NAMED); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", lines[i] + STATUS_WIDTH);
    if (count > NAMED)
        g_string_append_printf(names, " and %d more", count - NAMED);
    show(stream, YELLOW, "Tasks see only what is committed, and these are not: %s\n", names->str);
}

char *find_model(GError **error)
{
    g_autofree char *program = path_of_program("ov-model");
    g_auto(Outcome) outcome = {};
    if (!process_run(&(Process){ARGV(program, "find"), .folder = project->root}, &outcome, error))
        return nullptr;
    if (outcome.status) {
        fail(error, "%s", g_strstrip(outcome.err->str));
        return nullptr;
    }
    auto_jv server = json_parse(outcome.out->str, strcspn(outcome.out->str, "\n"), nullptr);
    GString *found = g_string_new(nullptr);
    g_string_printf(found, "%s at %s", json_str(server, "model"), json_str(server, "url"));
    int window = (int)json_int(server, "window");
    if (window && window < ROOMY_WINDOW)
        g_string_append_printf(found, "; its window of %d tokens is small (%s)", window,
                               json_is(server, "server", "ollama")
                                   ? "start Ollama with OLLAMA_CONTEXT_LENGTH=16384 or more"
                                   : "give it 16384 or more if you can");
    return g_string_free(found, false);
}

bool offer_model()
{
    /* It shares our terminal, so that Ctrl-C reaches it. */
    g_autofree char *program = path_of_program("ov-model");
    int status = 0;
    if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
        g_spawn_sync(project->root, (char *[]){program, "start", nullptr}, nullptr,
                     G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_STDOUT_TO_DEV_NULL, nullptr, nullptr,
                     nullptr, nullptr, &status, nullptr);
    return status == 0;
}

/* A model that is there is left unloaded until there is work. */
static void show_model()
{
    g_autoptr(GError) cause = nullptr;
    g_autofree char *model = find_model(&cause);
    if (!model && !offer_model())
        return; /* which has said why */
    if (model || (model = find_model(nullptr)))
        show(stdout, PLAIN, "The model is %s.\n", model);
    else
        show(stdout, YELLOW, "%s\n", cause->message);
}

static bool init(char **, GError **error)
{
    if (!set_up(as_json ? stderr : stdout, error))
        return false;
    warn_of_uncommitted(as_json ? stderr : stdout);
    jv reply = jv_object();
    json_set_str(&reply, "path", project->root);
    json_set(&reply, "directories", jv_copy(json_peek(project->config, "paths")));
    for (size_t i = 0; i < G_N_ELEMENTS(instructions); i++)
        json_append(&reply, "instructions", jv_string(instructions[i]));
    json_set_str(&reply, "merge_target", json_str(project->config, "git.merge_target"));
    json_set_str(&reply, "test_command", json_str(project->config, "test.command"));
    if (as_json)
        return show_reply(reply, "Overseer is set up in %s", project->root);

    g_autofree char *steps = json_join(reply, "instructions", "\n  ");
    json_clear(&reply);
    show_model();
    show(stdout, PLAIN, "\nNext:\n  %s\n", steps);
    return true;
}

const Command init_command = {
    .name = "init",
    .summary = "Set this repository up, finding its branch and its test command",
    .run = init,
};
