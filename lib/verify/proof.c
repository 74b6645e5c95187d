/* Proof: a test that fails without the change, and passes with it. */
#include "verify/proof.h"

#include "verify/compare.h"

/* Whether `command` fails at `commit` in a way that `now` has mended: twice, for a flaky test
 * proves nothing. */
static bool prove_at(Suite *suite, const char *commit, jv now, bool *proved, GError **error)
{
    for (int take = 0; take < 2; take++) {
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
        if (!json_ok(now) || !prove_at(suite, suite->start, now, proved, error))
            return false;
    }
    if (*proved || !json_has(suite->after, ""))
        return true;
    if (!prove_at(suite, suite->start, suite->after, proved, error))
        return false;
    if (*proved || !suite->tests_edited)
        return true;
    /* A new test proves the change if it fails without it. */
    g_autofree char *tests_alone = change_tests_alone(change, false, error);
    if (!tests_alone || !prove_at(suite, tests_alone, suite->after, proved, error))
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
    return json_ok(run) &&
           (!run_is_explained(run) || prove_at(suite, with_build, suite->after, proved, error));
}
