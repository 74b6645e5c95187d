/* A process and its descendants, whatever groups and sessions they have made. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* The pid_t of each descendant, by generation. It stops looking once it has more than `limit`. */
GArray *family_list(pid_t pid, guint limit);
void family_kill(pid_t pid);
