/* ov-model: find, start and probe model servers. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "model/chat.h"
#include "model/locate.h"
#include "model/own.h"
#include "model/profile.h"
#include "model/ration.h"
#include "model/roster.h"
#include "model/server.h"

#include <string.h>
#include <unistd.h>

static gboolean agreed;
static char *phase = "implement";

/* The named model, or the one that a simple task would begin with. */
static jv find_entry(const Project *project, const char *name, GError **error)
{
    if (name)
        return roster_find(project->config, name, error);
    auto_jv ranked = roster_rank(project->config, jv_null(), "plan", error);
    return json_ok(ranked) ? jv_copy(json_peek_item(ranked, 0)) : jv_invalid();
}

static bool print_model(const Model *model, GError **error)
{
    g_autofree char *url = server_shown_url(model->url);
    auto_jv line = jv_object();
    json_set_str(&line, "name", model->name);
    json_set_str(&line, "model", model->id);
    json_set_str(&line, "url", url);
    json_set_str(&line, "server", model->kind->name);
    json_set_bool(&line, "own", model->in_use >= 0);
    json_set_num(&line, "tier", json_num(model->settings, "tier"));
    if (json_bool(model->settings, "pooled")) {
        json_set_num(&line, "slots", json_num(model->settings, "slots"));
        json_set_num(&line, "tasks", pool_count_tasks(model->settings));
    }
    json_update(&line, model->profile);
    json_set_num(&line, "window", model->window);
    json_set_str(&line, "calls", call_formats[model->calls]);
    json_set_str(&line, "edits", edit_formats[model->edits]);
    return jsonl_print(line, error);
}

/* Prints each server that answers, and complains of the others. */
static bool visit_pool(const Project *project, jv entry, bool probing, GError **error)
{
    auto_jv members = pool_members(entry);
    int answers = 0;
    json_each(members, member) {
        g_autoptr(GError) cause = nullptr;
        g_autoptr(Model) model = model_open(project, member, &cause);
        pool_note_health(member, model);
        if (!model || (probing && !profile_probe(model, &cause)))
            cli_warn("%s", cause->message);
        else if (print_model(model, error))
            answers++;
        else
            return false;
    }
    return answers || fail_as(error, OV_LATER, "no server of the pool answers");
}

