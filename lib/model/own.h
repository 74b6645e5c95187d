/* The llama-server that we run ourselves: one for each model file, shared by all projects.
 *
 * Its folder, under ~/.cache/overseer/servers/, holds:
 *   server.json   its URL and command. It runs for as long as this file is there
 *   key, log      its API key, and its output, whose older part is log.1
 *   start.lock    held by whoever is starting it, or stopping it for being idle
 *   keeper.lock   held by `ov-model keep`, its parent
 *   use.lock      shared by its users; the time of change is when the last one left */
#pragma once

#include "model/model.h"

/* Sets the model's url, key and in_use, having started the server if need be. */
bool own_server_join(Model *model, const char *file, GError **error);
void own_server_leave(Model *model);
/* The path of llama-server: in PATH, or among the tools in our cache. OV_LATER if there is none. */
char *own_server_program(GError **error);

/* Runs the server of this folder until it is idle or told to stop. */
bool own_server_keep(const char *folder, GError **error);
/* Stops all, waits until they are gone, and gives the server.json of each. */
jv own_servers_stop(GError **error);
