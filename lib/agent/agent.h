/* The agent: takes a task through one phase. ov-agent(1) tells how. */
#pragma once

#include "task/stage.h"

extern const Stage agent_stage;
