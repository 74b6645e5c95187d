/* One request to a model, tried again in the way that each fault calls for. */
#include "model/chat.h"

#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"
#include "model/profile.h"
#include "model/prompt.h"
#include "model/ration.h"
#include "model/reply.h"
#include "model/server.h"
#include "task/event.h"

constexpr int LEAST_ROOM = 192; /* tokens; with less, no reply is worth having */
constexpr int OUTAGE_TRIES = 3;
constexpr int BUSY_TRIES = 8;
constexpr int SLIP_TRIES = 3;
constexpr int FIRST_PAUSE_MS = 250;
constexpr int LONGEST_PAUSE_SECS = 60;

typedef struct {
    Model *model;
    jv *task;
    const Chat *chat;
    Reply *reply;
    Stream stream;
    int asked_tokens; /* the prompt, as far as we know, and the room for its reply */
    int outages, slips, refusals;
    bool done;
} Exchange;

static void exchange_clear(Exchange *exchange)
{
    stream_clear(&exchange->stream);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exchange, exchange_clear)

static const char *complaint(const Exchange *exchange)
{
    return json_str(exchange->stream.fault, "message");
}

static bool end_as(Exchange *exchange, ReplyEnd end)
{
    reply_reset(exchange->reply, end);
    return exchange->done = true;
}

static bool give_up(const Exchange *exchange, GError **error)
{
    int status = exchange->stream.status;
    if (status > 200)
        fail(error, "HTTP %d: %s", status, complaint(exchange));
    else
        fail(error, "%s", complaint(exchange));
    return server_fail(exchange->model, status, error);
}

/* A try that itself took long has been the pause, and is not made again. */
static bool back_off(Exchange *exchange, int tries, GError **error)
{
    const Stream *stream = &exchange->stream;
    GTimeSpan pause = MAX((FIRST_PAUSE_MS * G_TIME_SPAN_MILLISECOND) << exchange->outages,
                          stream->retry_secs * SECOND);
    if (++exchange->outages >= tries ||
        MAX(pause, stream->ended - stream->began) > LONGEST_PAUSE_SECS * SECOND)
        return give_up(exchange, error);
    return pulse_sleep(pause, error);
}

static bool mend_busy(Exchange *exchange, GError **error)
{
    return back_off(exchange, BUSY_TRIES, error);
}

/* Either the window is smaller than we thought, or the prompt is larger. */
static bool mend_overflow(Exchange *exchange, GError **)
{
    Model *model = exchange->model;
    int window = tokens_at(exchange->stream.fault, "n_ctx");
    int counted = tokens_at(exchange->stream.fault, "n_prompt_tokens");
    if (counted) {
        auto_jv body = prompt_body(model, exchange->chat);
        model->counted_weight = prompt_size(body).weight;
        model->counted_tokens = counted;
    }
    if (window && window < model->window) {
        model->window = window;
        json_set_num(&model->profile, "window", window);
        profile_save(model, nullptr);
        return true;
    }
    if (!window)
        model->window = MIN(model->window, exchange->asked_tokens) * 3 / 4;
    return end_as(exchange, REPLY_OVERFLOW);
}

static bool mend_history(Exchange *exchange, GError **)
{
    return end_as(exchange, REPLY_OVERFLOW);
}

static bool mend_no_tools(Exchange *exchange, GError **error)
{
    if (exchange->model->calls != CALLS_NATIVE)
        return give_up(exchange, error);
    exchange->model->calls = CALLS_PROMPTED;
    return true;
}

static bool mend_many_calls(Exchange *exchange, GError **error)
{
    return exchange->model->one_call ? mend_history(exchange, error)
                                     : (exchange->model->one_call = true);
}

/* The model's fault, not the server's: sample again, and at last keep the server's parser out. */
static bool mend_slip(Exchange *exchange, GError **error)
{
    if (++exchange->slips < SLIP_TRIES)
        return true;
    return exchange->model->calls == CALLS_NATIVE ? mend_no_tools(exchange, error)
                                                  : end_as(exchange, REPLY_GARBLED);
}

static bool mend_schema(Exchange *exchange, GError **error)
{
    return json_len(exchange->chat->tools, "") ? end_as(exchange, REPLY_BAD_TOOLS)
                                               : fail(error, "%s", complaint(exchange));
}

