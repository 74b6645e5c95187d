/* A call: one HTTP request, from its headers to its answer. */
#pragma once

#include "queue/verbs.h"
#include "serve/server.h"
#include "serve/steps.h"
#include "serve/walk.h"

#include <microhttpd.h>

typedef struct Call Call;

typedef struct {
    const char *method;
    const char *path;   /* "*" stands for one segment: a task's id after /tasks/ */
    unsigned roles;     /* who may call it; 0 for anyone */
    bool private;       /* ... of whom a member has to be the task's author */
    const char *schema; /* of its body, in share/schemas; nullptr for an empty one */
    /* Answers the call, or fails. An error that `refuse` did not make is our own fault. One with
     * much to do does a slice of it and neither, and is called again once the others have run. */
    bool (*handle)(Call *call, GError **error);
    Verb *verb;
} Route;

struct Call {
    Server *server;
    struct MHD_Connection *connection;
    const Route *route;
    char *segment; /* what "*" stood for */
    Caller caller;
    GString *body;
    size_t body_length;  /* with what was too much to keep */
    jv message;          /* the body, checked */
    jv task;             /* that the path names */
    const char *allowed; /* the methods of a route that was called with another */
    bool answered;

    /* How far the handler has got. */
    Job *job; /* whose output is the answer */
    Walk *walk;
    StepsPlace place;
    GPtrArray *items; /* of the array that is the answer, as JSON */
};

/* Fails with an HTTP status. */
bool refuse(GError **error, unsigned status, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Gives a status to an error that is set already. */
bool refuse_as(GError **error, unsigned status);

/* "" if there is none. */
const char *call_header(const Call *call, const char *name);
const char *call_query(const Call *call, const char *name);
const char *call_token(const Call *call);

/* These take over what they send, and return true. */
bool call_send(Call *call, unsigned status, const char *type, struct MHD_Response *response);
bool call_send_json(Call *call, unsigned status, jv value);
/* Sends the last `most` of the call's items. */
bool call_send_items(Call *call, guint most);
/* The answer is what one of our programs prints, once that has ended. */
bool call_send_output(Call *call, const char *type, const char *const *argv, GError **error);
void call_send_error(Call *call, const GError *error);

/* Has calls_tend go on with a call that its handler has not answered yet. */
void call_put_off(Call *call);
/* Answers the calls whose jobs are over, and gives one of the others a slice. */
void calls_tend(Server *server);
void call_free(Call *call);
