/* Tokens: making them, comparing them, and keeping them where only the user can read them. */
#pragma once

#include "base/json.h"

char *secret_new();
/* What to keep of a token that we only have to recognise. */
char *secret_digest(const char *token);
/* Both take the same time however much of `given` is right, and are false if it is empty. */
bool secret_has_digest(const char *given, const char *digest);
bool secret_is(const char *given, const char *token);

bool secret_save(const char *path, jv value, GError **error);
/* Null if there is no such file. */
jv secret_load(const char *path, GError **error);
