/* Formulas: templates that expand one request into tasks that depend on each other. */
#pragma once

#include "task/project.h"

/* An array of drafts, each after those that it depends on: the request alone, if it names no
 * formula. Each has `step`, its name, and `after`, the names of the steps that it waits for. */
jv formula_expand(const Project *project, jv request, GError **error);
/* The same by a formula that is at hand as YAML. */
jv formula_apply(jv typed, const Origin *origin, jv request, jv config, GError **error);
