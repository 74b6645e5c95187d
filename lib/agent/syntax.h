/* A quick check that a changed file still parses. */
#pragma once

#include "agent/source.h"
#include "sandbox/sandbox.h"

/* What is wrong with `text`, which takes the place of the source's. It is "" if nothing is, if the
 * source was broken already, or if nothing here can tell. */
char *syntax_complaint(const Sandbox *sandbox, const Source *source, const GString *text,
                       GError **error);
