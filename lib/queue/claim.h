/* Claims: handing tasks to workers, and taking back what they made of them. */
#pragma once

#include "queue/schedule.h"

/* Claims the next task or, in the landing lane, all that are ready. Gives an array of them, each
 * with its `context`. With `leases`, the caller stays, and holds the descriptors that are added
 * there for as long as it works on the tasks. */
jv claim_next(Store *store, const Shift *shift, GArray *leases, GError **error);
/* Requeues the tasks whose claims have lapsed, and ends workers that are stuck. */
void claim_reap(Store *store);

/* Stores a worker's record; OV_STOPPED if its claim has ended. Unless `keep`, this ends the claim.
 * `task` becomes the stored record, with its context, and `context.rests` if it has come to rest.
 */
bool claim_put(Store *store, jv *task, bool keep, GError **error);
/* Stores those of an array of tasks, which a stage has made, that are new. */
void claim_put_children(Store *store, jv children);

/* Ends every claim, which stops the workers. */
void claim_end_all(Store *store);
/* Makes each gate that has to be asked due for a check. */
void claim_recheck(Store *store);
