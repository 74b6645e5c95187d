/* The parts of a message that the stateless revision repeats in HTTP headers, for proxies. */
#include "mcp/mirror.h"

#include "mcp/wire.h"

#include <string.h>

#define MARK "x-mcp-header"

static bool is_scalar_type(jv type)
{
    static const char *const scalars[] = {"string", "integer", "boolean", nullptr};
    bool any = g_strv_contains(scalars, json_str(type, ""));
    json_each(type, choice) {
        if (!is_scalar_type(choice) && !json_is(choice, "", "null"))
            return false;
        any |= is_scalar_type(choice);
    }
    return any;
}

static bool check_mark(jv schema, bool reachable, jv *seen, GError **error)
{
    const char *name = json_str(schema, MARK);
    g_autofree char *folded = g_ascii_strdown(name, -1);
    if (!g_regex_match_simple("^[a-z0-9!#$%&'*+.^_`|~-]+\\z", folded, 0, 0))
        return fail(error, MARK " '%s' cannot name a header", name);
    if (!reachable || !is_scalar_type(json_peek(schema, "type")))
        return fail(error, MARK " '%s' is not on a plain string, integer or boolean", name);
    if (json_has(json_peek_member(*seen, folded), ""))
        return fail(error, MARK " '%s' is there twice", name);
    json_set_member(seen, folded, jv_true());
    return true;
}

/* `reachable`: by way of `properties` alone. */
static bool check(jv schema, bool reachable, jv *seen, GError **error)
{
    static const char *const data[] = {"default", "const", "enum", "examples", nullptr};
    if (json_has(schema, MARK) && !check_mark(schema, reachable, seen, error))
        return false;
    json_each(schema, item)
        if (!check(item, false, seen, error))
            return false;
    json_each_member(schema, keyword, value)
        if (!g_str_equal(keyword, "properties") && !g_strv_contains(data, keyword) &&
            !check(value, false, seen, error))
            return false;
    json_each_member(json_peek(schema, "properties"), name, property)
        if (!check(property, reachable, seen, error))
            return false;
    return true;
}

bool mirror_check(jv schema, GError **error)
{
    auto_jv seen = jv_object();
    return check(schema, true, &seen, error);
}

static void add_header(GPtrArray *headers, const char *prefix, const char *name, jv value)
{
    g_autofree char *dumped = wire_dump(value);
    const char *text = *dumped == '"' ? json_str(value, "") : dumped;
    bool plain = g_regex_match_simple("^(?!=\\?base64\\?)[!-~]([ -~]*[!-~])?\\z", text, 0, 0);
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    g_ptr_array_add(headers, plain   ? g_strdup_printf("%s%s: %s", prefix, name, text)
                             : *text ? g_strdup_printf("%s%s: =?base64?%s?=", prefix, name, encoded)
                                     /* libcurl's way to send an empty value */
                                     : g_strdup_printf("%s%s;", prefix, name));
}

static void mirror_arguments(GPtrArray *headers, jv schema, jv value)
{
    if (json_has(schema, MARK) && json_has(value, ""))
        add_header(headers, "Mcp-Param-", json_str(schema, MARK), value);
    json_each_member(json_peek(schema, "properties"), name, property)
        mirror_arguments(headers, property, json_peek_member(value, name));
}

void mirror_message(GPtrArray *headers, jv message, jv schema)
{
    if (json_has(message, "method"))
        add_header(headers, "Mcp-", "Method", json_peek(message, "method"));
    if (!json_is(message, "method", "tools/call"))
        return;
    add_header(headers, "Mcp-", "Name", json_peek(message, "params.name"));
    mirror_arguments(headers, schema, json_peek(message, "params.arguments"));
}
