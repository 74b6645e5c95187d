/* The models that we offer to download, from share/models.yaml. */
#pragma once

#include "task/project.h"

/* This computer's. */
double catalogue_memory_gib();
/* The best one that is already here, or else the best that this computer's memory holds:
 * {name, url, bytes, sha256}, and the `file` that it is or will be. */
jv catalogue_choose(const Project *project, GError **error);
