/* One exchange with a model server. */
#include "model/stream.h"

#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"
#include "model/literal.h"
#include "model/server.h"

#include <stdlib.h>
#include <string.h>

/* A reply has run away when this much of its end is one piece, again and again. A file that it
 * writes may repeat itself for good reason, and so gets more rope. */
constexpr int RUNAWAY_TEXT = 4096;
constexpr int RUNAWAY_ARGUMENTS = 16384;
constexpr int LONGEST_PERIOD = 512;
constexpr int CHECK_EVERY = 32;
constexpr int MOST_CALLS = 256;
constexpr int SHOWN_TAIL = 1500;
constexpr size_t MOST_OUTPUT = MIB;
constexpr size_t MOST_RECEIVED = 128 * MIB;

/* As OpenAI, vLLM and llama.cpp word it. LM Studio's has the prompt's size first, as n_keep. */
#define STATED_WINDOW                                                                              \
    "(?:n_ctx\\W{1,4}|max_model_len=|(?:context|model) (?:length|size|window)[^\\d_]{1,12})"       \
    "([0-9]{3,9})"

typedef struct {
    gint64 index; /* -1 if the server gave none */
    char *id;
    GString *name, *arguments;
} PartialCall;

void stream_clear(Stream *stream)
{
    g_autoptr(GString) content = stream->content;
    g_autoptr(GString) reasoning = stream->reasoning;
    g_autoptr(GArray) calls = stream->calls;
    json_clear(&stream->drafts);
    json_clear(&stream->fault);
    g_free(stream->finish);
    *stream = (Stream){};
}

static void partial_call_clear(void *data)
{
    PartialCall *call = data;
    g_free(call->id);
    g_string_free(call->name, true);
    g_string_free(call->arguments, true);
}

void stream_begin(Stream *stream)
{
    stream_clear(stream);
    *stream =
        (Stream){g_string_new(nullptr), g_string_new(nullptr), .drafts = jv_array(),
                 .began = time_steady(), .calls = g_array_new(false, false, sizeof(PartialCall))};
    g_array_set_clear_func(stream->calls, partial_call_clear);
}

/* All zero if there is none. */
static PartialCall last_call(const Stream *stream)
{
    GArray *calls = stream->calls;
    return calls->len ? g_array_index(calls, PartialCall, calls->len - 1) : (PartialCall){};
}

/* A server may ask this with every piece, and so the parser is spared what cannot be whole. */
static bool is_complete(const GString *arguments)
{
    const char *end = arguments->str + arguments->len;
    while (end > arguments->str && g_ascii_isspace(end[-1]))
        end--;
    if (end == arguments->str || !strchr("}\"", end[-1]))
        return false;
    auto_jv value = literal_parse(arguments->str, nullptr);
    return json_ok(value);
}

/* Servers give all calls one index, or none, or no id. So the piece belongs to the last call of its
 * id or index, unless it names a tool when that call is already whole. */
static PartialCall *call_for(GArray *calls, jv piece)
{
    const char *id = json_str(piece, "id"), *name = json_str(piece, "function.name");
    gint64 index = json_has(piece, "index") ? json_int(piece, "index") : -1;
    bool brings_more =
        *json_str(piece, "function.arguments") || json_len(piece, "function.arguments");
    for (guint i = calls->len; i-- > 0;) {
        PartialCall *call = &g_array_index(calls, PartialCall, i);
        if (index >= 0 && call->index >= 0 && index != call->index)
            continue;
        if (*id && *call->id && !g_str_equal(id, call->id))
            continue;
        bool echoes = *id && !brings_more && g_str_equal(name, call->name->str);
        if (*name && !echoes && is_complete(call->arguments))
            break;
        return call;
    }
    PartialCall call = {index, g_strdup(id), g_string_new(nullptr), g_string_new(nullptr)};
    g_array_append_val(calls, call);
    return &g_array_index(calls, PartialCall, calls->len - 1);
}

static void take_call(GArray *calls, jv piece)
{
    PartialCall *call = call_for(calls, piece);
    const char *name = json_str(piece, "function.name");
    if (!g_str_equal(name, call->name->str)) /* a name comes in parts, or whole each time */
        g_string_append(call->name, name);
    if (json_has(piece, "function.arguments")) {
        g_autofree char *text = json_to_text(json_peek(piece, "function.arguments"));
        g_string_append(call->arguments, text);
    }
}