static bool mend_limit_name(Exchange *exchange, GError **error)
{
    if (json_has(exchange->model->settings, "limit_name"))
        return give_up(exchange, error);
    json_set_str(&exchange->model->settings, "limit_name", "max_completion_tokens");
    return true;
}

/* A service may allow a reply less than we would for its thoughts. */
static bool mend_limit(Exchange *exchange, GError **error)
{
    Model *model = exchange->model;
    if (!model->thinks || !tokens_at(model->settings, "thinking_tokens"))
        return give_up(exchange, error);
    json_del(&model->settings, "thinking_tokens");
    return true;
}

static void set_limit(const Model *model, jv *body, int tokens)
{
    const char *name = json_str(model->settings, "limit_name");
    json_set_num(body, *name ? name : "max_tokens", tokens);
}

/* OpenAI's reasoning models take no temperature but their own. */
static bool mend_temperature(Exchange *exchange, GError **error)
{
    if (json_bool(exchange->model->settings, "fixed_temperature"))
        return give_up(exchange, error);
    json_set_bool(&exchange->model->settings, "fixed_temperature", true);
    return true;
}

static bool answers_at_all(const Exchange *exchange)
{
    auto_jv messages = JV_ARRAY(chat_message("user", "Hello"));
    auto_jv body =
        prompt_body(exchange->model, &(Chat){.messages = messages, .tools = exchange->chat->tools});
    set_limit(exchange->model, &body, 1);
    g_auto(Stream) stream = {};
    return stream_run(exchange->model, *exchange->task, "health", body, 0, &stream, nullptr) &&
           !json_has(stream.fault, "");
}

/* A server that refuses this history again and again, yet answers a greeting, is not away. */
static bool mend_unknown(Exchange *exchange, GError **error)
{
    int status = exchange->stream.status;
    bool refused = status == 400 || status == 413 || status == 422 || status == 500;
    if (!refused)
        return status / 100 == 4 && !http_status_is_passing(status)
                   ? give_up(exchange, error)
                   : back_off(exchange, status == 429 ? BUSY_TRIES : OUTAGE_TRIES, error);
    if (++exchange->refusals < OUTAGE_TRIES)
        return back_off(exchange, G_MAXINT, error);
    if (!answers_at_all(exchange))
        return pulse(true, error) && give_up(exchange, error);
    return exchange->refusals == OUTAGE_TRIES || end_as(exchange, REPLY_OVERFLOW);
}

static bool mend_broken(Exchange *exchange, GError **error)
{
    const Model *model = exchange->model;
    bool may_be_slip = model->kind->hides_errors && model->calls == CALLS_NATIVE &&
                       json_len(exchange->chat->tools, "");
    return may_be_slip ? mend_slip(exchange, error) : mend_unknown(exchange, error);
}

/* Each remedy ends the exchange, or fails, or has made the next try worth while. The first row
 * that matches the error's type, code and message counts, whatever the HTTP status. */
static const struct {
    const char *pattern;
    bool (*mend)(Exchange *exchange, GError **error);
} remedies[] = {
    {"Failed to parse tool call arguments as JSON|invalid tool call arguments", mend_history},
    {"only supports single tool-calls", mend_many_calls},
    {"Failed to parse input|does not match the expected|Invalid diff", mend_slip}, /* llama.cpp */
    {"error parsing tool call|XML syntax error|failed to parse (XML|JSON)|tool '.*' not found",
     mend_slip}, /* Ollama */
    {STREAM_BROKE_OFF, mend_broken},
    {"Context size has been exceeded", mend_busy}, /* a cache that other slots have filled */
    {"model limit reached|or on a different instance", mend_busy}, /* a router, and vLLM */
    {"exceed_context_size|context[ _](length|window)|available context|n_keep|prompt is too long|"
     "max_model_len",
     mend_overflow},
    {"does not support tools|enable-auto-tool-choice|requires --jinja", mend_no_tools},
    {"(parse|initialize|compile) grammar|schema conversion|generate parser", mend_schema},
    {"Use 'max_completion_tokens'", mend_limit_name},
    {"max_(completion_)?tokens", mend_limit},
    {"unsupported.*'temperature'", mend_temperature},
    {"", mend_unknown},
};

