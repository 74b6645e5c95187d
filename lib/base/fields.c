/* Keys and values as people type them, checked against a table and given their proper kinds. */
#include "base/fields.h"

#include "base/time.h"

#include <string.h>

/* Whether at most `slips` letters were dropped, added, swapped or, if `changes`, mistyped. */
static bool within(const char *a, const char *b, int slips, bool changes)
{
    while (*a && *a == *b)
        a++, b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)slips;
    if (slips-- == 0)
        return false;
    return within(a + 1, b, slips, changes) || within(a, b + 1, slips, changes) ||
           (changes && within(a + 1, b + 1, slips, changes)) ||
           (a[0] == b[1] && a[1] == b[0] && within(a + 2, b + 2, slips, changes));
}

bool is_near_miss(const char *typed, const char *known)
{
    /* Short words have honest neighbours: "date" is not "gate", nor "text" "test". */
    size_t length = strlen(known);
    if (length < 5)
        return *typed == *known && within(typed, known, 1, false);
    if (strlen(typed) > 6 && g_str_has_prefix(known, typed)) /* "depends" */
        return true;
    return within(typed, known, length < 8 ? 1 : 2, true);
}

static jv to_number(const Field *field, const char *text, GError **error)
{
    static const struct {
        double low, high;
        bool whole;
        const char *name;
    } ranges[] = {
        [FIELD_INTEGER] = {-G_MAXINT, G_MAXINT, true, "a whole number"},
        [FIELD_COUNT] = {0, G_MAXINT, true, "a whole number, 0 or more"},
        [FIELD_NUMBER] = {0, 1e15, false, "a number, 0 or more"},
        [FIELD_SHARE] = {0, 1, false, "a number from 0 to 1"},
    };
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (*text && !*end && number >= ranges[field->kind].low && number <= ranges[field->kind].high &&
        (!ranges[field->kind].whole || number == (gint64)number))
        return jv_number(number);
    fail(error, "%s must be %s, not '%s'", field->key, ranges[field->kind].name, text);
    return jv_invalid();
}

static jv to_bool(const Field *field, const char *text, GError **error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return jv_bool(i % 2);
    fail(error, "%s must be true or false, not '%s'", field->key, text);
    return jv_invalid();
}

static jv to_time(const Field *field, const char *text, GError **error)
{
    jv value = jv_invalid();
    Time time;
    if (time_parse(text, time_now(), &time, error))
        json_set_time(&value, "", time);
    else
        fail_within(error, "%s", field->key);
    return value;
}

static jv split_on_commas(const char *text)
{
    jv list = jv_array();
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item))
            json_append(&list, "", jv_string(*item));
    return list;
}

static jv to_texts(const Field *field, jv items, GError **error)
{
    auto_jv list = jv_array();
    json_each(items, item) {
        jv text = field_convert(&(Field){.key = field->key, .kind = FIELD_TEXT}, item, error);
        if (!json_ok(text))
            return text;
        json_append(&list, "", text);
    }
    return jv_copy(list);
}

jv field_convert(const Field *field, jv value, GError **error)
{
    bool is_list = jv_get_kind(value) == JV_KIND_ARRAY,
         is_map = jv_get_kind(value) == JV_KIND_OBJECT;
    if (field->kind == FIELD_ANY || (field->kind == FIELD_LIST && is_list) ||
        (field->kind == FIELD_MAP && is_map))
        return jv_copy(value);
    if (field->kind == FIELD_TEXTS && is_list)
        return to_texts(field, value, error);
    if (is_list || is_map || field->kind == FIELD_LIST || field->kind == FIELD_MAP) {
        fail(error, "%s must be %s", field->key,
             field->kind == FIELD_MAP     ? "a set of 'key: value' lines"
             : field->kind >= FIELD_TEXTS ? "a list"
                                          : "a single value (quote one with ': ' or brackets)");
        return jv_invalid();
    }

    g_autofree char *text = json_to_text(value);
    switch (field->kind) {
    case FIELD_TEXT:
        return jv_string(text);
    case FIELD_BOOL:
        return to_bool(field, g_strstrip(text), error);
    case FIELD_TIME:
        return to_time(field, text, error);
    case FIELD_TEXTS:
        return split_on_commas(text);
    default:
        return to_number(field, g_strstrip(text), error);
    }
}

