/* Where a server is: its URL, its invites, and the file in which it tells local programs. */
#include "serve/address.h"

#include "base/file.h"
#include "net/loopback.h"
#include "serve/secret.h"

#include <string.h>

#define INVITE_MARK "/#join="

char *address_read(const char *url, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_SCHEME_NORMALIZE, nullptr);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "",
               *host = uri ? g_uri_get_host(uri) : nullptr;
    bool secure = g_str_equal(scheme, "https");
    if (!host || !*host || (!secure && !g_str_equal(scheme, "http")) ||
        strlen(g_uri_get_path(uri)) > 1) {
        fail_as(error, OV_MISUSE, "'%s' is not an address like https://example.org:4444", url);
        return nullptr;
    }
    if (!secure && !loopback_has(host)) {
        fail_as(error, OV_MISUSE, "'%s' would carry tokens in the clear (use https, or a tunnel)",
                url);
        return nullptr;
    }
    int port = g_uri_get_port(uri);
    g_autofree char *name = g_ascii_strdown(host, -1);
    return g_uri_join(0, scheme, nullptr, name, port == (secure ? 443 : 80) ? -1 : port, "",
                      nullptr, nullptr);
}

char *address_invite(const char *url, const char *secret)
{
    return g_strconcat(url, INVITE_MARK, secret, nullptr);
}

jv address_of_invite(const char *text)
{
    const char *mark = strstr(text, INVITE_MARK);
    return mark ? JV_OBJECT(jv_string("url"), jv_string_sized(text, (int)(mark - text)),
                            jv_string("token"), jv_string(mark + strlen(INVITE_MARK)))
                : jv_null();
}

static int lock(const Project *project, int operation, GError **error)
{
    g_autofree char *path = project_path(project, "serve.lock");
    return file_lock(path, operation | LOCK_NB, error);
}

int address_reserve(const Project *project, GError **error)
{
    return lock(project, LOCK_EX, error);
}

bool address_publish(const Project *project, jv address, GError **error)
{
    g_autofree char *path = project_path(project, "serve.json");
    return json_has(address, "") ? secret_save(path, address, error) : path_remove(path, error);
}

jv address_published(const Project *project)
{
    g_autofree char *path = project_path(project, "serve.json");
    auto_jv address = secret_load(path, nullptr);
    auto_fd unheld = json_has(address, "url") ? lock(project, LOCK_SH, nullptr) : -1;
    return json_has(address, "url") && unheld < 0 ? jv_copy(address) : jv_null();
}
