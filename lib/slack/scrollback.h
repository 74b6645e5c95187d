/* Reading back what was said at a place: {channel, thread?}. */
#pragma once

#include "slack/webapi.h"

/* How far to look back past a time, for slow deliveries and for clocks that differ. */
constexpr Time SCROLLBACK_OVERLAP = 15 * MINUTE;

/* The time in a message's `ts`. */
Time ts_time(const char *ts);

const char *scrollback_method(jv place);
/* Appends a page of the messages after `since` to the array `found`. `*cursor` is nullptr before
 * the first page, and again after the last. */
bool scrollback_read(SlackApi *api, jv place, Time since, char **cursor, jv *found, GError **error);
