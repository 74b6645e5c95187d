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

/* On the task's `head`; adds to its `usage`. An outage is OV_LATER. */
bool opinion_ask(Repo *repo, jv *task, Opinion *opinion, GError **error);
