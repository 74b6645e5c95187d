/* One request to a model, and its reply in one shape whatever the server and the dialect. */
#pragma once

#include "model/model.h"

/* Members that are left out of an initialiser are absent. */
typedef struct {
    const char *phase;
    /* In OpenAI's form: {role, content}, each Reply.message, and {role: "tool", tool_call_id,
     * content}. Only append, and the server's cache holds. What strict templates refuse is mended
     * on the way out: a user message that follows a tool result or another user message joins it,
     * and a call that has no result gets one. */
    jv messages;
    jv tools;            /* [{type: "function", function: {name, description, parameters}}] */
    bool no_calls;       /* the tools stay, for the cache's sake, but text is asked for */
    const char *grammar; /* GBNF, if the server obeys one. With tools, it is of prompted calls */
    bool greedy;         /* the likeliest reply, whatever the model's temperature */
    int seed;            /* 0: any */
    int max_tokens;      /* 0: the model's. Thoughts get more, and the window may allow less */
} Chat;

jv chat_message(const char *role, const char *content);

typedef enum {
    REPLY_WHOLE,    /* which may still be empty, or have no calls */
    REPLY_CUT,      /* by the token limit. The call that it was writing is not in `calls` */
    REPLY_RUNAWAY,  /* it began to repeat itself, and we hung up. All of it is dropped */
    REPLY_GARBLED,  /* the server could not parse what the model wrote, on several tries */
    REPLY_OVERFLOW, /* no reply: the prompt leaves no room, or the server keeps choking on this
                       history. Shorten it, or hand off */
    REPLY_BAD_TOOLS /* no reply: the server cannot make a grammar of these tools' schemas */
} ReplyEnd;

/* The content of the message for an empty reply, which templates and services would refuse. */
#define REPLY_NOTHING "..."

typedef struct {
    ReplyEnd end;
    char *content;   /* with no reasoning and no call markup; never nullptr */
    char *reasoning; /* never nullptr */
    /* [{id, name, arguments}], native or rescued from text. Names and arguments are mapped from
     * their aliases, and have the schema's types. A call that must not run has `error` too, to be
     * given as its result: no such tool, arguments that are not JSON, a required one missing.
     * One that names no offered tool is also marked `unknown`. */
    jv calls;
    jv message; /* the turn to append to the history; null if there was no reply to keep */
    int prompt_tokens, cached_tokens, completion_tokens; /* estimated if the server does not say */
} Reply;

void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

/* Waits for a slot on the server, streams the reply with a pulse, reports `tokens_per_sec`,
 * `context_used` and `context_size`, and adds to the task's `usage`. `reply` starts as {}, or as
 * an earlier reply. An outage that outlasts a few tries, or the day's limit, is OV_LATER. */
bool model_chat(Model *model, jv *task, const Chat *chat, Reply *reply, GError **error);

/* The tokens in the prompt of this chat. An estimate that errs high, and that is close once the
 * model has answered the same history less its last messages. Asks nothing of the server. */
int model_estimate(const Model *model, const Chat *chat);

/* One question with no history and no tools. `system` and `grammar` may be nullptr. The middle of a
 * question that would not fit the window is left out; model_room says how many bytes surely do.
 * The answer is "" if the model gave none that is whole. */
char *model_ask(Model *model, jv *task, const char *phase, const char *system, const char *question,
                const char *grammar, GError **error);
size_t model_room(const Model *model);
