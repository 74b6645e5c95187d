/* Spares: second names for the queue's files, in the git folder, where `git clean` does not reach.
 * They are hard links, so an append costs no more. Where none can be made, the ref has to do. */
#pragma once

#include "task/project.h"

char *spare_path(const Project *project, const char *path);
/* Call this whenever `path` has become another file. */
void spare_keep(const Project *project, const char *path);
/* Puts back a file that has gone, if it has a spare. */
void spare_restore(const Project *project, const char *path);
