/* The gates that GitHub opens, and what befalls a task's pull request while it waits at one. */
#include "github/gates.h"

#include "github/finding.h"
#include "merge/remote.h"
#include "task/event.h"
#include "task/gate.h"

static void leave_gate(jv *task, const char *status)
{
    if (gate_holds(*task))
        gate_close(task, status, nullptr);
}

/* For ov-merge to bring the two into step. */
static void hand_back(jv *task, const char *status)
{
    json_set_bool(task, "pull.due", true);
    leave_gate(task, status);
}

bool gates_note_end(jv *task, jv pull)
{
    if (json_bool(pull, "merged")) {
        json_set_str(task, "pull.merged", json_str(pull, "merge_commit_sha"));
        hand_back(task, "cleared");
    } else if (json_is(pull, "state", "closed")) {
        hand_back(task, "failed");
        json_del(task, "pull.number"); /* a retry opens another */
        json_set_printf(task, "error", "its pull request was closed: %s",
                        json_str(pull, "html_url"));
        task_move(task, TASK_CANCELLED);
    }
    return json_is(pull, "state", "closed");
}

static void send_back(const Github *github, jv *task, const char *feedback, const char *reason)
{
    leave_gate(task, "failed");
    json_del(task, "attempts");
    task_send_back(task, feedback);
    event_log(github->project, EVENT_WARN, *task, "sent-back", "%s", reason);
}

static bool heed_requests(Github *github, jv *task, jv pull, jv reviews, GError **error)
{
    g_autoptr(GString) feedback = g_string_new(nullptr);
    auto_jv answered = jv_copy(json_peek(*task, "pull.answered"));
    if (!reviews_take_requests(github, pull, reviews, &answered, feedback, error))
        return false;
    if (feedback->len) {
        json_set(task, "pull.answered", jv_copy(answered));
        send_back(github, task, feedback->str, "changes are requested on its pull request");
    }
    return true;
}

static void heed_failure(const Github *github, jv *task, const Finding *finding)
{
    jv config = github->project->config;
    /* That run will never see the mended commit. */
    json_del(task, "gate.ref");
    json_set_str(task, "gate.when", "landing");
    if (json_bool(config, "github.pull_requests"))
        json_set_bool(task, "gate.pull", true);
    gint64 limit = json_has(*task, "max_retries") ? json_int(*task, "max_retries")
                                                  : json_int(config, "review.max_retries");
    if (json_int(*task, "retries") >= limit) {
        leave_gate(task, "failed");
        task_fail(task, "CI fails, with no fix pass left: %s", finding->result);
        return;
    }
    json_add(task, "retries", 1);
    send_back(github, task, finding->feedback, finding->result);
}

/* No workflow can run on a commit that GitHub lacks. */
static bool push_head(const Project *project, jv task, GError **error)
{
    g_autoptr(Repo) repo = repo_open(project, error);
    g_autofree char *remote = repo ? remote_of_target(repo, error) : nullptr;
    return remote &&
           remote_push(repo, remote, json_str(task, "head"), json_str(task, "branch"), error);
}

static bool look_at_runs(Github *github, jv task, Finding *finding, GError **error)
{
    jv gate = json_peek(task, "gate"), config = github->project->config;
    const char *own = json_has(gate, "commit") ? json_str(gate, "commit") : json_str(task, "head");
    bool named = json_has(gate, "ref");
    if (!finding_of_runs(github, named ? json_str(gate, "ref") : own,
                         json_is(gate, "resume", "merging"), finding, error))
        return false;
    if (!finding->unseen || named || json_bool(gate, "pull"))
        return true;
    if (json_bool(config, "git.auto_push") &&
        !json_is(config, "git.merge_target", json_str(task, "branch")))
        return push_head(github->project, task, error);
    g_autofree char *result = finding->result;
    finding->result = g_strdup_printf("%s (push the branch %s)", result, json_str(task, "branch"));
    return true;
}

