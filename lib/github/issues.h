/* Issues as requests. The id of an issue's first task is made from the issue's own, and that of a
 * later one from the task before, so that no sweep and no clone can make one twice. */
#pragma once

#include "github/api.h"
#include "queue/store.h"

/* How our comment on an issue begins its last line. */
#define ISSUE_SIGNATURE "<sub>Overseer's task "

/* Of its first task. */
char *issue_task_id(jv issue);
/* The task that the issue got after this one, or null. */
jv issue_next_task(Store *store, jv task);

/* An array of requests, for the open issues with the work label that want a task, in their turn. */
jv issues_waiting(Github *github, GError **error);
/* The request of one issue, whatever its labels. It is an error if it wants no task. */
jv issue_request(Github *github, gint64 number, GError **error);
/* Queues those that wait, and tries again each failed one whose label was put back. Gives an array
 * of those tasks. It cancels the task of an issue that was closed. */
jv issues_sweep(Github *github, GError **error);
