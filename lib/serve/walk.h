/* A walk over many tasks, a few at a time, so that it holds neither the server's one thread nor the
 * store's lock for long. It gives the records as they were when it began. */
#pragma once

#include "base/time.h"
#include "queue/store.h"

/* How long any one piece of work goes on before the others get their turn. */
constexpr Time SLICE = 4 * G_TIME_SPAN_MILLISECOND;

typedef struct Walk Walk;
typedef void Visit(Store *store, jv task, void *data);

/* Over the tasks whose rowids an SQL query gives, oldest first. */
Walk *walk_new(const Project *project, const char *query, GError **error);
void walk_free(Walk *walk);

/* Visits tasks for one slice. */
bool walk_on(Walk *walk, Visit *visit, void *data, GError **error);
bool walk_is_over(const Walk *walk);
