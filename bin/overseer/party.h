/* What host and join share: both hand over to another program, with the options that they got. */
#pragma once

#include "base/cli.h"

/* The argv of one of our programs: `words`, then each of `options` that was given, then `rest`. */
GStrv hand_over(const char *const *words, const GOptionEntry *options, char **rest);
/* Whether someone is at the keyboard, and wants no JSON. */
bool is_attended();
