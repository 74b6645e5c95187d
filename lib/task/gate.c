/* Gates, as the record holds them. */
#include "task/gate.h"

#include "base/fields.h"
#include "base/text.h"

#define NO_TIMEOUT "0001-01-01T00:00:00Z"

static const struct {
    const char *name;
    const char *wait;
    bool typed;  /* people may set one */
    bool polled; /* nothing tells us when it opens */
    bool github;
    GateMoment moment;
} types[] = {
    [GATE_TIMER] = {"timer", "waits until ", .typed = true},
    [GATE_HUMAN_INPUT] = {"human-input", "waits for an answer", .typed = true},
    [GATE_COMMAND] = {"command", "waits for the command ", .typed = true, .polled = true},
    [GATE_APPROVAL] = {"approval", "waits for approval", .typed = true, .moment = BEFORE_LANDING},
    [GATE_QUESTION] = {"question", .wait = "asks"},
    [GATE_CHECKOUT] = {"checkout", "waits for the checkout", .polled = true},
    [GATE_GITHUB_RUN] = {"github-run", "waits for CI", .typed = true, .polled = true,
                         .github = true, .moment = BEFORE_LANDING},
    [GATE_PR_APPROVAL] = {"pr-approval", "waits for approval on GitHub", .typed = true,
                          .polled = true, .github = true, .moment = BEFORE_LANDING},
    [GATE_PULL_REQUEST] = {"pull-request", "waits for its pull request", .polled = true,
                           .github = true},
    [GATE_OTHER] = {"", .wait = "waits for "},
};

static const char *const moments[] = {[BEFORE_PLANNING] = "planning", [BEFORE_LANDING] = "landing"};

GateType gate_type(jv gate)
{
    GateType type = GATE_TIMER;
    while (type < GATE_OTHER && !json_is(gate, "type", types[type].name))
        type++;
    return type;
}

bool gate_is_polled(jv gate)
{
    return types[gate_type(gate)].polled;
}

bool gate_is_on_github(jv gate)
{
    return types[gate_type(gate)].github;
}

bool gate_holds(jv task)
{
    State state = task_state(task);
    return (state == TASK_BLOCKED || state == TASK_REVIEW) && json_has(task, "gate") &&
           !json_has(task, "gate.cleared_at") && !json_is(task, "gate.status", "cleared");
}

bool gate_needs_a_person(jv task)
{
    GateType type = gate_type(json_peek(task, "gate"));
    return gate_holds(task) &&
           (json_is(task, "gate.status", "expired") ||
            (type != GATE_TIMER && type != GATE_COMMAND && type != GATE_GITHUB_RUN));
}

Time gate_due(jv task)
{
    jv gate = json_peek(task, "gate");
    Time timeout = json_time(gate, "timeout");
    if (!gate_holds(task))
        return 0;
    if (gate_type(gate) == GATE_TIMER) /* the Go Overseer marked one that rang as expired */
        return MAX(timeout, 1);
    if (!json_is(gate, "status", "pending"))
        return 0;
    if (!gate_is_polled(gate))
        return timeout;
    Time check = MAX(json_time(gate, "check_at"), 1);
    return timeout ? MIN(timeout, check) : check;
}

char *gate_describe(jv gate)
{
    GateType type = gate_type(gate);
    g_autofree char *rings = time_show(json_time(gate, "timeout"), TIME_TO_THE_MINUTE);
    const char *what = type == GATE_TIMER     ? rings
                       : type == GATE_COMMAND ? json_str(gate, "ref")
                       : type == GATE_OTHER   ? json_str(gate, "type")
                                              : "";
    return g_strconcat(types[type].wait, what,
                       json_is(gate, "status", "expired") ? " (expired)" : "",
                       json_has(gate, "message") ? ": " : "", json_str(gate, "message"),
                       json_has(gate, "result") ? "; " : "", json_str(gate, "result"), nullptr);
}

jv gate_new(GateType type, const char *message)
{
    g_autofree char *digits = text_random_hex(8);
    jv gate = jv_object();
    json_set_printf(&gate, "id", "gate-%s", digits);
    json_set_str(&gate, "type", types[type].name);
    json_set_str(&gate, "status", "pending");
    if (*message)
        json_set_str(&gate, "message", message);
    json_set_str(&gate, "timeout", NO_TIMEOUT);
    json_set_time(&gate, "created_at", time_now());
    return gate;
}

