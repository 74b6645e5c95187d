/* People's changes to tasks, which hold even while a worker has the task. */
#pragma once

#include "queue/store.h"

/* Stores a changed task. A change to its course ends the claim on it, and so stops the worker;
 * any other is noted in the claim, so that the worker's next write keeps it. */
void edit_store(Store *store, jv *task);
/* The same for a record that came from outside. One with a `rev` must be the current one, and
 * replaces it; one with none changes only the members that it has, and removes those that are null.
 */
bool edit_apply(Store *store, jv *record, GError **error);

/* Cancels a task in favour of the one with the id `heir`, which its dependents then wait for. */
void edit_supersede(Store *store, jv task, const char *heir);

/* Sends the task back to the start, for a new conversation. Its branch keeps its work. */
void edit_start_over(jv *task);
/* Ends the claim on the task, if it has one. */
void edit_end_claim(const Project *project, jv *task);
