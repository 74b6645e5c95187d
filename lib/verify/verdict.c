/* The verdict on one task: what the tests say of a commit, beside what they said before. */
#include "verify/verdict.h"

#include "task/subtask.h"
#include "verify/change.h"
#include "verify/compare.h"
#include "verify/feedback.h"
#include "verify/intent.h"
#include "verify/lack.h"
#include "verify/paths.h"
#include "verify/proof.h"
#include "verify/ruling.h"

static bool excuse_resolution(Suite *suite, GError **error)
{
    g_autofree char *target = repo_target(suite->runner.repo, error);
    return target && suite_excuse(suite, target, error);
}

static bool adds_dependency(const Suite *suite, const Change *change, Verdict *verdict)
{
    bool listed = false;
    each_file(change, file)
        listed |= path_is(file->path, PATH_DEPENDENCIES);
    g_autofree char *lack = listed ? lack_find(change->repo, suite->commit, suite->after) : nullptr;
    return lack && rule(verdict, VERDICT_UNJUDGED, nullptr,
                        "the change needs a package that is not installed, and only what the "
                        "target lists is ever installed: %s",
                        lack);
}

/* "Rename add to plus" turns test_add into test_plus. */
static bool lost_only_names(const Suite *suite, jv task)
{
    jv vanished = json_peek(suite->change, "vanished");
    json_each(vanished, name) {
        g_autofree char *renamed = intent_rename(task, json_str(name, ""));
        if (!g_str_equal(compare_status(suite->after, renamed), "passed"))
            return false;
    }
    return true;
}

static bool is_asked_to_lose_tests(const Suite *suite, jv task)
{
    if (!ruling_loses_tests(suite->change) || !suite->tests_edited ||
        !json_int(suite->after, "count"))
        return false;
    if (intent_for_tests(task, INTENT_REMOVE, nullptr) ||
        intent_for_tests(task, INTENT_SKIP, nullptr))
        return true;
    return !json_int(suite->change, "fewer") &&
           (intent_for_tests(task, INTENT_EDIT, nullptr) || lost_only_names(suite, task));
}

static bool check_suite(Suite *suite, const Change *change, Verdict *verdict, GError **error)
{
    jv task = change->task;
    if (!suite_run(suite, false, error) || !ruling_excuse(suite, task, error) ||
        (task_is_resolution(task) && !excuse_resolution(suite, error)))
        return false;
    ruling_note_tests(suite, verdict);
    if (adds_dependency(suite, change, verdict))
        return true;

    rule_on_suite(suite, is_asked_to_lose_tests(suite, task), verdict);
    /* Removing a feature rightly removes its tests. A model that insists gets a person's view. */
    if (!ruling_stands(verdict) && run_succeeds(suite->after) && json_int(suite->after, "count") &&
        ruling_loses_tests(json_peek(task, "verdict.tests")))
        rule_lost_tests(suite, VERDICT_UNJUDGED, verdict);
    return true;
}

#define IDLE_TESTS "the new tests pass without the change too, and so do not show that it works"

/* Whether the model wrote tests, unasked, to go with its code. It is told once that they prove
 * nothing; if it insists, as it rightly may when only refactoring, the review decides. */
static bool owes_proof(const Change *change)
{
    if (change_edits_build(change))
        return false; /* the old build may not have run the new tests at all */
    bool tests = false, code = false;
    each_file(change, file) {
        tests |= file->is_test && file->added->len > file->removed->len;
        code |= !file->is_test && path_is(file->path, PATH_CODE);
    }
    jv task = change->task;
    return tests && code && !*json_str(task, "test") && !json_bool(task, "verdict.passed") &&
           !json_is(task, "verdict.reason", IDLE_TESTS) && split_status(task) == SPLIT_NONE &&
           !intent_for_tests(task, INTENT_ADD, nullptr);
}

#define STILL_FAILING "tests still fail, and none went from failing to passing"

/* No test can be written for prose. The model is told once, in case it owes code as well. */
static bool insists_on_prose(const Change *change)
{
    each_file(change, file)
        if (file->is_test || !path_is(file->path, PATH_PROSE))
            return false;
    return json_is(change->task, "verdict.reason", STILL_FAILING);
}

