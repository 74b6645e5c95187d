/* The commands that people give in Slack, as one table. */
#pragma once

#include "slack/bot.h"

/* Replies to `message`; so does its caller, with any error. `args` has a member for each named
 * group of the pattern that matched something. */
typedef bool ChatHandler(Bot *bot, jv message, jv args, GError **error);

typedef enum {
    READS,
    CHANGES,
    DECIDES, /* it passes a gate, and so is never guessed from other words */
} ChatEffect;

typedef struct {
    const char *name;
    const char *arguments; /* for people, and for the model */
    const char *pattern;   /* for all that follows the name */
    ChatEffect effect;
    ChatHandler *run;
    const char *summary;
} ChatCommand;

/* Ends with a row that has no name. */
extern const ChatCommand chat_commands[];

/* The command that `line` is, to the letter; or nullptr. */
const ChatCommand *command_parse(const char *line, jv *args);
/* "status [PROJECT|ID]: what is going on", a line for each with an effect up to `most`. */
char *commands_describe(ChatEffect most);

/* look.c */
ChatHandler chat_status, chat_queue, chat_history;
/* steer.c */
ChatHandler chat_request, chat_work_on, chat_stop, chat_retry, chat_pause, chat_resume;
/* decide.c */
ChatHandler chat_approve, chat_deny, chat_answer;
/* relay.c */
ChatHandler chat_scan, chat_merge, chat_release, chat_autonomy, chat_memory, chat_review, chat_diff,
    chat_digest;
