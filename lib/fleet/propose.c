/* Making proposals. A finding's task has an id that follows from its action, so that the queue
 * itself remembers what has been proposed. */
#include "fleet/propose.h"

#include "fleet/action.h"
#include "fleet/autonomy.h"
#include "fleet/findings.h"
#include "fleet/proposal.h"
#include "queue/news.h"
#include "queue/verbs.h"
#include "task/event.h"
#include "task/gate.h"

static char *describe(jv proposal)
{
    GString *text = g_string_new(json_str(proposal, "finding"));
    g_autofree char *affected = json_join(proposal, "affected", ", ");
    g_autofree char *reviewers = json_join(proposal, "reviewers", ", ");
    g_string_append_printf(text, "%sScope: %s (%s)\nConfidence: %.2f\n", text->len ? "\n\n" : "",
                           json_str(proposal, "scope"), affected, json_num(proposal, "confidence"));
    jv factors = json_peek(proposal, "factors");
    json_each(factors, factor)
        g_string_append_printf(text, "  %+.2f %s\n", json_num(factor, "effect"),
                               json_str(factor, "why"));
    if (*reviewers)
        g_string_append_printf(text, "Reviewers: %s\n", reviewers);
    return g_strchomp(g_string_free(text, false));
}

static void hold(const Fleet *fleet, jv *task)
{
    GTimeSpan ttl = 0;
    span_parse(json_str(fleet->config, "proposals.ttl"), &ttl);
    g_autofree char *message =
        g_strdup_printf("proposed with confidence %.2f, as %s",
                        json_num(*task, "proposal.confidence"), json_str(*task, "proposal.rule"));
    auto_jv gate = gate_new(GATE_APPROVAL, message);
    json_set_str(&gate, "when", "landing"); /* so that a retry asks again */
    json_set_time(&gate, "timeout", time_now() + ttl);
    gate_open(task, gate);
}

/* `task` has its title, and what is known of the proposal so far. */
static void build(const Member *member, jv *task, jv action, jv history)
{
    auto_jv proposal = autonomy_decide(member, action, history);
    json_update(&proposal, json_peek(*task, "proposal"));
    json_set_str(&proposal, "type", json_str(action, "type"));
    g_autofree char *description = describe(proposal);
    json_set_str(task, "description", description);
    json_set_str(task, "source", PROPOSAL_SOURCE);
    json_set(task, "proposal", jv_copy(proposal));
    json_set(task, "action", jv_copy(action));
    json_set_str(task, "action.fleet", member->fleet->path);
    if (json_has(action, "into")) {
        json_set_str(task, "merge_target", json_str(action, "into"));
        json_set_str(task, "head", json_str(action, "commit"));
    }
    task_complete(task, member->project->config);
    task_move(task, TASK_MERGING);
    if (json_is(proposal, "decision", "propose"))
        hold(member->fleet, task);
}

/* Another sweep may have come first; then `task` becomes that one's, and `*is_new` is false. */
static bool submit(const Member *member, jv *task, bool *is_new, GError **error)
{
    g_autoptr(Store) store =
        member_enrol(member, error) ? store_open(member->project, STORE_WRITE, error) : nullptr;
    if (!store)
        return false;
    auto_jv known = store_get(store, task_id(*task));
    if ((*is_new = !json_has(known, "")))
        store_put(store, task);
    else
        json_assign(task, jv_copy(known));
    if (!store_close(store, error))
        return false;

    g_autofree char *message = g_strdup_printf(
        "%s: %s", json_is(*task, "proposal.decision", "propose") ? "proposed" : "dispatched",
        json_str(*task, "title"));
    auto_jv event = event_new(EVENT_INFO, *task, "proposal", message);
    json_set_str(&event, "decision", json_str(*task, "proposal.decision"));
    json_set_num(&event, "confidence", json_num(*task, "proposal.confidence"));
    if (*is_new)
        event_write(member->project, event);
    return true;
}

static jv draft_of(jv action)
{
    g_autofree char *title = action_title(action);
    return JV_OBJECT(jv_string("title"), jv_string(title));
}

