/* Looking at a project for something to do: the lines that ov-watch(1) prints. */
#pragma once

#include "base/time.h"
#include "task/event.h"

typedef struct {
    const Project *project;
    int watch;         /* gets the folders that are looked at; or -1 */
    bool patient;      /* a request that was written a moment ago is left for the next look */
    const char *only;  /* the one task to heed, with its children; or nullptr */
    EventTail *events; /* for the subject "events" */
    unsigned changes;  /* that ended the last wait */

    jv lines;  /* all that holds now; the caller's to clear */
    Time wake; /* when to look again, if nothing changes before */
} Look;

/* `names` are subjects: "requests", "queue", "run", "sync" and "events". */
bool look_at(Look *look, const char *const *names, GError **error);
