/* The opening of a conversation: the fixed prompt, the briefing, and what a handoff carries. */
#include "agent/opening.h"

#include "agent/briefing.h"
#include "agent/handoff.h"
#include "agent/prompt.h"
#include "agent/tools.h"
#include "base/file.h"
#include "mcp/catalogue.h"

#include <string.h>

/* The share of a generation up to which its opening is filled with files, and up to which it takes
 * over the last turn of the generation before. */
constexpr double FILES_SHARE = 0.6;
constexpr double CARRYING_SHARE = 0.8;
constexpr size_t MOST_FILES = 24 * KIB;

static jv messages_of(const Pass *pass, jv values, jv carried)
{
    g_autofree char *system = prompt_fill(pass->prompts, "system.md", values);
    g_autofree char *briefing = prompt_fill(pass->prompts, "briefing.md", values);
    jv messages = JV_ARRAY(chat_message("system", system), chat_message("user", briefing));
    json_each(json_peek(carried, "messages"), message)
        json_append(&messages, "", jv_copy(message));
    return messages;
}

/* How far these messages stay below a share of a generation, in bytes. */
static size_t room_below(const Pass *pass, double share, jv values, jv carried, jv tools)
{
    auto_jv messages = messages_of(pass, values, carried);
    double tokens = pass_threshold(pass) * share - pass_tokens(pass, messages, tools);
    return (size_t)MAX(tokens, 0) * BYTES_PER_TOKEN;
}

static bool add_extras(const Pass *pass, Toolbox *toolbox, jv *values, GError **error)
{
    auto_jv tools = toolbox_list(toolbox, error);
    if (!json_ok(tools))
        return false;
    g_autofree char *list = catalogue_list(tools, pass_share(pass, 16, 4 * KIB));
    g_autofree char *gates = json_join(pass->project->config, "gates.model_may_set", ", ");
    json_set_str(values, "tools", list);
    json_set_str(values, "gates", gates);
    return true;
}

/* Notes come before files, which can be read again. */
static void add_handoff(const Pass *pass, jv handoff, jv tools, jv *values)
{
    if (json_has(handoff, "failing_test"))
        json_set_str(values, "failing", "");
    json_set_str(values, "handoff", "");
    size_t room = room_below(pass, FILES_SHARE, *values, jv_null(), tools);
    g_autofree char *notes = handoff_show(pass, handoff, room);
    json_set_str(values, "handoff", notes);
}

/* A successor is shown the files that are in play now, and not those that it began with. */
static char *text_that_points(jv values, jv handoff)
{
    g_autofree char *changed = json_join(handoff, "files_modified", " ");
    g_autofree char *next = json_join(handoff, "next_steps", " ");
    if (json_has(handoff, "files_read"))
        return g_strjoin("\n", changed, next, json_str(handoff, "failing_test"), nullptr);
    return g_strjoin("\n", json_str(values, "request"), json_str(values, "scope"), changed, next,
                     json_str(values, "plan"), json_str(values, "feedback"),
                     json_str(values, "failing"), json_str(values, "test"), nullptr);
}

/* Sets the entry's messages, and what the model has seen in them. */
static bool compose(Pass *pass, jv *values, jv *entry, GError **error)
{
    auto_jv handoff = handoff_read(pass), carried = transcript_unanswered(&pass->transcript);
    jv tools = json_peek(*entry, "tools");
    json_set_str(values, "files", "");
    add_handoff(pass, handoff, tools, values);
    g_autofree char *command = g_strdup_printf("`%s`", json_str(*values, "test"));
    if (strstr(json_str(*values, "failing"), command))
        json_set_str(values, "test", "");
    if (!room_below(pass, CARRYING_SHARE, *values, carried, tools))
        json_assign(&carried, jv_null());

    g_autofree char *text = text_that_points(*values, handoff);
    size_t room = room_below(pass, FILES_SHARE, *values, carried, tools);
    auto_jv files = briefing_files(pass, text, MIN(room, MOST_FILES), false, error);
    if (!json_ok(files))
        return false;
    jv seen = jv_object();
    json_update(&seen, json_peek(carried, "seen"));
    json_update(&seen, json_peek(files, "seen"));
    json_set_str(values, "files", json_str(files, "text"));
    json_set(entry, "messages", messages_of(pass, *values, carried));
    json_set(entry, "seen", seen);
    return true;
}

bool opening_begin(Pass *pass, Toolbox *toolbox, GError **error)
{
    Time began = time_steady();
    auto_jv values = briefing_gather(pass, error), tools = jv_invalid(), entry = jv_object();
    GTimeSpan tests = MAX(time_steady() - began, json_int(pass->transcript.standing, "test_usecs"));
    if (!json_ok(values) || !add_extras(pass, toolbox, &values, error) ||
        !json_assign(&tools, tools_offered(pass, toolbox, true, error)))
        return false;
    json_set(&entry, "tools", jv_copy(tools));
    json_set_num(&entry, "set.test_usecs", (double)tests);
    json_set_bool(&entry, "set.all_passed", !*json_str(values, "failing"));
    json_set_bool(&entry, "set.untested", json_bool(values, "untested"));
    json_set_num(&entry, "set.generation", json_num(*pass->task, "handoffs"));
    json_set_num(&entry, "set.window", pass->model->window);
    for (const char *const *key = ARGV("set.phase", "set.gate", "set.news"); *key; key++)
        json_set_str(&entry, *key, "");
    return compose(pass, &values, &entry, error) && pass_log(pass, "begin", entry, error);
}
