/* What the tests say without a task's change. */
#include "verify/feedback.h"
#include "verify/pattern.h"
#include "verify/suite.h"
#include "verify/verdict.h"

bool verdict_target_fault(Repo *repo, jv task, const char *target, char **fault, GError **error)
{
    *fault = nullptr;
    if (!*suite_command(repo))
        return true;
    g_auto(Runner) runner = {.repo = repo};
    const char *command = suite_command(repo);
    auto_jv now = runner_run(&runner, target, command, 0, error);
    if (!json_ok(now) || !run_fails_blindly(now))
        return json_ok(now);
    auto_jv then = runner_run(&runner, json_str(task, "base"), command, 0, error);
    if (json_ok(then) && !run_fails_blindly(then))
        *fault = feedback_ending(now);
    return json_ok(then);
}

/* The change will most likely add that file, and the failure then needs no second take. */
static bool names_missing_file(Repo *repo, const char *commit, const char *command)
{
    g_autoptr(git_tree) files = repo_tree(repo, commit, nullptr);
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    for (char **word = words; files && *word; word++) {
        g_autoptr(git_tree_entry) entry = nullptr;
        if (pattern_matches(*word, "^\\w[\\w/-]*\\.[a-z]{1,4}$") &&
            git_tree_entry_bypath(&entry, files, *word))
            return true;
    }
    return false;
}

char *verdict_baseline(Repo *repo, jv task, GError **error)
{
    g_auto(Runner) runner = {.repo = repo};
    const char *commands[] = {json_str(task, "test"), suite_command(repo)};
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (!*commands[i] || (i == 0 && g_str_equal(commands[0], commands[1])))
            continue;
        /* One request's faulty test must not stop the whole queue. */
        auto_jv run = runner_run_baseline(&runner, json_str(task, "base"), commands[i],
                                          i == 0 ? OV_FAILED : OV_LATER, error);
        if (!json_ok(run))
            return nullptr;
        if (!run_fails(run))
            continue;
        /* A pass will have to rest on this failure. Its second take is cheapest now, in a tree that
         * is here already and built. */
        bool is_the_proof = !text->len && (i == 0 || !run_is_explained(run));
        if (is_the_proof && !json_bool(run, "timed_out") &&
            !names_missing_file(repo, json_str(task, "base"), commands[i])) {
            auto_jv again = runner_run(&runner, json_str(task, "base"), commands[i], 1, error);
            if (!json_ok(again))
                return nullptr;
        }
        g_autofree char *ending = feedback_ending(run);
        g_autofree char *failures = feedback_failures(run, jv_null());
        g_string_append_printf(text, "%s\n\n%s\n\n", ending, failures);
    }
    return g_strchomp(g_strdup(text->str));
}

jv verdict_try_target(Repo *repo, GError **error)
{
    const char *command = suite_command(repo);
    if (!*command) {
        fail(error, "no command, so changes wait for approval (set test.command)");
        return jv_invalid();
    }
    g_auto(Runner) runner = {.repo = repo};
    g_autofree char *target = repo_target(repo, error);
    auto_jv run =
        target ? runner_run_baseline(&runner, target, command, OV_LATER, error) : jv_invalid();
    if (!json_ok(run))
        return jv_invalid();
    int count = (int)json_int(run, "count"), failed = (int)json_int(run, "failed");
    g_autofree char *ending = feedback_ending(run), *example = feedback_example(run);
    jv found = JV_OBJECT(jv_string("passed"), jv_bool(run_succeeds(run)));
    json_copy_members(&found, run, ARGV("command", "count", "failed"));
    if (count && (run_succeeds(run) || run_is_explained(run)))
        json_set_printf(&found, "reason", "`%s`: %d pass, %d fail%s%s", command, count - failed,
                        failed, failed ? ", such as " : "", example);
    else if (run_succeeds(run))
        json_set_printf(&found, "reason", "`%s` passes", command);
    else
        json_set_str(&found, "reason", ending);
    return found;
}
