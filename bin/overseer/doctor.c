/* overseer doctor: checks all that a task needs, and says how to mend what is wrong. */
#include "commands.h"
#include "show.h"

#include "agent/prompt.h"
#include "base/file.h"
#include "base/process.h"
#include "queue/companion.h"
#include "queue/intake.h"
#include "queue/sync.h"
#include "sandbox/sandbox.h"

#include <string.h>
#include <unistd.h>

/* A check gives what it found, or fails with the cause and the next step. */
typedef char *Check(GError **error);

static char *unless(bool fine, const char *found, GError **error, const char *advice)
{
    return fine || fail(error, "%s", advice) ? g_strdup(found) : nullptr;
}

static char *check_config(GError **error)
{
    if (!open_project(error))
        return nullptr;
    g_autofree char *path = project_path(project, "config.yaml");
    return unless(file_exists(path), path, error, "there is none (run 'overseer init')");
}

static char *check_target(GError **error)
{
    const char *target = json_str(project->config, "git.merge_target");
    const char *prefix = json_str(project->config, "git.branch_prefix");
    if (!has_branch(target))
        fail(error, "there is no branch '%s' (set git.merge_target)", target);
    else if (has_branch(prefix))
        fail(error, "the branch '%s' leaves no room for '%s/task-...' (set git.branch_prefix)",
             prefix, prefix);
    else
        return g_strdup(target);
    return nullptr;
}

static char *check_sandbox(GError **error)
{
    const char *engine = json_str(project->config, "sandbox.engine");
    bool is_idle = g_str_equal(engine, "bubblewrap") && json_has(project->config, "sandbox.image");
    const char *note = is_idle ? "; sandbox.image is not used (set sandbox.engine)" : "";
    return sandbox_check(project, error) ? g_strconcat(engine, " works", note, nullptr) : nullptr;
}

/* The first record that one of our programs prints, or its complaint. */
static jv ask(const char *name, const char *command, GError **error)
{
    g_autofree char *program = path_of_program(name);
    g_autofree char *lines =
        process_output(&(Process){ARGV(program, command), .folder = project->root}, error);
    return !lines   ? jv_invalid()
           : *lines ? json_parse(lines, strcspn(lines, "\n"), error)
                    : jv_null();
}

static char *check_tests(GError **error)
{
    if (!has_branch(json_str(project->config, "git.merge_target")))
        return g_strdup("not run, for want of that branch");
    if (isatty(STDERR_FILENO))
        show(stderr, DIM, "      tests     running...");
    auto_jv run = ask("ov-test", "--check", error);
    erase_live_line();
    return json_ok(run) ? g_strdup(json_str(run, "reason")) : nullptr;
}

static char *check_tools(GError **error)
{
    auto_jv tool = ask("ov-mcp", "list", error);
    return json_ok(tool) ? g_strdup(json_has(tool, "") ? "the extra ones answer" : "no extra ones")
                         : nullptr;
}

static char *check_nodes(GError **error)
{
    jv launcher = json_peek(project->config, "workers.launcher");
    if (!*json_str(launcher, "") && !json_len(launcher, ""))
        return g_strdup("none; all work is done here");
    auto_jv first = ask("ov-remote", "--check", error);
    return json_ok(first) ? g_strdup("each launcher reaches one") : nullptr;
}

static char *check_github(GError **error)
{
    if (!companion_github_is_wanted(project))
        return g_strdup(companion_github_advice(project) ?: "not used");
    auto_jv status = ask("ov-github", "status", error);
    return json_ok(status) ? g_strdup(json_str(status, "repo")) : nullptr;
}

static char *check_prompts(GError **error)
{
    auto_jv prompts = prompts_load(project, error);
    return json_ok(prompts) ? g_strdup("all can be read") : nullptr;
}

static char *check_queue(GError **error)
{
    g_autoptr(Store) store = open_store(STORE_READ, error);
    if (!store)
        return nullptr;
    gint64 count = index_number(store_index(store), "SELECT count(*) FROM tasks");
    g_autofree char *saved = count ? nullptr : GIT(nullptr, "rev-parse", "--verify", SYNC_REF);
    g_autofree char *complaint = store_complaint(store);
    return unless(!complaint && !saved, "the log reads whole", error,
                  complaint ? complaint
                            : "it is empty, but git has a copy (run 'ov-queue sync --local')");
}

static char *check_requests(GError **error)
{
    auto_jv refused = intake_refusals(project);
    return unless(!json_len(refused, ""), "none was refused", error,
                  json_str(json_peek_item(refused, 0), "why"));
}

static const struct {
    const char *name;
    Check *check;
} checks[] = {
    {"config", check_config},     {"branch", check_target}, {"tests", check_tests},
    {"sandbox", check_sandbox},   {"model", find_model},    {"queue", check_queue},
    {"requests", check_requests}, {"tools", check_tools},   {"prompts", check_prompts},
    {"nodes", check_nodes},       {"github", check_github},
};

static bool doctor(char **, GError **)
{
    auto_jv results = jv_array();
    bool healthy = true;
    for (size_t i = 0; i < G_N_ELEMENTS(checks) && (i == 0 || project); i++) {
        g_autoptr(GError) cause = nullptr;
        g_autofree char *found = checks[i].check(&cause);
        jv result = jv_object();
        json_set_str(&result, "name", checks[i].name);
        json_set_bool(&result, "ok", found);
        json_set_str(&result, "detail", found ? found : cause->message);
        json_append(&results, "", result);
        healthy &= found != nullptr;
        if (!as_json) {
            show(stdout, found ? GREEN : RED, found ? "ok    " : "FAIL  ");
            show(stdout, PLAIN, "%-10s%s\n", checks[i].name, json_str(result, "detail"));
        }
    }
    return (!as_json || show_json(results)) && healthy;
}

const Command doctor_command = {
    .name = "doctor",
    .summary = "Check all that a task needs; exit 1 if something is wrong",
    .run = doctor,
};
