/* Handoffs: handoff.yaml, which carries a task from a full context to a fresh one. */
#pragma once

#include "agent/pass.h"
#include "task/stage.h"

/* Ends the generation of each task that is marked `handoff_due`. */
extern const Stage handoff_stage;

/* Writes handoff.yaml for any task, and gives its text. The record and the conversation stay. */
char *handoff_by_hand(const Project *project, jv task, GError **error);

/* The handoff of this round, ours or the Go Overseer's; null if there is none. */
jv handoff_read(const Pass *pass);
/* A handoff as the next generation is told it, in about `room` bytes or with G_MAXSIZE in full; ""
 * for null. If any note is left out, it says that the model can read them all at HANDOFF_PATH. */
char *handoff_show(const Pass *pass, jv handoff, size_t room);
#define HANDOFF_PATH ".overseer/handoff"
