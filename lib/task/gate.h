/* Gates, as the record holds them: `gates` lists a task's gates, and `gate` is the current one. */
#pragma once

#include "task/record.h"

typedef enum {
    GATE_TIMER,
    GATE_HUMAN_INPUT,
    GATE_COMMAND,
    GATE_APPROVAL,
    GATE_QUESTION,
    GATE_CHECKOUT, /* the user's repository is in the way */
    GATE_GITHUB_RUN,
    GATE_PR_APPROVAL,
    GATE_PULL_REQUEST, /* the task's own is yet to be opened, or merged */
    GATE_OTHER,        /* only a person clears it */
} GateType;

typedef enum { BEFORE_PLANNING, BEFORE_LANDING } GateMoment;

GateType gate_type(jv gate);
/* Whether the task waits at its current gate. */
bool gate_holds(jv task);
/* When the current gate next needs a look from ov-gate; 0 if only a person can move it. */
Time gate_due(jv task);
/* Whether the gate has to be asked, so that each new run should ask it once. */
bool gate_is_polled(jv gate);
/* Whether ov-github is the one to check it. */
bool gate_is_on_github(jv gate);
/* Whether the task waits at a gate that will not open unless a person acts. */
bool gate_needs_a_person(jv task);

/* "waits for approval: the change deletes a test" */
char *gate_describe(jv gate);

/* A gate from what someone typed: a type, or {type, ref, message, timeout, when}. */
jv gate_read(jv typed, jv config, GError **error);
jv gate_new(GateType type, const char *message);

/* Stops the task at `gate`: in `review` for an approval, else `blocked`. Once the gate is closed
 * the task goes on in the state that it has now. */
void gate_open(jv *task, jv gate);
/* Opens the first of the task's gates that belongs to this moment and has not been passed.
 * One on GitHub with no `ref` is about the task's own commit, and has to be passed again when that
 * changes. If it has `pull`, its turn comes once the pull request has the task's work. */
bool gate_open_next(jv *task, GateMoment moment);
/* Whether the task has a pull request that shows its work as it is now. */
bool gate_pull_is_current(jv task);
/* Lets the task go on. `status` is "cleared" or "expired"; `by` is a person, or nullptr. */
void gate_close(jv *task, const char *status, const char *by);
/* Marks the gate as expired, and leaves the task waiting for a person. */
void gate_expire(jv *task);
/* Makes an expired gate pending again, with no deadline. */
void gate_renew(jv *task);
/* Sets the time of the next check of a gate that is still shut. */
void gate_postpone(jv *task, jv config);

/* Holds a passing change for a person, who is told `reason`. */
void gate_hold(jv *task, const char *reason);
/* Makes the task wait until the user's repository allows it. */
void gate_wait_for_checkout(jv *task, jv config, const char *reason);
/* Makes the task wait for its pull request. `result` says what is lacking. */
void gate_wait_for_pull(jv *task, jv config, const char *result);
/* Puts the model's question to a person. False if it has used up its questions. When the task
 * comes back, `gate.answer` holds the answer, if anyone gave one. */
bool gate_ask(jv *task, jv config, const char *question);
/* Opens a gate that the model typed, if `gates.model_may_set` allows its type. */
bool gate_open_for_model(jv *task, jv config, jv typed, GError **error);
