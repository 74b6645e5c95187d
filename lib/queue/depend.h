/* Dependencies: from the names that people write to ids, with no cycle. */
#pragma once

#include "queue/store.h"

/* Moves `depends_on` into `dependencies`, as ids where it can. A request that has not arrived, or
 * whose stem is a key of `coming`, stays a name until depend_redirect. */
bool depend_resolve(Store *store, jv *task, jv coming, GError **error);
/* Refuses a task that would wait for itself, and names the ring. */
bool depend_check(Store *store, jv task, GError **error);
/* Points those who wait for `from`, an id or a request's stem, at the task `to`. */
void depend_redirect(Store *store, const char *from, const char *to);
/* The task's dependencies that another clone landed, so that our target may lack them. */
jv depend_landed_elsewhere(Store *store, jv task);
/* What keeps a pending task from starting, or nullptr. */
char *depend_describe(Store *store, jv task);
