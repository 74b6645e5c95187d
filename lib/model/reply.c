/* From a stream that ended well to a Reply. */
#include "model/reply.h"

#include "model/call.h"
#include "model/marks.h"
#include "model/rescue.h"

#include <string.h>

void reply_clear(Reply *reply)
{
    g_free(reply->content);
    g_free(reply->reasoning);
    json_clear(&reply->calls);
    json_clear(&reply->message);
    *reply = (Reply){};
}

void reply_reset(Reply *reply, ReplyEnd end)
{
    reply_clear(reply);
    *reply = (Reply){end, g_strdup(""), g_strdup(""), jv_array(), .message = jv_null()};
}

static bool is_blank(const GString *text)
{
    return !text->str[strspn(text->str, " \t\r\n")];
}

static jv find_drafts(Stream *stream, const Chat *chat, bool cut)
{
    int parsed = json_len(stream->drafts, "");
    if (!json_len(chat->tools, ""))
        return jv_array();
    if (parsed) /* a call that was cut off can look whole: some servers close it for the model */
        return jv_array_slice(jv_copy(stream->drafts), 0, parsed - cut);
    return is_blank(stream->content) && !cut ? rescue_last_calls(stream->reasoning, chat->tools)
                                             : rescue_calls(stream->content, chat->tools, cut);
}

static void take_calls(Reply *reply, jv drafts, jv tools)
{
    auto_jv ids = jv_object();
    json_each(drafts, item) {
        auto_jv draft = jv_copy(item);
        if (json_has(json_peek_member(ids, json_str(draft, "id")), ""))
            json_del(&draft, "id");
        jv call = call_from_draft(draft, tools);
        json_set_member(&ids, json_str(call, "id"), jv_true());
        json_append(&reply->message, "tool_calls", call_for_history(call, draft));
        json_append(&reply->calls, "", call);
    }
}

void reply_read(Reply *reply, Stream *stream, const Chat *chat, int max_tokens, int estimate)
{
    stream->runaway |= g_strcmp0(stream->finish, "repetition") == 0; /* vLLM can see that too */
    reply_reset(reply, stream->runaway ? REPLY_RUNAWAY : REPLY_WHOLE);
    reply->prompt_tokens = stream->prompt_tokens ?: estimate;
    reply->cached_tokens = MIN(stream->cached_tokens, reply->prompt_tokens);
    reply->completion_tokens = stream->completion_tokens ?: stream->pieces;
    if (stream->runaway)
        return;
    bool cut = g_str_equal(stream->finish, "length") ||
               g_str_equal(stream->finish, "content_filter") ||
               reply->completion_tokens >= max_tokens;
    reply->end = cut ? REPLY_CUT : REPLY_WHOLE;

    rescue_thoughts(stream->content, stream->reasoning);
    /* A template may open a thought, which the grammar then gives the model no way to close. */
    if (chat->grammar && !cut && is_blank(stream->content))
        g_string_assign(stream->content, stream->reasoning->str);
    auto_jv drafts = find_drafts(stream, chat, cut);
    auto_jv written = jv_string(stream->content->str), meant = marks_restore(written);
    g_string_assign(stream->content, json_str(meant, ""));
    json_set_str(&reply->message, "role", "assistant");
    bool empty = is_blank(stream->content) && !json_len(drafts, "");
    json_set_str(&reply->message, "content", empty ? REPLY_NOTHING : stream->content->str);
    if (stream->reasoning_key)
        json_set_str(&reply->message, stream->reasoning_key, stream->reasoning->str);
    take_calls(reply, drafts, chat->tools);
    g_free(reply->content);
    g_free(reply->reasoning);
    reply->content = g_strdup(stream->content->str);
    reply->reasoning = g_strdup(stream->reasoning->str);
}
