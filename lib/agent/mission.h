/* Another agent in the model's place: agent.command, run in the sandbox on a mission brief. */
#pragma once

#include "agent/pass.h"

/* Runs it once, which ends the pass. */
bool mission_run(Pass *pass, GError **error);
