/* The conversation with a model that calls tools. Each step follows from the transcript alone, so
 * going on after a crash is no different from going on. */
#include "agent/converse.h"

#include "agent/assess.h"
#include "agent/opening.h"
#include "agent/progress.h"
#include "agent/prompt.h"
#include "agent/subtasks.h"
#include "agent/tools.h"
#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"
#include "task/event.h"
#include "verify/change.h"

#include <string.h>

/* The share of a generation that masking must free, to be worth the server's cache. */
constexpr double MASKING_SHARE = 0.3;
/* Tests that take less are run after every change. */
constexpr Time QUICK_TESTS = 2 * SECOND;

typedef struct {
    Pass *pass;
    Toolbox *toolbox;
    Time next_judging; /* so that slow tests never take more than half of the time */
} Talk;

static bool has_conversation(const Pass *pass)
{
    return json_len(pass->transcript.tools, "") &&
           json_int(pass->transcript.standing, "generation") == json_int(*pass->task, "handoffs");
}

/* What the tests or a reviewer said, less what the model has been told already. */
static char *as_news(const Pass *pass, const char *feedback, size_t limit)
{
    g_autofree char *news =
        transcript_abridge(&pass->transcript, feedback, json_str(pass->prompts, "repeated"));
    return text_clip(news, strlen(news), limit);
}

/* What the model is to do next is the result of the `done` that ended its last phase. */
static bool open_phase(Pass *pass, GError **error)
{
    jv standing = pass->transcript.standing;
    const char *feedback = json_str(standing, "feedback");
    g_autofree char *shown = as_news(pass, feedback, pass_share(pass, 8, 8 * KIB));
    auto_jv values = JV_OBJECT(jv_string("feedback"), jv_string(shown)), entry = jv_object();
    json_set_bool(&values, "untested", json_bool(standing, "untested"));
    json_set_bool(&values, "whole", pass->model->edits == EDITS_WHOLE);
    const char *name = pass_is_planning(pass) ? "plan.md" : *feedback ? "debug.md" : "implement.md";
    g_autofree char *text = prompt_fill(pass->prompts, name, values);
    subtasks_offer(pass, &text);
    json_set_str(&entry, "text", text);
    json_set_str(&entry, "set.phase", pass->phase);
    bool told = pass_log(pass, "phase", entry, error);
    while (told && json_len(pass->transcript.calls, ""))
        told = pass_nudge(pass, "not_run", error);
    return told;
}

static bool tests_can_end(const Pass *pass)
{
    return !pass_is_planning(pass) && !pass_has_objection(pass);
}

/* For when the model has stopped, or has to: what the tests prove is finished all the same. */
static bool finish_if_proved(Pass *pass, GError **error)
{
    g_auto(Assessment) found = {};
    if (tests_can_end(pass) && !assess(pass, false, &found, error))
        return false;
    if (!found.proved || !(found.complete || pass->stuck))
        return true;
    g_clear_pointer(&pass->stuck, g_free);
    return pass_finish(pass, "", error);
}

/* While there are files still to change, the failures in detail would be out of date at once. */
static bool tell_verdict(Pass *pass, const Assessment *found, GError **error)
{
    const char *said = found->complete ? found->verdict.feedback : found->verdict.reason;
    const char *fault = assessment_fails(found) ? said : "";
    const char *nudge = found->proved ? "passing" : "failing";
    g_autofree char *mark = progress_mark(jv_null(), fault, nudge);
    g_autofree char *shown = as_news(pass, fault, pass_share(pass, 14, 2 * KIB));
    g_autofree char *news = prompt_with(pass->prompts, nudge, "reason", shown);
    if (!*news || json_is(pass->transcript.standing, "news", mark))
        return true;
    auto_jv entry = JV_OBJECT(jv_string("text"), jv_string(news));
    json_set_str(&entry, "set.news", mark);
    return pass_log(pass, "tell", entry, error);
}

/* The model's own test shows that some of the request is done, and only it knows if all is. */
static bool has_given_test(const Pass *pass)
{
    return !json_bool(pass->transcript.standing, "all_passed") || task_is_resolution(*pass->task);
}

/* Ends the phase if the tests prove the change, and else saves the model from running them. */
static bool judge_change(Talk *talk, GError **error)
{
    Pass *pass = talk->pass;
    Time began = time_steady();
    if (began < talk->next_judging || !tests_can_end(pass))
        return true;
    g_auto(Assessment) found = {};
    if (!assess(pass, false, &found, error))
        return false;
    GTimeSpan took = time_steady() - began;
    talk->next_judging = took < QUICK_TESTS ? 0 : time_steady() + took;
    return found.proved && found.complete && has_given_test(pass)
               ? pass_finish(pass, "", error)
               : tell_verdict(pass, &found, error);
}

static bool run_calls(Talk *talk, GError **error)
{
    Pass *pass = talk->pass;
    bool changed = false;
    if (!tools_run(pass, talk->toolbox, &changed, error))
        return false;
    auto_jv idle = JV_OBJECT(jv_string("tool"), jv_string(""));
    pulse_report(idle);
    return pass->over || !changed || judge_change(talk, error);
}

