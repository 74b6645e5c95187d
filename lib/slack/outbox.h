/* The outbox: what we have to say, kept until Slack has taken it.
 *
 * A place is {channel, thread?}; a message or a thread is one. */
#pragma once

#include "slack/bot.h"

/* The place for what nobody asked for. */
#define AT_HOME jv_null()

/* Plain text, in several messages if it is long. */
void say(Bot *bot, jv place, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* An error, as a sentence. */
void say_error(Bot *bot, jv place, const GError *error);
/* Text at a fixed width, for what a program printed. */
void say_code(Bot *bot, jv place, const char *text);
/* One message that mentions whoever asked, as {user, channel} or null. It goes to our channel, or
 * for want of one to theirs. `thread` is kept as the thread of that message. */
void say_opening(Bot *bot, jv thread, jv asker, const char *text);

/* Finds out whether a post that got no answer was made. Sets `opened` if it began a thread, which
 * may have replies by now. Gives when to call again; NEVER once no post is in doubt. */
Time outbox_recover(Bot *bot, bool *opened);
/* Posts one message, if Slack allows. Gives when to call again, or NEVER. */
Time outbox_tend(Bot *bot);
