/* A chat as it goes to the server. */
#include "model/prompt.h"

#include "base/file.h"
#include "model/marks.h"
#include "model/server.h"

#include <string.h>

/* What a template puts around each message, and around a list of tools. */
constexpr int MESSAGE_WEIGHT = 32;
constexpr int TOOLS_WEIGHT = 400;

jv chat_message(const char *role, const char *content)
{
    return JV_OBJECT(jv_string("role"), jv_string(role), jv_string("content"), jv_string(content));
}

char *prompt_load(const Model *model, const char *name)
{
    g_autofree char *relative = g_strconcat("prompts/", name, nullptr);
    g_autofree char *path = project_resource(model->project, relative);
    g_autoptr(GString) text = file_read(path, MIB, nullptr);
    return g_strchomp(g_strdup(text ? text->str : ""));
}

/* Some servers cannot take a NUL, and the rest of the text must not be lost with it. */
static jv content_of(jv message)
{
    jv content = json_peek(message, "content");
    if (jv_get_kind(content) != JV_KIND_STRING)
        return jv_string("");
    size_t length = jv_string_length_bytes(jv_copy(content));
    if (strlen(jv_string_value(content)) == length)
        return jv_copy(content);
    g_autofree char *text = g_utf8_make_valid(jv_string_value(content), length);
    return jv_string(text);
}

static void join_last(jv *messages, const char *text)
{
    int last = json_len(*messages, "") - 1;
    jv message = jv_copy(json_peek_item(*messages, last));
    const char *old = json_str(message, "content");
    json_set_printf(&message, "content", "%s%s%s", old, *old && *text ? "\n\n" : "", text);
    *messages = jv_array_set(*messages, last, message);
}

/* Roles must take turns, and only the first message may be the system's. */
static void add_turn(jv *messages, jv given)
{
    auto_jv message = jv_copy(given);
    json_set(&message, "content", content_of(given));
    int count = json_len(*messages, "");
    jv last = json_peek_item(*messages, count - 1);
    if (count && json_is(message, "role", "system") && !json_is(last, "role", "system"))
        json_set_str(&message, "role", "user");

    const char *role = json_str(message, "role");
    bool repeats = json_is(last, "role", role) && !g_str_equal(role, "tool");
    if (repeats && json_has(message, "tool_calls")) {
        json_set_printf(&message, "content", "%s\n\n%s", json_str(last, "content"),
                        json_str(message, "content"));
        *messages = jv_array_set(*messages, count - 1, jv_copy(message));
    } else if (repeats || (g_str_equal(role, "user") && json_is(last, "role", "tool"))) {
        join_last(messages, json_str(message, "content"));
    } else {
        json_append(messages, "", jv_copy(message));
    }
}

static void add_text(jv *messages, const char *role, const char *text)
{
    auto_jv message = chat_message(role, text);
    add_turn(messages, message);
}

/* `open` has a member for each call that still lacks its result. */
static void close_calls(jv *messages, jv *open)
{
    json_each_member(*open, id, unused) {
        jv result = chat_message("tool", "Not run.");
        json_set_str(&result, "tool_call_id", id);
        json_append(messages, "", result);
    }
    json_assign(open, jv_object());
}

static jv native_messages(jv history)
{
    jv messages = jv_array();
    auto_jv open = jv_object();
    json_each(history, message) {
        const char *answers = json_str(message, "tool_call_id");
        if (!json_is(message, "role", "tool")) {
            close_calls(&messages, &open);
        } else if (!json_has(json_peek_member(open, answers), "")) {
            auto_jv text = content_of(message);
            close_calls(&messages, &open);
            add_text(&messages, "user", json_str(text, ""));
            continue;
        }
        json_del_member(&open, answers);
        add_turn(&messages, message);
        json_each(json_peek(message, "tool_calls"), call)
            json_set_member(&open, json_str(call, "id"), jv_true());
    }
    close_calls(&messages, &open);
    return messages;
}

/* Makes a turn of each call but the first, just before its result. */
static jv one_call_a_turn(jv messages)
{
    jv spread = jv_array(), calls = jv_null();
    int answered = 0;
    json_each(messages, message) {
        bool is_result = json_is(message, "role", "tool");
        if (is_result && answered++) {
            jv turn = chat_message("assistant", "");
            json_append(&turn, "tool_calls", jv_copy(json_peek_item(calls, answered - 1)));
            json_append(&spread, "", turn);
        }
        jv turn = jv_copy(message);
        if (json_has(message, "tool_calls")) {
            calls = json_peek(message, "tool_calls");
            answered = 0;
            json_set(&turn, "tool_calls", JV_ARRAY(jv_copy(json_peek_item(calls, 0))));
        }
        json_append(&spread, "", turn);
    }
    return spread;
}

static char *describe_tools(const Model *model, jv tools)
{
    g_autoptr(GString) list = g_string_new(nullptr);
    json_each(tools, tool) {
        g_autofree char *line = json_dump(json_peek(tool, "function"));
        g_string_append_printf(list, "%s%s", tool_index ? "\n" : "", line);
    }
    g_autofree char *template = prompt_load(model, "calls.md");
    GString *text = g_string_new(template);
    g_string_replace(text, "{{tools}}", list->str, 1);
    return g_string_free(text, false);
}

