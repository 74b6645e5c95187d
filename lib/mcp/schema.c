/* Tools' schemas, made fit for model servers, which compile them into grammars. */
#include "mcp/schema.h"

#include "base/text.h"

#include <string.h>

constexpr int MAX_DEPTH = 8;
constexpr int MAX_BYTES = 8192;
constexpr int MAX_VALUE_BYTES = 1024;
constexpr int MAX_FOLLOWED = 256 * 1024;
constexpr int DESCRIPTION_COLUMNS = 300;

typedef struct {
    jv root;
    size_t followed; /* in bytes; references can make a small schema stand for a vast one */
} Walk;

static jv clean(Walk *walk, jv schema, int depth);

/* One step of a JSON pointer. */
static jv step_into(jv value, const char *step)
{
    if (jv_get_kind(value) == JV_KIND_ARRAY)
        return json_peek_item(value, (int)g_ascii_strtoll(step, nullptr, 10));
    g_autofree char *decoded = g_uri_unescape_string(step, nullptr);
    g_autoptr(GString) key = g_string_new(decoded ?: step);
    g_string_replace(key, "~1", "/", 0);
    g_string_replace(key, "~0", "~", 0);
    return json_peek_member(value, key->str);
}

/* What a reference such as "#/$defs/Point" names, cleaned. Others are never fetched. */
static jv follow(Walk *walk, const char *reference, int depth)
{
    g_auto(GStrv) steps = g_strsplit(reference, "/", -1);
    if (g_strcmp0(steps[0], "#") != 0)
        return jv_object();
    jv named = walk->root;
    for (char **step = steps + 1; *step; step++)
        named = step_into(named, *step);
    g_autofree char *text = json_dump(named);
    walk->followed += strlen(text);
    return clean(walk, named, depth);
}

/* Adds what another schema says of the same value. */
static void absorb(jv *cleaned, jv other)
{
    json_each_member(other, key, value) {
        if (g_str_equal(key, "required")) {
            json_each(value, name)
                json_append(cleaned, key, jv_copy(name));
        } else if (g_str_equal(key, "properties")) {
            jv properties = json_detach(cleaned, key);
            json_update(&properties, value);
            json_set(cleaned, key, properties);
        } else if (!json_has(*cleaned, key)) {
            json_set(cleaned, key, jv_copy(value));
        }
    }
    json_clear(&other);
}

static void keep_plain_keywords(jv *cleaned, jv schema)
{
    static const char *const keywords[] = {"type", "enum", "const", "default"};
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
        g_autofree char *text = json_dump(json_peek(schema, keywords[i]));
        if (json_has(schema, keywords[i]) && strlen(text) <= MAX_VALUE_BYTES)
            json_set(cleaned, keywords[i], jv_copy(json_peek(schema, keywords[i])));
    }
    g_autofree char *description = text_line(json_str(schema, "description"), DESCRIPTION_COLUMNS);
    if (*description)
        json_set_str(cleaned, "description", description);
}

static void keep_properties(Walk *walk, jv *cleaned, jv schema, int depth)
{
    jv properties = jv_object();
    json_each_member(json_peek(schema, "properties"), name, property)
        json_set_member(&properties, name, clean(walk, property, depth));
    json_set(cleaned, "properties", properties);
    json_each(json_peek(schema, "required"), name)
        if (jv_get_kind(name) == JV_KIND_STRING)
            json_append(cleaned, "required", jv_copy(name));
}

static jv clean(Walk *walk, jv schema, int depth)
{
    jv cleaned = jv_object();
    keep_plain_keywords(&cleaned, schema);
    if (depth-- == 0)
        return cleaned;

    if (json_len(schema, "properties"))
        keep_properties(walk, &cleaned, schema, depth);
    static const char *const nested[] = {"items", "additionalProperties"};
    for (size_t i = 0; i < G_N_ELEMENTS(nested); i++)
        if (json_kind(schema, nested[i]) == JV_KIND_OBJECT)
            json_set(&cleaned, nested[i], clean(walk, json_peek(schema, nested[i]), depth));
    json_each(json_peek(schema, json_has(schema, "anyOf") ? "anyOf" : "oneOf"), choice)
        json_append(&cleaned, "anyOf", clean(walk, choice, depth));
    json_each(json_peek(schema, "allOf"), part)
        absorb(&cleaned, clean(walk, part, depth));
    if (json_has(schema, "$ref") && walk->followed < MAX_FOLLOWED)
        absorb(&cleaned, follow(walk, json_str(schema, "$ref"), depth));
    return cleaned;
}

jv schema_clean(jv schema)
{
    jv cleaned = jv_invalid();
    for (int depth = MAX_DEPTH; depth >= 0; depth--) {
        Walk walk = {schema, 0};
        json_assign(&cleaned, clean(&walk, schema, depth));
        g_autofree char *text = json_dump(cleaned);
        if (strlen(text) <= MAX_BYTES)
            break;
    }
    json_set_str(&cleaned, "type", "object");
    if (!json_has(cleaned, "properties"))
        json_set(&cleaned, "properties", jv_object());
    return cleaned;
}
