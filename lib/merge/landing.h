/* Landing: takes a batch of tasks to the target, or to whatever each needs first. */
#pragma once

#include "task/project.h"

/* The two halves of a Stage (task/stage.h). */
bool landing_wants(jv task);
bool landing_run(const Project *project, jv *tasks, jv *born, GError **error);
