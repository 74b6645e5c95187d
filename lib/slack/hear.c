/* What a message means where it was said. */
#include "slack/hear.h"

#include "base/text.h"
#include "slack/commands.h"
#include "slack/decide.h"
#include "slack/inbox.h"
#include "slack/outbox.h"
#include "slack/threads.h"
#include "slack/wording.h"

#include <string.h>

/* The whole message must say so: "yes, but..." is talk. */
#define YES "^(approved?|yes|lgtm)[.!]*$"
#define NO "^(deny|denied|no|reject(ed)?)[.!]*$"
#define NO_BECAUSE "^(deny|denied|reject(ed)?)\\s*[:,]"
/* Its writer may think that it decided something, and so is told otherwise. */
#define NEAR_VERDICT "^[*_`:]*(approved?|yes|lgtm|ok|\\+1|deny|denied|no|reject(ed)?)(\\b|_)"

/* How long a yes is waited for, and the age at which a command needs one. */
constexpr Time FRESH = 30 * MINUTE;

constexpr int QUOTE_COLUMNS = 300;

static bool says(jv message, const char *pattern)
{
    return g_regex_match_simple(pattern, json_str(message, "text"), G_REGEX_CASELESS, 0);
}

static bool is_verdict(jv message)
{
    return says(message, YES "|" NO "|" NO_BECAUSE);
}

static const char *feedback_in(jv message)
{
    const char *rest =
        says(message, NO_BECAUSE) ? strpbrk(json_str(message, "text"), ":,") + 1 : "";
    return rest + strspn(rest, " \n");
}

static bool run_line(Bot *bot, jv message, const char *line, GError **error)
{
    auto_jv args = jv_null();
    const ChatCommand *command = command_parse(line, &args);
    if (!command)
        return fail(error, "there is no command '%s'", line);
    if (command->effect != READS)
        bot_log(bot, EVENT_INFO, "command", "%s said: %s", json_str(message, "user"), line);
    return command->run(bot, message, args, error);
}

static void ask_to_confirm(Bot *bot, jv message, const char *line, const char *why)
{
    auto_jv thread = thread_at(bot, message);
    json_set_str(&thread, "confirm.line", line);
    json_set_str(&thread, "confirm.user", json_str(message, "user"));
    json_set_time(&thread, "confirm.until", time_now() + FRESH);
    thread_keep(bot, thread);
    g_autofree char *quote = text_line(line, QUOTE_COLUMNS);
    say(bot, message, "%s: %s\nReply yes to go ahead, or no.", why, quote);
}

static bool hear_confirmation(Bot *bot, jv message, jv thread, GError **error)
{
    auto_jv settled = jv_copy(thread);
    json_del(&settled, "confirm");
    thread_keep(bot, settled);
    if (!says(message, YES)) {
        say(bot, message, "Dropped.");
        return true;
    }
    return time_now() < json_time(thread, "confirm.until")
               ? run_line(bot, message, json_str(thread, "confirm.line"), error)
               : fail(error, "that is too long ago; give the command again");
}

/* Of the verdicts that piled up while we were away, the last counts. */
static bool is_overruled(const Bot *bot, jv message)
{
    auto_jv inbox = bot_recall_all(bot, "inbox");
    json_each_member(inbox, key, other)
        if (json_is(other, "thread", json_str(message, "thread")) &&
            !json_is(other, "ts", json_str(message, "ts")) && is_verdict(other) &&
            bot_obeys(bot, json_str(other, "user")))
            return true;
    return false;
}

/* No words are guessed at here, where a yes would mean two things. */
static bool hear_at_gate(Bot *bot, jv message, jv thread, GError **error)
{
    const char *text = json_str(message, "text");
    bool addressed = json_bool(message, "addressed");
    auto_jv args = jv_null();
    if (json_is(thread, "gate.asks", "verdict") && is_verdict(message))
        return is_overruled(bot, message) ||
               decide(bot, message, thread, says(message, YES) ? DECIDE_APPROVE : DECIDE_DENY,
                      feedback_in(message), error);
    if (addressed && command_parse(text, &args))
        return run_line(bot, message, text, error);
    if (json_is(thread, "gate.asks", "answer"))
        return decide(bot, message, thread, DECIDE_ANSWER, text, error);
    if (says(message, "^(diff|status)$"))
        return run_line(bot, message, text, error);
    return !(addressed || says(message, NEAR_VERDICT)) ||
           fail(error,
                "nothing is decided; reply with just approve, deny, or deny: WHAT TO CHANGE");
}

static bool puzzle(const char *text, GError **error)
{
    for (const ChatCommand *command = chat_commands; command->name; command++)
        if (g_ascii_strncasecmp(text, command->name, strlen(command->name)) == 0)
            return fail(error, "that command goes: %s %s", command->name, command->arguments);
    return fail(error, "I do not understand that; 'help' lists the commands");
}

static bool hear_command(Bot *bot, jv message, GError **error)
{
    const char *text = *json_str(message, "text") ? json_str(message, "text") : "help";
    auto_jv reading = wording_read(bot, text);
    const char *line = json_str(reading, "command");
    bool late = time_now() - ts_time(json_str(message, "ts")) > FRESH;
    if (!*line)
        return puzzle(text, error);
    if (json_bool(reading, "confirm"))
        ask_to_confirm(bot, message, line, "I take that to mean");
    else if (json_bool(reading, "changes") && late)
        ask_to_confirm(bot, message, line, "I was away when you said");
    else
        return run_line(bot, message, line, error);
    return true;
}

static bool hear(Bot *bot, jv message, GError **error)
{
    const char *user = json_str(message, "user");
    bool addressed = json_bool(message, "addressed");
    auto_jv thread = thread_of(bot, message);
    if (!bot_obeys(bot, user))
        return !(addressed || is_verdict(message) || json_is(thread, "gate.asks", "answer")) ||
               !bot_is_news(bot, user) ||
               fail(error, "only the users in slack.users may do that, and %s is not one", user);
    if (!bot_listens_in(bot, json_str(message, "channel")))
        return fail(error, "I take commands in my own channel, and in direct messages");
    if (!json_has(message, "text"))
        return fail(error, "that message is over %d KiB; put it in a request file",
                    MESSAGE_LIMIT >> 10);

    if (json_has(thread, "gate"))
        return hear_at_gate(bot, message, thread, error);
    if (json_is(thread, "confirm.user", user) && says(message, YES "|" NO))
        return hear_confirmation(bot, message, thread, error);
    if (is_verdict(message) && (addressed || json_bool(message, "under_ours")))
        return fail(error, "nothing in this thread waits for that; 'status' shows what does");
    return !addressed || hear_command(bot, message, error);
}

void hear_next(Bot *bot)
{
    auto_jv message = inbox_first(bot);
    if (!json_has(message, ""))
        return;
    g_autoptr(GError) error = nullptr;
    if (!hear(bot, message, &error) && error_code(error) == OV_STOPPED)
        return; /* it stays in the inbox for the next start */
    if (error)
        say_error(bot, message, error);
    inbox_done(bot, message);
}
