/* A task that was split, and its subtasks: what the store does for one as the other moves. */
#pragma once

#include "queue/store.h"

/* Readies a task that is being claimed. A subtask begins where its parent's branch is by now; a
 * parent whose subtasks have ended goes to its tests; one that starts over cancels them. */
void kin_start(Store *store, jv *task);
/* Whether it is a subtask that its parent no longer waits for. */
bool kin_is_unwanted(Store *store, jv task);
/* Cancels a subtask that nobody waits for, or whose sibling failed to do what it needs. */
void kin_drop_if_idle(Store *store, jv *task);
/* Brings the parent up to a subtask that has landed on its branch. */
void kin_note_landing(Store *store, jv subtask);

/* "waits for 2 of its 3 subtasks", or nullptr. */
char *kin_describe(Store *store, jv task);
