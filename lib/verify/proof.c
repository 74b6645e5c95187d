/* Proof: a test that fails without the change, and passes with it. */
#include "verify/proof.h"

#include "verify/compare.h"

/* A flaky test proves nothing. */
constexpr int TAKES = 2;

/* What fails for want of a file that the change adds does not fail by chance. */
static bool needs_new_file(const Change *change, const char *command)
{
    each_file(change, file)
        if (file->is_new && command_names(command, file->path))
            return true;
    return false;
}

/* Whether the command fails at `commit` in a way that `now` has mended, each of `takes` times. */
static bool prove_at(Suite *suite, const char *commit, jv now, int takes, bool *proved,
                     GError **error)
{
    for (int take = 0; take < takes; take++) {
        auto_jv then = runner_run(&suite->runner, commit, json_str(now, "command"), take, error);
        if (!json_ok(then))
            return false;
        auto_jv change = compare_runs(then, now, true);
        bool mended = run_is_explained(then) ? json_len(change, "fixed")
                                             : run_fails(then) && run_succeeds(now);
        if (!mended)
            return true;
        if (json_bool(then, "timed_out"))
            break;
    }
    *proved = true;
    return true;
}

bool proof_seek(Suite *suite, const Change *change, bool *proved, GError **error)
{
    const char *own = json_str(change->task, "test");
    if (*own) {
        auto_jv now = runner_run(&suite->runner, suite->commit, own, 0, error);
        if (!json_ok(now) || !prove_at(suite, suite->start, now,
                                       needs_new_file(change, own) ? 1 : TAKES, proved, error))
            return false;
    }
    if (*proved || !json_has(suite->after, ""))
        return true;
    if (!prove_at(suite, suite->start, suite->after, TAKES, proved, error))
        return false;
    if (*proved || !suite->tests_edited)
        return true;
    /* A new test proves the change if it fails without it. */
    g_autofree char *tests_alone = change_tests_alone(change, false, error);
    if (!tests_alone || !prove_at(suite, tests_alone, suite->after, TAKES, proved, error))
        return false;
    bool more_ran = json_int(suite->after, "count") > json_int(suite->before, "count");
    if (*proved || !more_ran || !change_edits_build(change))
        return true;
    /* The old build may not have known of it. The new one may fail for want of the new code alone,
     * so only a test's own failure counts. */
    g_autofree char *with_build = change_tests_alone(change, true, error);
    auto_jv run = with_build ? runner_run(&suite->runner, with_build,
                                          json_str(suite->after, "command"), 0, error)
                             : jv_invalid();
    return json_ok(run) && (!run_is_explained(run) ||
                            prove_at(suite, with_build, suite->after, TAKES, proved, error));
}
