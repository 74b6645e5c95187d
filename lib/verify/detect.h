/* Finding out how a project runs its tests. */
#pragma once

#include "base/json.h"
#include "task/project.h"

/* {command, why}, with `setup` too where the tests cannot run without one; null if nothing fits. */
jv detect_test_command(const Project *project);
