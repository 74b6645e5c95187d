/* Models: which one does a piece of work, where it is served, and what it can do. */
#pragma once

#include "model/pool.h"
#include "task/project.h"

typedef enum {
    CALLS_NATIVE,   /* the server's template knows tools */
    CALLS_PROMPTED, /* model_chat describes them in the prompt; its caller sees no difference */
    CALLS_PLAIN,    /* too small for tools: offer none, and ask for whole files as text */
} CallFormat;

typedef enum { EDITS_REPLACE, EDITS_WHOLE } EditFormat;

typedef struct ServerKind ServerKind;

typedef struct {
    char *name;     /* in the configuration; "default" for the `llama` section's */
    char *id;       /* on its server */
    int window;     /* in tokens, as the server has it loaded; model_chat may correct it */
    int max_tokens; /* of one reply, thoughts aside */
    CallFormat calls;
    EditFormat edits; /* WHOLE: it does better with `write` than with `edit` */
    bool grammars;    /* the server obeys Chat.grammar */

    /* The rest is for lib/model. */
    const Project *project;
    const char *phase; /* that it was chosen for; interned */
    Seat seat;         /* if its server is one of a pool */
    jv settings;       /* its entry in the roster */
    jv spares;         /* the entries to fall back on */
    jv profile;        /* what was measured of it */
    char *url;         /* with no "/v1" */
    char *key;         /* or nullptr */
    const ServerKind *kind;
    bool thinks;   /* it has been seen to */
    bool one_call; /* its template refuses a turn with more */
    char *log;     /* of our own server; nullptr for any other */
    int in_use;    /* a lock that keeps our own server running, or -1 */
    /* The last prompt that the server counted: its weight (prompt.h), and its tokens. */
    gint64 counted_weight, counted_tokens;
} Model;

/* The model for this phase ("plan", "implement", "debug", "handoff", "review", ...) of this task,
 * which may be jv_null(). If its server is away it is the next best that answers, and with none,
 * OV_LATER and a message that says what to do. Costs a request or two on the server, so keep it for
 * the phase, and no longer. `project` must outlive it. */
Model *model_choose(const Project *project, jv task, const char *phase, GError **error);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* Marks the task so that model_choose gives it a model of a higher tier than `model` from now on.
 * False if there is none. */
bool model_escalate(const Model *model, jv *task);

/* The model of one entry of the roster (roster.h) or member of a pool, with no fallback. */
Model *model_open(const Project *project, jv entry, GError **error);
/* Turns `model` into the next of its spares that answers and can go on with the conversation.
 * `error` says why it must; it is cleared if there is one. */
bool model_fall_back(Model *model, jv task, GError **error);

/* A count that a server or the configuration gives, held to what sums and products can bear. */
int tokens_at(jv value, const char *path);

/* As the configuration and the profile spell them. */
extern const char *const call_formats[], *const edit_formats[];
