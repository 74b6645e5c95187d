/* Where a model is served. */
#include "model/locate.h"

#include "base/file.h"
#include "model/catalogue.h"
#include "model/own.h"
#include "model/server.h"

#include <string.h>

/* llama.cpp, Ollama and LM Studio. */
#define USUAL_PORTS "8080 11434 1234"

static char *find_local_server()
{
    g_auto(GStrv) ports = g_strsplit_set(g_getenv("OVERSEER_MODEL_PORTS") ?: USUAL_PORTS, ", ", -1);
    for (char **port = ports; *port; port++) {
        g_autofree char *url = g_strconcat("http://127.0.0.1:", *port, nullptr);
        if (g_ascii_string_to_unsigned(*port, 10, 1, G_MAXUINT16, nullptr, nullptr) &&
            server_is_there(url))
            return g_steal_pointer(&url);
    }
    return nullptr;
}

char *locate_tidy_url(const char *typed)
{
    g_autofree char *bare = g_strstrip(g_strdup(typed));
    char *url = g_strconcat(strstr(bare, "://") ? "" : "http://", bare, nullptr);
    static const char *const endings[] = {"/", "/v1/chat/completions", "/v1"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(url, endings[i]))
            url[strlen(url) - strlen(endings[i])] = '\0';
    return url;
}

static char *configured_file(const Project *project, const char *typed)
{
    return g_str_has_prefix(typed, "~/") ? g_build_filename(g_get_home_dir(), typed + 2, nullptr)
                                         : g_canonicalize_filename(typed, project->root);
}

jv locate_place(const Project *project, jv entry, GError **error)
{
    const char *server = json_str(entry, "server_url"), *typed_file = json_str(entry, "file");
    g_autofree char *url = *server       ? locate_tidy_url(server)
                           : *typed_file ? nullptr
                                         : find_local_server();
    if (url)
        return JV_OBJECT(jv_string("url"), jv_string(url));
    g_autofree char *program = own_server_program(error);
    if (!program)
        return jv_invalid();

    g_autofree char *file = *typed_file ? configured_file(project, typed_file) : nullptr;
    if (file && file_exists(file))
        return JV_OBJECT(jv_string("file"), jv_string(file));
    if (file) {
        fail_as(error, OV_LATER, "the model file '%s' is missing; correct llama.file", file);
        return jv_invalid();
    }
    auto_jv offer = catalogue_choose(project, error), place = jv_object();
    if (!json_ok(offer))
        return jv_invalid();
    json_set_str(&place, "file", json_str(offer, "file"));
    if (!file_exists(json_str(offer, "file")))
        json_set(&place, "download", jv_copy(offer));
    return jv_copy(place);
}

bool locate_is_ready(jv place, GError **error)
{
    g_autofree char *size = g_format_size(json_int(place, "download.bytes"));
    return !json_has(place, "download") ||
           fail_as(error, OV_LATER,
                   "no model server is running; run 'ov-model start' to download %s (%s) and serve "
                   "it, or set llama.server_url in .overseer/config.yaml",
                   json_str(place, "download.name"), size);
}

/* A key goes only to the server that it was configured with. */
static bool read_key(Model *model, GError **error)
{
    const char *variable = json_str(model->settings, "api_key_env");
    if (!*variable || !*json_str(model->settings, "server_url"))
        return true;
    model->key = g_strstrip(g_strdup(g_getenv(variable) ?: ""));
    /* What does not look like a name may be the key itself, and must not reach a log. */
    bool is_name = !variable[strspn(variable, G_CSET_A_2_Z G_CSET_DIGITS "_")];
    return *model->key ||
           fail_as(error, OV_LATER, "the model '%s' needs its key in the environment variable %s",
                   model->name, is_name ? variable : "that api_key_env names");
}

bool locate_server(Model *model, GError **error)
{
    auto_jv place = locate_place(model->project, model->settings, error);
    if (!json_ok(place) || !locate_is_ready(place, error))
        return false;
    if (json_has(place, "file"))
        return own_server_join(model, json_str(place, "file"), error);
    model->url = g_strdup(json_str(place, "url"));
    return read_key(model, error);
}
