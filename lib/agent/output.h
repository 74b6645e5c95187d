/* A command's output, as a model or a person should read it. */
#pragma once

#include <glib.h>

/* Printable UTF-8, less colours and the like, which cost tokens and say nothing. What was drawn
 * over its own line gets a line to itself. */
char *output_plain(const GString *output);
