/* Sharing a model out: its server's slots among workers, and the day's tokens and cost. */
#pragma once

#include "model/model.h"

/* A descriptor that holds one of the server's slots, against every project of this user, until it
 * is closed; or -1. Waiting counts as progress. */
int ration_take_slot(const Model *model, GError **error);

/* Whether today's limits leave room for the model of this roster entry. If not, OV_LATER. */
bool ration_allows(const Project *project, jv entry, GError **error);
/* Adds the counters of `usage` to today's. */
bool ration_charge(const Project *project, jv usage, GError **error);
/* Today's counters, by local time. */
jv ration_today(const Project *project);
