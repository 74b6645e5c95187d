/* Handoffs. The facts come from the transcript and from git; the model only adds its notes, and a
 * handoff does without those if it must. */
#include "agent/handoff.h"

#include "agent/notes.h"
#include "agent/prompt.h"
#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"
#include "base/yaml.h"
#include "task/event.h"
#include "verify/verdict.h"

#include <string.h>

constexpr int NOTES_TOKENS = 600; /* or a sixteenth of the window */
constexpr int MOST_NOTES_TOKENS = 2000;
constexpr int LEAST_NOTES_TOKENS = 150;
constexpr int TRIES_KEPT = 8;
constexpr int REMARK_BYTES = 1000;
constexpr int MOST_STALLS = 3;

jv handoff_read(const Pass *pass)
{
    g_autofree char *path = project_workspace(pass->project, *pass->task, "handoff.yaml");
    g_auto(Origin) origin = {.name = project_relative(pass->project, path)};
    g_autoptr(GError) fault = nullptr;
    auto_jv handoff = file_exists(path) ? yaml_read_file(path, &origin, &fault) : jv_null();
    if (fault)
        event_log(pass->project, EVENT_WARN, *pass->task, "handoff", "%s", fault->message);
    bool current = !fault && json_int(handoff, "round") == json_int(*pass->task, "round");
    /* One that was written by hand before any work has nothing to hand on. */
    bool early = json_has(handoff, "entries") && !json_int(handoff, "entries") &&
                 !json_int(*pass->task, "handoffs");
    return current && !early ? jv_copy(handoff) : jv_null();
}

/* A text, or the items of a list, each after `bullet` and with `separator` between them. */
static char *as_text(jv value, const char *bullet, const char *separator)
{
    if (jv_get_kind(value) != JV_KIND_ARRAY)
        return json_has(value, "") ? json_to_text(value) : g_strdup("");
    GString *text = g_string_new(nullptr);
    json_each(value, item) {
        g_autofree char *line = json_to_text(item);
        g_string_append_printf(text, "%s%s%s", item_index ? separator : "", bullet, line);
    }
    return g_string_free(text, false);
}

/* The newest of the notes that fit, each of them whole. */
static char *newest_notes(jv notes, size_t room, bool *all)
{
    int count = json_len(notes, ""), first = count;
    for (size_t used = 0; first > 0; first--) {
        g_autofree char *note = json_to_text(json_peek_item(notes, first - 1));
        if ((used += strlen(note) + strlen("- \n")) > room)
            break;
    }
    *all &= first == 0;
    auto_jv kept = first && jv_get_kind(notes) == JV_KIND_ARRAY
                       ? jv_array_slice(jv_copy(notes), first, count)
                       : jv_copy(notes);
    return as_text(kept, "- ", "\n");
}

char *handoff_show(const Pass *pass, jv handoff, size_t room)
{
    static const struct {
        const char *key;
        int parts; /* of the window, one of which it may fill */
        bool bullets;
        bool noted; /* by the model, and so not to be had again in any other way */
    } shown[] = {
        {"summary", 16, true, true},  {"next_steps", 30, true, true},
        {"blockers", 60, true, true}, {"files_read", 30, false, false},
        {"tried", 40, true, false},   {"files_modified", 60, false, false},
        {"diff", 20, false, false},   {"failing_test", 20, false, false},
    };
    if (!json_has(handoff, ""))
        return g_strdup("");
    auto_jv values = jv_object();
    bool all = true;
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
        g_autofree char *text =
            as_text(json_peek(handoff, shown[i].key), shown[i].bullets ? "- " : "",
                    shown[i].bullets ? "\n" : ", ");
        size_t share = room == G_MAXSIZE ? room : pass_share(pass, shown[i].parts, 16 * KIB);
        g_autofree char *kept = text_clip(text, strlen(text), share);
        json_set_str(&values, shown[i].key, kept);
        all &= !shown[i].noted || strlen(text) <= share;
        room -= room == G_MAXSIZE ? 0 : MIN(room, strlen(kept));
    }
    g_autofree char *known = newest_notes(json_peek(handoff, "key_learnings"),
                                          MAX(room, pass_share(pass, 7, 16 * KIB)), &all);
    json_set_str(&values, "key_learnings", known);
    json_set_str(&values, "rest", all ? "" : HANDOFF_PATH);
    /* Debug is told the feedback anyway. */
    if (json_is(handoff, "failing_test", json_str(pass->transcript.standing, "feedback")))
        json_set_str(&values, "failing_test", "");
    return prompt_fill(pass->prompts, "successor.md", values);
}

/* The conversation and our question, with as little masked as leaves room for an answer. */
static jv question_for(const Pass *pass)
{
    const Transcript *transcript = &pass->transcript;
    g_autofree char *question = prompt_fill(pass->prompts, "handoff.md", jv_null());
    for (int end = 0; end <= transcript_reply(transcript, 0); end++) {
        auto_jv messages = transcript_masked(transcript, end, json_str(pass->prompts, "masked"));
        json_append(&messages, "", chat_message("user", question));
        if (pass_tokens(pass, messages, transcript->tools) + LEAST_NOTES_TOKENS <=
            pass->model->window)
            return jv_copy(messages);
    }
    return jv_null();
}