static bool check_github(jv *asked, jv config, GError **error)
{
    const char *name = json_str(*asked, "type");
    bool is_run = gate_type(*asked) == GATE_GITHUB_RUN;
    g_autofree char *ref = g_strdup(json_str(*asked, "ref"));
    if (!*ref && json_is(*asked, "when", moments[BEFORE_PLANNING]))
        return fail(error, "before planning, a %s gate needs a ref", name);
    if (!*ref)
        return is_run || json_bool(config, "github.pull_requests") ||
               fail(error,
                    "a %s gate needs a pull request's number as its ref, or else "
                    "github.pull_requests in config.yaml",
                    name);
    if (!g_regex_match_simple(is_run ? "^([0-9]{1,18}|[0-9a-f]{40})\\z" : "^#?[0-9]{1,18}\\z", ref,
                              0, 0))
        return fail(error, "a %s gate's ref is %s, not '%s'", name,
                    is_run ? "a run's id or a whole commit id" : "a pull request's number", ref);
    json_set_str(asked, "ref", ref + (*ref == '#'));
    return true;
}

static bool check_typed(jv *asked, jv config, GError **error)
{
    g_autofree char *name = g_strdelimit(g_ascii_strdown(json_str(*asked, "type"), -1), "_ ", '-');
    json_set_str(asked, "type", name);
    GateType type = gate_type(*asked);
    const char *ref = json_str(*asked, "ref"), *when = json_str(*asked, "when");
    if (!types[type].typed)
        return fail(error,
                    "unknown gate type '%s' (try timer, human-input, approval, command, "
                    "github-run or pr-approval)",
                    name);
    if (*when && !g_strv_contains((const char *[]){moments[0], moments[1], nullptr}, when))
        return fail(error, "a gate's 'when' is planning or landing, not '%s'", when);
    if (type == GATE_APPROVAL && g_str_equal(when, moments[BEFORE_PLANNING]))
        return fail(error, "an approval comes before landing; before planning, use human-input");
    if (type == GATE_COMMAND &&
        !json_has(json_peek_member(json_peek(config, "gates.commands"), ref), ""))
        return fail(error, "the gate's ref '%s' is not one of gates.commands in config.yaml", ref);
    if (types[type].github)
        return check_github(asked, config, error);
    if (type != GATE_TIMER || (!*ref && json_has(*asked, "timeout")))
        return true;

    if (json_has(*asked, "timeout"))
        return fail(error, "a timer takes a ref or a timeout, not both");
    Time rings;
    if (!time_parse(ref, time_now(), &rings, error))
        return fail_within(error, "the timer's ref");
    json_set_time(asked, "timeout", rings);
    return true;
}

jv gate_read(jv typed, jv config, GError **error)
{
    static const Field keys[] = {
        {.key = "type"},
        {.key = "ref"},
        {.key = "message"},
        {.key = "when"},
        {.key = "timeout", .kind = FIELD_TIME},
        {},
    };
    auto_jv whole = jv_copy(typed);
    if (jv_get_kind(typed) != JV_KIND_OBJECT)
        json_set(&whole, "type", jv_copy(typed));
    json_each_member(whole, key, value) {
        if (g_str_equal(key, "ref") && !json_has(value, "")) {
            fail(error, "the gate's ref is empty (write 42, for YAML takes #42 as a comment)");
            return jv_invalid();
        }
    }
    auto_jv asked = fields_read(keys, whole, nullptr, error);
    if (!json_ok(asked) || !check_typed(&asked, config, error))
        return jv_invalid();

    GateType type = gate_type(asked);
    jv gate = gate_new(type, "");
    json_set_str(&gate, "when", moments[types[type].moment]);
    for (const Field *key = keys; key->key; key++)
        if (*json_str(asked, key->key))
            json_set_str(&gate, key->key, json_str(asked, key->key));
    if (types[type].github && !json_has(gate, "ref") && json_bool(config, "github.pull_requests"))
        json_set_bool(&gate, "pull", true);
    return gate;
}

/* Copies the current gate into the list. A landing that waits again takes up no new entry. */
static void list_current(jv *task)
{
    jv gate = json_peek(*task, "gate"), old = json_peek(*task, "gates"), gates = jv_array();
    GateType type = gate_type(gate);
    bool listed = false, recurs = type == GATE_CHECKOUT || type == GATE_PULL_REQUEST;
    json_each(old, other) {
        bool same =
            json_is(other, "id", json_str(gate, "id")) || (recurs && gate_type(other) == type);
        json_append(&gates, "", jv_copy(same ? gate : other));
        listed |= same;
    }
    if (!listed)
        json_append(&gates, "", jv_copy(gate));
    json_set(task, "gates", gates);
}

/* The commit of the task's own that the gate is about by now; nullptr if it is about none. */
static const char *commit_at_stake(jv task, jv gate)
{
    if (!gate_is_on_github(gate) || json_has(gate, "ref") || !json_has(gate, "when"))
        return nullptr;
    return json_str(task, json_bool(gate, "pull") ? "pull.commit" : "head");
}