/* Masks old output, all in one batch, if that makes enough room. */
static bool mask(Pass *pass, bool *masked, GError **error)
{
    const Transcript *transcript = &pass->transcript;
    const char *stub = json_str(pass->prompts, "masked");
    for (int turns_kept = 2; turns_kept && !*masked; turns_kept--) {
        int end = transcript_reply(transcript, turns_kept - 1);
        auto_jv messages = transcript_masked(transcript, end, stub);
        if (json_equal(messages, transcript->messages) ||
            pass_tokens(pass, messages, transcript->tools) >
                pass_threshold(pass) * (1 - MASKING_SHARE))
            continue;
        auto_jv entry =
            JV_OBJECT(jv_string("before"), jv_number(end), jv_string("text"), jv_string(stub));
        if (!(*masked = pass_log(pass, "mask", entry, error)))
            return false;
    }
    return true;
}

static bool make_room(Talk *talk, GError **error)
{
    Pass *pass = talk->pass;
    if (transcript_reply(&pass->transcript, 0)) {
        bool masked = false;
        if (!mask(pass, &masked, error))
            return false;
        if (!masked)
            json_set_bool(pass->task, "handoff_due", pass->over = true);
        return true;
    }
    if (json_int(pass->transcript.standing, "window") > pass->model->window)
        return opening_begin(pass, talk->toolbox, error);
    pass->hopeless = true;
    pass_give_up(pass,
                 "the request does not fit the model's window of %d tokens (shorten it, or "
                 "give the server a larger context)",
                 pass->model->window);
    return true;
}

static bool drop_extra_tools(Talk *talk, GError **error)
{
    Pass *pass = talk->pass;
    auto_jv entry =
        JV_OBJECT(jv_string("tools"), tools_offered(pass, talk->toolbox, false, nullptr));
    if (json_equal(json_peek(entry, "tools"), pass->transcript.tools))
        return fail_as(error, OV_LATER,
                       "the model server refuses the schemas in prompts/tools.yaml");
    event_log(pass->project, EVENT_WARN, *pass->task, "tools",
              "the model server refuses the extra tools, and so the task goes on without them");
    return pass_log(pass, "note", entry, error);
}

static bool ask_model(Talk *talk, GError **error)
{
    static const char *const nudges[] = {
        [REPLY_CUT] = "cut", [REPLY_RUNAWAY] = "runaway", [REPLY_GARBLED] = "garbled.md"};
    Pass *pass = talk->pass;
    g_autofree char *names = prompt_one_of(pass->transcript.tools, "function.name");
    g_autofree char *grammar = prompt_with(pass->prompts, "calls.gbnf", "names", names);
    Chat chat = {pass->phase, pass->transcript.messages, pass->transcript.tools, .grammar = grammar,
                 .seed = pass_seed(pass)};
    g_auto(Reply) reply = {};
    if (!pass_chat(pass, &chat, &reply, error))
        return false;
    if (reply.end == REPLY_OVERFLOW)
        return make_room(talk, error);
    if (reply.end == REPLY_BAD_TOOLS)
        return drop_extra_tools(talk, error);

    auto_jv entry = JV_OBJECT(jv_string("message"), jv_copy(reply.message));
    json_set(&entry, "calls", jv_copy(reply.calls));
    json_set_num(&entry, "set.tokens", reply.prompt_tokens + reply.completion_tokens);
    if (!json_len(reply.calls, ""))
        json_set_str(&entry, "mark", "idle");
    if (!pass_log(pass, "reply", entry, error) ||
        !(json_len(reply.calls, "") ? run_calls(talk, error) : finish_if_proved(pass, error)))
        return false;
    const char *nudge = nudges[reply.end] ?: json_len(reply.calls, "") ? nullptr : "idle";
    return pass->over || !nudge || pass_nudge(pass, nudge, error);
}

static bool take_turn(Talk *talk, GError **error)
{
    Pass *pass = talk->pass;
    const Transcript *transcript = &pass->transcript;
    g_autofree char *limit = progress_limit(pass);
    if (limit) {
        pass_give_up(pass, "%s", limit);
        return true;
    }
    if (transcript_reply(transcript, 0) &&
        pass_tokens(pass, transcript->messages, transcript->tools) >= pass_threshold(pass))
        return make_room(talk, error);
    return progress_check_loop(pass, error) && (pass->stuck || ask_model(talk, error));
}

static bool take_step(Talk *talk, GError **error)
{
    Pass *pass = talk->pass;
    const Transcript *transcript = &pass->transcript;
    if (!has_conversation(pass))
        return opening_begin(pass, talk->toolbox, error);
    if (!json_is(transcript->standing, "phase", pass->phase))
        return open_phase(pass, error);
    if (json_len(transcript->calls, ""))
        return run_calls(talk, error);
    if (transcript_reply(transcript, 0) == json_len(transcript->messages, "") - 1)
        return pass_nudge(pass, "idle", error);
    return take_turn(talk, error);
}

bool converse(Pass *pass, GError **error)
{
    g_autoptr(Toolbox) toolbox =
        toolbox_new(pass->project, *pass->task, pass->tree->path, !pass_is_planning(pass));
    GTimeSpan tests = json_int(pass->transcript.standing, "test_usecs");
    Talk talk = {pass, toolbox, tests < QUICK_TESTS ? 0 : time_steady() + tests};
    while (!pass->over && !pass->stuck)
        if (!pulse(true, error) || !take_step(&talk, error))
            return false;
    return pass->over || finish_if_proved(pass, error);
}
