/* The bot: its projects, its settings and its state. */
#include "slack/bot.h"

#include "base/file.h"
#include "base/text.h"
#include "fleet/fleet.h"

constexpr size_t STATE_LIMIT = 256 * MIB;
constexpr Time REPEAT_AFTER = 10 * MINUTE;
#define NO_USERS                                                                                   \
    "slack.users is empty, so nobody may command; list ids such as U0123ABCD there (a profile's "  \
    "menu has 'Copy member ID')"

constexpr int TITLE_COLUMNS = 100;
constexpr int MOST_TOLD = 1000;

/* Takes over `project`. */
static void add_site(Bot *bot, const char *name, Project *project)
{
    bot->sites = g_renew(Site, bot->sites, bot->site_count + 1);
    bot->sites[bot->site_count++] = (Site){g_strdup(name), project, .changed = true};
}

/* It goes by the name that it has in a fleet, if it is in one. */
static bool serve_project(Bot *bot, GError **error)
{
    Project *project = project_open(error);
    if (!project)
        return false;
    g_autoptr(Fleet) fleet = fleet_open(nullptr, nullptr);
    g_autofree char *folder = g_path_get_basename(project->root);
    add_site(bot, (fleet ? fleet_name_of(fleet, project->root) : nullptr) ?: folder, project);
    bot->settings = jv_copy(json_peek(project->config, "slack"));
    bot->state_path = project_path(project, "slack.json");
    bot->urgent_enabled = true;
    return true;
}

static bool serve_fleet(Bot *bot, GError **error)
{
    g_autoptr(Fleet) fleet = fleet_open(nullptr, error);
    if (!fleet)
        return false;
    auto_jv typed = jv_object();
    json_set(&typed, "slack", jv_copy(json_peek(fleet->config, "slack")));
    auto_jv config = fields_read(settings, typed, &fleet->origin, error);
    if (!json_ok(config))
        return false;
    bot->settings = jv_copy(json_peek(config, "slack"));
    bot->state_path = fleet_state_path(fleet->path, "slack.json");
    bot->urgent_enabled = json_bool(fleet->config, "notifications.urgent_enabled");

    json_each_member(fleet->members, name, member) {
        g_autoptr(GError) cause = nullptr;
        Project *project =
            json_has(member, "error") ? nullptr : project_open_at(json_str(member, "path"), &cause);
        if (project)
            add_site(bot, name, project);
        else
            json_set_member(&bot->left_out, name,
                            jv_string(cause ? cause->message : json_str(member, "error")));
    }
    return bot->site_count || fail(error, "%s has no project to serve", fleet->path);
}

Bot *bot_new(bool for_fleet, GError **error)
{
    g_autoptr(Bot) bot = g_new0(Bot, 1);
    bot->lock = -1;
    bot->serves_fleet = for_fleet;
    return (for_fleet ? serve_fleet : serve_project)(bot, error) ? g_steal_pointer(&bot) : nullptr;
}

static bool is_id(const char *text, const char *initials)
{
    g_autofree char *pattern = g_strdup_printf("^[%s][A-Z0-9]{2,}$", initials);
    return g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY, 0);
}

static bool check_settings(Bot *bot, GError **error)
{
    const char *channel = json_str(bot->settings, "channel");
    bot->channel = g_strdup(*channel ? channel : g_getenv("SLACK_CHANNEL_ID") ?: "");
    if (*bot->channel && !is_id(bot->channel, "CG"))
        return fail(error, "slack.channel must be a channel's id, such as C0123ABCD; it is at the "
                           "foot of the channel's details");
    /* The tokens may be meant for another project, whose events a connection would take. */
    if (!*bot_home(bot))
        return fail(error, NO_USERS);
    json_each(json_peek(bot->settings, "users"), user)
        if (!is_id(json_str(user, ""), "UW"))
            return fail(error, "slack.users: '%s' is not a member id, such as U0123ABCD",
                        json_str(user, ""));
    return true;
}

static bool take_lock(Bot *bot, GError **error)
{
    g_autofree char *path = g_strconcat(bot->state_path, ".lock", nullptr);
    g_autoptr(GError) cause = nullptr;
    bot->lock = file_lock(path, LOCK_EX | LOCK_NB, &cause);
    return !cause || fail(error, "%s",
                          error_code(cause) == OV_LATER ? "another ov-slack is running here"
                                                        : cause->message);
}

static bool read_state(Bot *bot, GError **error)
{
    /* What was said before our first start is none of our business. */
    if (!file_exists(bot->state_path)) {
        bot_mark(bot, "heard", time_now());
        return true;
    }
    g_autoptr(GString) text = file_read(bot->state_path, STATE_LIMIT, error);
    return (text && json_assign(&bot->state, json_parse(text->str, text->len, error))) ||
           fail_within(error, "cannot read '%s' (remove it to start afresh)", bot->state_path);
}

