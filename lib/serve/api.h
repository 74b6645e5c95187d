/* Finding the server that a command is meant for, and calling it. A server is {url, token}. */
#pragma once

#include "net/http.h"

/* The one that OVERSEER_URL and OVERSEER_TOKEN name; else the one that runs in this project; else,
 * with `or_joined`, the party that the user last joined. Null if there is none. */
jv api_find(bool or_joined, GError **error);

/* The user's seat in the party at `url` or, with nullptr, in the last that they joined; or null. */
jv api_seat(const char *url, GError **error);
/* Makes it the last. */
bool api_keep_seat(jv seat, GError **error);
/* Forgets the last, if it has this server's token. */
bool api_forget_seat(jv server, GError **error);

/* Fills in the request's url and token. Any answer but 2xx is an error, in the server's words. */
bool api_send(jv server, const char *path, HttpRequest request, HttpResponse *response,
              GError **error);
/* The same for JSON: POSTs `message`, or with null, GETs. `status` may be nullptr. */
jv api_call(jv server, const char *path, jv message, int *status, GError **error);
