/* The kinds of model server, and what each will say of its model. */
#include "model/server.h"

#include "base/pulse.h"
#include "base/time.h"

#include <string.h>

constexpr int GLANCE_SECS = 2;
constexpr int LOADING_POLL_MS = 200;

/* Below about this size, models that know tools still do better at rewriting a file. */
constexpr double TOOL_USER_PARAMETERS = 2.5e9;
/* And below this one, those that have to be told of tools in the prompt. */
constexpr double PROMPTED_PARAMETERS = 4e9;

HttpRequest server_request(const Model *model, const char *path)
{
    /* A service whose paths do not begin with /v1 is configured by its whole chat URL. */
    static const char chat[] = "/chat/completions";
    const char *whole = g_strrstr(model->url, chat);
    g_autofree char *root = whole ? g_strndup(model->url, whole - model->url) : nullptr;
    return (HttpRequest){
        .url = whole && g_str_has_prefix(path, "/v1/")
                   ? g_strconcat(root, path + strlen("/v1"), whole + strlen(chat), nullptr)
                   : g_strconcat(model->url, path, nullptr),
        .token = model->key,
        .first_secs = json_int(model->settings, "first_token_secs") ?: G_MAXINT,
        .idle_secs = json_int(model->settings, "silence_secs") ?: G_MAXINT,
    };
}

char *server_shown_url(const char *url)
{
    g_autoptr(GRegex) userinfo = g_regex_new("^\\s*(\\w+://)?[^/]*@", 0, 0, nullptr);
    return g_regex_replace(userinfo, url, -1, 0, "\\1", 0, nullptr);
}

bool server_fail(const Model *model, int status, GError **error)
{
    g_autoptr(GError) cause = g_steal_pointer(error);
    if (error_code(cause) == OV_STOPPED)
        return fail_as(error, OV_STOPPED, "%s", cause->message);
    if (model->log)
        return fail_as(error, OV_LATER, "llama-server: %s; see %s", cause->message, model->log);
    g_autofree char *url = server_shown_url(model->url);
    g_autofree char *section =
        g_str_equal(model->name, "default") || !json_len(model->project->config, "models")
            ? g_strdup("llama")
            : g_strconcat("models.", model->name, nullptr);
    const char *place = json_bool(model->settings, "pooled") ? ".servers" : ".server_url";
    bool keyed = status == 401 || status == 403;
    return fail_as(error, OV_LATER, "the model server at %s: %s; %s %s%s in .overseer/config.yaml",
                   url, cause->message,
                   keyed    ? "put its key in the environment variable named by"
                   : status ? "see its log, or correct"
                            : "start it, or correct",
                   section,
                   keyed    ? ".api_key_env"
                   : status ? ""
                            : place);
}

/* A GET, or a POST of `body`, which may load a model. */
static jv ask(const Model *model, const char *path, jv body, GError **error)
{
    HttpRequest request = server_request(model, path);
    g_autofree const char *url = request.url;
    g_autofree char *text = json_has(body, "") ? json_dump(body) : nullptr;
    request.body = text;
    return http_json(&request, error);
}

static jv ask_about_model(const Model *model, const char *path, GError **error)
{
    auto_jv body = JV_OBJECT(jv_string("model"), jv_string(model->id));
    return ask(model, path, body, error);
}

/* Never chosen unasked: what cannot chat, and what a local server would pass on to a cloud. */
static bool is_candidate(jv item, const char *member)
{
    const char *id = json_str(item, member);
    bool writes = !json_has(item, "architecture.output_modalities") ||
                  json_lists(item, "architecture.output_modalities", "text");
    return *id && writes && !json_lists(item, "status.args", "--embeddings") &&
           !json_lists(item, "status.args", "--reranking") &&
           !json_is(item, "status.value", "downloading") &&
           !json_is(item, "status.value", "incomplete") && !json_has(item, "remote_host") &&
           !g_regex_match_simple("embed|rerank|[:-]cloud$", id, G_REGEX_CASELESS, 0);
}

/* The item of `list` for the model, which takes the first if it has no id yet. Null if none. */
static jv find_listed(Model *model, jv list, const char *member)
{
    g_autofree char *latest = g_strconcat(model->id, ":latest", nullptr);
    json_each(list, item) {
        if (!model->id && is_candidate(item, member))
            model->id = g_strdup(json_str(item, member));
        if (model->id && (json_is(item, member, model->id) || json_is(item, member, latest) ||
                          json_lists(item, "aliases", model->id)))
            return item;
    }
    return jv_null();
}

