/* Tokens: making them, comparing them, and keeping them where only the user can read them. */
#include "serve/secret.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>

constexpr int TOKEN_DIGITS = 32;
constexpr int DIGEST_DIGITS = 64;

char *secret_new()
{
    return text_random_hex(TOKEN_DIGITS);
}

char *secret_digest(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

bool secret_has_digest(const char *given, const char *digest)
{
    if (!*given || strlen(digest) != DIGEST_DIGITS)
        return false;
    g_autofree char *ours = secret_digest(given);
    volatile unsigned difference = 0;
    for (size_t i = 0; i < DIGEST_DIGITS; i++)
        difference |= ours[i] ^ digest[i];
    return difference == 0;
}

bool secret_is(const char *given, const char *token)
{
    g_autofree char *digest = secret_digest(token);
    return secret_has_digest(given, digest);
}

bool secret_save(const char *path, jv value, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path), *json = json_dump(value);
    g_autofree char *line = g_strconcat(json, "\n", nullptr);
    return folder_make(folder, error) &&
           g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

jv secret_load(const char *path, GError **error)
{
    if (!file_exists(path))
        return jv_null();
    g_autoptr(GString) text = file_read(path, 16 * MIB, error);
    jv value = text ? json_parse(text->str, (gssize)text->len, error) : jv_invalid();
    if (text && !json_ok(value))
        fail_within(error, "%s", path);
    return value;
}