bool gate_pull_is_current(jv task)
{
    return json_is(task, "pull.head", json_str(task, "head")) && !json_has(task, "pull.due");
}

static bool is_ahead(jv task, jv gate)
{
    const char *commit = commit_at_stake(task, gate);
    if (!commit)
        return json_is(gate, "status", "pending");
    return (gate_pull_is_current(task) || !json_bool(gate, "pull")) &&
           !(json_is(gate, "status", "cleared") && json_is(gate, "commit", commit));
}

void gate_open(jv *task, jv gate)
{
    const char *commit = commit_at_stake(*task, gate);
    json_set(task, "gate", jv_copy(gate));
    if (commit) {
        json_set_str(task, "gate.commit", commit);
        json_set_str(task, "gate.status", "pending");
        json_del(task, "gate.cleared_at");
        json_del(task, "gate.by");
    }
    if (gate_type(gate) == GATE_APPROVAL)
        json_set_str(task, "gate.ref", json_str(*task, "head"));
    json_set_str(task, "gate.resume", states[task_state(*task)].name);
    json_set_str(task, "state",
                 states[gate_type(gate) == GATE_APPROVAL ? TASK_REVIEW : TASK_BLOCKED].name);
    list_current(task);
}

bool gate_open_next(jv *task, GateMoment moment)
{
    auto_jv gates = jv_copy(json_peek(*task, "gates"));
    json_each(gates, gate) {
        if (is_ahead(*task, gate) && json_is(gate, "when", moments[moment])) {
            gate_open(task, gate);
            return true;
        }
    }
    return false;
}

void gate_close(jv *task, const char *status, const char *by)
{
    json_set_str(task, "gate.status", status);
    json_set_time(task, "gate.cleared_at", time_now());
    json_del(task, "gate.check_at");
    json_del(task, "gate.result");
    if (by)
        json_set_str(task, "gate.by", by);
    list_current(task);

    State resume = state_named(json_str(*task, "gate.resume"));
    task_move(task, resume == TASK_UNKNOWN ? TASK_PENDING : resume);
    if (task_state(*task) != TASK_MERGING)
        gate_open_next(task, BEFORE_PLANNING);
}

void gate_expire(jv *task)
{
    json_set_str(task, "gate.status", "expired");
    list_current(task);
}

void gate_renew(jv *task)
{
    json_set_str(task, "gate.status", "pending");
    json_set_str(task, "gate.timeout", NO_TIMEOUT);
    list_current(task);
}

void gate_postpone(jv *task, jv config)
{
    Time pause = MAX(json_int(config, "gates.poll_secs"), 1) * SECOND;
    json_set_time(task, "gate.check_at", time_now() + pause);
}

void gate_hold(jv *task, const char *reason)
{
    auto_jv gate = gate_new(GATE_APPROVAL, reason);
    gate_open(task, gate);
}

void gate_wait_for_checkout(jv *task, jv config, const char *reason)
{
    auto_jv gate = gate_new(GATE_CHECKOUT, reason);
    gate_open(task, gate);
    gate_postpone(task, config);
}

void gate_wait_for_pull(jv *task, jv config, const char *result)
{
    auto_jv gate = gate_new(GATE_PULL_REQUEST, json_str(*task, "pull.url"));
    gate_open(task, gate);
    json_set_str(task, "gate.result", result);
    gate_postpone(task, config);
}

bool gate_ask(jv *task, jv config, const char *question)
{
    gint64 left = json_int(config, "gates.max_questions");
    jv gates = json_peek(*task, "gates");
    json_each(gates, gate)
        left -= gate_type(gate) == GATE_QUESTION;
    if (left <= 0)
        return false;

    auto_jv gate = gate_new(GATE_QUESTION, question);
    json_set_time(&gate, "timeout", time_now() + json_int(config, "gates.question_secs") * SECOND);
    gate_open(task, gate);
    return true;
}

bool gate_open_for_model(jv *task, jv config, jv typed, GError **error)
{
    auto_jv gate = gate_read(typed, config, error);
    if (!json_ok(gate))
        return false;
    if (!json_lists(config, "gates.model_may_set", json_str(gate, "type")))
        return fail(error, "this project does not let you set a %s gate", json_str(gate, "type"));
    if (gate_is_on_github(gate) && !json_has(gate, "ref"))
        return fail(error, "a %s gate needs a ref", json_str(gate, "type"));
    json_del(&gate, "when");
    gate_open(task, gate);
    return true;
}
