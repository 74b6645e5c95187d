/* Progress: telling work that gets somewhere from work that does not, and what is done then. */
#pragma once

#include "agent/pass.h"

/* A digest of a call, its result less the timings in that, and the tree that it left. */
char *progress_mark(jv call, const char *result, const char *tree);
/* Nudges a model that goes round in circles, and gives the attempt up if it keeps on. */
bool progress_check_loop(Pass *pass, GError **error);
/* Which limit on turns, tokens or time the task has reached, as a reason to fail it; or nullptr. */
char *progress_limit(const Pass *pass);
/* The seconds that are left of agent.max_secs, and at least 1; 0 if there is no limit. */
int progress_secs_left(const Pass *pass);

/* Brings the transcript up to the record: a new round, a branch that was moved, or feedback, which
 * it takes out of the record. Gives the attempt up if verdicts keep going against it. */
bool progress_take_stock(Pass *pass, GError **error);
/* After an attempt was given up: restarts clean, with a larger model if this one has had its
 * chances, or fails the task. */
bool progress_start_over(Pass *pass, GError **error);
