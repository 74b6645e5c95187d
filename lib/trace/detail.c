/* What the transcripts add to spans. Reading them afterwards costs a task nothing. */
#include "trace/span.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "task/record.h"

#include <string.h>

constexpr size_t TEXT_LIMIT = 32 * KIB;

/* The entries, with their `time` as a number, and with their words only for `content`. */
static jv read_transcript(const Project *project, const char *id, bool content)
{
    g_autofree char *path = g_build_filename(project->workspaces, id, "transcript.jsonl", nullptr);
    g_autoptr(GString) text = task_id_is_valid(id) ? file_read(path, 256 * MIB, nullptr) : nullptr;
    g_auto(GStrv) lines = g_strsplit_set(text ? text->str : "", "\n", -1);
    jv entries = jv_array();
    for (char **line = lines; *line; line++) {
        auto_jv entry = json_parse(*line, -1, nullptr);
        if (!json_has(entry, "type"))
            continue;
        jv kept = content ? jv_copy(entry) : jv_object();
        json_copy_members(&kept, entry, ARGV("type", "failed"));
        json_set_num(&kept, "time", (double)json_time(entry, "time"));
        json_append(&entries, "", kept);
    }
    return entries;
}

static bool is_reply(jv entry)
{
    return json_is(entry, "type", "reply") || json_is(entry, "type", "sample");
}

static bool is_result(jv entry)
{
    return json_is(entry, "type", "result");
}

/* The index of the first such entry from that time on; past the end if there is none. */
static int find_from(jv entries, Time time, bool (*is_such)(jv entry))
{
    json_each(entries, entry)
        if (json_int(entry, "time") >= time && is_such(entry))
            return entry_index;
    return json_len(entries, "");
}

/* -1 if there is none. */
static int reply_before(jv entries, int index)
{
    do
        index--;
    while (index >= 0 && !is_reply(json_peek_item(entries, index)));
    return index;
}

static jv clipped(const char *text)
{
    g_autofree char *kept = text_clip(text, strlen(text), TEXT_LIMIT);
    return jv_string(kept);
}

/* Takes over `value`. */
static void set_content(jv *span, const char *name, jv value)
{
    g_autofree char *text = json_to_text(value);
    jv content = jv_object();
    json_set_member(&content, name, jv_string(text));
    json_update(&content, json_peek(*span, "content"));
    json_set(span, "content", content);
    json_clear(&value);
}

static void detail_tool(jv *span, jv entries, bool content)
{
    int index = find_from(entries, json_int(*span, "start"), is_result), call = 0;
    jv result = json_peek_item(entries, index);
    if (!is_result(result) || json_int(result, "time") > json_int(*span, "end"))
        return;
    json_set_num(span, "end", json_num(result, "time"));
    if (json_bool(result, "failed"))
        json_set_str(span, "error", "tool_failed");
    if (!content)
        return;
    int reply = reply_before(entries, index);
    for (int i = reply + 1; i < index; i++)
        call += is_result(json_peek_item(entries, i));
    jv asked = json_peek_item(json_peek(json_peek_item(entries, MAX(reply, 0)), "calls"), call);
    g_autofree char *arguments = json_dump(json_peek(asked, "arguments"));
    set_content(span, "gen_ai.tool.call.arguments", clipped(arguments));
    set_content(span, "gen_ai.tool.call.result", clipped(json_str(result, "text")));
}

static jv message_new(const char *role, const char *text)
{
    jv message = JV_OBJECT(jv_string("role"), jv_string(role), jv_string("parts"), jv_array());
    if (*text)
        json_append(
            &message, "parts",
            JV_OBJECT(jv_string("type"), jv_string("text"), jv_string("content"), clipped(text)));
    return message;
}

/* The input is what was new to the model: the conversation only ever grows. */
static void detail_chat(jv *span, jv entries)
{
    int index = find_from(entries, json_int(*span, "end"), is_reply);
    jv reply = json_peek_item(entries, index);
    if (!is_reply(reply) ||
        !g_strv_contains(ARGV("plan", "implement", "debug"), json_str(*span, "phase")))
        return;
    jv input = jv_array();
    for (int i = reply_before(entries, index) + 1; i < index; i++) {
        jv entry = json_peek_item(entries, i);
        json_each(json_peek(entry, "messages"), message)
            json_append(&input, "",
                        message_new(json_str(message, "role"), json_str(message, "content")));
        if (g_strv_contains(ARGV("result", "phase", "tell"), json_str(entry, "type")))
            json_append(&input, "",
                        message_new(is_result(entry) ? "tool" : "user", json_str(entry, "text")));
    }
    jv output = message_new("assistant",
                            json_str(reply, json_has(reply, "text") ? "text" : "message.content"));
    json_each(json_peek(reply, "calls"), call) {
        jv part = JV_OBJECT(jv_string("type"), jv_string("tool_call"));
        g_autofree char *arguments = json_dump(json_peek(call, "arguments"));
        json_update(&part, call);
        if (strlen(arguments) > TEXT_LIMIT)
            json_set(&part, "arguments", clipped(arguments));
        json_append(&output, "parts", part);
    }
    set_content(span, "gen_ai.input.messages", input);
    set_content(span, "gen_ai.output.messages", JV_ARRAY(output));
}

jv spans_detail(const Project *project, jv spans, bool content)
{
    auto_jv transcripts = jv_object();
    jv detailed = jv_array();
    json_each(spans, plain) {
        jv span = jv_copy(plain);
        const char *task = json_str(plain, "task");
        bool is_tool = json_is(plain, "kind", "tool");
        bool is_chat = content && json_is(plain, "kind", "chat");
        if ((is_tool || is_chat) && !json_has(json_peek_member(transcripts, task), ""))
            json_set_member(&transcripts, task, read_transcript(project, task, content));
        if (is_tool)
            detail_tool(&span, json_peek_member(transcripts, task), content);
        if (is_chat)
            detail_chat(&span, json_peek_member(transcripts, task));
        json_append(&detailed, "", span);
    }
    return detailed;
}
