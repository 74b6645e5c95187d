/* What the server's stream has told us; see THE STREAM in ov-serve(1). */
#pragma once

#include "task/record.h"

typedef struct {
    jv you, status, party;
    jv rows, lives, steps; /* by task id */
    jv records;            /* likewise, for the tasks that were looked up */
    jv log;                /* the latest events that people care for */
    bool ready;            /* all of the present state has come, and the stream is up */
} Scene;

void scene_clear(Scene *scene);
void scene_take(Scene *scene, const char *event, jv data);
/* Adds what was looked up: the whole record, and the steps from before we came. */
void scene_learn(Scene *scene, jv record, jv steps);

bool scene_is_hosted(const Scene *scene);
/* The first who waits to be let in; null if nobody does. */
jv scene_guest(const Scene *scene);

typedef enum { NEEDS_YOU, RUNNING, WAITING, FINISHED, GROUPS } Group;

Group scene_group(const Scene *scene, jv row);
/* How many unfinished tasks the stream has no room for. */
int scene_unlisted(const Scene *scene);
/* The rows by group; in each, the oldest first, but the last to finish. */
jv scene_in_order(const Scene *scene);
