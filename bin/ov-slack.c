/* ov-slack: takes commands, answers and approvals from Slack, and posts what happens there. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "fleet/fleet.h"
#include "slack/session.h"
#include "slack/wording.h"

#include <unistd.h>

static gboolean for_fleet;
static char *fleet_file;

static void show_event(jv event)
{
    if (!json_is(event, "level", "debug"))
        cli_warn("%s", json_str(event, "message"));
}

static Bot *open_bot(GError **error)
{
    g_autofree char *path = fleet_locate(fleet_file);
    g_setenv("OVERSEER_FLEET", path, true); /* for us, and for the programs that we start */
    Bot *bot = bot_new(for_fleet, error);
    if (!bot)
        return nullptr;
    json_each_member(bot->left_out, name, why)
        cli_warn("leaving out %s: %s", name, json_str(why, ""));
    /* The daemon shows the log itself. */
    bot->show = isatty(STDERR_FILENO) && getsid(0) != getpid() ? show_event : nullptr;
    return bot;
}

static bool run(char **, GError **error)
{
    g_autoptr(Bot) bot = open_bot(error);
    return bot && bot_wake(bot, error) && session_run(bot, error);
}

static bool check(char **, GError **error)
{
    g_autoptr(Bot) bot = open_bot(error);
    return bot && bot_wake(bot, error);
}

static bool read_words(char **args, GError **error)
{
    g_autoptr(Bot) bot = open_bot(error);
    g_autofree char *typed = g_strjoinv(" ", args);
    g_autofree char *text = g_strstrip(g_utf8_make_valid(typed, -1));
    auto_jv reading = bot ? wording_read(bot, text) : jv_invalid();
    return bot && (json_has(reading, "") || fail(error, "cannot make a command of that")) &&
           jsonl_print(reading, error);
}

static bool print_manifest(char **, GError **error)
{
    g_autofree char *path = path_of_shared("slack/manifest.yaml");
    g_autoptr(GString) manifest = file_read(path, MIB, error);
    return manifest && fputs(manifest->str, stdout) >= 0;
}

static const Command program = {
    .name = "ov-slack",
    .summary = "Take commands, answers and approvals from Slack, and post what happens",
    .options = OPTIONS(OPTION_FLAG("fleet", 0, &for_fleet, "Serve every project of overlord.yml"),
                       OPTION_TEXT("config", 0, "FILE", &fleet_file,
                                   "The fleet's file, in place of overlord.yml")),
    .run = run,
    .commands = COMMANDS(
        &(Command){"check", .summary = "Check the settings, with no call to Slack", .run = check},
        &(Command){"manifest", .summary = "Print the manifest to make the Slack app from",
                   .run = print_manifest},
        &(Command){"read", "WORDS...", "Print the command that a message would be taken for",
                   .run = read_words}),
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
