/* The commands of ov-queue. Each works on `project`, which open_project sets. */
#pragma once

#include "base/cli.h"
#include "queue/schedule.h"

extern const Command add_command, intake_command, list_command, ready_command, show_command,
    claim_command, put_command, recheck_command, sync_command, compact_command;

extern Project *project;
bool open_project(GError **error);
/* Opens the project too. */
Store *open_store(StoreMode mode, GError **error);

/* Prints a record as it is stored, with no context. */
bool print_stored(jv task, GError **error);
/* Reports an error that stops only one line or file of many, and clears it. Returns false. */
bool complain(GError **error);
/* Takes in the drop folder and reports what it refused. Gives what intake_run does. */
jv take_in(GError **error);
