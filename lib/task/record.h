/* The task record and its states. overseer-task(5) describes the fields. */
#pragma once

#include "base/time.h"

typedef enum {
    TASK_PENDING,
    TASK_PLANNING,
    TASK_IMPLEMENTING,
    TASK_TESTING,
    TASK_DEBUGGING,
    TASK_REVIEW,
    TASK_MERGING,
    TASK_CONFLICT,
    TASK_BLOCKED,
    TASK_COMPLETED,
    TASK_FAILED,
    TASK_CANCELLED,
    TASK_UNKNOWN, /* a state that is not ours; nothing touches such a task */
} State;

typedef enum { LANE_NONE = 0, LANE_WORK = 1, LANE_LAND = 2 } Lane;

typedef struct {
    const char *name;
    const char *phase; /* that a task enters with this state; nullptr leaves it */
    Lane lane;         /* whose business it is */
    bool active;       /* a stage has work to do on it now */
    bool finished;
} StateInfo;

extern const StateInfo states[];

State state_named(const char *name);
/* The states in a list that a person typed, quoted, with commas between. */
char *state_list(char **names, GError **error);
State task_state(jv task);
const char *task_id(jv task);
/* Whether `id` is "os-" and then letters, digits and dashes, and so safe in a path or a ref. */
bool task_id_is_valid(const char *id);

/* Sets the state, and the phase that goes with it. */
void task_move(jv *task, State state);
/* Ends the task, with the reason in `error`. */
void task_fail(jv *task, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Sends the task to Debug, where the model is shown `feedback`. */
void task_send_back(jv *task, const char *feedback);

/* Whether a person approved the very commit that the task's branch is at. */
bool task_is_approved(jv task);
/* Whether it may not land before a person approves: it asked for that, or has changed since. */
bool task_needs_approval(jv task);
/* The request as a model should read it: title, description, and what people have answered. */
char *task_request(jv task);

/* Gives `draft`, which has at least a title, every field that it lacks to be a task. */
void task_complete(jv *draft, jv config);
/* A task that `parent` waits for. The same `purpose` ("conflict-1") gives the same id. It has its
 * parent's `author`, so that a record alone says whether it is a party member's. */
jv task_new_child(jv parent, const char *purpose, const char *title, const char *description,
                  jv config);
/* The SHA-256 of what the request asks. */
char *task_hash(jv task);
