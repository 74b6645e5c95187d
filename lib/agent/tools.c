/* The model's tools: the list that it is offered, and the one way in which every call is run. */
#include "agent/tools.h"

#include "agent/assess.h"
#include "agent/progress.h"
#include "agent/prompt.h"
#include "agent/subtasks.h"
#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"
#include "mcp/catalogue.h"
#include "model/call.h"
#include "task/event.h"
#include "task/gate.h"

#include <string.h>

/* One result may fill a sixth of the window, and those of one turn twice that. */
constexpr int RESULT_PARTS = 6;
constexpr int LEAST_RESULT = 400;
constexpr int LINE_COLUMNS = 100;
constexpr size_t MOST_RESULT = 16 * KIB;

/* What models add from habit to a call: parameters, and values, that do not alter its effect. */
#define REMARKS                                                                                    \
    "descr|expla|reason|thought|justif|title|summary|timeout|approv|risk|overwrite|count"
#define DEFAULTS "^(|null|false|\\[\\]|\\{\\}|\\./?|" SANDBOX_TREE "/?|utf-?8|w)$"

bool call_intend(Call *call, const char *effect, GError **error)
{
    auto_jv entry = jv_object();
    json_set_str(&entry, "set.intent", effect);
    return pass_log(call->pass, "note", entry, error);
}

const char *call_intended(const Call *call)
{
    return json_str(call->pass->transcript.standing, "intent");
}

static bool say(Call *call, const char *nudge, const char *key, const char *value)
{
    g_autofree char *text = prompt_with(call->pass->prompts, nudge, key, value);
    g_string_assign(call->result, text);
    return true;
}

static bool refuse(const Call *call, const char *nudge, GError **error)
{
    return fail(error, "%s", json_str(call->pass->prompts, nudge));
}

/* The gate that this call opened in an earlier pass, or null. */
static jv gate_passed(const Call *call)
{
    jv gates = json_peek(*call->pass->task, "gates");
    json_each(gates, gate)
        if (json_is(gate, "id", json_str(call->pass->transcript.standing, "gate")))
            return gate;
    return jv_null();
}

static bool tool_ask(Call *call, GError **)
{
    Pass *pass = call->pass;
    jv gate = gate_passed(call);
    if (*json_str(gate, "answer"))
        return say(call, "answered", "answer", json_str(gate, "answer"));
    pass->over = !json_has(gate, "") &&
                 gate_ask(pass->task, pass->project->config, json_str(call->arguments, "question"));
    return say(call, "unanswered", "", "");
}

static bool tool_wait(Call *call, GError **error)
{
    Pass *pass = call->pass;
    if (json_has(gate_passed(call), ""))
        return say(call, "waited", "status", json_str(gate_passed(call), "status"));
    auto_jv typed = jv_copy(call->arguments);
    json_set_str(&typed, "message", json_str(call->arguments, "reason"));
    return pass->over = gate_open_for_model(pass->task, pass->project->config, typed, error);
}

/* Says, once in an attempt, what ov-review or ov-merge would hold against the change. That is
 * cheaper than their way round, and a model that knows better need only insist. */
static bool demur(Call *call, GError **error)
{
    Pass *pass = call->pass;
    g_auto(Assessment) found = {};
    if (*json_str(pass->transcript.standing, "demurred") || pass_has_objection(pass))
        return true;
    if (!assess(pass, true, &found, error))
        return false;
    if (!*found.conflicted && !found.lacks_test)
        return true;
    auto_jv entry = jv_object();
    json_set_str(&entry, "set.demurred", pass->snapshot);
    json_set_str(pass->task, "summary", json_str(call->arguments, "summary"));
    return say(call, *found.conflicted ? "conflicted" : "unproved", "files", found.conflicted) &&
           pass_log(pass, "note", entry, error);
}

static bool tool_done(Call *call, GError **error)
{
    Pass *pass = call->pass;
    if (pass_is_planning(pass))
        return subtasks_take(pass, json_str(call->arguments, "summary"), error) &&
               pass_finish(pass, json_str(call->arguments, "summary"), error);
    if (call->after_error)
        return refuse(call, "not_done", error);
    if (!pass_snapshot(pass, error) || !demur(call, error))
        return false;
    /* A model that insists is by then talking of tests, and no longer of its change. */
    bool insists = json_is(pass->transcript.standing, "demurred", pass->snapshot) &&
                   *json_str(*pass->task, "summary");
    return call->result->len ||
           pass_finish(pass, insists ? "" : json_str(call->arguments, "summary"), error);
}

/* The arguments for an extra tool, mended as any call's are. A model may have put them beside
 * `tool`. What cannot be mended goes as it is, for the tool to judge. */
