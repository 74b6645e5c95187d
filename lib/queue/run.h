/* Runs and brakes. A run is one ov-run, or else one process group; it backs off by itself when
 * something that it needs is away. A pause stops every run. */
#pragma once

#include "task/project.h"
#include "task/record.h"

int run_id();
/* Whether the ov-run that started us has died. */
bool run_is_over();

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