jv propose_action(const Member *member, jv action, const char *by, bool dry_run, GError **error)
{
    auto_jv history = proposal_history(member->project, error), task = draft_of(action);
    if (!json_ok(history))
        return jv_invalid();
    json_each(history, old)
        if (proposal_is_open(old) && json_is(old, "title", json_str(task, "title")) &&
            json_is(old, "action.commit", json_str(action, "commit")))
            return jv_copy(old);
    if (by)
        json_set_str(&task, "proposal.by", by);
    build(member, &task, action, history);
    bool is_new;
    return dry_run || submit(member, &task, &is_new, error) ? jv_copy(task) : jv_invalid();
}

static void tell_of(const Member *member, jv finding)
{
    bool urgent = json_is(finding, "severity", "high");
    auto_jv event = event_new(urgent ? EVENT_ERROR : EVENT_WARN, jv_null(), "finding",
                              json_str(finding, "description"));
    for (const char *const *key = ARGV("task", "detector", "severity", "proposed_action"); *key;
         key++)
        json_set_str(&event, *key, json_str(finding, *key));
    json_set_str(&event, "category", json_str(finding, "detector"));
    json_set_str(&event, "project", member->name);
    json_set_bool(&event, "urgent",
                  urgent && json_bool(member->fleet->config, "notifications.urgent_enabled"));
    news_tell(member->project, event);
}

static bool propose_finding(const Member *member, jv *finding, jv history, GError **error)
{
    auto_jv action = jv_copy(json_peek(*finding, "action")), task = draft_of(action);
    g_autofree char *seed =
        g_strjoin(" ", member->name, json_str(task, "title"), json_str(action, "commit"), nullptr);
    g_autofree char *digits = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
    json_set_printf(&task, "id", "os-%.12s", digits);
    bool is_new = true;
    json_each(history, old) {
        if (is_new && (json_is(old, "id", task_id(task)) ||
                       (proposal_is_open(old) && json_is(old, "title", json_str(task, "title"))))) {
            json_assign(&task, jv_copy(old));
            is_new = false;
        }
    }
    if (is_new) {
        json_set_str(&task, "proposal.detector", json_str(*finding, "detector"));
        json_set_str(&task, "proposal.finding", json_str(*finding, "description"));
        build(member, &task, action, history);
        if (!submit(member, &task, &is_new, error))
            return false;
    }
    json_set_str(finding, "task", task_id(task));
    json_set_str(finding, "status", json_bool(task, "deleted") ? "removed" : proposal_status(task));
    json_set_bool(finding, "new", is_new);
    if (is_new)
        tell_of(member, *finding);
    return true;
}

/* Tests that have not been run say nothing of a finding about them. */
static bool is_moot(jv task, jv scan, jv findings)
{
    json_each(findings, finding)
        if (json_is(task, "title", json_str(finding, "proposed_action")))
            return false;
    return json_has(task, "proposal.detector") && g_str_equal(proposal_status(task), "pending") &&
           !(json_is(task, "proposal.type", "request") && json_is(scan, "tests.status", "unknown"));
}

static bool withdraw_moot(const Member *member, jv scan, jv history, GError **error)
{
    auto_jv findings = findings_in(member, scan, DETECT_ALL);
    Saying saying = {"a scan", "it is no longer needed", jv_null()};
    json_each(history, task) {
        auto_jv ended = is_moot(task, scan, findings) ? verb_apply(member->project, verb_cancel,
                                                                   task_id(task), &saying, error)
                                                      : jv_null();
        if (!json_ok(ended))
            return false;
    }
    return true;
}

bool propose_findings(const Member *member, jv scan, jv *findings, GError **error)
{
    auto_jv history = proposal_history(member->project, error), proposed = jv_array();
    if (!json_ok(history) || !withdraw_moot(member, scan, history, error))
        return false;
    json_each(*findings, item) {
        auto_jv finding = jv_copy(item);
        if (!propose_finding(member, &finding, history, error))
            return false;
        json_append(&proposed, "", jv_copy(finding));
    }
    return json_assign(findings, jv_copy(proposed));
}
