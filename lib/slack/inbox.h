/* The inbox: which of Slack's messages are for us, each kept once until it has been acted on.
 *
 * A message is {channel, thread, ts, user, text, addressed, under_ours}. `thread` is where a reply
 * to it goes, and `text` is plain, or missing if it was too long. */
#pragma once

#include "slack/bot.h"
#include "slack/scrollback.h"

enum { MESSAGE_LIMIT = 256 << 10 };

/* Takes a message as an event or a history has it. The caller saves the state. */
void inbox_hear(Bot *bot, const char *channel, jv posted);
/* Notes the message `ts` as seen. False if it was already. */
bool inbox_see(Bot *bot, const char *channel, const char *ts);
/* Forgets having seen messages that are too old to come again. */
void inbox_forget(Bot *bot, Time before);

/* The oldest message, or null. It stays until inbox_done. */
jv inbox_first(const Bot *bot);
void inbox_done(Bot *bot, jv message);
