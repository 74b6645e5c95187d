/* A task's transcript and plan, as the live views show them to people. */
#pragma once

#include "base/time.h"
#include "task/project.h"

typedef struct {
    gint64 offset; /* in transcript.jsonl */
    int waiting;   /* calls that have no result yet */
    bool has_more; /* the last read ran out of time */
} StepsPlace;

/* A place from which the last `count` steps follow, as far as the last 2 MiB hold them. */
StepsPlace steps_near_end(const Project *project, jv task, guint count);
/* The steps after `place` that can be read in `span`; it moves past them. Each is {task, n, time,
 * kind, text}, as in ov-serve(1), and a step has the same `n` whenever it is read. */
jv steps_read(const Project *project, jv task, StepsPlace *place, GTimeSpan span);
/* "" if there is none. */
jv steps_plan(const Project *project, jv task);
