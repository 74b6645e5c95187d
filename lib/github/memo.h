/* What the programs that share a token remember between requests: for api.c alone.
 * It is a cache, so failing to read or write it is no error. */
#pragma once

#include "github/api.h"
#include "net/http.h"

/* Makes the folder for this server and token. */
char *memo_open(const char *url, const char *token);

/* An answer is {etag, next, body}; null if none is kept. Keeping one drops those long unused. */
jv memo_recall(const Github *github, const char *url);
void memo_keep(const Github *github, const char *url, jv answer);

/* Waits until a request may be made, if that is soon. Else it is OV_LATER, and sets `retry_at`. */
bool memo_await_turn(Github *github, bool writes, GError **error);
/* Notes what an answer says of the rate limit. True if the limit refused the request. */
bool memo_note_limit(const Github *github, const HttpResponse *response);
