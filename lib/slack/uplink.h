/* The Socket Mode connection: it keeps itself open, and puts what comes in the inbox. */
#pragma once

#include "net/websocket.h"
#include "slack/bot.h"

typedef struct {
    Bot *bot;
    WebSocket *socket; /* or nullptr */
    bool retiring;     /* Slack is about to close it */
    bool greeted;      /* a connection has said hello; for the caller to clear */
    bool was_up;       /* so that a second connection may be our own last one */
    int failures;      /* connections since the last that lasted */
    Time opened;       /* the last try */
    GError *end;       /* why we cannot go on */
} Uplink;

void uplink_clear(Uplink *link);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Uplink, uplink_clear)

/* Stores and acknowledges what has come. It never waits, and so may be called on a pulse. */
void uplink_listen(Uplink *link);
/* Connects, if that is needed and it is time. Gives when to call again. */
Time uplink_tend(Uplink *link);
