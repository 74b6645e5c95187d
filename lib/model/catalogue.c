/* The models that we offer to download. */
#include "model/catalogue.h"

#include "base/file.h"
#include "model/cache.h"

#include <unistd.h>

double catalogue_memory_gib(void)
{
    return (double)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / (1024 * MIB);
}

jv catalogue_choose(const Project *project, GError **error)
{
    g_autofree char *path = project_resource(project, "models.yaml");
    g_auto(Origin) origin = {.name = path};
    auto_jv offers = yaml_read_file(path, &origin, error), chosen = jv_invalid();
    if (!json_ok(offers))
        return jv_invalid();

    double memory_gib = catalogue_memory_gib();
    json_each(offers, item) {
        g_autofree char *name = g_path_get_basename(json_str(item, "url"));
        g_autofree char *file = cache_path("models/%s", name);
        bool here = file_exists(file);
        if (here || (!json_ok(chosen) && json_num(item, "memory_gib") <= memory_gib)) {
            json_assign(&chosen, jv_copy(item));
            json_set_str(&chosen, "file", file);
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
