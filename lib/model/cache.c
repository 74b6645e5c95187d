/* What we keep for the user rather than for a project. */
#include "model/cache.h"

#include "base/file.h"

char *cache_path(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *name = g_strdup_vprintf(format, args);
    va_end(args);
    return g_build_filename(g_get_user_cache_dir(), "overseer", name, nullptr);
}

char *cache_name(const char *text)
{
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strndup(sum, 16);
}

jv cache_load(const char *path)
{
    g_autoptr(GString) text = file_read(path, MIB, nullptr);
    jv value = text ? json_parse(text->str, text->len, nullptr) : jv_null();
    return json_ok(value) ? value : jv_null();
}

bool cache_store(const char *path, jv value, GError **error)
{
    g_autofree char *text = json_dump(value);
    return file_write(path, text, -1, error);
}
