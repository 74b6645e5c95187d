/* Runs and brakes. A run is one ov-run, or else one process group; it backs off by itself when
 * something that it needs is away. A pause stops every run. */
#pragma once

#include "task/project.h"
#include "task/record.h"

int run_id();
/* Whether the ov-run that started us has died. */
bool run_is_over();

/* A round is the pipelines that ov-run starts together. Once one of them has left for lack of work,
 * no other may take any: it would go on alone, perhaps with nobody to land what it makes. Both are
 * called under the store's lock, and mean nothing outside ov-run. */
void run_end_round(const Project *project);
bool run_round_has_ended(const Project *project);

/* Keeps this run from claiming in `lane` for a while: twice as long each time, up to a minute.
 * True if it was not yet backing off. */
bool run_back_off(const Project *project, Lane lane, const char *why);
void run_recover(const Project *project, Lane lane);
/* When this run may claim in `lane` again. */
Time run_held_until(const Project *project, Lane lane);
/* When and why a run last backed off; nullptr if a task has got through since. */
char *run_outage(const Project *project);

bool run_is_paused(const Project *project);
bool run_set_paused(const Project *project, bool paused, GError **error);
