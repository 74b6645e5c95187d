/* A WebSocket client for text messages: wslay's frames on a connection that libcurl makes. */
#pragma once

#include "base/error.h"

typedef struct WebSocket WebSocket;

/* `url` is wss, or ws for loopback. Waits with a pulse. Here and below, a connection that fails
 * or ends is OV_LATER, and no message names the URL. */
WebSocket *websocket_open(const char *url, GError **error);
/* Says goodbye, and waits for no answer. */
void websocket_free(WebSocket *socket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebSocket, websocket_free)

/* To poll for input, once websocket_read has given nullptr. */
int websocket_fd(const WebSocket *socket);
/* How long it is since anything came, be it only a ping. */
GTimeSpan websocket_silence(const WebSocket *socket);

/* The next message, or nullptr: with no error if none has come yet. Answers pings, and never waits.
 */
char *websocket_read(WebSocket *socket, GError **error);
bool websocket_send(WebSocket *socket, const char *text, GError **error);