static void judge_calls(Model *model, bool knows_tools, double parameters)
{
    double least = knows_tools ? TOOL_USER_PARAMETERS : PROMPTED_PARAMETERS;
    model->calls = parameters && parameters < least ? CALLS_PLAIN
                   : knows_tools                    ? CALLS_NATIVE
                                                    : CALLS_PROMPTED;
}

static bool describe_openai(Model *model, jv page, GError **)
{
    jv item = find_listed(model, json_peek(page, "data"), "id");
    json_each(json_peek(page, "data"), base) /* vLLM lists a LoRA adapter with no window */
        if (json_has(item, "parent") && json_is(base, "id", json_str(item, "parent")))
            item = base;
    model->window = tokens_at(item, "max_model_len") ?: tokens_at(item, "context_length");
    return true;
}

/* To take another could make the router unload this one. */
static bool is_running(jv item)
{
    return json_is(item, "status.value", "loaded") || json_is(item, "status.value", "loading") ||
           json_is(item, "status.value", "sleeping");
}

static bool describe_llama(Model *model, jv page, GError **error)
{
    auto_jv listing = ask(model, "/v1/models", jv_null(), nullptr), props = jv_copy(page);
    json_each(json_peek(listing, "data"), item)
        if (!model->id && is_running(item) && is_candidate(item, "id"))
            model->id = g_strdup(json_str(item, "id"));
    jv item = find_listed(model, json_peek(listing, "data"), "id");
    if (json_is(page, "role", "router")) {
        if (!model->id)
            return fail(error, "it has no model");
        g_autofree char *name = g_uri_escape_string(model->id, nullptr, false);
        g_autofree char *path = g_strconcat("/props?model=", name, nullptr);
        /* That loads it, and only then does the list give its size. */
        if (!json_assign(&props, ask(model, path, jv_null(), error)) ||
            !json_assign(&listing, ask(model, "/v1/models", jv_null(), error)))
            return false;
        item = find_listed(model, json_peek(listing, "data"), "id");
    } else {
        item = json_peek_item(json_peek(listing, "data"), 0); /* whatever we call it */
    }
    model->window = tokens_at(props, "default_generation_settings.n_ctx");
    model->one_call =
        json_kind(props, "chat_template_caps.supports_parallel_tool_calls") == JV_KIND_FALSE;
    /* Some templates list the tools, yet leave the model's calls out of the history. */
    judge_calls(model,
                json_kind(props, "chat_template_caps.supports_tools") != JV_KIND_FALSE &&
                    json_kind(props, "chat_template_caps.supports_tool_calls") != JV_KIND_FALSE,
                json_num(item, "meta.n_params"));
    return true;
}

/* Only a loaded model has a window, and it is seldom the one that the model was trained for. */
static bool describe_ollama(Model *model, jv page, GError **error)
{
    auto_jv loaded = jv_copy(page);
    if (!json_has(find_listed(model, json_peek(loaded, "models"), "name"), "")) {
        auto_jv listing = ask(model, "/api/tags", jv_null(), nullptr);
        find_listed(model, json_peek(listing, "models"), "name");
        if (!model->id)
            return fail(error, "it has no model ('ollama pull' gets one)");
        if (!json_assign(&loaded, ask_about_model(model, "/api/generate", error)) ||
            !json_assign(&loaded, ask(model, "/api/ps", jv_null(), error)))
            return false;
    }
    constexpr int SMALLEST_DEFAULT = 4096;
    jv item = find_listed(model, json_peek(loaded, "models"), "name");
    model->window = tokens_at(item, "context_length") ?: SMALLEST_DEFAULT;
    auto_jv shown = ask_about_model(model, "/api/show", nullptr);
    judge_calls(
        model, !json_has(shown, "capabilities") || json_lists(shown, "capabilities", "tools"),
        json_num(json_peek_member(json_peek(shown, "model_info"), "general.parameter_count"), ""));
    return true;
}

/* "7B", "26B-A4B" or "270M"; 0 for any other form. */
static double parameters_of(const char *text)
{
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    return *unit == 'B' ? number * 1e9 : *unit == 'M' ? number * 1e6 : 0;
}

