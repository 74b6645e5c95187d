/* Verdicts: what the tests say of a commit, beside what they said before the change.
 *
 * Tests run in the sandbox, in a judge tree. Runs are cached by tree and command, so a verdict
 * that one stage has reached costs the next stage nothing. ov-test(1) gives the rules. */
#pragma once

#include "repo/repo.h"

typedef enum {
    VERDICT_FAILED,   /* the change is at fault: Debug should see `feedback` */
    VERDICT_PASSED,   /* it may land */
    VERDICT_UNJUDGED, /* no test can tell: a person should see `reason` */
} VerdictKind;

typedef struct {
    VerdictKind kind;
    bool proved;    /* some test went from failing to passing */
    char *reason;   /* one line */
    char *feedback; /* the reason and the first failures, trimmed; "" unless it failed */
    /* Names, where the runner gives them: {fixed, broken, vanished, flaky, failing: [...]}, and
     * the number that ran as `count`. Long lists are cut. */
    jv tests;
    int failures; /* how many tests fail; at least 1 for each command that does */
} Verdict;

void verdict_clear(Verdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verdict, verdict_clear)

/* Judges `commit` against the task's `base`. False only if there is no verdict to be had: a
 * missing sandbox or a test command that cannot start is OV_LATER. */
bool verdict_judge(Repo *repo, jv task, const char *commit, Verdict *verdict, GError **error);
/* Judges `tip`, which brings the array `tasks` onto the commit `target`: the project's tests
 * break nothing that passed there, and the `test` of each task succeeds. Nothing need be proved,
 * and with no tests at all it passes: each task has had its own verdict, or an approval.
 * With `recheck`, as in verdict_judge, a test that broke is run again to see if it is flaky. */
bool verdict_judge_tip(Repo *repo, jv tasks, const char *target, const char *tip, bool recheck,
                       Verdict *verdict, GError **error);
/* Sets `fault` to how the project's tests end on `target`, if they have broken there since the
 * task's `base` in a way that names no test, and so hides what any change does; else to nullptr. */
bool verdict_target_fault(Repo *repo, jv task, const char *target, char **fault, GError **error);
/* What fails at the task's `base`, trimmed for a prompt; "" if nothing does. Errors are as for
 * verdict_judge, so a broken environment shows before the model is asked anything. */
char *verdict_baseline(Repo *repo, jv task, GError **error);
/* Sets a tree up and runs the project's tests on the target: {command, passed, reason}, with
 * `count` and `failed` where the runner gives them. Tests that fail are no error; those that cannot
 * run are. */
jv verdict_try_target(Repo *repo, GError **error);

/* Counts an attempt and sends the task to Debug with `feedback`. */
void verdict_send_back(jv *task, const char *feedback);

/* {commit, passed, proved, reason, tests}, as the record's `verdict` holds it. */
jv verdict_to_json(const Verdict *verdict, const char *commit);
