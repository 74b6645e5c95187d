/* A process and its descendants, whatever groups and sessions they have made. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether it has more than `limit` descendants. */
bool family_exceeds(pid_t pid, int limit);
void family_kill(pid_t pid);
