/* The ways in which models write calls as text. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *at;
    jv tools;
    bool cut;  /* the text was cut off, and so nothing that is left open may be closed */
    jv drafts; /* see call.h */
} Scan;

/* Reads a call that opens with markup at `scan->at`, and moves past it. One that was cut off
 * leaves no draft. False, having changed nothing, if none opens there. */
bool dialect_read_marked(Scan *scan);
/* The same for calls that have no markup: JSON, in a fence or not, or a list of Python calls.
 * These must be whole, and one must name an offered tool. */
bool dialect_read_bare(Scan *scan);

/* Moves past one piece of markup that says nothing: a closer, or a wrapper around calls. */
bool dialect_skip_markup(const char **at);
/* Whether only such markup comes before the end of the text, or before another call. */
bool dialect_structure_follows(const char *at);