/* LM Studio lends any model a way of calling tools. */
static bool describe_if_loaded(Model *model, jv page)
{
    json_each(json_peek(page, "models"), item) {
        jv instances = json_peek(item, "loaded_instances");
        jv instance =
            model->id && json_is(item, "key", model->id)
                ? json_peek_item(instances, 0)
                : find_listed(model, json_is(item, "type", "llm") ? instances : jv_null(), "id");
        if (!json_has(instance, ""))
            continue;
        model->window = tokens_at(instance, "config.context_length");
        judge_calls(model, true, parameters_of(json_str(item, "params_string")));
        return true;
    }
    return false;
}

static bool describe_lm_studio(Model *model, jv page, GError **error)
{
    if (describe_if_loaded(model, page))
        return true;
    find_listed(model, json_peek(page, "models"), "key");
    if (!model->id)
        return fail(error, "it has no model");
    auto_jv wish = JV_OBJECT(jv_string("model"), jv_string(model->id));
    if (tokens_at(model->settings, "context_size"))
        json_set_num(&wish, "context_length", tokens_at(model->settings, "context_size"));
    auto_jv after = ask(model, "/api/v1/models/load", wish, error);
    if (!json_ok(after) || !json_assign(&after, ask(model, "/api/v1/models", jv_null(), error)))
        return false;
    describe_if_loaded(model, after);
    return true;
}

static int count_llama(const Model *model, jv body)
{
    auto_jv rendered = ask(model, "/apply-template", body, nullptr), question = jv_object();
    if (!json_has(rendered, "prompt"))
        return 0;
    json_set_str(&question, "model", model->id);
    json_set(&question, "content", jv_copy(json_peek(rendered, "prompt")));
    json_set_bool(&question, "add_special", true);
    auto_jv answer = ask(model, "/tokenize", question, nullptr);
    return json_len(answer, "tokens");
}

static int count_vllm(const Model *model, jv body)
{
    auto_jv answer = ask(model, "/tokenize", body, nullptr);
    return tokens_at(answer, "count");
}

static const ServerKind kinds[] = {
    {"llama.cpp", "/props", "default_generation_settings", describe_llama, count_llama,
     .extended = true},
    {"ollama", "/api/ps", "models", describe_ollama, .truncates = true, .hides_errors = true},
    {"lm-studio", "/api/v1/models", "models", describe_lm_studio, .truncates = true},
    {"openai", "/v1/models", "data", .describe = describe_openai},
};
static const ServerKind *const plainest = &kinds[G_N_ELEMENTS(kinds) - 1];
static const ServerKind vllm = {"vllm", .count = count_vllm};

static bool is_loading(const HttpResponse *response)
{
    return response->status == 503 && strstr(response->body->str, "Loading model");
}

/* Whatever the server answers at `path`, once it has loaded its model. */
static bool look(const Model *model, const char *path, HttpResponse *response, GError **error)
{
    HttpRequest request = server_request(model, path);
    g_autofree const char *url = request.url;
    Time deadline = time_steady() + request.first_secs * SECOND;
    request.first_secs = request.idle_secs = 0;
    while (http_send(&request, response, error)) {
        if (!is_loading(response) || time_steady() > deadline)
            return true;
        if (!pulse_sleep(LOADING_POLL_MS * G_TIME_SPAN_MILLISECOND, error))
            return false;
    }
    return false;
}

bool server_describe(Model *model, GError **error)
{
    g_auto(HttpResponse) response = {};
    auto_jv page = jv_null();
    for (model->kind = kinds;; model->kind++) {
        if (!look(model, model->kind->page, &response, error))
            return server_fail(model, 0, error);
        json_assign(&page, json_parse(response.body->str, response.body->len, nullptr));
        if (model->kind == plainest || json_has(page, model->kind->mark))
            break;
    }
    /* A service need not list its models, but one that refuses us here will refuse a chat. */
    if (response.status == 401 || (response.status > 501 && response.status <= 504))
        return fail(error, "HTTP %d", response.status) ||
               server_fail(model, response.status, error);
    if (!model->kind->describe(model, page, error))
        return server_fail(model, response.status, error);
    if (json_has(json_peek_item(json_peek(page, "data"), 0), "max_model_len"))
        model->kind = &vllm;
    return true;
}

bool server_is_there(const char *url)
{
    g_autofree char *listing = g_strconcat(url, "/v1/models", nullptr);
    g_auto(HttpResponse) response = {};
    if (!http_send(&(HttpRequest){.url = listing, .total_secs = GLANCE_SECS}, &response, nullptr))
        return false;
    auto_jv page = json_parse(response.body->str, response.body->len, nullptr);
    json_each(json_peek(page, "data"), item)
        if (is_candidate(item, "id"))
            return true;
    return is_loading(&response);
}
