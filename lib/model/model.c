/* Models: which one does a piece of work, where it is served, and what it can do. */
#include "model/model.h"

#include "model/locate.h"
#include "model/own.h"
#include "model/profile.h"
#include "model/ration.h"
#include "model/roster.h"
#include "model/server.h"
#include "task/event.h"

/* For a service that tells us nothing. If it is less, its first refusal says so. */
constexpr int ASSUMED_WINDOW = 32768;
constexpr int MOST_TOKENS = 100000000;

const char *const call_formats[] = {"native", "prompted", "plain", nullptr};
const char *const edit_formats[] = {"replace", "whole", nullptr};

int tokens_at(jv value, const char *path)
{
    gint64 count = json_int(value, path);
    return (int)CLAMP(count, 0, MOST_TOKENS);
}

void model_free(Model *model)
{
    own_server_leave(model);
    seat_clear(&model->seat);
    g_free(model->name);
    g_free(model->id);
    g_free(model->url);
    g_free(model->key);
    g_free(model->log);
    json_clear(&model->settings);
    json_clear(&model->spares);
    json_clear(&model->profile);
    g_free(model);
}

/* The user's word, or else the profile's, or else `guess`. -1 if the user's is none of `names`. */
static int pick_format(const Model *model, const char *key, const char *const *names, int guess,
                       GError **error)
{
    bool set = !json_is(model->settings, key, "auto");
    const char *word = json_str(set ? model->settings : model->profile, key);
    for (int i = 0; names[i]; i++)
        if (g_ascii_strcasecmp(word, names[i]) == 0)
            return i;
    if (!set)
        return guess;
    g_autofree char *choices = g_strjoinv(", ", (char **)names);
    fail_as(error, OV_LATER, ".overseer/config.yaml: %s must be one of auto, %s; not '%s'", key,
            choices, word);
    return -1;
}

static bool settle(Model *model, GError **error)
{
    model->id = model->id ?: g_strdup("default");
    model->profile = profile_load(model);
    int cap = tokens_at(model->settings, "context_size");
    model->window = model->window ?: tokens_at(model->profile, "window") ?: cap ?: ASSUMED_WINDOW;
    model->window = cap ? MIN(model->window, cap) : model->window;
    model->max_tokens = MIN(tokens_at(model->settings, "max_tokens") ?: G_MAXINT, model->window);
    model->grammars = model->kind->extended;

    int calls = pick_format(model, "calls", call_formats, model->calls, error);
    int edits = calls < 0 ? -1 : pick_format(model, "edits", edit_formats, EDITS_REPLACE, error);
    model->calls = calls;
    model->edits = calls == CALLS_PLAIN ? EDITS_WHOLE : edits;
    return edits >= 0;
}

Model *model_open(const Project *project, jv entry, GError **error)
{
    g_autoptr(Model) model = g_new(Model, 1);
    *model = (Model){
        .name = g_strdup(json_str(entry, "name")),
        .id = json_is(entry, "model", "default") ? nullptr : g_strdup(json_str(entry, "model")),
        .project = project,
        .settings = jv_copy(entry),
        .in_use = -1,
    };
    bool ready =
        locate_server(model, error) && server_describe(model, error) && settle(model, error);
    return ready ? g_steal_pointer(&model) : nullptr;
}

/* Takes the first of `entries`. Of a pool it takes one server, and leaves the rest in front. */
static jv take_next(const Project *project, jv *entries, jv task, const char *phase, Seat *seat)
{
    auto_jv entry = jv_copy(json_peek_item(*entries, 0));
    int count = json_len(*entries, "");
    *entries = jv_array_slice(*entries, 1, count);
    if (!pool_is(entry))
        return jv_copy(entry);
    jv member =
        pool_take(&entry, task, phase, *json_str(project->config, "workers.launcher"), seat);
    if (pool_is(entry))
        *entries = jv_array_concat(JV_ARRAY(jv_copy(entry)), *entries);
    return member;
}

static Model *open_first(const Project *project, jv *entries, jv task, const char *phase,
                         GError **error)
{
    Seat seat = {};
    auto_jv entry = take_next(project, entries, task, phase, &seat);
    bool allowed = ration_allows(project, entry, error);
    Model *model = allowed ? model_open(project, entry, error) : nullptr;
    if (model || (allowed && error_code(*error) != OV_STOPPED))
        pool_note_health(entry, model);
    if (!model) {
        seat.lingers = false;
        seat_clear(&seat);
        return nullptr;
    }
    model->seat = seat;
    model->phase = g_intern_string(phase);
    return model;
}

/* Takes entries off the front of `entries` until one answers. The first fault stays in `error`. */
static Model *open_next(const Project *project, jv *entries, jv task, const char *phase,
                        GError **error)
{
    while (json_len(*entries, "") && !(*error && error_code(*error) == OV_STOPPED)) {
        g_autoptr(GError) cause = nullptr;
        Model *model = open_first(project, entries, task, phase, &cause);
        if (model)
            return model;
        if (!*error || error_code(cause) == OV_STOPPED) {
            g_clear_error(error);
            *error = g_steal_pointer(&cause);
        }
    }
    return nullptr;
}

static void log_fallback(const Model *model, jv task, const GError *cause)
{
    if (!cause)
        return;
    g_autofree char *url = server_shown_url(model->url);
    bool pooled = json_bool(model->settings, "pooled");
    event_log(model->project, EVENT_WARN, task, "fallback",
              "using the model '%s'%s%s, because of %s", model->name, pooled ? " at " : "",
              pooled ? url : "", cause->message);
}

Model *model_choose(const Project *project, jv task, const char *phase, GError **error)
{
    g_autoptr(GError) cause = nullptr;
    auto_jv entries = roster_rank(project->config, task, phase, &cause);
    /* A slip in the configuration would otherwise fail every task in the queue. */
    if (cause && !json_has(task, "model"))
        cause->code = OV_LATER;
    Model *model = open_next(project, &entries, task, phase, &cause);
    if (!model) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return nullptr;
    }
    log_fallback(model, task, cause);
    model->spares = jv_copy(entries);
    return model;
}

bool model_fall_back(Model *model, jv task, GError **error)
{
    if (ration_allows(model->project, model->settings, nullptr)) /* so the fault is the server's */
        pool_note_health(model->settings, false);
    model->seat.lingers = false;
    for (;;) {
        g_autoptr(Model) spare =
            open_next(model->project, &model->spares, task, model->phase, error);
        if (!spare)
            return false;
        if (spare->calls == CALLS_PLAIN && model->calls != CALLS_PLAIN)
            continue;
        spare->calls = model->calls == CALLS_PLAIN ? CALLS_PLAIN : spare->calls;
        spare->spares = jv_copy(model->spares);
        Model old = *model;
        *model = *spare;
        *spare = old;
        log_fallback(model, task, *error);
        g_clear_error(error);
        return true;
    }
}

bool model_escalate(const Model *model, jv *task)
{
    auto_jv roster = roster_read(model->project->config, nullptr);
    int tier = MAX(json_int(model->settings, "tier"), json_int(*task, "tier"));
    int next = roster_next_tier(roster, tier);
    if (next == tier || *json_str(*task, "model"))
        return false;
    json_set_num(task, "tier", next);
    return true;
}
