/* The bot: the projects that it serves, its settings, and what it must remember across a crash.
 *
 * All that it remembers is one JSON file, which bot_save replaces. So acting on a message, taking
 * it from the inbox and putting the reply in the outbox are one step. */
#pragma once

#include "slack/webapi.h"
#include "task/event.h"

constexpr Time NEVER = G_MAXINT64;

/* A queue that we serve. */
typedef struct {
    char *name;
    Project *project;
    EventTail *events;
    bool changed; /* since its gates were last looked at */
} Site;

typedef struct {
    Site *sites; /* the first lends its log and its models */
    int site_count;
    jv left_out; /* why each other project of the fleet is not served */
    bool serves_fleet;
    bool urgent_enabled;
    jv settings;   /* the `slack` section */
    char *channel; /* "" to take commands in any that we are in */
    char *self;    /* our user id */
    SlackApi api;

    char *state_path;
    jv state;
    bool unsaved;
    int lock;

    GQueue errands;
    Time shut_out_until;    /* of our home */
    void (*show)(jv event); /* gets what we log, and may be nullptr */
    jv told;                /* complaints and refusals -> when each may be repeated */
} Bot;

#define bot_each_site(bot, site) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                  \
    for (Site *site = (bot)->sites; site < (bot)->sites + (bot)->site_count; site++)

/* Finds the projects and the settings: those of the fleet, or else of this project. */
Bot *bot_new(bool for_fleet, GError **error);
/* Checks the settings, takes the tokens and the lock, and reads the state. */
bool bot_wake(Bot *bot, GError **error);
void bot_free(Bot *bot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bot, bot_free)

/* The state is tables of values by key. bot_recall lends, and bot_keep takes over `value`. */
jv bot_recall(const Bot *bot, const char *table, const char *key);
jv bot_recall_all(const Bot *bot, const char *table);
void bot_keep(Bot *bot, const char *table, const char *key, jv value);
void bot_forget(Bot *bot, const char *table, const char *key);
/* Keeps a time in the table "marks". */
void bot_mark(Bot *bot, const char *key, Time time);
/* Syncs the state to disk, if it has changed. */
bool bot_save(Bot *bot, GError **error);

/* nullptr if there is none of that name. */
Site *bot_site(const Bot *bot, const char *name);
/* Has the gates of this project looked at again. */
void bot_touch(Bot *bot, const char *name);
/* Where we speak unasked: our channel, or else the first user, which Slack takes for a direct
 * message. */
const char *bot_home(const Bot *bot);
bool bot_listens_in(const Bot *bot, const char *channel);
bool bot_obeys(const Bot *bot, const char *user);

/* "os-3fa91c07: Fix the greeting", and in a fleet "core os-...". */
char *bot_name_task(const Bot *bot, const Site *site, jv task);

/* False if it was true for the same `what` in the last ten minutes. */
bool bot_is_news(Bot *bot, const char *what);
void bot_log(const Bot *bot, EventLevel level, const char *type, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Logs a fault that we go on after. */
void bot_complain(Bot *bot, const char *doing, const GError *error);
