/* Spans, from events. */
#include "trace/span.h"

#include "base/process.h"
#include "task/record.h"

constexpr int TRACE_DIGITS = 32;
constexpr int SPAN_DIGITS = 16;

/* The spans of one task that are under way, in `begun`: task, phase and tool. Its `mark` is when
 * the last phase began or evaluation ended, and so when the next evaluation began. */
typedef struct {
    jv begun;
    jv event;
    Time now;
    jv *spans;
} Step;

static void set_id(jv *span, const char *key, int digits)
{
    g_autofree char *seed =
        g_strdup_printf("%s %s %s %lld", key, json_str(*span, "task"), json_str(*span, "kind"),
                        (long long)json_int(*span, "start"));
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
    json_set_printf(span, key, "%.*s", digits, digest);
}

/* Attributes have dots in their names, which a path would take apart. */
static void annotate(jv *span, const char *group, const char *name, jv value)
{
    if (!json_has(value, ""))
        return;
    jv members = json_detach(span, group);
    json_set_member(&members, name, jv_copy(value));
    json_set(span, group, members);
}

/* `pairs` are an attribute's name and then the path of its value in `source`. */
static void annotate_from(jv *span, const char *group, jv source, const char *const *pairs)
{
    for (; *pairs; pairs += 2)
        annotate(span, group, pairs[0], json_peek(source, pairs[1]));
}

static void annotate_text(jv *span, const char *name, const char *text)
{
    auto_jv value = jv_string(text);
    annotate(span, "attributes", name, value);
}

/* As OpenTelemetry's conventions for generative AI have it: "OPERATION SUBJECT". */
static jv span_new(const Step *step, jv parent, const char *kind, Time start, const char *operation,
                   const char *subject)
{
    jv span = JV_OBJECT(jv_string("kind"), jv_string(kind));
    json_set_str(&span, "task", json_str(step->event, "task"));
    json_set_printf(&span, "name", "%s%s%s", operation, *operation ? " " : "", subject);
    json_set_num(&span, "start", (double)start);
    set_id(&span, "id", SPAN_DIGITS);
    set_id(&span, "trace", TRACE_DIGITS);
    if (json_has(parent, "id")) {
        json_set_str(&span, "trace", json_str(parent, "trace"));
        json_set_str(&span, "parent", json_str(parent, "id"));
    }
    json_set_str(&span, "session",
                 json_str(parent, "session")[0] ? json_str(parent, "session")
                                                : json_str(span, "task"));
    annotate_from(&span, "attributes", span, ARGV("overseer.task.id", "task"));
    annotate_text(&span, "session.id", json_str(span, "session"));
    annotate_text(&span, "overseer.span.kind", kind);
    if (g_strv_contains(ARGV("invoke_agent", "chat", "execute_tool"), operation))
        annotate_text(&span, "gen_ai.operation.name", operation);
    return span;
}

/* The innermost of a task's spans that can have others in it. */
static jv inside(jv begun)
{
    return json_peek(begun, json_has(begun, "phase") ? "phase" : "task");
}

/* Takes over `span`. */
static void emit(Step *step, jv span, Time end)
{
    json_set_num(&span, "end", (double)MAX(end, json_int(span, "start")));
    json_append(step->spans, "", span);
}

static void finish(Step *step, const char *kind, Time end)
{
    if (json_has(step->begun, kind))
        emit(step, jv_copy(json_peek(step->begun, kind)), end);
    json_del(&step->begun, kind);
}

static Time start_by(const Step *step, const char *secs)
{
    double span = json_num(step->event, secs) * SECOND;
    return span > 0 && span < (double)step->now ? step->now - (Time)span : step->now;
}

static void begin_task(Step *step, jv parent)
{
    jv span =
        span_new(step, inside(parent), "task", start_by(step, "usage.model_secs"), "invoke_agent",
                 json_has(step->event, "parent_task_id") ? "subtask" : "task");
    annotate_text(&span, "gen_ai.provider.name", "overseer");
    annotate_text(&span, "gen_ai.agent.name", "overseer");
    json_set(&step->begun, "task", span);
}

/* A task's totals are not under gen_ai, or a collector would add them to those of its chats. */
static void end_task(Step *step)
{
    jv span = jv_copy(json_peek(step->begun, "task"));
    annotate_from(&span, "attributes", step->event,
                  ARGV("overseer.task.state", "state", "overseer.task.commit", "commit",
                       "overseer.task.proved", "verdict.proved", "overseer.usage.requests",
                       "usage.requests", "overseer.usage.input_tokens", "usage.prompt_tokens",
                       "overseer.usage.output_tokens", "usage.completion_tokens",
                       "overseer.usage.cost", "usage.cost"));
    annotate_from(&span, "content", step->event,
                  ARGV("overseer.task.title", "title", "langfuse.observation.input", "title",
                       "overseer.task.error", "error"));
    if (json_is(step->event, "state", "failed"))
        json_set_str(&span, "error", "task_failed");
    emit(step, span, step->now);
    json_assign(&step->begun, jv_null());
}

