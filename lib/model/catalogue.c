/* The models that we offer to download. */
#include "model/catalogue.h"

#include "base/fields.h"
#include "base/file.h"
#include "model/cache.h"

#include <string.h>
#include <unistd.h>

double catalogue_memory_gib()
{
    return (double)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / (1024 * MIB);
}

/* YAML keeps such as 0.50 as text. 0 if it is no number. */
static double number_at(jv offer, const char *key)
{
    auto_jv number =
        field_convert(&(Field){key, .kind = FIELD_NUMBER}, json_peek(offer, key), nullptr);
    return json_num(number, "");
}

/* The member that is missing or unusable, or nullptr. A bad sum must show before the download. */
static const char *fault_of(jv offer)
{
    if (!*json_str(offer, "name"))
        return "a name";
    if (!g_regex_match_simple("^https?://[^/?#]+/[^?#]*[^/?#]([?#]|$)", json_str(offer, "url"), 0,
                              0))
        return "the url of a file";
    if (!g_regex_match_simple("^[0-9a-f]{64}$", json_str(offer, "sha256"), 0, 0))
        return "a sha256 of 64 lower-case hex digits";
    if (!number_at(offer, "bytes"))
        return "a number for bytes";
    return number_at(offer, "memory_gib") ? nullptr : "a number for memory_gib";
}

static bool check_offers(jv offers, const char *path, GError **error)
{
    if (jv_get_kind(offers) != JV_KIND_ARRAY || !json_len(offers, ""))
        return fail_as(error, OV_LATER, "%s: expected a list of models (see ov-model(1))", path);
    json_each(offers, offer)
        if (fault_of(offer))
            return fail_as(error, OV_LATER, "%s: model %d needs %s", path, offer_index + 1,
                           fault_of(offer));
    return true;
}

jv catalogue_choose(const Project *project, GError **error)
{
    g_autofree char *path = project_resource(project, "models.yaml");
    g_auto(Origin) origin = {.name = path};
    auto_jv offers = yaml_read_file(path, &origin, error), chosen = jv_invalid();
    if (!json_ok(offers) || !check_offers(offers, path, error))
        return jv_invalid();

    double memory_gib = catalogue_memory_gib();
    json_each(offers, item) {
        const char *url = json_str(item, "url");
        g_autofree char *bare = g_strndup(url, strcspn(url, "?#"));
        g_autofree char *name = g_path_get_basename(bare);
        g_autofree char *file = cache_path("models/%s", name);
        bool here = file_exists(file);
        if (here || (!json_ok(chosen) && number_at(item, "memory_gib") <= memory_gib)) {
            json_assign(&chosen, jv_copy(item));
            json_set_str(&chosen, "file", file);
            json_set_num(&chosen, "bytes", number_at(item, "bytes"));
        }
        if (here)
            break;
    }
    if (!json_ok(chosen))
        fail_as(error, OV_LATER,
                "no model server is running, and %.1f GiB of memory is too little for the models "
                "that we offer; set llama.server_url or llama.file in .overseer/config.yaml",
                memory_gib);
    return jv_copy(chosen);
}
