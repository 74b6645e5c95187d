/* The steps that every verdict is made of. */
#include "verify/ruling.h"

#include "task/subtask.h"
#include "verify/change.h"
#include "verify/feedback.h"

constexpr int MAX_NAMES = 50;

void verdict_clear(Verdict *verdict)
{
    g_free(verdict->reason);
    g_free(verdict->feedback);
    json_clear(&verdict->tests);
    *verdict = (Verdict){};
}

void ruling_begin(Verdict *verdict)
{
    verdict_clear(verdict);
    *verdict =
        (Verdict){VERDICT_PASSED, false, g_strdup("the tests pass"), g_strdup(""), jv_object(), 0};
}

bool ruling_stands(const Verdict *verdict)
{
    return verdict->kind == VERDICT_PASSED;
}

bool rule(Verdict *verdict, VerdictKind kind, const char *detail, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_free(verdict->reason);
    verdict->reason = g_strdup_vprintf(format, args);
    va_end(args);
    verdict->kind = kind;
    g_free(verdict->feedback);
    verdict->feedback = kind != VERDICT_FAILED
                            ? g_strdup("")
                            : g_strchomp(g_strjoin("\n\n", verdict->reason, detail, nullptr));
    return true;
}

static bool rule_run_failed(Verdict *verdict, jv run, const char *remark)
{
    g_autofree char *ending = feedback_ending(run);
    g_autofree char *failures = feedback_failures(run, jv_null());
    verdict->failures = MAX((int)json_int(run, "failed"), 1);
    return rule(verdict, VERDICT_FAILED, failures, "%s%s", ending, remark);
}

bool rule_on_own_test(Suite *suite, jv task, Verdict *verdict, GError **error)
{
    const char *command = json_str(task, "test");
    if (!*command || !ruling_stands(verdict))
        return true;
    auto_jv run = runner_run(&suite->runner, suite->commit, command, 0, error);
    return json_ok(run) && (run_succeeds(run) || rule_run_failed(verdict, run, ""));
}

void ruling_note_tests(const Suite *suite, Verdict *verdict)
{
    for (const char *const *list = ARGV("fixed", "broken", "vanished", "failing", "flaky"); *list;
         list++) {
        jv names = json_peek(g_str_equal(*list, "flaky") ? suite->after : suite->change, *list);
        for (int i = 0; i < MIN(json_len(names, ""), MAX_NAMES); i++)
            json_append(&verdict->tests, *list, jv_copy(json_peek_item(names, i)));
    }
    if (json_has(suite->after, "count"))
        json_set_num(&verdict->tests, "count", json_num(suite->after, "count"));
    if (json_int(suite->change, "fewer"))
        json_set_num(&verdict->tests, "fewer", json_num(suite->change, "fewer"));
    if (run_fails(suite->after))
        verdict->failures = MAX((int)json_int(suite->after, "failed"), 1);
}

bool ruling_loses_tests(jv tests)
{
    return json_len(tests, "vanished") || json_int(tests, "fewer");
}

bool rule_lost_tests(const Suite *suite, VerdictKind kind, Verdict *verdict)
{
    g_autofree char *names = feedback_names(json_peek(suite->change, "vanished"));
    g_autofree char *output = json_int(suite->after, "count") && run_is_green(suite->after)
                                  ? nullptr
                                  : feedback_failures(suite->after, jv_null());
    if (*names)
        return rule(verdict, kind, output, "these tests no longer run: %s", names);
    return rule(verdict, kind, output, "%d tests ran, where %d did before",
                (int)json_int(suite->after, "count"), (int)json_int(suite->before, "count"));
}

void rule_on_suite(const Suite *suite, bool may_lose_tests, Verdict *verdict)
{
    jv broken = json_peek(suite->change, "broken");
    if (json_len(broken, "")) {
        g_autofree char *names = feedback_names(broken);
        g_autofree char *failures = feedback_failures(suite->after, broken);
        rule(verdict, VERDICT_FAILED, failures, "these tests fail, and did not before: %s", names);
    } else if (run_fails_blindly(suite->after)) {
        bool did_too = json_has(suite->before, "") && run_fails_blindly(suite->before);
        if (!json_bool(suite->change, "excused"))
            rule_run_failed(verdict, suite->after,
                            did_too ? "; it failed before the change too" : "");
    } else if (ruling_loses_tests(suite->change) && !may_lose_tests) {
        rule_lost_tests(suite, VERDICT_FAILED, verdict);
    }
}

bool ruling_excuse(Suite *suite, jv task, GError **error)
{
    if (task_is_subtask(task))
        return suite_excuse(
            suite, task_is_resolution(task) ? json_str(task, "resolves.ours") : suite->start,
            error);
    if (!json_has(task, "revert"))
        return true;
    g_autofree char *earlier = g_strconcat(json_str(task, "revert"), "^1", nullptr);
    return suite_excuse(suite, earlier, error);
}
