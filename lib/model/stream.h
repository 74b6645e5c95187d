/* One exchange with a model server: its chunks put together, whatever their oddities. */
#pragma once

#include "base/time.h"
#include "model/model.h"
#include "net/sse.h"

/* The message of the fault that is a stream with no end and no error. */
#define STREAM_BROKE_OFF "the reply broke off"

typedef struct {
    GString *content, *reasoning;
    const char *reasoning_key; /* that the server used, and so wants back; nullptr for none */
    jv drafts;                 /* of the calls that the server parsed; see call.h */
    char *finish;              /* nullptr if the stream did not end properly */
    bool runaway;
    int prompt_tokens, cached_tokens, completion_tokens; /* 0 if the server did not say */
    int pieces;                     /* chunks that held output: about its tokens */
    double prompt_read;             /* the share of it so far, if the server says */
    Time began, first_piece, ended; /* on the steady clock */

    int status;     /* 0 if the server did not answer */
    int retry_secs; /* that it asked us to wait */
    /* Its error, or null: a `message` and, if it told them, `n_ctx` and `n_prompt_tokens`. */
    jv fault;

    GArray *calls;   /* while they arrive */
    size_t received; /* bytes of events */
} Stream;

void stream_clear(Stream *stream);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stream, stream_clear)

/* False only for OV_STOPPED; all else that goes wrong is a `fault`. `stream` starts as {}. */
bool stream_run(const Model *model, jv task, const char *phase, jv body, int prompt_tokens,
                Stream *stream, GError **error);

/* The steps of that. stream_hear is false once no more is wanted. `body` is what came outside any
 * event, and `trouble` why the transfer failed, or nullptr. */
void stream_begin(Stream *stream);
bool stream_hear(Stream *stream, const SseEvent *event);
void stream_conclude(Stream *stream, int status, const char *body, const char *trouble);