static bool user_agrees(jv offer)
{
    if (agreed || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return agreed;
    g_autofree char *size = g_format_size(json_int(offer, "bytes"));
    fprintf(stderr,
            "No model server is running. %s suits this computer:\n  from %s\n  to   %s\n"
            "Download it (%s)? [y/N] ",
            json_str(offer, "name"), json_str(offer, "url"), json_str(offer, "file"), size);
    char answer[16];
    return fgets(answer, sizeof answer, stdin) && g_ascii_tolower(*answer) == 'y';
}

/* A bar on a terminal; in a log, a line for each tenth. */
static void show_progress(void *data, gint64 have, gint64 total)
{
    constexpr int WIDTH = 40;
    int *shown = data, steps = isatty(STDERR_FILENO) ? 1000 : 10, step = have * steps / total;
    if (step == *shown)
        return;
    *shown = step;
    g_autofree char *bar = g_strnfill(have * WIDTH / total, '#'), *size = g_format_size(total);
    fprintf(stderr, "[%-*s] %5.1f%% of %s%c", WIDTH, bar, 100.0 * have / total, size,
            steps == 10 || have == total ? '\n' : '\r');
}

static bool download(const char *url, const char *sha256, const char *path, GError **error)
{
    return http_download(&(Download){url, path, sha256, show_progress, &(int){-1}}, error);
}

static bool run_find(char **args, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    auto_jv entry = project ? find_entry(project, args[0], error) : jv_invalid();
    if (pool_is(entry))
        return visit_pool(project, entry, false, error);
    auto_jv place = json_ok(entry) ? locate_place(project, entry, error) : jv_invalid();
    if (!json_ok(place) || !locate_is_ready(place, error))
        return false;
    if (json_has(place, "url")) {
        g_autoptr(Model) model = model_open(project, entry, error);
        return model && print_model(model, error);
    }
    g_autofree char *id = g_path_get_basename(json_str(place, "file"));
    json_set_str(&place, "name", json_str(entry, "name"));
    json_set_str(&place, "model", id);
    json_set_printf(&place, "url", "file://%s", json_str(place, "file"));
    json_set_bool(&place, "own", true);
    return jsonl_print(place, error);
}

static Model *start(const Project *project, jv entry, bool named, GError **error)
{
    auto_jv place = locate_place(project, entry, nullptr); /* opening it reports what is wrong */
    jv offer = json_peek(place, "download");
    if (json_has(offer, "") && user_agrees(offer) &&
        !download(json_str(offer, "url"), json_str(offer, "sha256"), json_str(offer, "file"),
                  error))
        return nullptr;
    if (named)
        return model_open(project, entry, error);
    return model_choose(project, jv_null(), "plan", error);
}

static bool make_ready(const char *name, bool probing, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    auto_jv entry = project ? find_entry(project, name, error) : jv_invalid();
    if (pool_is(entry))
        return visit_pool(project, entry, probing, error);
    g_autoptr(Model) model = json_ok(entry) ? start(project, entry, name, error) : nullptr;
    return model && (!probing || profile_probe(model, error)) && print_model(model, error);
}

static bool run_start(char **args, GError **error)
{
    return make_ready(args[0], false, error);
}

static bool run_probe(char **args, GError **error)
{
    return make_ready(args[0], true, error);
}

static bool run_stop(char **, GError **error)
{
    auto_jv stopped = own_servers_stop(error);
    json_each(stopped, server)
        if (!jsonl_print(server, error))
            return false;
    return json_ok(stopped);
}

static bool print_entry(jv entry, GError **error)
{
    auto_jv line = jv_copy(entry);
    g_autofree char *url = server_shown_url(json_str(entry, "server_url"));
    if (*url)
        json_set_str(&line, "server_url", url);
    return jsonl_print(line, error);
}

static bool run_list(char **, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    auto_jv roster = project ? roster_read(project->config, error) : jv_invalid();
    json_each(roster, entry) {
        auto_jv members = pool_members(entry);
        json_each(members, member)
            if (!print_entry(member, error))
                return false;
    }
    return json_ok(roster);
}

static bool run_usage(char **, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    auto_jv today = project ? ration_today(project) : jv_invalid();
    return project && jsonl_print(today, error);
}

static bool print_reply(const Model *model, const Reply *reply, jv task, GError **error)
{
    static const char *const ends[] = {"whole",   "cut",      "runaway",
                                       "garbled", "overflow", "bad-tools"};
    auto_jv line = jv_object();
    json_set_str(&line, "name", model->name);
    json_set_num(&line, "window", model->window);
    json_set_str(&line, "end", ends[reply->end]);
    json_set_str(&line, "content", reply->content);
    json_set_str(&line, "reasoning", reply->reasoning);
    json_set(&line, "calls", jv_copy(reply->calls));
    json_set(&line, "message", jv_copy(reply->message));
    json_set(&line, "usage", jv_copy(json_peek(task, "usage")));
    return jsonl_print(line, error);
}

static bool answer(const Project *project, jv request, GError **error)
{
    if (json_kind(request, "messages") != JV_KIND_ARRAY || !json_len(request, "messages"))
        return fail(error, "a request needs a list of `messages`");
    auto_jv task = jv_copy(json_peek(request, "task"));
    Chat chat = {
        .phase = phase,
        .messages = json_peek(request, "messages"),
        .tools = json_peek(request, "tools"),
        .grammar = json_has(request, "grammar") ? json_str(request, "grammar") : nullptr,
        .seed = json_int(request, "seed"),
        .max_tokens = CLAMP(json_int(request, "max_tokens"), 0, G_MAXINT),
    };
    g_autoptr(Model) model = model_choose(project, task, phase, error);
    g_auto(Reply) reply = {};
    return model && model_chat(model, &task, &chat, &reply, error) &&
           print_reply(model, &reply, task, error);
}

static bool run_chat(char **, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    if (!project)
        return false;
    g_autoptr(JsonlReader) input = jsonl_reader_new(STDIN_FILENO, "stdin");
    auto_jv request = jv_invalid();
    while (jsonl_read(input, &request, error))
        if (!json_ok(request) || !answer(project, request, error))
            return false;
    return true;
}

static bool run_fetch(char **args, GError **error)
{
    return download(args[0], args[1], args[2], error);
}

static bool run_keep(char **args, GError **error)
{
    return own_server_keep(args[0], error);
}

int main(int, char **argv)
{
    const GOptionEntry *consent =
        OPTIONS(OPTION_FLAG("yes", 'y', &agreed, "Download a model without asking"));
    const Command program = {
        "ov-model",
        .summary = "Find, start and probe model servers",
        .commands = COMMANDS(
            &(Command){"find", "[NAME]", "Print where a model is or would be served; start nothing",
                       .run = run_find},
            &(Command){"start", "[NAME]", "Make a model ready, and print where it is served",
                       consent, .run = run_start},
            &(Command){"stop", .summary = "Stop the servers that we started", .run = run_stop},
            &(Command){"probe", "[NAME]", "Measure a model, and keep the result as its profile",
                       consent, .run = run_probe},
            &(Command){"list", .summary = "Print the configured models, a line for each server",
                       .run = run_list},
            &(Command){"usage", .summary = "Print today's tokens and cost", .run = run_usage},
            &(Command){"chat", .summary = "Answer the requests on stdin, as the agent's would be",
                       OPTIONS(OPTION_TEXT("phase", 0, "PHASE", &phase,
                                           "Choose the model for this phase (implement)")),
                       run_chat},
            &(Command){"fetch", "URL SHA256 FILE", "Download a file, going on from an earlier try",
                       .run = run_fetch},
            &(Command){"keep", "FOLDER", "Run a server until it is idle; the others call this",
                       .run = run_keep}),
    };
    return cli_main(&program, argv);
}