typedef struct {
    const Field *table;
    const Origin *origin;
    jv result;
} Reading;

static bool read_members(Reading *reading, jv input, const char *section, const char *written,
                         GError **error);

/* Puts the place of the key before the message. */
static bool fail_at(const Reading *reading, const char *written, GError **error)
{
    const Origin *origin = reading->origin;
    return origin && fail_within(error, "%s:%d", origin->name, origin_line(origin, written));
}

/* The known key or section beside `path` that it seems meant for, or nullptr. */
static char *find_near_miss(const Field *table, const char *path)
{
    const char *dot = strrchr(path, '.');
    size_t shared = dot ? dot + 1 - path : 0;
    for (const Field *field = table; field->key; field++) {
        if (strncmp(field->key, path, shared) != 0)
            continue;
        g_autofree char *known = g_strndup(field->key, shared + strcspn(field->key + shared, "."));
        if (is_near_miss(path + shared, known + shared))
            return g_steal_pointer(&known);
    }
    return nullptr;
}

/* `path` is the key in its proper spelling, and `written` as the file has it. */
static bool read_member(Reading *reading, const char *path, const char *written, jv value,
                        bool *known, GError **error)
{
    size_t length = strlen(path);
    *known = true;
    for (const Field *field = reading->table; field->key; field++) {
        if (strncmp(field->key, path, length) != 0 || !strchr(".", field->key[length]))
            continue;
        if (!json_has(value, ""))
            return true;
        if (field->key[length] == '.')
            return read_members(reading, value, path, written, error);
        if (json_has(reading->result, path))
            return fail(error, "%s: given twice", path) || fail_at(reading, written, error);
        jv converted = field_convert(field, value, error);
        if (!json_ok(converted))
            return fail_at(reading, written, error);
        json_set(&reading->result, path, converted);
        return true;
    }
    *known = false;
    g_autofree char *meant = find_near_miss(reading->table, path);
    return !meant || fail(error, "unknown key '%s' (did you mean '%s'?)", written, meant) ||
           fail_at(reading, written, error);
}

static bool read_members(Reading *reading, jv input, const char *section, const char *written,
                         GError **error)
{
    if (json_has(input, "") && jv_get_kind(input) != JV_KIND_OBJECT)
        return fail(error, "expected 'key: value' lines%s%s (with a space after the colon)",
                    *section ? " under " : "", written) ||
               fail_at(reading, written, error);

    const char *dot = *section ? "." : "";
    json_each_member(input, key, value) {
        g_autofree char *proper = g_strdelimit(g_ascii_strdown(key, -1), "- ", '_');
        g_autofree char *path = g_strconcat(section, dot, proper, nullptr);
        g_autofree char *as_written = g_strconcat(written, dot, key, nullptr);
        bool known;
        if (!read_member(reading, path, as_written, value, &known, error))
            return false;
        if (!known) {
            jv holder = json_detach(&reading->result, section);
            json_set_member(&holder, key, jv_copy(value));
            json_set(&reading->result, section, holder);
        }
    }
    return true;
}

/* Every command pays for this, so each run of rows takes its section out of `result` just once. */
static void fill_in(const Field *field, jv *result)
{
    while (field->key) {
        const char *first = field->key, *dot = strrchr(first, '.');
        size_t length = dot ? dot + 1 - first : 0;
        g_autofree char *path = g_strndup(first, dot ? length - 1 : 0);
        jv section = json_detach(result, path);
        bool given = json_has(section, "");
        for (;
             field->key && !strncmp(field->key, first, length) && !strchr(field->key + length, '.');
             field++) {
            if (!field->fallback || (given && json_has(section, field->key + length)))
                continue;
            auto_jv typed = jv_string(field->fallback);
            json_set_member(&section, field->key + length, field_convert(field, typed, nullptr));
        }
        json_has(section, "") ? json_set(result, path, section) : json_del(result, path);
    }
}

jv fields_read(const Field *table, jv input, const Origin *origin, GError **error)
{
    Reading reading = {table, origin, jv_object()};
    if (read_members(&reading, input, "", "", error))
        fill_in(table, &reading.result);
    else
        json_clear(&reading.result);
    return reading.result;
}
