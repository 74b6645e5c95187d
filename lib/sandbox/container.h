/* A plan carried out by podman or docker: for sandbox.c alone. Each command gets a container. */
#pragma once

#include "sandbox/plan.h"

/* Begins a plan, in place of plan_system and plan_toolchains. */
void container_plan(Plan *plan);

/* As sandbox_run, sandbox_start and sandbox_check. */
bool container_run(Plan *plan, const Process *process, Outcome *outcome, GError **error);
pid_t container_start(Plan *plan, const Process *process, const int streams[3], GError **error);
bool container_check(Plan *plan, GError **error);

/* Whether the status is one by which the engine says that it failed. So might the command. */
bool container_is_suspect(const Outcome *outcome);
