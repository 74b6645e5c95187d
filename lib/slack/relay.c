/* The commands that are handed to another program: the fleet's, memory, review, diff and digest. */
#include "slack/commands.h"

#include "base/process.h"
#include "base/text.h"
#include "fleet/fleet.h"
#include "slack/decide.h"
#include "slack/errand.h"
#include "slack/find.h"
#include "slack/outbox.h"
#include "slack/threads.h"

constexpr int MOST_NOTES = 10;
constexpr int NOTE_COLUMNS = 300;

/* For the project that is named, or else for all that we serve and no others. */
static bool ask_fleet(Bot *bot, jv message, const char *command, const char *name, GError **error)
{
    bool whole = bot->serves_fleet && !*name;
    const Site *site = whole ? bot->sites : find_site(bot, name, error);
    return site && errand_start(bot, site, message,
                                ARGV("overseer", "fleet", command, whole ? nullptr : site->name),
                                nullptr, error);
}

bool chat_scan(Bot *bot, jv message, jv args, GError **error)
{
    return ask_fleet(bot, message, "scan", json_str(args, "project"), error);
}

bool chat_autonomy(Bot *bot, jv message, jv args, GError **error)
{
    const char *word = json_str(args, "project");
    bool is_level = level_named(word) != LEVEL_ANY && !bot_site(bot, word);
    if (is_level)
        say(bot, message, "A level is changed only in overlord.yml. This is what holds now:");
    return ask_fleet(bot, message, "autonomy", is_level ? "" : word, error);
}

static bool tell_proposal(Bot *bot, const Site *site, jv message, const char *output,
                          GError **error)
{
    auto_jv proposal = json_parse(output, -1, error);
    if (!json_ok(proposal))
        return false;
    g_autofree char *name = bot_name_task(bot, site, proposal);
    bool waits = json_is(proposal, "status", "pending");
    say(bot, message, "%s %s\n%s (%s; confidence %.2f).", waits ? "Proposed" : "Queued", name,
        waits ? "It waits for approval in a thread of its own" : "It needs no approval",
        json_str(proposal, "rule"), json_num(proposal, "confidence"));
    thread_follow(bot, message, site, json_str(proposal, "id"));
    return true;
}

/* The fleet's rules of autonomy decide whether it needs an approval. */
static bool propose(Bot *bot, jv message, jv args, const char *const *action, GError **error)
{
    g_autofree char *by = decide_speaker(message);
    const Site *site = find_site(bot, json_str(args, "project"), error);
    return site && errand_start(bot, site, message,
                                ARGV("ov-fleet", "propose", "--by", by, site->name, action[0],
                                     action[1], action[2]),
                                tell_proposal, error);
}

bool chat_merge(Bot *bot, jv message, jv args, GError **error)
{
    return propose(bot, message, args,
                   ARGV("merge", json_str(args, "source"), json_str(args, "destination")), error);
}

bool chat_release(Bot *bot, jv message, jv args, GError **error)
{
    return propose(bot, message, args, ARGV("release", json_str(args, "version")), error);
}

static bool is_about(jv note, const Site *site)
{
    return json_has(note, "root")
               ? json_is(note, "root", site->project->root)
               : json_is(note, "project", site->name) ||
                     json_is(note, "project", json_str(site->project->config, "memory.project"));
}

/* The memory holds notes of projects that we do not serve, and of prompts that are private. */
static bool is_for_channel(const Bot *bot, jv note)
{
    bot_each_site(bot, site) {
        if (!is_about(note, site))
            continue;
        auto_jv task = find_exact(site, json_str(note, "task"), nullptr);
        return !json_bool(task, "private");
    }
    return !json_has(note, "project");
}

static bool tell_notes(Bot *bot, const Site *, jv message, const char *output, GError **)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    g_autoptr(GString) text = g_string_new(nullptr);
    int shown = 0;
    for (char **line = lines; *line && shown < MOST_NOTES; line++) {
        auto_jv note = json_parse(*line, -1, nullptr);
        if (!json_ok(note) || !is_for_channel(bot, note))
            continue;
        g_autofree char *content = text_line(json_str(note, "content"), NOTE_COLUMNS);
        g_string_append_printf(text, "%s%s%s: %s\n", json_str(note, "project"),
                               json_has(note, "project") ? " " : "", json_str(note, "category"),
                               content);
        shown++;
    }
    say(bot, message, "%s", shown ? text->str : "There is nothing to show.");
    return true;
}

bool chat_memory(Bot *bot, jv message, jv args, GError **error)
{
    return errand_start(bot, bot->sites, message,
                        ARGV("ov-memory", "search", "--limit=500", "--", json_str(args, "text")),
                        tell_notes, error);
}

static bool tell_review(Bot *bot, const Site *, jv message, const char *output, GError **error)
{
    auto_jv review = json_parse(output, -1, error);
    if (json_ok(review))
        say(bot, message, "%s\n%s", json_str(review, "summary"), json_str(review, "url"));
    return json_ok(review);
}

bool chat_review(Bot *bot, jv message, jv args, GError **error)
{
    const char *number = json_str(args, "number");
    const Site *site = find_site(bot, json_str(args, "project"), error);
    if (!site ||
        !errand_start(bot, site, message, ARGV("ov-github", "review", number), tell_review, error))
        return false;
    say(bot, message, "Reviewing #%s.", number);
    return true;
}

bool chat_diff(Bot *bot, jv message, jv args, GError **error)
{
    Site *site;
    auto_jv task = find_task(bot, message, json_str(args, "task"), &site, error);
    if (json_bool(task, "private"))
        return fail(error, "only its author and the host may see the change of %s",
                    json_str(task, "id"));
    return json_ok(task) &&
           errand_start(bot, site, message, ARGV("overseer", "diff", json_str(task, "id")), nullptr,
                        error);
}

bool chat_digest(Bot *bot, jv message, jv args, GError **error)
{
    Sites sites;
    if (!find_sites(bot, json_str(args, "project"), &sites, error))
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "ov-report", "--public", nullptr);
    for (const Site *site = sites.first; site < sites.end; site++)
        g_strv_builder_add(builder, site->project->root);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return errand_start(bot, bot->sites, message, (const char *const *)argv, nullptr, error);
}
