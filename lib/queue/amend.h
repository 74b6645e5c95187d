/* A request that is saved or asked again, and what that does to its unfinished tasks. */
#pragma once

#include "queue/store.h"

/* Whether two records differ in the work that they ask for, rather than in how it is steered. */
bool amend_is_other_work(jv a, jv b);
/* The unfinished tasks that came of an earlier save of this draft's file, newest first. */
jv amend_candidates(Store *store, jv draft);
/* `old` with what this save changed. What a person or a flag set since the last one stays.
 * `fresh` is the task that `draft` would be if it were new. */
jv amend_task(jv old, jv draft, jv fresh);

/* Whether `fresh` has the words of `old`, and asks for no work that needs a task of its own. */
bool amend_is_repeat(jv old, jv fresh);
/* `old` with what such a repeat names. Unlike a save, it takes nothing away. */
jv amend_by_repeat(jv old, jv draft, jv fresh, GError **error);
