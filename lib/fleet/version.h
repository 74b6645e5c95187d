/* Versions, as releases and package manifests write them. */
#pragma once

#include "base/error.h"

/* Whether it can be a release's: a tag's name, and a word of any manifest. */
bool version_check(const char *version, GError **error);
/* Neither begins with "v". 1.2.0-rc1 and 1.2.0rc1 come before 1.2, and 1.* before no version that
 * it admits. */
bool version_is_lower(const char *one, const char *other);