static bool chat_for_notes(Pass *pass, Reply *reply, GError **error)
{
    if (!(pass->model = model_choose(pass->project, *pass->task, "handoff", error)))
        return false;
    auto_jv messages = question_for(pass);
    Chat chat = {"handoff", messages, pass->transcript.tools, .no_calls = true,
                 .max_tokens = CLAMP(pass->model->window / 16, NOTES_TOKENS, MOST_NOTES_TOKENS)};
    return json_has(messages, "") && model_chat(pass->model, pass->task, &chat, reply, error);
}

/* The model's notes, marked `whole` if it finished them; or null. The only error is OV_STOPPED. */
static jv ask_for_notes(Pass *pass, GError **error)
{
    g_autoptr(GError) cause = nullptr;
    g_auto(Reply) reply = {};
    if (transcript_reply(&pass->transcript, 0) && chat_for_notes(pass, &reply, &cause)) {
        /* Some servers let it call `done` all the same. */
        const char *summary = json_str(json_peek_item(reply.calls, 0), "arguments.summary");
        g_autofree char *text = g_strjoin("\n", reply.content, summary, nullptr);
        jv notes = notes_read(text);
        json_set_bool(&notes, "whole", reply.end == REPLY_WHOLE);
        return notes;
    }
    if (!cause || error_code(cause) != OV_STOPPED)
        return jv_null();
    g_propagate_error(error, g_steal_pointer(&cause));
    return jv_invalid();
}

/* Adds a text, or the items of a list, to the list at `key`, but for those that it has. */
static void gather(jv *handoff, const char *key, jv value)
{
    auto_jv items = jv_get_kind(value) == JV_KIND_ARRAY ? jv_copy(value) : JV_ARRAY(jv_copy(value));
    json_each(items, item) {
        g_autofree char *text = as_text(item, "", ", ");
        if (*text && !json_lists(*handoff, key, text))
            json_append(handoff, key, jv_string(text));
    }
}

/* What the model said along the way stands in for the learnings that it did not list. */
static void gather_remarks(const Pass *pass, jv *handoff)
{
    json_each(pass->transcript.messages, message) {
        const char *content = json_str(message, "content");
        if (!json_is(message, "role", "assistant") || g_str_equal(content, REPLY_NOTHING))
            continue;
        g_autofree char *remark = g_strstrip(text_clip(content, strlen(content), REMARK_BYTES));
        auto_jv item = jv_string(remark);
        gather(handoff, "key_learnings", item);
    }
}

static void add_notes(const Pass *pass, jv *handoff, jv last, jv notes)
{
    g_autofree char *summary =
        as_text(json_peek(json_has(notes, "summary") ? notes : last, "summary"), "", " ");
    json_set_str(handoff, "summary", summary);
    gather(handoff, "next_steps", json_peek(notes, "next_steps"));
    gather(handoff, "blockers", json_peek(notes, "blockers"));
    gather(handoff, "key_learnings", json_peek(last, "key_learnings"));
    gather(handoff, "key_learnings", json_peek(notes, "key_learnings"));
    if (json_has(notes, "key_learnings") && json_bool(notes, "whole"))
        return;
    if (!json_is(last, "summary", summary))
        gather(handoff, "key_learnings", json_peek(last, "summary"));
    gather_remarks(pass, handoff);
}

/* What the model never got to answer, it does not know. */
static void add_reading(const Transcript *transcript, jv *handoff, jv last)
{
    jv earlier = json_peek(last, "files_read");
    json_each(earlier, item) {
        g_auto(GStrv) parts = g_strsplit(json_str(item, ""), " (", 2);
        if (*parts && !json_has(json_peek_member(transcript->answered, *parts), ""))
            gather(handoff, "files_read", item);
    }
    json_each_member(transcript->answered, path, file) {
        int lines = (int)json_int(file, "lines");
        auto_jv item = lines == G_MAXINT ? jv_string(path)
                       : lines           ? jv_string_fmt("%s (to line %d)", path, lines)
                                         : jv_string_fmt("%s (in part)", path);
        gather(handoff, "files_read", item);
    }
}

static void add_tries(const Transcript *transcript, jv *handoff, jv last)
{
    gather(handoff, "tried", json_peek(last, "tried"));
    gather(handoff, "tried", transcript->tried);
    int count = json_len(*handoff, "tried");
    json_set(
        handoff, "tried",
        jv_array_slice(jv_copy(json_peek(*handoff, "tried")), MAX(count - TRIES_KEPT, 0), count));
}

/* What fails at the head, from the cache as a rule. A handoff can do without it. */
static char *failing_test(Pass *pass, bool changed)
{
    const char *feedback = json_str(pass->transcript.standing, "feedback");
    if (*feedback || *json_str(*pass->task, "feedback"))
        return g_strdup(*feedback ? feedback : json_str(*pass->task, "feedback"));
    if (!changed)
        return verdict_baseline(pass->repo, *pass->task, nullptr);
    g_auto(Verdict) verdict = {};
    verdict_judge(pass->repo, *pass->task, json_str(*pass->task, "head"), &verdict, nullptr);
    return g_steal_pointer(&verdict.feedback);
}

