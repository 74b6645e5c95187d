/* The commands that people give in Slack. */
#include "slack/commands.h"

#include "slack/find.h"
#include "slack/outbox.h"

/* None of these can begin with a dash, and so pass for an option. */
#define NAME "\\w[\\w./+-]*"
#define PROJECT "(?<project>" NAME ")"
#define TASK "(?<task>" TASK_PATTERN ")"
#define TARGET "(?<target>" NAME ")"
#define TEXT "(?<text>.+)"
#define NUMBERED                                                                                   \
    " (?:(?:[\\w.-]+/)?(?<project>\\w[\\w.-]*?) ?#|#|issue #?|pr #?)?(?<number>\\d{1,9})"
#define MAYBE(part) "(?: " part ")?"

static ChatHandler chat_help;

const ChatCommand chat_commands[] = {
    {"request", "[PROJECT:] TEXT", ":? " TEXT, CHANGES, chat_request,
     "ask for a change to the code"},
    {"status", "[PROJECT|ID]", MAYBE(TARGET), READS, chat_status, "what is going on"},
    {"queue", "[PROJECT]", MAYBE(PROJECT), READS, chat_queue, "the tasks that are still to do"},
    {"history", "[PROJECT]", MAYBE(PROJECT), READS, chat_history, "the tasks that ended last"},
    {"diff", "ID", MAYBE(TASK), READS, chat_diff, "a task's change"},
    {"approve", "ID", " " TASK, DECIDES, chat_approve, "let a task or a proposal go on"},
    {"deny", "ID [WHAT TO CHANGE]", " " TASK ":?" MAYBE(TEXT), DECIDES, chat_deny,
     "refuse it, or send it back"},
    {"answer", "ID TEXT", " " TASK ":? " TEXT, DECIDES, chat_answer, "answer a task's question"},
    {"stop", "ID|[PROJECT]#N", "(?: " TASK "|" NUMBERED ")?", CHANGES, chat_stop, "cancel a task"},
    {"retry", "ID", MAYBE(TASK), CHANGES, chat_retry, "start a failed or cancelled task again"},
    {"pause", "[PROJECT|ID]", MAYBE(TARGET), CHANGES, chat_pause, "halt work until resume"},
    {"resume", "[PROJECT|ID]", MAYBE(TARGET), CHANGES, chat_resume, "go on with paused work"},
    {"work on", "[PROJECT]#N", NUMBERED, CHANGES, chat_work_on, "take up a GitHub issue"},
    {"review", "[PROJECT]#N", NUMBERED, CHANGES, chat_review, "test and review a pull request"},
    {"scan", "[PROJECT]", MAYBE(PROJECT), READS, chat_scan, "the health of the repositories"},
    {"merge", "[PROJECT] SRC to DST",
     MAYBE(PROJECT) " (?<source>" NAME ") (?:in)?to (?<destination>" NAME ")", CHANGES, chat_merge,
     "propose to merge one branch into another"},
    {"release", "[PROJECT] VERSION", MAYBE(PROJECT) " (?<version>v?\\d[\\w.+-]*)", CHANGES,
     chat_release, "propose a release"},
    {"autonomy", "[PROJECT]", MAYBE(PROJECT), READS, chat_autonomy, "what may be done unasked"},
    {"memory", "[WORDS]", MAYBE(TEXT), READS, chat_memory, "search what was learned"},
    {"digest", "[PROJECT]", MAYBE(PROJECT), READS, chat_digest, "a report on the last day"},
    {"help", "", "", READS, chat_help, "list the commands"},
    {},
};

static jv named_groups(const GMatchInfo *match)
{
    static const char *const names[] = {"project", "task",        "target", "text",
                                        "source",  "destination", "number", "version"};
    jv args = jv_object();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *value = g_match_info_fetch_named(match, names[i]);
        if (value && *value)
            json_set_str(&args, names[i], value);
    }
    return args;
}

const ChatCommand *command_parse(const char *line, jv *args)
{
    for (const ChatCommand *command = chat_commands; command->name; command++) {
        g_autoptr(GString) pattern = g_string_new(nullptr);
        g_string_printf(pattern, "^[:,]? ?(`?)%s%s\\1$", command->name, command->pattern);
        g_string_replace(pattern, " ?", "\\s*", 0);
        g_string_replace(pattern, " ", "\\s+", 0);
        g_autoptr(GRegex) regex =
            g_regex_new(pattern->str, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, nullptr);
        g_autoptr(GMatchInfo) match = nullptr;
        if (g_regex_match(regex, line, 0, &match)) {
            json_assign(args, named_groups(match));
            return command;
        }
    }
    return nullptr;
}

char *commands_describe(ChatEffect most)
{
    GString *text = g_string_new(nullptr);
    for (const ChatCommand *command = chat_commands; command->name; command++)
        if (command->effect <= most)
            g_string_append_printf(text, "%s%s%s: %s\n", command->name,
                                   *command->arguments ? " " : "", command->arguments,
                                   command->summary);
    return g_string_free(text, false);
}

static bool chat_help(Bot *bot, jv message, jv, GError **)
{
    g_autofree char *commands = commands_describe(DECIDES);
    say(bot, message,
        "Mention me with one of these:\n%s\nIn a task's thread, status, diff, stop and retry need "
        "no ID. "
        "Other words I guess at, and I ask before they change anything.",
        commands);
    return true;
}
