/* The lookout keeps the board true: a row for each task, and what each running task is doing. */
#pragma once

#include "serve/board.h"

typedef struct Lookout Lookout;

Lookout *lookout_new(const Project *project, Board *board);
void lookout_free(Lookout *lookout);

/* Looks at whatever is due for a look, for a slice. True if that ends a look at the store. */
bool lookout_look(Lookout *lookout);
/* When the next look is due by time_steady(), if no file changes before. */
Time lookout_due(const Lookout *lookout);

/* {project, version, target, workers, paused, away, counts} */
jv lookout_status(const Project *project, Store *store);
