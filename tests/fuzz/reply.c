/* All that reads a model server's answer: events, chunks, errors, dialects, literals and marks. */
#include "fuzz.h"

#include "model/literal.h"
#include "model/marks.h"
#include "model/prompt.h"
#include "model/reply.h"
#include "model/server.h"

#include <string.h>

static const char offered[] =
    "[{function: {name: 'write', parameters: {required: ['path', 'content'],"
    "  properties: {path: {type: 'string'}, content: {type: 'string'}}}}},"
    " {function: {name: 'read', parameters: {required: ['path'], properties: {"
    "  path: {type: 'string'}, line: {type: 'integer'}, also: {anyOf: [{type: 'array'}]}}}}},"
    " {function: {name: 'run', parameters: {properties: {command: {type: 'string'}}}}}]";
static jv tools;

/* Each call is answered, in its order, whatever ids the server gave. */
static void history_is_sound(const Reply *reply)
{
    Model model = {.id = "fuzz", .kind = &(ServerKind){}};
    auto_jv messages = JV_ARRAY(chat_message("user", "Go."), jv_copy(reply->message));
    auto_jv body = prompt_body(&model, &(Chat){.messages = messages, .tools = tools});
    g_assert_cmpint(json_len(body, "messages"), ==, 2 + json_len(reply->calls, ""));
    json_each(json_peek(reply->message, "tool_calls"), call) {
        const char *arguments = json_str(call, "function.arguments");
        auto_jv parsed = json_parse(arguments, -1, nullptr);
        g_assert_true(json_kind(parsed, "") == JV_KIND_OBJECT && !strpbrk(arguments, "\1\t\r\n"));
    }
}

static jv calls_of(Stream *stream)
{
    g_auto(Reply) reply = {};
    reply_read(&reply, stream, &(Chat){.tools = tools}, G_MAXINT, 0);
    g_assert_true(g_utf8_validate(reply.content, -1, nullptr));
    g_assert_true(reply.cached_tokens >= 0 && reply.cached_tokens <= reply.prompt_tokens);
    json_each(reply.calls, call) {
        g_assert_true(*json_str(call, "id") && json_kind(call, "arguments") == JV_KIND_OBJECT);
        if (!json_has(call, "error") && json_is(call, "name", "write"))
            g_assert_true(json_kind(call, "arguments.path") == JV_KIND_STRING &&
                          json_kind(call, "arguments.content") == JV_KIND_STRING);
    }
    if (json_len(reply.calls, ""))
        history_is_sound(&reply);
    return jv_copy(reply.calls);
}

static bool hear(void *stream, const SseEvent *event, GError **)
{
    return stream_hear(stream, event);
}

static void listen_to(Stream *stream, const char *bytes, size_t length, size_t step)
{
    stream_begin(stream);
    g_autoptr(GString) stray = g_string_new(nullptr);
    g_autoptr(SseReader) reader = sse_reader_new(hear, stream, stray);
    bool wanted = true;
    for (size_t at = 0; wanted && at < length; at += step)
        wanted = sse_feed(reader, bytes + at, MIN(step, length - at), nullptr);
    if (wanted)
        sse_finish(reader, nullptr);
    stream_conclude(stream, 200, stray->str, nullptr);
}

static void a_stream_is_the_same_in_any_pieces(const char *bytes, size_t length)
{
    g_auto(Stream) whole = {}, pieces = {};
    listen_to(&whole, bytes, length, length);
    listen_to(&pieces, bytes, length, 1 + length % 7);
    g_assert_true(g_string_equal(whole.content, pieces.content) &&
                  json_equal(whole.drafts, pieces.drafts));
    g_assert_cmpstr(json_str(whole.fault, "message"), ==, json_str(pieces.fault, "message"));
    g_assert_true(!strpbrk(json_str(whole.fault, "message"), "\033\r\n"));
    if (!json_has(whole.fault, ""))
        jv_free(calls_of(&whole));
}

static jv calls_in(const char *content, const char *reasoning, const char *finish)
{
    g_auto(Stream) stream = {g_string_new(content), g_string_new(reasoning),
                             .finish = g_strdup(finish)};
    return calls_of(&stream);
}

static void a_file_comes_back_from_a_call(const char *text)
{
    auto_jv file = jv_string(text), shown = marks_hide(file);
    g_assert_null(strstr(json_str(shown, ""), "<|im_end|>"));
    g_autofree char *json = json_dump(shown);
    g_autofree char *content = g_strconcat(
        "<tool_call>{\"name\": \"write\", \"arguments\": {\"path\": \"a\", \"content\": ", json,
        "}}</tool_call>", nullptr);
    auto_jv calls = calls_in(content, "", "stop");
    g_assert_cmpint(json_len(calls, ""), ==, 1);
    g_assert_cmpstr(json_str(json_peek_item(calls, 0), "arguments.content"), ==, text);
}

static void a_literal_reads_as_its_json_does(const char *text)
{
    auto_jv value = literal_parse(text, nullptr);
    if (!json_ok(value))
        return;
    g_autofree char *json = json_dump(value);
    auto_jv again = literal_parse(json, nullptr);
    g_assert_true(json_ok(again));
    g_autofree char *second = json_dump(again);
    g_assert_cmpstr(json, ==, second);
}

void fuzz(const char *bytes, size_t length)
{
    if (!json_ok(tools))
        tools = literal_parse(offered, nullptr);
    a_stream_is_the_same_in_any_pieces(bytes, length);

    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    jv_free(calls_in(text, "", "stop"));
    jv_free(length % 2 ? calls_in(text, "", "length") : calls_in("", text, "stop"));
    a_file_comes_back_from_a_call(text);
    a_literal_reads_as_its_json_does(text);
}