static bool add_change(Pass *pass, jv *handoff, GError **error)
{
    const char *base = json_str(*pass->task, "base"), *head = json_str(*pass->task, "head");
    if (!*base || !*head) {
        json_set_str(handoff, "failing_test", json_str(*pass->task, "feedback"));
        return true;
    }
    if (!(pass->repo = repo_open(pass->project, error)))
        return false;
    auto_jv changed = pass_changed(pass, base, head, error);
    g_autofree char *diff =
        json_ok(changed) ? repo_diff_text(pass->repo, base, head, 16 * KIB, error) : nullptr;
    if (!diff)
        return false;
    g_autofree char *failing = failing_test(pass, json_len(changed, ""));
    gather(handoff, "files_modified", changed);
    json_set_str(handoff, "diff", diff);
    json_set_str(handoff, "failing_test", failing ?: "");
    return true;
}

static jv new_handoff(const Pass *pass)
{
    jv task = *pass->task, handoff = jv_object();
    g_autofree char *request = task_request(task), *plan = pass_plan(pass);
    json_set_str(&handoff, "task_id", task_id(task));
    json_set_num(&handoff, "generation", json_num(task, "handoffs"));
    json_set_num(&handoff, "tokens_used", json_num(pass->transcript.standing, "tokens"));
    json_set_str(&handoff, "summary", "");
    for (const char *const *key =
             ARGV("next_steps", "key_learnings", "files_modified", "files_read", "tried");
         *key; key++)
        json_set(&handoff, *key, jv_array());
    json_set_time(&handoff, "timestamp", time_now());
    json_set_num(&handoff, "round", json_num(task, "round"));
    json_set_num(&handoff, "entries", pass->transcript.length);
    json_set_str(&handoff, "phase", json_str(task, "phase"));
    json_set_str(&handoff, "request", request);
    json_set_str(&handoff, "plan", plan);
    return handoff;
}

/* The handoff for the transcript as it is, which is written unless that has been done. */
static jv make_handoff(Pass *pass, GError **error)
{
    auto_jv last = handoff_read(pass), handoff = new_handoff(pass);
    bool same_generation = json_has(last, "entries") &&
                           json_int(last, "generation") == json_int(handoff, "generation");
    if (same_generation && pass->transcript.length &&
        json_int(last, "entries") == pass->transcript.length)
        return jv_copy(last);
    auto_jv notes = ask_for_notes(pass, error);
    if (!json_ok(notes) || !add_change(pass, &handoff, error) || !pulse(true, error))
        return jv_invalid();
    add_notes(pass, &handoff, last, notes);
    add_reading(&pass->transcript, &handoff, last);
    add_tries(&pass->transcript, &handoff, last);
    bool moved = pass->transcript.novel || !json_is(last, "diff", json_str(handoff, "diff"));
    json_set_num(&handoff, "stalls", moved ? 0 : json_num(last, "stalls") + !same_generation);

    g_autofree char *path = project_workspace(pass->project, *pass->task, "handoff.yaml");
    g_autofree char *text = yaml_write(handoff);
    return file_write(path, text, -1, error) ? jv_copy(handoff) : jv_invalid();
}

char *handoff_by_hand(const Project *project, jv task, GError **error)
{
    auto_jv record = jv_copy(task), handoff = jv_invalid();
    g_auto(Pass) pass = {};
    if (!pass_begin(&pass, project, &record, error) ||
        !json_assign(&handoff, make_handoff(&pass, error)))
        return nullptr;
    return yaml_write(handoff);
}

static bool wants(jv task)
{
    return json_bool(task, "handoff_due") && !states[task_state(task)].finished;
}

static bool work(const Project *project, jv *task, jv *, GError **error)
{
    g_auto(Pass) pass = {};
    auto_jv news = JV_OBJECT(jv_string("phase"), jv_string("handoff")), handoff = jv_invalid();
    pulse_report(news);
    if (!pass_begin(&pass, project, task, error))
        return false;
    json_del(task, "handoff_due");
    gint64 made =
        json_int(*task, "handoffs") - json_int(pass.transcript.standing, "before.handoffs");
    if (made >= pass_setting(&pass, "workers.max_handoffs"))
        return fail(error,
                    "not finished within %d handoffs (split the request, give the model a larger "
                    "window, or raise workers.max_handoffs)",
                    (int)made);
    if (!json_assign(&handoff, make_handoff(&pass, error)))
        return false;
    json_add(task, "handoffs", 1);
    event_log(project, EVENT_INFO, *task, "handoff", "handoff %d, at %d tokens",
              (int)json_int(*task, "handoffs"), (int)json_int(handoff, "tokens_used"));
    return json_int(handoff, "stalls") < MOST_STALLS ||
           fail(error,
                "%d handoffs in a row changed nothing and read nothing new (give the model a "
                "larger window, or split the request)",
                MOST_STALLS);
}

const Stage handoff_stage = {.wants = wants, .work = work};
