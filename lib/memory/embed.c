/* Embeddings: which server gives them, and asking it. */
#include "memory/embed.h"

#include "model/locate.h"
#include "net/http.h"

#include <string.h>

constexpr int GLANCE_SECS = 2;
constexpr int EMBEDDING_SECS = 20;

/* A GET, or a POST of `body`. */
static jv ask(jv source, const char *path, jv body, int secs, GError **error)
{
    g_autofree char *url = g_strconcat(json_str(source, "url"), path, nullptr);
    g_autofree char *text = json_has(body, "") ? json_dump(body) : nullptr;
    const char *key = g_getenv(json_str(source, "key_env"));
    return http_json(&(HttpRequest){.url = url, .token = key, .body = text, .total_secs = secs},
                     error);
}

/* A router lists each model's options. One that all its models have marks none as for embedding. */
static const char *offer_of_llama(jv, jv page)
{
    const char *offer = nullptr;
    bool has_another = false;
    json_each(json_peek(page, "data"), item) {
        bool embeds = json_lists(item, "status.args", "--embeddings") ||
                      json_lists(item, "status.args", "--embedding");
        has_another |= !embeds;
        if (embeds && json_is(item, "status.value", "loaded") && !offer)
            offer = json_str(item, "id");
    }
    return has_another ? offer : nullptr;
}

static const char *offer_of_ollama(jv source, jv page)
{
    json_each(json_peek(page, "models"), item) {
        auto_jv body = JV_OBJECT(jv_string("model"), jv_string(json_str(item, "name")));
        auto_jv shown = ask(source, "/api/show", body, GLANCE_SECS, nullptr);
        if (json_lists(shown, "capabilities", "embedding"))
            return json_str(item, "name");
    }
    return nullptr;
}

static const char *offer_of_lm_studio(jv, jv page)
{
    json_each(json_peek(page, "models"), item)
        if (json_is(item, "type", "embedding") && json_len(item, "loaded_instances"))
            return json_str(json_peek_item(json_peek(item, "loaded_instances"), 0), "id");
    return nullptr;
}

/* A name in a plain list of models is no offer: a proxy would swap the chat model out for it. */
static const struct {
    const char *page;
    const char *(*offer)(jv source, jv page);
} kinds[] = {
    {"/v1/models", offer_of_llama},
    {"/api/ps", offer_of_ollama},
    {"/api/v1/models", offer_of_lm_studio},
};

static bool find_offer(jv *source)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autoptr(GError) error = nullptr;
        auto_jv page = ask(*source, kinds[i].page, jv_null(), GLANCE_SECS, &error);
        if (error && error_code(error) != OV_FAILED)
            return false; /* the server is away, which is not the same as lacking the page */
        const char *model = kinds[i].offer(*source, page);
        if (model) {
            json_set_str(source, "model", model);
            return true;
        }
    }
    return false;
}

jv embed_source(jv config)
{
    bool own = json_has(config, "memory.embedding_url");
    bool keyed = own || json_has(config, "memory.embedding_key_env");
    const char *typed = json_str(config, own ? "memory.embedding_url" : "llama.server_url");
    g_autofree char *server =
        g_strndup(typed, (strstr(typed, "/v1/embeddings") ?: strchr(typed, 0)) - typed);
    g_autofree char *url = locate_tidy_url(server);
    auto_jv source = jv_object();
    if (*server)
        json_set_str(&source, "url", url);
    json_set_str(&source, "key_env",
                 json_str(config, keyed ? "memory.embedding_key_env" : "llama.api_key_env"));
    if (json_has(config, "memory.embedding_model"))
        json_set_str(&source, "model", json_str(config, "memory.embedding_model"));
    bool found = own || json_has(source, "model") || (*server && find_offer(&source));
    return found ? jv_copy(source) : jv_null();
}

jv embed_texts(jv source, jv texts, GError **error)
{
    if (!json_has(source, "url")) {
        fail(error, "there is no server to ask (set memory.embedding_url)");
        return jv_invalid();
    }
    auto_jv request = JV_OBJECT(jv_string("input"), jv_copy(texts)), vectors = jv_array();
    if (json_has(source, "model"))
        json_set_str(&request, "model", json_str(source, "model"));
    auto_jv answer = ask(source, "/v1/embeddings", request, EMBEDDING_SECS, error);
    if (!json_ok(answer))
        return jv_invalid();
    json_each(json_peek(answer, "data"), item)
        if (json_len(item, "embedding"))
            json_append(&vectors, "", jv_copy(json_peek(item, "embedding")));
    if (json_len(vectors, "") == json_len(texts, ""))
        return jv_copy(vectors);
    fail(error, "the server's answer lacks an embedding");
    return jv_invalid();
}
