/* What projects inherit from overlord.yml, translated into the keys of config.yaml. */
#include "fleet/inherit.h"

static const Field model_keys[] = {
    {.key = "endpoint"},
    {.key = "model"},
    {.key = "tier", .fallback = "cloud-fast"},
    {.key = "concurrent", .kind = FIELD_COUNT, .fallback = "1"},
    {.key = "api_key"},
    {.key = "api_key_env"},
    {.key = "input_price", .kind = FIELD_NUMBER},
    {.key = "output_price", .kind = FIELD_NUMBER},
    {},
};

static const Field worker_keys[] = {
    {.key = "enabled", .kind = FIELD_BOOL, .fallback = "false"},
    {.key = "endpoint", .fallback = "http://localhost:5000/v1"},
    {.key = "default_model"},
    {.key = "api_key"},
    {.key = "api_key_env"},
    {},
};

static const char *const tiers[] = {"local", "cloud-fast", "cloud-heavy", nullptr};

/* Pairs of a key there and its name here. */
static const char *const spellings[][2] = {
    {"endpoint", "server_url"},       {"model", "model"},
    {"default_model", "model"},       {"concurrent", "slots"},
    {"api_key_env", "api_key_env"},   {"input_price", "input_price"},
    {"output_price", "output_price"},
};

/* Pairs of a key that has no effect, and what there is in its place. */
static const char *const unused[][2] = {
    {"health_check_url", "the endpoint itself is asked"},
    {"api_key", "name a variable that holds it with api_key_env"},
    {"model_overrides", "see routing.phases in overseer-config(5)"},
    {"timeout", "see llama.silence_secs in overseer-config(5)"},
    {"warning_threshold_pct", "work just waits at the ceiling"},
};

static void add_caveat(Fleet *fleet, const char *path, const char *verdict, const char *why)
{
    json_append(&fleet->caveats, "",
                jv_string_fmt("%s:%d: %s %s: %s", fleet->path, origin_line(&fleet->origin, path),
                              path, verdict, why));
}

static void note_unused(Fleet *fleet, const char *section, jv keys)
{
    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++) {
        g_autofree char *path = g_strjoin(".", section, unused[i][0], nullptr);
        if (json_has(keys, unused[i][0]))
            add_caveat(fleet, path, "is not used", unused[i][1]);
    }
}

static void add_model(jv *models, const char *name, jv keys, int tier)
{
    jv model = jv_object();
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (json_has(keys, spellings[i][0]))
            json_set(&model, spellings[i][1], jv_copy(json_peek(keys, spellings[i][0])));
    json_set_num(&model, "tier", tier);
    json_set_member(models, name, model);
}

static bool read_models(Fleet *fleet, jv *models, GError **error)
{
    json_each_member(json_peek(fleet->config, "models"), name, typed) {
        g_autofree char *path = g_strconcat("models.", name, nullptr);
        auto_jv keys = fleet_read_part(fleet, model_keys, typed, path, error);
        if (!json_ok(keys))
            return false;
        if (!*json_str(keys, "endpoint"))
            return fail(error, "the model %s has no endpoint", name) ||
                   fleet_blame(fleet, error, "%s", path);
        int tier = 0;
        while (tiers[tier] && !json_is(keys, "tier", tiers[tier]))
            tier++;
        if (!tiers[tier])
            return fail(error, "unknown tier '%s' (try local, cloud-fast or cloud-heavy)",
                        json_str(keys, "tier")) ||
                   fleet_blame(fleet, error, "%s.tier", path);
        add_model(models, name, keys, tier + 1);
        note_unused(fleet, path, keys);
    }
    return true;
}

static bool read_workers(Fleet *fleet, jv *models, GError **error)
{
    json_each_member(json_peek(fleet->config, "workers"), name, typed) {
        g_autofree char *path = g_strconcat("workers.", name, nullptr);
        auto_jv keys = fleet_read_part(fleet, worker_keys, typed, path, error);
        if (!json_ok(keys))
            return false;
        if (!json_bool(keys, "enabled"))
            continue;
        if (!g_str_equal(name, "local")) {
            add_caveat(fleet, path, "is not used",
                       "ov-agent does the work; list the model's endpoint under models");
        } else if (json_len(*models, "")) {
            add_caveat(fleet, path, "is not used", "the file has models");
        } else {
            add_model(models, name, keys, 1);
            note_unused(fleet, path, keys);
        }
    }
    return true;
}

static void read_limits(Fleet *fleet, jv models)
{
    jv controls = json_peek(fleet->config, "cost_controls");
    note_unused(fleet, "cost_controls", controls);
    if (json_has(controls, "default_task_budget_tokens"))
        json_set_num(&fleet->inherited, "agent.max_tokens",
                     json_num(controls, "default_task_budget_tokens"));
    bool priced = false;
    json_each_member(models, name, model)
        priced |= json_num(model, "input_price") || json_num(model, "output_price");
    if (!json_num(controls, "daily_ceiling_usd"))
        return;
    json_set_num(&fleet->inherited, "limits.daily_cost", json_num(controls, "daily_ceiling_usd"));
    g_autofree char *id = fleet_id(fleet->path);
    json_set_printf(&fleet->inherited, "limits.group", "fleet-%s", id);
    if (!priced)
        add_caveat(fleet, "cost_controls.daily_ceiling_usd", "limits nothing",
                   "no model has an input_price or output_price");
}

bool inherit_read(Fleet *fleet, GError **error)
{
    auto_jv models = jv_object();
    if (!read_models(fleet, &models, error) || !read_workers(fleet, &models, error))
        return false;
    read_limits(fleet, models);
    if (json_len(models, ""))
        json_set(&fleet->inherited, "models", jv_copy(models));
    return true;
}
