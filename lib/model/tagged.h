/* Arguments that stand unescaped between tags, as in <parameter=path>a.c</parameter>. */
#pragma once

#include "model/dialect.h"

typedef struct {
    const char *call_open, *call_close;
    const char *key_open;
    const char *value_open; /* ends the key; whatever stands between the two is passed over */
    const char *value_close;
    bool layout; /* a line break on each side of a value is no part of it */
} Tags;

/* Reads the arguments of a call of `name` up to its end, and gives them as an object of strings.
 * Invalid if they were cut off, or could be read in two ways. */
jv tagged_read(Scan *scan, const Tags *tags, const char *name);
