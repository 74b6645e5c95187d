/* Package manifests: what a project is called, what it uses, and at which version. */
#pragma once

#include "base/file.h"
#include "base/json.h"

constexpr size_t MANIFEST_LIMIT = MIB;

/* Whether a file of this name, at a project's root, is one. */
bool manifest_is(const char *file);
/* Adds to {provides, uses} the packages that a manifest names, each spelt in one way. */
void manifest_read(const char *file, const char *text, jv *packages);
/* The same for all of a folder. With no name of its own, it provides its folder's; and as a
 * submodule, "/" and that name. */
jv manifest_survey(const char *folder, GError **error);
/* Raises the version of each of these packages that `text` asks for by a lower one. */
bool manifest_raise(const char *file, GString *text, jv packages, const char *version);
