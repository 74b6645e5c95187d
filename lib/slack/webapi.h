/* Slack's Web API: the tokens, the errors, and the waits that it asks for. */
#pragma once

#include "base/time.h"

typedef struct {
    char *url, *bot_token, *app_token;
    char *user_token; /* or nullptr; only for reading the threads of channels */
    jv holds;         /* method -> {until, failures} */
    GError *rejected; /* set once Slack has refused a token, which no retry will mend */
} SlackApi;

/* Takes the tokens out of the environment, so that no child gets them. */
bool webapi_init(SlackApi *api, const char *url, GError **error);
void webapi_clear(SlackApi *api);

/* Slack's answer, if it is `ok`. `arguments` is an object of strings. A rate limit or an outage is
 * OV_LATER, and webapi_ready_at then says when to call again, by time_steady. */
jv webapi_call(SlackApi *api, const char *method, jv arguments, GError **error);
Time webapi_ready_at(const SlackApi *api, const char *method);

/* How long to stay away after this many failures in a row: twice as long each time, to a minute. */
GTimeSpan webapi_backoff(int failures);