static jv arguments_for(jv tool, jv asked)
{
    auto_jv given = jv_object(), function = jv_object(), draft = jv_object();
    json_update(&given, json_has(asked, "arguments") ? json_peek(asked, "arguments") : asked);
    if (!json_has(asked, "arguments"))
        json_del(&given, "tool");
    json_set_str(&function, "function.name", json_str(tool, "name"));
    json_set(&function, "function.parameters", jv_copy(json_peek(tool, "input_schema")));
    g_autofree char *text = json_dump(given);
    json_set_str(&draft, "name", json_str(tool, "name"));
    json_set_str(&draft, "text", text);
    auto_jv offered = JV_ARRAY(jv_copy(function)), mended = call_from_draft(draft, offered);
    return jv_copy(json_has(mended, "error") ? given : json_peek(mended, "arguments"));
}

static bool tool_use(Call *call, GError **error)
{
    auto_jv tool = toolbox_find(call->toolbox, json_str(call->arguments, "tool"), error);
    if (!json_ok(tool))
        return false;
    g_autofree char *manual = catalogue_describe(tool);
    auto_jv arguments = arguments_for(tool, call->arguments);
    if (!json_len(arguments, "") && json_len(tool, "input_schema.required")) {
        g_string_assign(call->result, manual);
        return true;
    }
    if (*call_intended(call) && !json_bool(tool, "read_only"))
        return refuse(call, "interrupted", error);
    if (!call_intend(call, "call", error))
        return false;
    auto_jv outcome = toolbox_call(call->toolbox, json_str(tool, "name"), arguments, error);
    if (!json_ok(outcome))
        return false;
    if (json_bool(outcome, "failed"))
        return fail(error, "%s\n\n%s", json_str(outcome, "text"), manual);
    g_string_assign(call->result, json_str(outcome, "text"));
    return true;
}

typedef enum { READS, EDITS, MAY_CHANGE } Effect;

typedef struct {
    const char *name;
    const char *subject; /* the argument that says most about a call */
    Effect effect;
    bool (*run)(Call *call, GError **error);
    bool exact; /* to ignore a parameter, such as `append` or `cwd`, could destroy work */
} Tool;

constexpr int USUAL_TOOLS = 7;
static const Tool tools[] = {
    {"read", "path", READS, tool_read, false},
    {"search", "pattern", READS, tool_search, false},
    {"edit", "path", EDITS, tool_edit, false},
    {"write", "path", EDITS, tool_write, true},
    {"run", "command", MAY_CHANGE, tool_run, true},
    {"ask", "question", READS, tool_ask, false},
    {"done", "summary", READS, tool_done, false},
    {"use", "tool", MAY_CHANGE, tool_use, false},
    {"wait", "type", READS, tool_wait, false},
};

jv tools_offered(const Pass *pass, Toolbox *toolbox, bool extras, GError **error)
{
    auto_jv others = extras ? toolbox_list(toolbox, error) : jv_array();
    if (!json_ok(others))
        return jv_invalid();
    jv offered = jv_array();
    for (int i = 0; i < USUAL_TOOLS; i++)
        json_append(&offered, "", prompt_tool(pass->prompts, tools[i].name));
    if (json_len(others, ""))
        json_append(&offered, "", prompt_tool(pass->prompts, "use"));
    if (extras && json_len(pass->project->config, "gates.model_may_set"))
        json_append(&offered, "", prompt_tool(pass->prompts, "wait"));
    return offered;
}

/* A model may call an extra tool by its own name. */
static jv as_offered(jv asked, Toolbox *toolbox)
{
    auto_jv extra = json_bool(asked, "unknown")
                        ? toolbox_find(toolbox, json_str(asked, "name"), nullptr)
                        : jv_invalid();
    if (!json_ok(extra))
        return jv_copy(asked);
    jv call = JV_OBJECT(jv_string("name"), jv_string("use"));
    json_set_str(&call, "arguments.tool", json_str(asked, "name"));
    if (json_len(asked, "arguments"))
        json_set(&call, "arguments.arguments", jv_copy(json_peek(asked, "arguments")));
    return call;
}

static const Tool *tool_named(const char *name)
{
    static const Tool unknown = {.name = "?", .subject = "?"};
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        if (g_str_equal(tools[i].name, name))
            return &tools[i];
    return &unknown;
}

/* The first argument that the tool does not take, unless it is a remark or asks for nothing. */
static const char *stray_argument(const Tool *tool, const Call *call)
{
    auto_jv offered = prompt_tool(call->pass->prompts, tool->name);
    json_each_member(call->arguments, key, value) {
        g_autofree char *text = json_to_text(value);
        if (!json_has(json_peek_member(json_peek(offered, "function.parameters.properties"), key),
                      "") &&
            !g_regex_match_simple(REMARKS, key, G_REGEX_CASELESS, 0) &&
            !g_regex_match_simple(DEFAULTS, text, G_REGEX_CASELESS, 0))
            return key;
    }
    return nullptr;
}

