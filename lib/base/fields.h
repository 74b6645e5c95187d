/* Keys and values as people type them, checked against a table and given their proper kinds. */
#pragma once

#include "base/yaml.h"

typedef enum {
    FIELD_TEXT,
    FIELD_INTEGER,
    FIELD_COUNT,  /* a whole number, 0 or more */
    FIELD_NUMBER, /* 0 or more */
    FIELD_SHARE,  /* from 0 to 1 */
    FIELD_BOOL,
    FIELD_TIME,  /* anything that time_parse reads; becomes RFC 3339 */
    FIELD_TEXTS, /* a list, or one text with commas between the items */
    FIELD_LIST,  /* kept as it is */
    FIELD_MAP,   /* kept as it is */
    FIELD_ANY,
} FieldKind;

/* A table ends with a row that has no key. */
typedef struct {
    const char *key; /* "priority", or "section.key" */
    FieldKind kind;
    const char *fallback; /* the default, as a person would type it; nullptr for none */
    const char *help;
} Field;

/* `input` with each known key spelt as the table has it ("Depends-On" is "depends_on"), its value
 * of the right kind, and the defaults filled in. Other keys are kept, unless they are a near miss
 * of a known one. A key with no value counts as absent. With an `origin`, an error says
 * "NAME:LINE: ". */
jv fields_read(const Field *table, jv input, const Origin *origin, GError **error);

/* One value, of the kind that the field wants. */
jv field_convert(const Field *field, jv value, GError **error);

/* Whether `typed` looks like a slip of the fingers for `known`. */
bool is_near_miss(const char *typed, const char *known);
