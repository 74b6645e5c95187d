/* The pulse: how long waits show that they live, and learn that nobody wants their result.
 *
 * Whatever waits (for a child, a server or a lock) calls pulse() at least every PULSE_MS. A stage
 * listens while it works on a task; elsewhere nobody does, and a pulse costs nothing. */
#pragma once

#include "base/json.h"

constexpr int PULSE_MS = 100;

/* `progress` says that the work has moved, or waits under a deadline of its own.
 * False, with OV_STOPPED, once the caller should give up. */
bool pulse(bool progress, GError **error);
/* Shows people what is going on: sets the members of `news` in the task's live status. */
void pulse_report(jv news);

/* Sleeps, with a pulse. */
bool pulse_sleep(GTimeSpan span, GError **error);
/* As file_lock(path, LOCK_EX), with a pulse while it waits. */
int pulse_lock(const char *path, GError **error);

typedef struct {
    bool (*beat)(void *data, bool progress);
    void (*report)(void *data, jv news);
    void *data;
} PulseListener;

/* One for the process; nullptr for none. Returns the one that it replaces. */
const PulseListener *pulse_listen(const PulseListener *listener);
