/* The verdict on several tasks, merged. */
#include "task/record.h"
#include "verify/ruling.h"

/* What a task mended has to stay mended, even though it fails on the target. */
static void count_relapses(Suite *suite, jv task)
{
    jv fixed = json_peek(task, "verdict.tests.fixed");
    json_each(fixed, name)
        if (json_lists(suite->change, "failing", json_str(name, "")))
            json_append(&suite->change, "broken", jv_copy(name));
}

static bool check_merged_suite(Suite *suite, jv tasks, Verdict *verdict, GError **error)
{
    if (!suite_run(suite, true, error))
        return false;
    bool may_lose_tests = false, waived = false, measured = false;
    json_each(tasks, task) {
        count_relapses(suite, task);
        if (!ruling_excuse(suite, task, error))
            return false;
        may_lose_tests |= ruling_loses_tests(json_peek(task, "verdict.tests"));
        bool overruled = task_is_approved(task) && !json_bool(task, "verdict.passed");
        waived |= overruled;
        measured |= !overruled && json_has(task, "id");
    }
    if (waived && !measured && run_fails_blindly(suite->before))
        json_set_bool(&suite->change, "excused", true);
    ruling_note_tests(suite, verdict);
    rule_on_suite(suite, may_lose_tests, verdict);
    return true;
}

bool verdict_judge_tip(Repo *repo, jv tasks, const char *target, const char *tip, bool recheck,
                       Verdict *verdict, GError **error)
{
    ruling_begin(verdict);
    g_auto(Suite) suite = {{.repo = repo}, target,    tip,      .recheck = recheck,
                           jv_null(),      jv_null(), jv_null()};
    if (*suite_command(repo) && !check_merged_suite(&suite, tasks, verdict, error))
        return false;
    json_each(tasks, task)
        if (!rule_on_own_test(&suite, task, verdict, error))
            return false;
    return true;
}