static void take_state(Step *step)
{
    const char *state = json_str(step->event, "state");
    bool ends = states[state_named(state)].finished || json_is(step->event, "type", "removed");
    if (!ends && json_is(step->begun, "phase.name", state))
        return;
    finish(step, "phase", step->now);
    if (ends)
        return end_task(step);
    json_set(&step->begun, "phase",
             span_new(step, inside(step->begun), "phase", step->now, "", state));
    json_set_num(&step->begun, "mark", (double)step->now);
}

static void take_chat(Step *step)
{
    jv span = span_new(step, inside(step->begun), "chat", start_by(step, "usage.model_secs"),
                       "chat", json_str(step->event, "model"));
    json_set_str(&span, "phase", json_str(step->event, "phase"));
    annotate_text(&span, "gen_ai.provider.name", "openai"); /* the protocol, whoever serves it */
    annotate_from(&span, "attributes", step->event,
                  ARGV("gen_ai.request.model", "model", "overseer.phase", "phase",
                       "gen_ai.usage.input_tokens", "usage.prompt_tokens",
                       "gen_ai.usage.cache_read.input_tokens", "usage.cached_tokens",
                       "gen_ai.usage.output_tokens", "usage.completion_tokens", "gen_ai.usage.cost",
                       "usage.cost"));
    emit(step, span, step->now);
}

/* The message is the tool's name, and then its subject. */
static void take_tool(Step *step)
{
    g_auto(GStrv) words = g_strsplit(json_str(step->event, "message"), " ", 2);
    const char *name = *words ?: "";
    jv span = span_new(step, inside(step->begun), "tool", step->now, "execute_tool", name);
    annotate_text(&span, "gen_ai.tool.name", name);
    json_set(&step->begun, "tool", span);
}

static void take_evaluation(Step *step)
{
    jv event = step->event;
    bool of_tests = json_is(event, "type", "verdict");
    Time start = json_has(event, "secs") ? start_by(step, "secs")
                                         : json_int(step->begun, "mark") ?: step->now;
    const char *subject = of_tests                           ? "tests"
                          : json_is(event, "type", "review") ? "review"
                                                             : "subtasks";
    jv span = span_new(step, inside(step->begun), "evaluation", start, "evaluation", subject);
    annotate_text(&span, "langfuse.observation.type", "evaluator");
    annotate_from(&span, "attributes", event,
                  ARGV("overseer.passed", "verdict.passed", "overseer.proved", "verdict.proved",
                       "overseer.outcome", "outcome", "overseer.round", "round"));
    annotate_from(&span, "content", event, ARGV("langfuse.observation.output", "message"));
    emit(step, span, step->now);
    json_set_num(&step->begun, "mark", (double)step->now);
}

typedef void Taker(Step *step);

static Taker *taker_of(jv event)
{
    static const struct {
        const char *type;
        Taker *take;
    } takers[] = {
        {"chat", take_chat},
        {"tool", take_tool},
        {"verdict", take_evaluation},
        {"review", take_evaluation},
        {"evaluation", take_evaluation},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(takers); i++)
        if (json_is(event, "type", takers[i].type))
            return takers[i].take;
    return state_named(json_str(event, "state")) != TASK_UNKNOWN ? take_state : nullptr;
}

/* Takes over `begun`, and gives it as it is after the event. */
static jv advance(jv begun, jv parent, jv event, jv *spans)
{
    Step step = {begun, event, json_time(event, "time"), spans};
    Taker *take = taker_of(event);
    if (!json_has(begun, ""))
        begin_task(&step, parent);
    finish(&step, "tool", take == take_chat ? start_by(&step, "usage.model_secs") : step.now);
    take(&step);
    return step.begun;
}

/* Most of a long queue is pending, and of such a task we keep only since when. */
static jv begun_of(jv open, const char *task)
{
    jv kept = json_peek_member(open, task);
    if (json_kind(kept, "") != JV_KIND_STRING)
        return jv_copy(kept);
    auto_jv added = JV_OBJECT(jv_string("task"), jv_string(task), jv_string("time"), jv_copy(kept),
                              jv_string("state"), jv_string("pending"));
    return advance(jv_null(), jv_null(), added, nullptr);
}

void spans_take(jv *open, jv event, jv *spans)
{
    const char *task = json_str(event, "task");
    bool is_new = !json_has(json_peek_member(*open, task), "");
    bool is_over = states[state_named(json_str(event, "state"))].finished;
    if (!taker_of(event) || !*task || !json_time(event, "time") || (is_over && is_new))
        return;
    if (is_new && json_is(event, "type", "added") && json_is(event, "state", "pending") &&
        !json_has(event, "parent_task_id"))
        return json_set_member(open, task, jv_string(json_str(event, "time")));
    auto_jv parent = is_new ? begun_of(*open, json_str(event, "parent_task_id")) : jv_null();
    jv begun = advance(begun_of(*open, task), parent, event, spans);
    if (json_has(begun, ""))
        json_set_member(open, task, begun);
    else
        json_del_member(open, task);
}

jv spans_open_since(jv open, Time since)
{
    jv recent = jv_object();
    json_each_member(open, task, begun)
        if ((json_time(begun, "") ?: json_int(inside(begun), "start")) >= since)
            json_set_member(&recent, task, jv_copy(begun));
    return recent;
}
