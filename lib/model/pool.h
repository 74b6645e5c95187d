/* Pools: several servers for one model, and which of them a task should use. */
#pragma once

#include "base/json.h"

/* A task's place at one server, which every project of this user can see. {} is none. */
typedef struct {
    char *path;
    int lock;
    bool lingers; /* the task is expected back in a moment */
} Seat;

void seat_clear(Seat *seat);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Seat, seat_clear)

bool pool_is(jv entry);
/* An entry for each server of this entry of the roster. Those of a pool are marked `pooled`. */
jv pool_members(jv entry);
/* How many tasks are at a member's server. */
int pool_count_tasks(jv member);

/* Takes the best server out of `pool`, seats the task there, and gives that member. The best holds
 * the task's cache, or else has the most room; one that has just failed comes last. With `blind`,
 * we cannot see where other workers sit, and so tasks are spread by their ids. */
jv pool_take(jv *pool, jv task, const char *phase, bool blind, Seat *seat);

/* Both do nothing for an entry that is of no pool. */
void pool_note_health(jv member, bool answers);
/* Notes in the task's `servers` that this one now holds its conversation. */
void pool_note_cache(jv member, jv *task, const char *phase);