static bool take_delta(Stream *stream, jv delta)
{
    const char *key = *json_str(delta, "reasoning_content") ? "reasoning_content" : "reasoning";
    const char *thought = json_str(delta, key), *text = json_str(delta, "content");
    stream->reasoning_key = *thought ? key : stream->reasoning_key;
    g_string_append(stream->reasoning, thought);
    g_string_append(stream->content, text);
    json_each(json_peek(delta, "tool_calls"), piece)
        if (stream->calls->len <= MOST_CALLS)
            take_call(stream->calls, piece);
    return *thought || *text || json_len(delta, "tool_calls");
}

static int stated_window(const char *message)
{
    g_autoptr(GRegex) regex = g_regex_new(STATED_WINDOW, 0, 0, nullptr);
    g_auto(GStrv) parts = g_regex_split(regex, message, 0);
    return parts[0] && parts[1] ? (int)strtol(parts[1], nullptr, 10) : 0;
}

/* Errors are {error: {message}}, {error: "text"} or {object: "error", message}. */
static void take_fault(Stream *stream, jv given, const char *text)
{
    jv fault = json_has(given, "error") ? json_peek(given, "error") : given;
    const char *message = json_str(fault, jv_get_kind(fault) == JV_KIND_STRING ? "" : "message");
    g_autofree char *line = text_line(*message ? message : text, 300);
    json_assign(&stream->fault, jv_copy(fault));
    json_set_str(&stream->fault, "message", line);
    json_set_num(&stream->fault, "n_ctx", tokens_at(fault, "n_ctx") ?: stated_window(line));
}

static void take_counts(Stream *stream, jv chunk)
{
    int total = tokens_at(chunk, "prompt_progress.total");
    if (total)
        stream->prompt_read = (double)tokens_at(chunk, "prompt_progress.processed") / total;
    stream->prompt_tokens = tokens_at(chunk, "usage.prompt_tokens") ?: stream->prompt_tokens;
    stream->completion_tokens =
        tokens_at(chunk, "usage.completion_tokens") ?: stream->completion_tokens;
    stream->cached_tokens = tokens_at(chunk, "timings.cache_n")
                                ?: tokens_at(chunk, "usage.prompt_tokens_details.cached_tokens")
                                ?: stream->cached_tokens;
}

static bool take_chunk(Stream *stream, jv chunk, const char *text)
{
    if (json_has(chunk, "error") || json_is(chunk, "object", "error")) {
        take_fault(stream, chunk, text);
        return false;
    }
    jv choice = json_peek_item(json_peek(chunk, "choices"), 0);
    if (take_delta(stream, json_peek(choice, json_has(choice, "delta") ? "delta" : "message")) &&
        !stream->pieces++)
        stream->first_piece = time_steady();
    const char *finish = json_str(choice, "finish_reason");
    if (*finish && !stream->finish && !g_str_equal(finish, "abort") &&
        !g_str_equal(finish, "error"))
        stream->finish = g_strdup(finish);
    take_counts(stream, chunk);
    return true;
}

static bool repeats_itself(const GString *text, size_t span)
{
    const char *tail = text->str + text->len - MIN(span, text->len);
    for (size_t period = 1; period <= LONGEST_PERIOD && text->len >= span; period++)
        if (memcmp(tail, tail + period, span - period) == 0)
            return true;
    return false;
}

static bool is_over_limits(const Stream *stream)
{
    size_t output = stream->content->len + stream->reasoning->len;
    for (guint i = 0; i < stream->calls->len; i++)
        output += g_array_index(stream->calls, PartialCall, i).arguments->len;
    return output > MOST_OUTPUT || stream->calls->len > MOST_CALLS ||
           stream->received > MOST_RECEIVED;
}

static bool has_run_away(const Stream *stream)
{
    const GString *arguments = last_call(stream).arguments;
    return is_over_limits(stream) ||
           (stream->pieces % CHECK_EVERY == CHECK_EVERY - 1 &&
            (repeats_itself(stream->content, RUNAWAY_TEXT) ||
             repeats_itself(stream->reasoning, RUNAWAY_TEXT) ||
             (arguments && repeats_itself(arguments, RUNAWAY_ARGUMENTS))));
}

bool stream_hear(Stream *stream, const SseEvent *event)
{
    auto_jv chunk = json_parse(event->data, -1, nullptr);
    stream->received += strlen(event->data);
    if (g_str_equal(event->type, "error")) {
        take_fault(stream, chunk, event->data);
        return false;
    }
    if (!take_chunk(stream, chunk, event->data))
        return false;
    stream->runaway = has_run_away(stream);
    return !stream->runaway && !g_str_equal(event->data, "[DONE]");
}

