/* The server: one thread, and one loop that never waits for a client or for a model. */
#pragma once

#include "serve/feed.h"
#include "serve/lookout.h"
#include "serve/party.h"
#include "serve/screening.h"

typedef struct {
    const char *listen; /* an address */
    int port;           /* 0: any */
    const char *url;    /* by which others reach us, if that is another; or nullptr */
    const char *cert, *key;
    const char *token; /* the host's; nullptr: a new one */
    Party *party;      /* or nullptr; stays the caller's */
} ServerOptions;

/* Its members are for lib/serve. */
typedef struct {
    const Project *project;
    char *url, *public_url, *token;
    Party *party;
    Board *board;
    Feed *feed;
    Lookout *lookout;
    Screening screening;
    struct MHD_Daemon *daemon;
    int connections;
    GHashTable *allowances; /* see access.c */
    jv schemas;             /* by name */
    GQueue streams;         /* of Stream */
    GQueue waiting;         /* of Call, each with a job */
} Server;

Server *server_open(const Project *project, const ServerOptions *options, GError **error);
void server_free(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)

/* {url, token}, and a party's {code, invite}. */
jv server_address(const Server *server);
/* The party as the host or as a member may see it. */
jv server_party(const Server *server, bool for_host);

/* Serves until SIGINT, SIGTERM or SIGHUP; if `tied`, also until the reader of stdout goes. */
bool server_run(Server *server, bool tied, GError **error);
