/* The scheduler: which tasks may be claimed now, and in what order. */
#pragma once

#include "queue/store.h"

#define BOTH_LANES ((Lane)(LANE_WORK | LANE_LAND))
/* Nothing wakes us when a worker dies, so claims are looked at this often. */
constexpr Time CLAIM_CHECK = SECOND;

typedef struct {
    /* One lane alone also means taking a seat in it: there are workers.count for work, and one
     * for landing. */
    Lane lanes;
    const char *only; /* just this task and its descendants, with no need of a seat; or nullptr */
} Shift;

typedef enum {
    CLAIM_LIVE,
    CLAIM_ABANDONED, /* its worker has gone */
    CLAIM_STUCK,     /* its worker shows no progress */
} ClaimHealth;

ClaimHealth schedule_health(const Project *project, jv task);
/* The tasks that have a claim, live or not. */
jv schedule_claimed(Store *store);
/* Whether one of those is this run's. */
bool schedule_run_is_busy(Store *store);

/* The places of at most `limit` tasks that are ready, in their turn: landings, then started tasks,
 * then by priority, due date and age. A task whose claim has lapsed is among them. */
GArray *schedule_ready(Store *store, const Shift *shift, guint limit);
/* The same, but none while the queue is paused, this run backs off, or no seat is free. */
GArray *schedule_offer(Store *store, const Shift *shift, guint limit);
/* The places of at most `limit` tasks that would have their turn, but for a dependency that has
 * ended or been removed without landing. */
GArray *schedule_stranded(Store *store, guint limit);
/* The first time after `now` at which that can change with no write to the store; 0 for never. */
Time schedule_wake(Store *store, Time now);

/* SQL clauses for store_find, where %lld is the time now. */
#define OVERDUE "due < %lld AND open AND state != 'blocked'"
#define DEFERRED "defer > %lld AND open"
#define ACTIVE "state IN ('planning', 'implementing', 'testing', 'debugging', 'merging')"
/* The ids of a task, which is the one argument, and of all its descendants. */
#define LINEAGE                                                                                    \
    "(WITH RECURSIVE kin (id) AS (SELECT %Q UNION SELECT t.id FROM tasks AS t JOIN kin ON "        \
    "t.parent = kin.id) SELECT id FROM kin)"

/* Why an unfinished task is not being worked on, or nullptr if it only waits for its turn. */
char *schedule_describe(Store *store, jv task);