static bool dispatch(const Tool *tool, Call *call, jv asked, GError **error)
{
    if (json_has(asked, "error") || !tool->run)
        return fail(error, "%s",
                    json_has(asked, "error") ? json_str(asked, "error") : "no such tool");
    if (tool->effect == EDITS && pass_is_planning(call->pass))
        return refuse(call, "plan_only", error);
    const char *stray = tool->exact ? stray_argument(tool, call) : nullptr;
    if (stray)
        return say(call, "no_parameter", "name", stray) && fail(error, "%s", call->result->str);
    if (tool->effect != READS)
        pass_touch(call->pass);
    Time began = time_steady();
    bool done = tool->run(call, error);
    json_add(call->pass->task, "usage.tool_secs", (double)(time_steady() - began) / SECOND);
    return done;
}

/* The id of the tree after a call that may have changed it, unless Plan has to undo that. */
static char *tree_after(Call *call, GError **error)
{
    Pass *pass = call->pass;
    const char *commit = pass_snapshot(pass, error);
    if (!commit)
        return nullptr;
    if (pass_is_planning(pass) && !g_str_equal(commit, pass->tree->commit)) {
        g_string_append_printf(call->result, "\n%s", json_str(pass->prompts, "plan_undone"));
        return pass_reset(pass, pass->tree->commit, error) ? g_strdup("") : nullptr;
    }
    return repo_tree_id(pass->repo, commit, error);
}

static bool log_result(Call *call, const Tool *tool, jv asked, bool failed, GError **error)
{
    g_autofree char *tree = tool->effect == MAY_CHANGE ? tree_after(call, error) : g_strdup("");
    /* Before the result is logged, so that a branch that is kept up never lags the transcript. */
    if (!tree || !pass_checkpoint_in_time(call->pass, error))
        return false;
    GString *result = call->result;
    g_autofree char *text = text_clip(result->str, result->len, call->limit + LINE_COLUMNS);
    g_autofree char *mark = progress_mark(asked, text, tree);
    auto_jv entry = JV_OBJECT(jv_string("text"), jv_string(*text ? text : "[Empty.]"));
    json_set_str(&entry, "mark", mark);
    json_set_bool(&entry, "failed", failed);
    json_set(&entry, "seen", jv_copy(call->seen));
    json_set_str(&entry, "set.intent", "");
    json_set_str(&entry, "set.gate", "");
    if (failed || tool->effect == MAY_CHANGE) {
        g_autofree char *what = text_line(json_str(call->arguments, tool->subject), LINE_COLUMNS);
        g_autofree char *how = text_line(failed ? text : strrchr(text, '\n') ?: text, LINE_COLUMNS);
        json_set_printf(&entry, "tried", "%s %s: %s", tool->name, what, how);
    }
    return pass_log(call->pass, "result", entry, error);
}

static void announce(const Pass *pass, jv asked, const Tool *tool)
{
    auto_jv news = JV_OBJECT(jv_string("tool"), jv_string(json_str(asked, "name")));
    pulse_report(news);
    g_autofree char *subject =
        text_line(json_str(json_peek(asked, "arguments"), tool->subject), LINE_COLUMNS);
    event_log(pass->project, EVENT_INFO, *pass->task, "tool", "%s %s", json_str(asked, "name"),
              subject);
}

static bool run_call(Call *call, jv asked, bool *changed, GError **error)
{
    const Tool *tool = tool_named(json_str(asked, "name"));
    if (!json_has(gate_passed(call), ""))
        announce(call->pass, asked, tool);
    g_autoptr(GError) cause = nullptr;
    bool failed = !dispatch(tool, call, asked, &cause);
    if (failed && error_code(cause) != OV_FAILED)
        return fail_as(error, error_code(cause), "%s", cause->message);
    if (failed)
        g_string_printf(call->result, "Error: %s", cause->message);
    call->after_error |= failed;
    *changed |= !failed && tool->effect != READS;
    return call->pass->over || log_result(call, tool, asked, failed, error);
}

bool tools_run(Pass *pass, Toolbox *toolbox, bool *changed, GError **error)
{
    size_t each = MAX(pass_share(pass, RESULT_PARTS, MOST_RESULT), LEAST_RESULT);
    size_t left = pass_share(pass, RESULT_PARTS / 2, G_MAXSIZE);
    Call call = {.pass = pass, .toolbox = toolbox};
    while (json_len(pass->transcript.calls, "") && !pass->over) {
        auto_jv asked = as_offered(json_peek_item(pass->transcript.calls, 0), toolbox);
        g_autoptr(GString) result = g_string_new(nullptr);
        call.arguments = json_peek(asked, "arguments");
        call.limit = CLAMP(left, LEAST_RESULT, each);
        call.result = result;
        call.seen = jv_object();
        bool ran = run_call(&call, asked, changed, error);
        json_clear(&call.seen);
        if (!ran)
            return false;
        left -= MIN(left, result->len);
    }
    *changed &= !call.after_error;
    return true;
}
