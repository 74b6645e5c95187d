/* The commands that change the queue: request, work on, stop, retry, pause and resume. */
#include "slack/commands.h"

#include "base/process.h"
#include "base/text.h"
#include "queue/add.h"
#include "queue/verbs.h"
#include "slack/decide.h"
#include "slack/errand.h"
#include "slack/find.h"
#include "slack/outbox.h"
#include "slack/threads.h"
#include "task/request.h"

#include <string.h>

constexpr int TITLE_COLUMNS = 72;
constexpr int ID_DIGITS = 12;

static bool add(Bot *bot, const Site *site, jv message, jv asked, GError **error)
{
    auto_jv draft = request_from_json(asked, site->project->config, error);
    if (!json_ok(draft))
        return false;
    json_set_str(&draft, "slack.user", json_str(message, "user"));
    json_set_str(&draft, "slack.channel", json_str(message, "channel"));
    g_autoptr(Store) store = store_open(site->project, STORE_WRITE, error);
    auto_jv tasks =
        store ? add_request(store, draft, &(Adding){.coming = jv_null()}, error) : jv_invalid();
    if (!json_ok(tasks) || !store_close(store, error))
        return false;
    jv task = json_peek_item(tasks, 0);
    g_autofree char *name = bot_name_task(bot, site, task);
    say(bot, message, "Queued %s", name);
    thread_follow(bot, message, site, task_id(task));
    return true;
}

/* The text sets no front matter. The id comes of the message, so that acting on it again after a
 * crash finds the same task. */
bool chat_request(Bot *bot, jv message, jv args, GError **error)
{
    const char *text = json_str(args, "text");
    g_autofree char *first = g_strndup(text, strcspn(text, ": \n"));
    bool names_project = text[strlen(first)] == ':' && bot_site(bot, first);
    const Site *site = find_site(bot, names_project ? first : "", error);
    if (!site)
        return false;
    g_autofree char *body = g_strstrip(g_strdup(text + (names_project ? strlen(first) + 1 : 0)));
    g_autofree char *line = g_strchomp(g_strndup(body, strcspn(body, "\n")));
    g_autofree char *title = text_line(line, TITLE_COLUMNS), *by = decide_speaker(message);
    g_autofree char *seed =
        g_strconcat(json_str(message, "channel"), json_str(message, "ts"), nullptr);
    g_autofree char *digits = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);

    auto_jv asked = jv_object();
    json_set_printf(&asked, "id", "os-%.*s", ID_DIGITS, digits);
    json_set_str(&asked, "title", title);
    json_set_str(&asked, "description",
                 g_str_equal(title, line) ? g_strchug(body + strlen(line)) : body);
    json_set_str(&asked, "submitted_by", by);
    json_set_bool(&asked, "requires_approval", json_bool(bot->settings, "requires_approval"));
    return add(bot, site, message, asked, error);
}

static bool add_issue(Bot *bot, const Site *site, jv message, const char *output, GError **error)
{
    auto_jv asked = json_parse(output, -1, error);
    return json_ok(asked) && add(bot, site, message, asked, error);
}

bool chat_work_on(Bot *bot, jv message, jv args, GError **error)
{
    const Site *site = find_site(bot, json_str(args, "project"), error);
    return site &&
           errand_start(bot, site, message, ARGV("ov-github", "issues", json_str(args, "number")),
                        add_issue, error);
}

static bool steer(Bot *bot, jv message, const char *id, Verb *verb, const char *done,
                  GError **error)
{
    Site *site;
    auto_jv task = find_task(bot, message, id, &site, error);
    g_autofree char *by = decide_speaker(message);
    auto_jv changed =
        json_ok(task) ? verb_apply(site->project, verb, task_id(task), &(Saying){.by = by}, error)
                      : jv_invalid();
    if (!json_ok(changed))
        return false;
    g_autofree char *name = bot_name_task(bot, site, task);
    say(bot, message, "%s %s", done, name);
    auto_jv thread = thread_of(bot, message);
    if (verb == verb_cancel && json_is(thread, "task", task_id(task))) /* its end has been told */
        thread_forget(bot, thread);
    if (verb == verb_retry)
        thread_follow(bot, message, site, task_id(task));
    return true;
}

bool chat_stop(Bot *bot, jv message, jv args, GError **error)
{
    if (!json_has(args, "number"))
        return steer(bot, message, json_str(args, "task"), verb_cancel, "Stopped", error);
    const Site *site = find_site(bot, json_str(args, "project"), error);
    auto_jv open = site ? find_tasks(site, "open AND parent IS NULL", error) : jv_invalid();
    json_each(open, task)
        if (json_int(task, "issue.number") ==
                g_ascii_strtoll(json_str(args, "number"), nullptr, 10) &&
            json_has(task, "issue"))
            return steer(bot, message, task_id(task), verb_cancel, "Stopped", error);
    return json_ok(open) &&
           fail(error, "no task is working on issue #%s", json_str(args, "number"));
}

bool chat_retry(Bot *bot, jv message, jv args, GError **error)
{
    return steer(bot, message, json_str(args, "task"), verb_retry, "Retrying", error);
}

/* A task, the queue of a project, or else every queue. */
static bool set_paused(Bot *bot, jv message, const char *target, bool paused, GError **error)
{
    const char *done = paused ? "Paused" : "Resumed";
    if (find_names_task(bot, target))
        return steer(bot, message, target, paused ? verb_pause : verb_resume, done, error);
    Sites sites;
    if (!find_sites(bot, target, &sites, error))
        return false;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const Site *site = sites.first; site < sites.end; site++) {
        g_autoptr(GError) cause = nullptr;
        if (verb_pause_queue(site->project, paused, &cause))
            g_string_append_printf(text, "%s %s.\n", done, site->name);
        else
            g_string_append_printf(text, "%s: %s\n", site->name, cause->message);
    }
    say(bot, message, "%s", text->str);
    return true;
}

bool chat_pause(Bot *bot, jv message, jv args, GError **error)
{
    return set_paused(bot, message, json_str(args, "target"), true, error);
}

bool chat_resume(Bot *bot, jv message, jv args, GError **error)
{
    return set_paused(bot, message, json_str(args, "target"), false, error);
}
