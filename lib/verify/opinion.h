/* A second opinion, from a model that sees the request and the diff and nothing of the author's. */
#pragma once

#include "repo/repo.h"

typedef enum { OPINION_NONE, OPINION_APPROVE, OPINION_REFUSE } OpinionKind;

typedef struct {
    OpinionKind kind;
    char *reasons; /* the model's; with no opinion, why there is none */
} Opinion;

void opinion_clear(Opinion *opinion);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Opinion, opinion_clear)

typedef struct {
    const char *phase;    /* which chooses the model, and prompts/PHASE.md */
    const char *evidence; /* for the model to read between the request and the diff */
    bool may_skim;        /* a diff that is too long loses its middle, and is asked about still */
} Inquiry;

/* On the task's `head`; adds to its `usage`. An outage is OV_LATER. */
bool opinion_ask(Repo *repo, jv *task, const Inquiry *inquiry, Opinion *opinion, GError **error);
/* The verdict in a model's answer. One that gives both refuses. */
OpinionKind opinion_read(const char *answer);