/* What keeps a pull request that has passed its gates from being merged by us. */
static Finding look_at_merge(jv config, jv pull, jv reviews)
{
    g_autofree char *objectors = reviews_objectors(reviews);
    if (*objectors)
        return finding_of_reviews(pull, reviews);
    const char *lack = nullptr;
    if (!json_has(config, "github.merge"))
        lack = "it is ready for a person to merge";
    else if (json_bool(pull, "draft"))
        lack = "it is a draft";
    else if (json_is(pull, "mergeable_state", "blocked"))
        lack = "the target's rules do not allow the merge yet";
    else if (json_is(pull, "mergeable_state", "unstable"))
        lack = "one of its checks has not passed";
    else if (json_is(pull, "mergeable_state", "unknown") || !json_has(pull, "mergeable_state"))
        lack = "GitHub has yet to say whether it can be merged";
    return (Finding){!lack, .result = g_strdup(lack)};
}

/* Takes the task from its gate if its own pull request calls for work. */
static bool follow_pull(Github *github, jv *task, jv pull, jv reviews, GError **error)
{
    bool is_last = gate_type(json_peek(*task, "gate")) == GATE_PULL_REQUEST;
    bool behind = json_is(pull, "mergeable_state", "dirty") ||
                  (is_last && json_has(github->project->config, "github.merge") &&
                   json_is(pull, "mergeable_state", "behind"));
    if (gates_note_end(task, pull))
        return true;
    if (!json_is(pull, "head.sha", json_str(*task, "pull.commit"))) {
        hand_back(task, "expired");
    } else if (behind) {
        json_set_bool(task, "pull.behind", true);
        hand_back(task, "expired");
    } else {
        return heed_requests(github, task, pull, reviews, error);
    }
    return true;
}

static bool read_pull(Github *github, jv number, jv *pull, jv *reviews, GError **error)
{
    g_autofree char *text = json_to_text(number),
                    *escaped = g_uri_escape_string(text, nullptr, false);
    return json_assign(pull, github_get(github, error, "pulls/%s", escaped)) &&
           json_assign(reviews, reviews_standing(github, *pull, error));
}

bool gates_check(Github *github, jv *task, GError **error)
{
    GateType type = gate_type(json_peek(*task, "gate"));
    bool own = type == GATE_PULL_REQUEST || json_bool(*task, "gate.pull");
    if (own && !gate_pull_is_current(*task)) {
        leave_gate(task, type == GATE_PULL_REQUEST ? "cleared" : "expired");
        return true;
    }
    auto_jv pull = jv_null(), reviews = jv_null();
    if ((own || type == GATE_PR_APPROVAL) &&
        !read_pull(github, json_peek(*task, own ? "pull.number" : "gate.ref"), &pull, &reviews,
                   error))
        return false;
    if (own && !follow_pull(github, task, pull, reviews, error))
        return false;
    if (!gate_holds(*task))
        return true;

    g_auto(Finding) finding = {};
    if (type == GATE_PR_APPROVAL)
        finding = finding_of_reviews(pull, reviews);
    else if (type == GATE_PULL_REQUEST)
        finding = look_at_merge(github->project->config, pull, reviews);
    else if (!look_at_runs(github, *task, &finding, error))
        return false;

    if (finding.clear)
        leave_gate(task, "cleared");
    else if (finding.feedback)
        heed_failure(github, task, &finding);
    else
        json_set_str(task, "gate.result", finding.result);
    return true;
}

bool gates_confirm(Github *github, jv *task, jv pull, GError **error)
{
    jv config = github->project->config;
    auto_jv reviews = reviews_standing(github, pull, error),
            gates = jv_copy(json_peek(*task, "gates"));
    if (!json_ok(reviews))
        return false;
    json_each(gates, gate) {
        if (!json_bool(gate, "pull") || json_has(gate, "by"))
            continue;
        g_auto(Finding) finding = {};
        if (gate_type(gate) == GATE_PR_APPROVAL)
            finding = finding_of_reviews(pull, reviews);
        else if (!finding_of_runs(github, json_str(*task, "pull.commit"), false, &finding, error))
            return false;
        if (!finding.clear) {
            gate_open(task, gate);
            json_set_str(task, "gate.result", finding.result);
            gate_postpone(task, config);
            return true;
        }
    }
    g_auto(Finding) finding = look_at_merge(config, pull, reviews);
    if (!finding.clear)
        gate_wait_for_pull(task, config, finding.result);
    return true;
}
