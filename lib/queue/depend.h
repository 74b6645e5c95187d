/* Dependencies: from the names that people write to ids, with no cycle. */
#pragma once

#include "queue/store.h"

/* Moves `depends_on` into `dependencies`, as ids where it can. A request that has not arrived, or
 * whose stem is a key of `coming`, stays a name until depend_announce. */
bool depend_resolve(Store *store, jv *task, jv coming, GError **error);
/* Refuses a task that would wait for itself, and names the ring. */
bool depend_check(Store *store, jv task, GError **error);
/* Points those who wait for this task's request, by its name, at the task. */
void depend_announce(Store *store, jv task, const char *source);
/* What keeps a pending task from starting, or NULL. */
char *depend_describe(Store *store, jv task);