static void conclude(const Suite *suite, const Change *change, Verdict *verdict)
{
    jv task = change->task;
    bool tested = *json_str(task, "test") ||
                  (*suite_command(suite->runner.repo) && !run_is_empty(suite->after));
    bool needs_proof = !json_has(task, "revert") && !task_is_resolution(task);
    if (task_is_subtask(task) && !verdict->proved) {
        rule(verdict, VERDICT_PASSED, nullptr,
             "nothing broke, which is all that a subtask has to show");
    } else if (!tested) {
        rule(verdict, VERDICT_UNJUDGED, nullptr, "no test can judge this change: %s",
             *suite_command(suite->runner.repo)
                 ? "test.command finds none to run"
                 : "there is no test.command, and the request has no `test`");
    } else if (verdict->proved) {
        g_autofree char *names = feedback_names(json_peek(suite->change, "fixed"));
        rule(verdict, VERDICT_PASSED, nullptr, "%s went from failing to passing",
             *names ? names : "a test");
    } else if (run_fails(suite->after) && needs_proof && insists_on_prose(change)) {
        rule(verdict, VERDICT_UNJUDGED, nullptr,
             "no test can judge this change: it is to documents alone, and tests fail as before");
    } else if (run_fails(suite->after) && needs_proof) {
        g_autofree char *failures = feedback_failures(suite->after, jv_null());
        g_autofree char *detail = g_strconcat(
            "If these failures are not what the request is about, add a test that is.\n\n",
            failures, nullptr);
        rule(verdict, VERDICT_FAILED, detail, STILL_FAILING);
    } else if (needs_proof && owes_proof(change)) {
        rule(verdict, VERDICT_FAILED,
             "Make one fail on the old code, and see that the test command runs it. If the request "
             "changes no behaviour, leave them and call done.",
             IDLE_TESTS);
    } else {
        rule(verdict, VERDICT_PASSED, nullptr,
             "nothing broke, but no test went from failing to passing");
    }
}

/* Where the project's tests failed before, fail still and name no test, only a person can tell
 * whether a change that its own test proves has broken something else. */
static bool is_beyond_comparing(const Suite *suite, jv task)
{
    return *json_str(task, "test") && run_fails(suite->before) && run_fails(suite->after) &&
           !json_has(suite->before, "count") && !json_has(suite->after, "count");
}

bool verdict_judge(Repo *repo, jv task, const char *commit, Verdict *verdict, GError **error)
{
    ruling_begin(verdict);
    g_autoptr(Change) change = change_read(repo, task, commit, error);
    if (!change)
        return false;
    if (change->count == 0 && !task_is_resolution(task))
        return rule(verdict, VERDICT_FAILED,
                    "Code in a reply changes nothing: use a tool to edit the file. Ignored files "
                    "do not count.",
                    "no file has changed");

    g_auto(Suite) suite = {{.repo = repo},  json_str(task, "base"),
                           commit,          change_edits_tests(change),
                           .recheck = true, jv_null(),
                           jv_null(),       jv_null()};
    if (!rule_on_own_test(&suite, task, verdict, error) ||
        (ruling_stands(verdict) && *suite_command(repo) &&
         !check_suite(&suite, change, verdict, error)))
        return false;
    bool doubtful =
        !ruling_stands(verdict) && json_has(suite.after, "") && is_beyond_comparing(&suite, task);
    /* That tests fail on a tree full of conflict markers is no proof. */
    bool provable = doubtful || (ruling_stands(verdict) && !task_is_resolution(task));
    if (provable && !proof_seek(&suite, change, &verdict->proved, error))
        return false;
    if (ruling_stands(verdict))
        conclude(&suite, change, verdict);
    else if (doubtful && verdict->proved)
        rule(verdict, VERDICT_UNJUDGED, nullptr,
             "the request's test now passes, but test.command failed before, fails still, and "
             "names no test by which to compare");
    verdict->proved &= ruling_stands(verdict);
    return true;
}

void verdict_send_back(jv *task, const char *feedback)
{
    json_add(task, "attempts", 1);
    task_send_back(task, feedback);
}

jv verdict_to_json(const Verdict *verdict, const char *commit)
{
    jv json = jv_object();
    json_set_str(&json, "commit", commit);
    json_set_bool(&json, "passed", ruling_stands(verdict));
    json_set_bool(&json, "proved", verdict->proved);
    json_set_str(&json, "reason", verdict->reason);
    json_set(&json, "tests", jv_copy(verdict->tests));
    return json;
}
