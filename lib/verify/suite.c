/* The project's tests on a commit, set against the commit before it. */
#include "verify/suite.h"

#include "verify/compare.h"
#include "verify/lack.h"
#include "verify/pattern.h"

/* A test is flaky if it fails once and then passes this often. */
constexpr int RETAKES = 2;

void suite_clear(Suite *suite)
{
    runner_clear(&suite->runner);
    json_clear(&suite->before);
    json_clear(&suite->after);
    json_clear(&suite->change);
}

const char *suite_command(const Repo *repo)
{
    return json_str(repo->project->config, "test.command");
}

bool run_is_explained(jv run)
{
    return json_int(run, "failed") && !json_bool(run, "timed_out") && !json_bool(run, "unfinished");
}

bool run_succeeds(jv run)
{
    return run_is_green(run) && !run_is_empty(run);
}

bool run_fails(jv run)
{
    return !run_is_green(run) && !run_is_empty(run);
}

bool run_fails_blindly(jv run)
{
    return run_fails(run) && !run_is_explained(run);
}

jv runner_run_baseline(Runner *runner, const char *commit, const char *command, ErrorCode code,
                       GError **error)
{
    auto_jv run = runner_run(runner, commit, command, 0, error);
    g_autofree char *lack = json_ok(run) ? lack_find(runner->repo, commit, run) : nullptr;
    if (!lack)
        return jv_copy(run);
    runner_forget(runner, run);
    fail_as(error, code,
            "`%s` cannot run in the sandbox, even before any change: %s (set test.setup, test.copy "
            "or sandbox.read in .overseer/config.yaml)",
            command, lack);
    return jv_invalid();
}

static bool is_worse(jv before, jv after, jv change)
{
    return json_len(change, "broken") || (!run_is_green(after) && !run_is_explained(after) &&
                                          (run_is_green(before) || run_is_explained(before)));
}

/* What a compiler refuses, it will refuse again. */
static bool does_not_compile(jv run)
{
    return pattern_matches(
        json_str(run, "output"),
        "(?m)^\\S+:\\d+(:\\d+)?: (fatal )?error: |^error\\[E\\d+\\]|: error TS\\d+|\\[build "
        "failed\\]$|"
        "^(E +)?(Syntax|Indentation)Error: (?!.*JSON)|: undefined reference to ");
}

/* Only a test that was there, and passed, can be called flaky. */
static bool could_be_flaky(const Suite *suite)
{
    if (!is_worse(suite->before, suite->after, suite->change) ||
        json_bool(suite->after, "timed_out") ||
        (does_not_compile(suite->after) && !does_not_compile(suite->before)))
        return false;
    if (!json_bool(suite->before, "listed") || !json_len(suite->change, "broken"))
        return !suite->tests_edited;
    jv broken = json_peek(suite->change, "broken");
    json_each(broken, name)
        if (!g_str_equal(compare_status(suite->before, json_str(name, "")), "passed"))
            return false;
    return true;
}

static bool recheck(Suite *suite, GError **error)
{
    auto_jv again = jv_null(), change = jv_null();
    for (int take = 1; take <= RETAKES; take++) {
        if (!json_assign(&again, runner_run(&suite->runner, suite->commit,
                                            suite_command(suite->runner.repo), take, error)))
            return false;
        json_assign(&change, compare_runs(suite->before, again, suite->tests_edited));
        if (is_worse(suite->before, again, change))
            return true;
    }
    json_set(&again, "flaky",
             json_has(suite->change, "broken")
                 ? jv_copy(json_peek(suite->change, "broken"))
                 : JV_ARRAY(jv_string(suite_command(suite->runner.repo))));
    json_assign(&suite->change, jv_copy(change));
    bool kept = runner_replace(&suite->runner, suite->after, again, error);
    json_assign(&suite->after, jv_copy(again));
    return kept;
}

static bool run_before(Suite *suite, GError **error)
{
    Runner *runner = &suite->runner;
    const char *command = suite_command(suite->runner.repo);
    g_autofree char *lack = lack_find(runner->repo, suite->commit, suite->after);
    if (!lack)
        return json_assign(&suite->before, runner_run(runner, suite->start, command, 0, error));

    /* The machine may have changed since the cached run, so it is asked again. */
    runner_forget(runner, suite->after);
    auto_jv cached = runner_recall(runner, suite->start, command, nullptr);
    if (json_has(cached, "key"))
        runner_forget(runner, cached);
    return json_assign(&suite->before,
                       runner_run_baseline(runner, suite->start, command, OV_LATER, error));
}

bool suite_run(Suite *suite, bool thrifty, GError **error)
{
    Runner *runner = &suite->runner;
    if (!json_assign(&suite->after, runner_run(runner, suite->commit,
                                               suite_command(suite->runner.repo), 0, error)))
        return false;
    if (thrifty && run_is_green(suite->after)
            ? !json_assign(&suite->before, runner_recall(runner, suite->start,
                                                         suite_command(suite->runner.repo), error))
            : !run_before(suite, error))
        return false;
    json_assign(&suite->change, compare_runs(suite->before, suite->after, suite->tests_edited));
    return !suite->recheck || !could_be_flaky(suite) || recheck(suite, error);
}

bool suite_excuse(Suite *suite, const char *commit, GError **error)
{
    bool needed = !run_is_green(suite->after) || json_len(suite->change, "vanished");
    json_del(&suite->change, "fewer");
    if (!needed)
        return true;
    auto_jv then = runner_run(&suite->runner, commit, suite_command(suite->runner.repo), 0, error);
    if (!json_ok(then))
        return false;
    for (const char *const *list = ARGV("broken", "vanished"); *list; list++) {
        auto_jv names = jv_copy(json_peek(suite->change, *list));
        json_del(&suite->change, *list);
        json_each(names, name) {
            const char *status = compare_status(then, json_str(name, ""));
            if (g_str_equal(*list, "broken") ? !g_str_equal(status, "failed")
                                             : g_str_equal(status, "passed"))
                json_append(&suite->change, *list, jv_copy(name));
        }
    }
    if (!run_is_green(then) && !run_is_explained(then))
        json_set_bool(&suite->change, "excused", true);
    return true;
}
