/* Autonomy: one table of rules, of which the first that fits decides. */
#include "fleet/autonomy.h"

#include "fleet/action.h"
#include "fleet/assurance.h"
#include "fleet/graph.h"
#include "fleet/trial.h"

typedef struct {
    Evidence evidence;
    const ActionType *type;
    jv changed; /* the projects that it writes to */
    double confidence;
} Case;

static bool always(const Case *)
{
    return true;
}

static bool merges_stale_work(const Case *c)
{
    return json_bool(c->evidence.action, "stale");
}

static bool moves_untested_code(const Case *c)
{
    return c->type->moves_code && json_is(c->evidence.tests, "status", "missing");
}

static bool lacks_confidence(const Case *c)
{
    return c->confidence < json_num(c->evidence.member->fleet->config, "autonomy.min_confidence");
}

static bool approves(jv member, jv action)
{
    json_each(json_peek(member, "pre_approved"), phrase)
        if (action_matches(action, json_str(phrase, "")))
            return true;
    return false;
}

static bool is_pre_approved(const Case *c)
{
    json_each(c->changed, name)
        if (!approves(fleet_peek(c->evidence.member->fleet, json_str(name, "")),
                      c->evidence.action))
            return false;
    return true;
}

static bool is_hard_to_undo(const Case *c)
{
    jv config = c->evidence.member->project->config;
    return c->type->is_weighty || json_bool(c->evidence.action, "push") ||
           json_bool(config, "git.auto_push") || json_bool(config, "github.pull_requests");
}

typedef struct {
    Level level;
    bool dispatch;
    bool (*fits)(const Case *c);
    const char *why;
} Rule;

static const Rule rules[] = {
    {LEVEL_ANY, false, merges_stale_work, "only a person knows whether stale work is wanted"},
    {LEVEL_CAUTIOUS, false, always, "cautious autonomy proposes everything"},
    {LEVEL_ANY, false, moves_untested_code, "no test can judge it"},
    {LEVEL_ANY, false, lacks_confidence, "its confidence is below autonomy.min_confidence"},
    {LEVEL_ANY, true, is_pre_approved, "it is pre-approved"},
    {LEVEL_SCHEDULED, false, always, "it is not pre-approved in each project that it changes"},
    {LEVEL_PROACTIVE, false, is_hard_to_undo, "it deletes, releases or reaches a remote"},
    {LEVEL_PROACTIVE, true, always, "it stays on this computer, and can be undone"},
};

const char *autonomy_describe(Level level)
{
    static const char *const meanings[] = {
        [LEVEL_CAUTIOUS] = "proposes everything",
        [LEVEL_SCHEDULED] = "does what is pre-approved, and proposes the rest",
        [LEVEL_PROACTIVE] = "does what is pre-approved or can be undone, and proposes the rest",
        [LEVEL_ANY] = "",
    };
    return meanings[level];
}

/* A project whose level could not be read counts as cautious. */
static Level strictest(const Fleet *fleet, jv names)
{
    Level level = LEVEL_PROACTIVE;
    json_each(names, name) {
        Level own = level_named(json_str(fleet_peek(fleet, json_str(name, "")), "autonomy"));
        level = MIN(level, own == LEVEL_ANY ? LEVEL_CAUTIOUS : own);
    }
    return level;
}

jv autonomy_decide(const Member *member, jv action, jv history)
{
    auto_jv own = JV_ARRAY(jv_string(member->name)), tests = trial_recall(member);
    auto_jv affected = json_is(action, "type", "delete-branch")
                           ? jv_copy(own)
                           : graph_reach(member->fleet, own, DOWNSTREAM);
    Case c = {{member, action, affected, tests, history},
              action_type(json_str(action, "type"), nullptr),
              .changed = json_is(action, "type", "release") ? affected : own};
    auto_jv weighed = assurance_weigh(&c.evidence);
    c.confidence = json_num(weighed, "confidence");
    Level level = strictest(member->fleet, c.changed);
    const Rule *rule = rules;
    while ((rule->level != level && rule->level != LEVEL_ANY) || !rule->fits(&c))
        rule++;

    jv decision = jv_object();
    json_set_str(&decision, "decision", rule->dispatch ? "dispatch" : "propose");
    json_set_str(&decision, "rule", rule->why);
    json_set_str(&decision, "level", level_names[level]);
    json_set_str(&decision, "scope",
                 json_len(affected, "") > 1 ? graph_scope(member->fleet, c.changed) : "local");
    json_set(&decision, "affected", jv_copy(affected));
    json_update(&decision, weighed);
    json_set(&decision, "reviewers", assurance_reviewers(member, action));
    return decision;
}