/* An error, or a whole reply from a server that does not stream. */
static void take_body(Stream *stream, const char *text)
{
    bool refused = skip_word(&text, "error:") || (stream->status && stream->status != 200);
    auto_jv whole = json_parse(text, -1, nullptr);
    if (refused)
        take_fault(stream, whole, text);
    else if (take_chunk(stream, whole, text) && !(stream->runaway |= is_over_limits(stream)) &&
             !stream->finish)
        take_fault(stream, jv_null(), STREAM_BROKE_OFF);
}

void stream_conclude(Stream *stream, int status, const char *body, const char *trouble)
{
    stream->ended = time_steady();
    stream->status = trouble ? 0 : status;
    if (trouble && !stream->finish)
        take_fault(stream, jv_null(), trouble);
    else if (!json_has(stream->fault, ""))
        take_body(stream, body);
    for (guint i = 0; i < stream->calls->len; i++) {
        const PartialCall *call = &g_array_index(stream->calls, PartialCall, i);
        json_append(&stream->drafts, "",
                    JV_OBJECT(jv_string("id"), jv_string(call->id), jv_string("name"),
                              jv_string(call->name->str), jv_string("text"),
                              jv_string(call->arguments->str)));
    }
}

typedef struct {
    Stream *stream;
    int window, estimate;
    Time reported;
} Listener;

/* For the live views. Once the reply is whole they find it in the transcript, and this is empty. */
static void set_tail(jv *news, const char *key, const GString *text, bool ended)
{
    const char *tail = text && !ended ? text->str + text->len - MIN(text->len, SHOWN_TAIL) : "";
    while ((*tail & 0xC0) == 0x80) /* the middle of a character */
        tail++;
    json_set_str(news, key, tail);
}

static void report(Listener *listener)
{
    const Stream *stream = listener->stream;
    listener->reported = time_steady();
    auto_jv news = jv_object();
    json_set_num(&news, "context_used",
                 (stream->prompt_tokens ?: listener->estimate) + stream->pieces);
    json_set_num(&news, "context_size", listener->window);
    json_set(&news, "prompt_read",
             stream->pieces || stream->ended ? jv_null() : jv_number(stream->prompt_read));
    if (stream->pieces > 1)
        json_set_num(&news, "tokens_per_sec",
                     (gint64)(10.0 * (stream->pieces - 1) * SECOND /
                              MAX(listener->reported - stream->first_piece, 1)) /
                         10.0);
    PartialCall call = last_call(stream);
    set_tail(&news, "thinking", stream->reasoning, stream->ended);
    set_tail(&news, "reply", stream->content, stream->ended);
    set_tail(&news, "call", call.name, stream->ended);
    set_tail(&news, "arguments", call.arguments, stream->ended);
    pulse_report(news);
}

static bool on_event(void *data, const SseEvent *event, GError **)
{
    Listener *listener = data;
    double was_read = listener->stream->prompt_read;
    bool wanted = stream_hear(listener->stream, event);
    /* While the prompt is read, the next event may be minutes away. */
    if (listener->stream->prompt_read != was_read ||
        time_steady() - listener->reported > SECOND / 10)
        report(listener);
    return wanted;
}

bool stream_run(const Model *model, jv task, const char *phase, jv body, int prompt_tokens,
                Stream *stream, GError **error)
{
    stream_begin(stream);
    Listener listener = {stream, model->window, .estimate = prompt_tokens};
    report(&listener);

    HttpRequest request = server_request(model, "/v1/chat/completions");
    g_autofree const char *url = request.url, *text = json_dump(body);
    g_autofree char *of_task = g_strconcat("X-Overseer-Task: ", json_str(task, "id"), nullptr);
    g_autofree char *of_phase = g_strconcat("X-Overseer-Phase: ", phase, nullptr);
    request.headers = (const char *[]){of_task, of_phase, nullptr};
    request.body = text;
    request.pings_are_silence = true; /* they go on when the model hangs */
    request.on_event = on_event;
    request.data = &listener;
    g_auto(HttpResponse) response = {};
    g_autoptr(GError) cause = nullptr;
    http_send(&request, &response, &cause);
    if (cause && error_code(cause) == OV_STOPPED)
        return fail_as(error, OV_STOPPED, "%s", cause->message);

    stream_conclude(stream, response.status, response.body->str, cause ? cause->message : nullptr);
    stream->retry_secs =
        CLAMP(strtol(http_header(&response, "retry-after"), nullptr, 10), 0, G_MAXINT);
    report(&listener);
    return true;
}
