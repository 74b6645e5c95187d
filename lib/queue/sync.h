/* Keeping the queue in a git ref of its own: a backup, and a way to share it between clones. */
#pragma once

#include "base/time.h"
#include "task/project.h"

#define SYNC_REF "refs/overseer/queue"

/* Brings the store and the ref up to date with each other, and with `remote` unless that is
 * nullptr. Gives {imported, commit}. */
jv sync_run(const Project *project, const char *remote, GError **error);
/* Lets git pack loose objects in the background if it finds that due, as `git commit` does. */
void sync_tidy(const Project *project);
/* The next two use no remote, and leave any complaint to the next sync_run. */
/* As project_open, and restores a log that has gone. */
Project *sync_open_project(GError **error);
/* Commits the log, unless that was done a moment ago. */
void sync_save(const Project *project);
/* When a sync that nobody asked for is next worth its cost; 0 if there is nothing to do. */
Time sync_due(const Project *project);

/* What the `owner` of this clone's tasks is; nullptr until it has shared its queue. */
char *sync_clone_name(const Project *project);
