/* A model's profile, and the trials that fill it. share/probe.yaml holds what is asked. */
#include "model/profile.h"

#include "base/file.h"
#include "base/text.h"
#include "base/time.h"
#include "model/cache.h"
#include "model/chat.h"
#include "model/server.h"

#include <string.h>

/* Our own server's port changes; elsewhere, two servers may give one name to different models. */
static char *profile_path(const Model *model)
{
    g_autofree char *key = g_strjoin(" ", model->in_use >= 0 ? "" : model->url, model->id, nullptr);
    g_autofree char *name = cache_name(key);
    return cache_path("profiles/%s.json", name);
}

jv profile_load(const Model *model)
{
    g_autofree char *path = profile_path(model);
    return cache_load(path);
}

bool profile_save(const Model *model, GError **error)
{
    g_autofree char *path = profile_path(model);
    return cache_store(path, model->profile, error);
}

typedef struct {
    Model *model;
    jv script;
    jv task; /* only its usage */
    Reply reply;
} Probe;

static void probe_clear(Probe *probe)
{
    json_clear(&probe->script);
    json_clear(&probe->task);
    reply_clear(&probe->reply);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Probe, probe_clear)

/* Whether the reply's call is the trial's `tool`, with each of its `expect`ed texts. An edit must
 * also quote what is really in the trial's `file`. */
static bool passes(jv trial, const Reply *reply)
{
    jv call = json_peek_item(reply->calls, 0);
    bool right = json_is(call, "name", json_str(trial, "tool")) && !json_has(call, "error");
    json_each_member(json_peek(trial, "expect"), key, text)
        right &= strstr(json_str(json_peek(call, "arguments"), key), json_str(text, "")) != nullptr;
    const char *old = json_str(call, "arguments.old");
    return right && (!json_has(trial, "file") || (*old && strstr(json_str(trial, "file"), old)));
}

/* Whether the model passes every trial of this list; -1 on failure. */
static int passes_all(Probe *probe, const char *list, GError **error)
{
    json_each(json_peek(probe->script, list), trial) {
        g_autofree char *question =
            g_strconcat(json_str(trial, "ask"), json_str(trial, "file"), nullptr);
        auto_jv messages = JV_ARRAY(chat_message("system", json_str(probe->script, "system")),
                                    chat_message("user", question));
        Chat chat = {"probe", messages, json_peek(probe->script, "tools"), .seed = 1,
                     .max_tokens = json_int(probe->script, "max_tokens")};
        if (!model_chat(probe->model, &probe->task, &chat, &probe->reply, error))
            return -1;
        if (!passes(trial, &probe->reply))
            return false;
    }
    return true;
}

static bool probe_formats(Probe *probe, GError **error)
{
    Model *model = probe->model;
    int passed = false;
    for (model->calls = CALLS_NATIVE; model->calls < CALLS_PLAIN; model->calls++)
        if ((passed = passes_all(probe, "calls", error)))
            break;
    if (passed < 0 || (passed && (passed = passes_all(probe, "edits", error)) < 0))
        return false;
    model->edits = passed ? EDITS_REPLACE : EDITS_WHOLE;
    json_set_str(&model->profile, "calls", call_formats[model->calls]);
    json_set_str(&model->profile, "edits", edit_formats[model->edits]);
    return true;
}

static double to_tenths(double number)
{
    return (gint64)(number * 10 + 0.5) / 10.0;
}

/* A prompt that no cache holds, with a reply of one token; then the same, with a longer reply. */
static bool probe_speed(Probe *probe, GError **error)
{
    Model *model = probe->model;
    g_autofree char *salt = text_random_hex(8);
    g_autofree char *question = g_strjoin("\n", salt, json_str(probe->script, "speed"), nullptr);
    auto_jv messages = JV_ARRAY(chat_message("user", question));
    auto_jv settings = jv_copy(model->settings);
    json_del(&model->settings, "thinking_tokens");
    double secs[2];
    for (int turn = 0; turn < 2; turn++) {
        json_del(&probe->task, "usage");
        Chat chat = {"probe", messages, .max_tokens = turn ? 48 : 1};
        if (!model_chat(model, &probe->task, &chat, &probe->reply, error))
            return false;
        secs[turn] = MAX(json_num(probe->task, "usage.model_secs"), 1e-6);
    }
    json_assign(&model->settings, jv_copy(settings));
    const Reply *reply = &probe->reply;
    json_set_num(&model->profile, "prompt_tokens_per_sec",
                 to_tenths(reply->prompt_tokens / secs[0]));
    json_set_num(&model->profile, "tokens_per_sec", to_tenths(reply->completion_tokens / secs[1]));
    /* Ollama keeps a cache, but does not count it. */
    if (reply->cached_tokens || model->kind->extended)
        json_set_num(&model->profile, "cache_reuse",
                     to_tenths(10.0 * reply->cached_tokens / MAX(reply->prompt_tokens, 1)) / 10);
    return true;
}

bool profile_probe(Model *model, GError **error)
{
    g_autofree char *path = project_resource(model->project, "probe.yaml");
    g_auto(Origin) origin = {.name = path};
    g_auto(Probe) probe = {model, yaml_read_file(path, &origin, error), .task = jv_object()};
    json_clear(&model->spares);
    json_del(&model->profile, "window"); /* a refusal taught it, and the server may have grown */
    if (!json_ok(probe.script) || !probe_speed(&probe, error) || !probe_formats(&probe, error))
        return false;
    json_set_time(&model->profile, "probed_at", time_now());
    return profile_save(model, error);
}