static bool mend(Exchange *exchange, GError **error)
{
    jv fault = exchange->stream.fault;
    g_autofree char *text = g_strjoin(" ", json_str(fault, "type"), json_str(fault, "code"),
                                      complaint(exchange), nullptr);
    event_log(exchange->model->project, EVENT_DEBUG, *exchange->task, "model",
              "the server answered: %s", complaint(exchange));
    size_t row = 0;
    while (!g_regex_match_simple(remedies[row].pattern, text, G_REGEX_CASELESS, 0))
        row++;
    return remedies[row].mend(exchange, error);
}

static bool charge(const Exchange *exchange, GError **error)
{
    const Reply *reply = exchange->reply;
    jv prices = exchange->model->settings;
    double cost = (reply->prompt_tokens * json_num(prices, "input_price") +
                   reply->completion_tokens * json_num(prices, "output_price")) /
                  1e6;
    auto_jv usage = jv_object();
    json_set_num(&usage, "requests", 1);
    json_set_num(&usage, "prompt_tokens", reply->prompt_tokens);
    json_set_num(&usage, "cached_tokens", reply->cached_tokens);
    json_set_num(&usage, "completion_tokens", reply->completion_tokens);
    json_set_num(&usage, "model_secs",
                 (double)(exchange->stream.ended - exchange->stream.began) / SECOND);
    if (cost)
        json_set_num(&usage, "cost", cost);
    json_each_member(usage, key, amount) {
        g_autofree char *path = g_strconcat("usage.", key, nullptr);
        json_add(exchange->task, path, json_num(amount, ""));
    }

    g_autofree char *message = g_strdup_printf(
        "%s: %d tokens in (%d cached), %d out, %.1fs", exchange->chat->phase, reply->prompt_tokens,
        reply->cached_tokens, reply->completion_tokens, json_num(usage, "model_secs"));
    auto_jv event = event_new(EVENT_DEBUG, *exchange->task, "chat", message);
    json_set_str(&event, "phase", exchange->chat->phase);
    json_set_str(&event, "model", exchange->model->id);
    g_autofree char *server = server_shown_url(exchange->model->url);
    json_set_str(&event, "server", server);
    json_set(&event, "usage", jv_copy(usage));
    if (!ration_charge(exchange->model->project, usage, error))
        return false;
    event_write(exchange->model->project, event);
    return true;
}

/* What a server has cut has fewer tokens than we sent words, or fills its window to the brim. */
static bool learn_size(Exchange *exchange, PromptSize size)
{
    Model *model = exchange->model;
    int counted = exchange->stream.prompt_tokens;
    if (model->kind->truncates && counted &&
        (counted < size.words || counted >= model->window - 1)) {
        event_log(model->project, EVENT_WARN, *exchange->task, "model",
                  "the server read only %d tokens of the prompt, so its reply was dropped; give it "
                  "a larger window (for Ollama, OLLAMA_CONTEXT_LENGTH)",
                  counted);
        model->window = MIN(model->window, MAX(counted, 4 * LEAST_ROOM) * 2);
        return end_as(exchange, REPLY_OVERFLOW);
    }
    /* Some services leave the cached part out of their count. */
    if (counted && counted >= size.words && counted * 8 >= size.weight / 4) {
        model->counted_weight = size.weight;
        model->counted_tokens = counted;
    } else {
        exchange->reply->prompt_tokens = prompt_estimate(model, size);
    }
    return true;
}

/* The server is asked unless the prompt and its reply surely fit, or the prompt surely does not. */
static int count_prompt(Model *model, jv body, PromptSize size, int reply_tokens)
{
    bool in_doubt =
        prompt_ceiling(model, size) + reply_tokens > model->window && size.words < model->window;
    int counted = in_doubt && model->kind->count ? model->kind->count(model, body) : 0;
    if (!counted)
        return prompt_estimate(model, size);
    model->counted_weight = size.weight;
    return model->counted_tokens = counted;
}

/* A grammar keeps prompted calls from drowning in prose, but would also keep a model from thinking.
 * So its first reply is free, and shows whether it thinks. */
static bool suits_grammar(const Model *model, const Chat *chat)
{
    bool has_replied = false;
    json_each(chat->messages, message)
        has_replied |= json_is(message, "role", "assistant");
    return model->grammars && (!json_len(chat->tools, "") ||
                               (model->calls == CALLS_PROMPTED && has_replied && !model->thinks));
}