bool bot_wake(Bot *bot, GError **error)
{
    if (!webapi_init(&bot->api, json_str(bot->settings, "api_url"), error) ||
        !check_settings(bot, error))
        return false;
    bot_each_site(bot, site)
        if (!project_prepare(site->project, error))
            return false;
    if (!json_len(bot->settings, "users"))
        bot_log(bot, EVENT_WARN, "trouble", NO_USERS);
    return take_lock(bot, error) && read_state(bot, error);
}

void bot_free(Bot *bot)
{
    bot_each_site(bot, site) {
        g_free(site->name);
        g_clear_pointer(&site->events, event_tail_free);
        project_free(site->project);
    }
    webapi_clear(&bot->api);
    json_clear(&bot->settings);
    json_clear(&bot->state);
    json_clear(&bot->told);
    json_clear(&bot->left_out);
    fd_close(&bot->lock);
    g_free(bot->sites);
    g_free(bot->channel);
    g_free(bot->self);
    g_free(bot->state_path);
    g_free(bot);
}

jv bot_recall(const Bot *bot, const char *table, const char *key)
{
    return json_peek_member(json_peek(bot->state, table), key);
}

jv bot_recall_all(const Bot *bot, const char *table)
{
    return jv_copy(json_peek(bot->state, table));
}

void bot_keep(Bot *bot, const char *table, const char *key, jv value)
{
    jv rows = json_detach(&bot->state, table);
    json_set_member(&rows, key, value);
    json_set(&bot->state, table, rows);
    bot->unsaved = true;
}

void bot_forget(Bot *bot, const char *table, const char *key)
{
    if (!json_has(bot_recall(bot, table, key), ""))
        return;
    jv rows = json_detach(&bot->state, table);
    json_del_member(&rows, key);
    json_set(&bot->state, table, rows);
    bot->unsaved = true;
}

void bot_mark(Bot *bot, const char *key, Time time)
{
    g_autofree char *path = g_strconcat("marks.", key, nullptr);
    json_set_time(&bot->state, path, time);
    bot->unsaved = true;
}

bool bot_save(Bot *bot, GError **error)
{
    g_autofree char *text = bot->unsaved ? json_dump(bot->state) : nullptr;
    bot->unsaved = text && !file_write_synced(bot->state_path, text, -1, error);
    return !bot->unsaved;
}

Site *bot_site(const Bot *bot, const char *name)
{
    Site *alike = nullptr;
    bot_each_site(bot, site) {
        if (g_str_equal(name, site->name))
            return site;
        alike = g_ascii_strcasecmp(name, site->name) ? alike : site;
    }
    return alike;
}

void bot_touch(Bot *bot, const char *name)
{
    Site *site = bot_site(bot, name);
    if (site)
        site->changed = true;
}

const char *bot_home(const Bot *bot)
{
    return *bot->channel ? bot->channel
                         : json_str(json_peek_item(json_peek(bot->settings, "users"), 0), "");
}

bool bot_listens_in(const Bot *bot, const char *channel)
{
    return !*bot->channel || *channel == 'D' || g_str_equal(channel, bot->channel);
}

bool bot_obeys(const Bot *bot, const char *user)
{
    return json_lists(bot->settings, "users", user);
}

char *bot_name_task(const Bot *bot, const Site *site, jv task)
{
    g_autofree char *title = text_line(json_str(task, "title"), TITLE_COLUMNS);
    return g_strconcat(bot->serves_fleet ? site->name : "", bot->serves_fleet ? " " : "",
                       json_str(task, "id"), ": ", title, nullptr);
}

bool bot_is_news(Bot *bot, const char *what)
{
    if (time_steady() < json_int(json_peek_member(bot->told, what), ""))
        return false;
    if (json_len(bot->told, "") >= MOST_TOLD)
        json_clear(&bot->told);
    json_set_member(&bot->told, what, jv_number(time_steady() + REPEAT_AFTER));
    return true;
}

void bot_log(const Bot *bot, EventLevel level, const char *type, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    auto_jv event = event_new(level, jv_null(), type, message);
    event_write(bot->sites->project, event);
    if (bot->show)
        bot->show(event);
}

void bot_complain(Bot *bot, const char *doing, const GError *error)
{
    if (error_code(error) != OV_STOPPED && !bot->api.rejected && bot_is_news(bot, error->message))
        bot_log(bot, EVENT_WARN, "trouble", "%s: %s", doing, error->message);
}
