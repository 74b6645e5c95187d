/* The project and the task that a command is about. */
#include "slack/find.h"

#include "base/process.h"
#include "queue/schedule.h"
#include "slack/threads.h"

Site *find_site(const Bot *bot, const char *name, GError **error)
{
    Site *site = *name || bot->site_count > 1 ? bot_site(bot, name) : bot->sites;
    if (site)
        return site;
    auto_jv names = jv_array();
    bot_each_site(bot, other)
        json_append(&names, "", jv_string(other->name));
    g_autofree char *list = json_join(names, "", ", ");
    if (json_has(json_peek_member(bot->left_out, name), ""))
        fail(error, "%s", json_str(json_peek_member(bot->left_out, name), ""));
    else if (*name)
        fail(error, "there is no project '%s'; I serve %s", name, list);
    else
        fail(error, "name the project, one of %s (see help)", list);
    return nullptr;
}

bool find_sites(const Bot *bot, const char *name, Sites *sites, GError **error)
{
    const Site *first = *name ? find_site(bot, name, error) : bot->sites;
    if (first)
        *sites = (Sites){first, first + (*name ? 1 : bot->site_count)};
    return first;
}

bool find_names_task(const Bot *bot, const char *word)
{
    return !bot_site(bot, word) &&
           g_regex_match_simple("^" TASK_PATTERN "$", word, G_REGEX_CASELESS, 0);
}

static jv for_channel(Store *store, jv stored)
{
    jv task = jv_copy(stored);
    if (json_has(task, "author")) {
        for (const char *const *key = ARGV("description", "summary", "error", "gate"); *key; key++)
            json_del(&task, *key);
        json_set_str(&task, "title", "a party member's prompt");
        json_set_bool(&task, "private", true);
        return task;
    }
    g_autofree char *why =
        states[task_state(task)].finished ? nullptr : schedule_describe(store, task);
    if (why)
        json_set_str(&task, "waiting", why);
    return task;
}

jv find_tasks(const Site *site, const char *clause, GError **error)
{
    g_autoptr(Store) store = store_open(site->project, STORE_READ, error);
    if (!store)
        return jv_invalid();
    auto_jv stored = store_select(store, "NOT deleted AND %s", clause), tasks = jv_array();
    json_each(stored, task)
        json_append(&tasks, "", for_channel(store, task));
    return store_close(store, error) ? jv_copy(tasks) : jv_invalid();
}

jv find_exact(const Site *site, const char *id, GError **error)
{
    char *clause = sqlite3_mprintf("id = %Q", id);
    auto_jv found = find_tasks(site, clause, error);
    sqlite3_free(clause);
    return json_ok(found) ? jv_copy(json_peek_item(found, 0)) : jv_invalid();
}

jv find_task(const Bot *bot, jv message, const char *id, Site **site, GError **error)
{
    auto_jv thread = thread_of(bot, message), task = jv_invalid();
    if (!*id && !*(id = json_str(thread, "task"))) {
        fail(error, "name the task, by an id that 'queue' shows");
        return jv_invalid();
    }
    const char *digits = id + (g_ascii_strncasecmp(id, "os-", 3) ? 0 : 3);
    char *clause = sqlite3_mprintf("id LIKE 'os-%q%%' LIMIT 2", digits);
    int count = 0;
    bot_each_site(bot, candidate) {
        auto_jv found = find_tasks(candidate, clause, nullptr);
        json_each(found, match) {
            json_assign(&task, jv_copy(match));
            *site = candidate;
            count++;
        }
    }
    sqlite3_free(clause);
    if (count == 1)
        return jv_copy(task);
    fail(error, count ? "several tasks begin with '%s'" : "there is no task '%s'", id);
    return jv_invalid();
}