/* After a slip the model is sampled anew, and free of the grammar, which may have kept it from
 * writing its template's own markup. */
static Chat chat_to_send(const Exchange *exchange)
{
    Chat chat = *exchange->chat;
    chat.seed = (int)((chat.seed + (gint64)exchange->slips) % G_MAXINT);
    if (exchange->slips || !suits_grammar(exchange->model, &chat))
        chat.grammar = nullptr;
    return chat;
}

static int tokens_wanted(const Model *model, const Chat *chat)
{
    return MIN(chat->max_tokens ?: G_MAXINT, model->max_tokens) +
           (model->thinks ? tokens_at(model->settings, "thinking_tokens") : 0);
}

static bool try_once(Exchange *exchange, GError **error)
{
    Model *model = exchange->model;
    const Chat sent = chat_to_send(exchange), *chat = &sent;
    auto_jv body = prompt_body(model, chat);
    if (exchange->slips && json_len(chat->tools, "")) {
        g_autofree char *hint = prompt_load(model, "garbled.md");
        prompt_add_note(&body, hint);
    }
    PromptSize size = prompt_size(body);
    int wanted = tokens_wanted(model, chat);
    int prompt_tokens = count_prompt(model, body, size, wanted);
    int max_tokens = MIN(wanted, model->window - prompt_tokens);
    if (max_tokens < MIN(wanted, LEAST_ROOM))
        return end_as(exchange, REPLY_OVERFLOW);
    set_limit(model, &body, max_tokens);
    exchange->asked_tokens = prompt_tokens + max_tokens;

    auto_fd slot = ration_take_slot(model, error);
    if (slot < 0 || !ration_allows(model->project, model->settings, error) ||
        !stream_run(model, *exchange->task, chat->phase, body, prompt_tokens, &exchange->stream,
                    error))
        return false;
    if (json_has(exchange->stream.fault, "")) {
        fd_close(&slot);
        return mend(exchange, error);
    }
    reply_read(exchange->reply, &exchange->stream, chat, max_tokens, prompt_tokens);
    /* A reply that was cut for thoughts that we had not allowed for is asked for again. */
    model->thinks |= *exchange->reply->reasoning != '\0';
    exchange->done = exchange->reply->end != REPLY_CUT || max_tokens < wanted ||
                     tokens_wanted(model, chat) == wanted;
    pool_note_cache(model->settings, exchange->task, chat->phase);
    return charge(exchange, error) && learn_size(exchange, size);
}

bool model_chat(Model *model, jv *task, const Chat *chat, Reply *reply, GError **error)
{
    reply_reset(reply, REPLY_WHOLE);
    json_each(chat->messages, message)
        model->thinks |= json_has(message, "reasoning_content") || json_has(message, "reasoning");
    g_autoptr(GError) cause = nullptr;
    do {
        g_auto(Exchange) exchange = {model, task, chat, .reply = reply};
        while (try_once(&exchange, &cause))
            if (exchange.done)
                return true;
    } while (error_code(cause) == OV_LATER && model_fall_back(model, *task, &cause));
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

int model_estimate(const Model *model, const Chat *chat)
{
    auto_jv body = prompt_body(model, chat);
    return prompt_estimate(model, prompt_size(body));
}

/* Two bytes to a token, in what is left when a quarter of the window is kept for the rest. */
size_t model_room(const Model *model)
{
    return (size_t)model->window * 3 / 2;
}

char *model_ask(Model *model, jv *task, const char *phase, const char *system, const char *question,
                const char *grammar, GError **error)
{
    g_auto(Reply) reply = {};
    size_t length = strlen(question);
    for (size_t room = MIN(length, (size_t)model->window * 4);; room = room * 2 / 3) {
        g_autofree char *fitted = text_clip(question, length, MAX(room, 64));
        auto_jv messages = jv_array();
        if (system)
            json_append(&messages, "", chat_message("system", system));
        json_append(&messages, "", chat_message("user", fitted));
        if (!model_chat(model, task, &(Chat){phase, messages, .grammar = grammar}, &reply, error))
            return nullptr;
        if (reply.end != REPLY_OVERFLOW || room < LEAST_ROOM)
            return g_strdup(reply.end == REPLY_WHOLE ? reply.content : "");
    }
}
