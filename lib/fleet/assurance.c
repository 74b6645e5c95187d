/* How far an action can be trusted, and who should look at it. */
#include "fleet/assurance.h"

#include "fleet/proposal.h"

#include <math.h>
#include <string.h>

constexpr double BASELINE = 0.9;

constexpr int REVIEWERS = 3;
constexpr int MAX_FILES = 200;

/* Each gives its effect on the score, and says why. */

static double weigh_scope(const Evidence *evidence, GString *why)
{
    int others = json_len(evidence->affected, "") - 1;
    g_string_printf(why, "it affects %d other project%s", others, others == 1 ? "" : "s");
    return MAX(-0.05 * others, -0.25);
}

static double weigh_tests(const Evidence *evidence, GString *why)
{
    static const struct {
        const char *status, *why;
        double effect, on_request;
    } healths[] = {
        {"passed", "the tests pass", 0, 0},
        {"unknown", "the tests have not run on the target's tip", -0.15, -0.15},
        {"missing", "there are no tests", -0.35, -0.35},
        {"failed", "the tests fail", -0.4, -0.1},
    };
    if (json_is(evidence->action, "type", "delete-branch")) {
        g_string_assign(why, "it changes no code");
        return 0;
    }
    size_t i = G_N_ELEMENTS(healths) - 1;
    while (i > 0 && !json_is(evidence->tests, "status", healths[i].status))
        i--;
    g_string_assign(why, healths[i].why);
    return json_is(evidence->action, "type", "request") ? healths[i].on_request : healths[i].effect;
}

static double weigh_failures(const Evidence *evidence, GString *why)
{
    int count = 0;
    json_each(evidence->history, task)
        count += task_state(task) == TASK_FAILED && !g_str_equal(proposal_status(task), "denied") &&
                 json_time(task, "updated_at") > time_now() - RECENT;
    g_string_printf(why, "%d task%s failed in the last week", count, count == 1 ? "" : "s");
    return MAX(-0.1 * count, -0.3);
}

/* The 1 in the divisor keeps a single outcome from counting as much as a long record. */
static double weigh_outcomes(const Evidence *evidence, GString *why)
{
    int good = 0, bad = 0;
    json_each(evidence->history, task) {
        if (json_is(task, "proposal.type", json_str(evidence->action, "type"))) {
            good += task_state(task) == TASK_COMPLETED;
            bad += task_state(task) == TASK_FAILED;
        }
    }
    g_string_printf(why, "of its kind, %d completed and %d failed or were denied", good, bad);
    return 0.2 * (good - bad) / (good + bad + 1);
}

static const struct {
    const char *name;
    double (*weigh)(const Evidence *evidence, GString *why);
} factors[] = {
    {"scope", weigh_scope},
    {"tests", weigh_tests},
    {"failures", weigh_failures},
    {"outcomes", weigh_outcomes},
};

/* Adding 0 turns -0 into 0. */
static double to_hundredths(double number)
{
    return round(number * 100) / 100 + 0;
}

jv assurance_weigh(const Evidence *evidence)
{
    jv weighed = JV_OBJECT(jv_string("confidence"), jv_null());
    double score = BASELINE;
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
        g_autoptr(GString) why = g_string_new(nullptr);
        double effect = to_hundredths(factors[i].weigh(evidence, why));
        json_append(&weighed, "factors",
                    JV_OBJECT(jv_string("factor"), jv_string(factors[i].name), jv_string("effect"),
                              jv_number(effect), jv_string("why"), jv_string(why->str)));
        score += effect;
    }
    json_set_num(&weighed, "confidence", to_hundredths(CLAMP(score, 0, 1)));
    return weighed;
}

/* With none, the whole history counts. */
static void add_files(const Member *member, jv action, GStrvBuilder *words)
{
    jv named = json_peek(action, "files");
    json_each(named, file)
        g_strv_builder_add(words, json_str(file, ""));
    const char *commit = json_str(action, "commit");
    g_autofree char *into = repo_branch(member->repo, json_str(action, "into"));
    g_autofree char *base = into ? repo_fork_point(member->repo, into, commit, nullptr) : nullptr;
    g_autoptr(git_diff) diff = base ? repo_changes(member->repo, base, commit, nullptr) : nullptr;
    for (size_t i = 0; diff && i < MIN(git_diff_num_deltas(diff), MAX_FILES); i++)
        g_strv_builder_add(words, git_diff_get_delta(diff, i)->new_file.path);
}

jv assurance_reviewers(const Member *member, jv action)
{
    g_autofree char *tip = *json_str(action, "commit")
                               ? g_strdup(json_str(action, "commit"))
                               : repo_branch(member->repo, member_target(member));
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "--literal-pathspecs", "shortlog", "--summary", "--numbered",
                            "--email", "--no-merges", "--max-count=200", tip ? tip : "HEAD", "--",
                            nullptr);
    add_files(member, action, words);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_autofree char *counts =
        repo_git(member->repo, &(Process){.argv = (const char *const *)argv}, nullptr);
    g_auto(GStrv) lines = g_strsplit(counts ? counts : "", "\n", -1);
    jv reviewers = jv_array();
    for (char **line = lines; *line && json_len(reviewers, "") < REVIEWERS; line++) {
        const char *author = strchr(*line, '\t');
        if (author && !g_str_has_suffix(author, "<overseer@localhost>"))
            json_append(&reviewers, "", jv_string(author + 1));
    }
    return reviewers;
}
