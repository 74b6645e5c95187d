/* The kinds of model server, and what each will say of its model. */
#pragma once

#include "model/model.h"
#include "net/http.h"

struct ServerKind {
    const char *name;
    const char *page, *mark; /* it is of this kind if that page has this member */
    /* Fills in the model's id, and what it can of its window and way of calling. */
    bool (*describe)(Model *model, jv page, GError **error);
    /* The exact tokens in the prompt of a request, or 0. May be nullptr. */
    int (*count)(const Model *model, jv body);
    bool extended;     /* takes llama.cpp's own members, such as a grammar */
    bool truncates;    /* may cut a long prompt without a word */
    bool hides_errors; /* within a stream, which just ends; as a rule it could not parse a call */
};

/* Finds out what answers at `model->url`, and has it load the model if it has not yet. */
bool server_describe(Model *model, GError **error);
/* Whether a model server answers on this URL; something else on a usual port is not one. */
bool server_is_there(const char *url);

/* A request for `path` under the model's server, with its key and its timeouts. Free the URL. */
HttpRequest server_request(const Model *model, const char *path);
/* Makes the error, which says what went wrong with the server, say also where and what to do.
 * It becomes OV_LATER: no task is to blame. */
bool server_fail(const Model *model, int status, GError **error);
/* With no password in it. */
char *server_shown_url(const char *url);