/* For a template that knows no tools: calls and results as text, in the commonest dialect. */
static jv prompted_messages(const Model *model, const Chat *chat)
{
    jv messages = jv_array();
    g_autofree char *tools =
        json_len(chat->tools, "") ? describe_tools(model, chat->tools) : nullptr;
    json_each(chat->messages, message) {
        const char *role = json_str(message, "role");
        if (tools && !g_str_equal(role, "system")) {
            add_text(&messages, "system", tools);
            g_clear_pointer(&tools, g_free);
        }
        auto_jv content = content_of(message);
        g_autoptr(GString) text = g_string_new(json_str(content, ""));
        json_each(json_peek(message, "tool_calls"), call)
            g_string_append_printf(
                text, "%s<tool_call>\n{\"name\": \"%s\", \"arguments\": %s}\n</tool_call>",
                text->len ? "\n" : "", json_str(call, "function.name"),
                json_str(call, "function.arguments"));
        bool is_result = g_str_equal(role, "tool");
        if (is_result)
            g_string_append(g_string_prepend(text, "<tool_response>\n"), "\n</tool_response>");
        add_text(&messages, is_result ? "user" : role, text->str);
    }
    return messages;
}

jv prompt_body(const Model *model, const Chat *chat)
{
    bool native = model->calls == CALLS_NATIVE, has_tools = json_len(chat->tools, "") > 0;
    jv body = jv_object();
    json_set_str(&body, "model", model->id);
    auto_jv messages = native ? native_messages(chat->messages) : prompted_messages(model, chat);
    json_set(&body, "messages", jv_array());
    json_each(messages, message) /* the system's is the user's own, and may mean its tokens */
        json_append(&body, "messages",
                    json_is(message, "role", "system") ? jv_copy(message) : marks_hide(message));
    if (model->one_call)
        json_set(&body, "messages", one_call_a_turn(json_peek(body, "messages")));
    if (native && has_tools)
        json_set(&body, "tools", jv_copy(chat->tools));
    if (native && has_tools && chat->no_calls)
        json_set_str(&body, "tool_choice", "none");
    if (chat->seed)
        json_set_num(&body, "seed", chat->seed);
    if (model->kind->extended) /* so that a long prompt is no silence */
        json_set_bool(&body, "return_progress", true);
    if (!json_bool(model->settings, "fixed_temperature"))
        json_set_num(&body, "temperature",
                     chat->greedy ? 0 : json_num(model->settings, "temperature"));
    json_set_bool(&body, "stream", true);
    json_set_bool(&body, "stream_options.include_usage", true);
    json_each_member(json_peek(model->settings, "request"), key, value)
        if (json_has(value, ""))
            json_set_member(&body, key, jv_copy(value));
        else
            json_del_member(&body, key);
    if (chat->grammar)
        json_set_str(&body, "grammar", chat->grammar);
    if (chat->grammar &&
        !has_tools) /* it holds from the first token, and leaves no room to think */
        json_set_bool(&body, "chat_template_kwargs.enable_thinking", false);
    return body;
}

void prompt_add_note(jv *body, const char *note)
{
    jv messages = jv_copy(json_peek(*body, "messages"));
    add_text(&messages, "user", note);
    json_set(body, "messages", messages);
}

/* Tokenizers join letters, seldom punctuation, and often neither digits, line ends nor the capitals
 * within a word, as in base64. */
static void weigh(PromptSize *size, const char *text, bool surely_rendered)
{
    for (const char *at = text; *at; at++) {
        bool letter = g_ascii_isalpha(*at);
        bool apart = g_ascii_isdigit(*at) || *at == '\n' ||
                     (at > text && g_ascii_isupper(*at) && g_ascii_isalnum(at[-1]));
        size->weight += apart ? 4 : letter || *at == ' ' ? 1 : 2;
        size->words += surely_rendered && letter && (at == text || at[-1] == ' ' || at[-1] == '\n');
    }
}

PromptSize prompt_size(jv body)
{
    PromptSize size = {MESSAGE_WEIGHT, 0};
    json_each(json_peek(body, "messages"), message) {
        size.weight += MESSAGE_WEIGHT;
        weigh(&size, json_str(message, "content"), true);
        weigh(&size, json_str(message, "reasoning_content"), false);
        weigh(&size, json_str(message, "reasoning"), false);
        json_each(json_peek(message, "tool_calls"), call) {
            size.weight += 2 * MESSAGE_WEIGHT;
            weigh(&size, json_str(call, "function.arguments"), false);
        }
    }
    if (json_has(body, "tools")) {
        g_autofree char *tools = json_dump(json_peek(body, "tools"));
        size.weight += TOOLS_WEIGHT;
        weigh(&size, tools, false);
    }
    return size;
}

int prompt_estimate(const Model *model, PromptSize size)
{
    gint64 added = size.weight - model->counted_weight;
    /* What is left of a history that has shrunk may be the denser part of it. */
    gint64 tokens = added >= 0 ? model->counted_tokens + (added + 3) / 4
                               : MIN(model->counted_tokens, size.weight * model->counted_tokens /
                                                                model->counted_weight * 11 / 10);
    return MIN(tokens, G_MAXINT / 4);
}

gint64 prompt_ceiling(const Model *model, PromptSize size)
{
    gint64 added = size.weight - model->counted_weight;
    return added >= 0 ? model->counted_tokens + added : size.weight;
}
