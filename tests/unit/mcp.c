/* Properties of MCP's messages, schemas and catalogue, on random and on hostile input. */
#include "base/process.h"
#include "mcp/catalogue.h"
#include "mcp/mirror.h"
#include "mcp/schema.h"
#include "mcp/wire.h"

#include <string.h>

constexpr int ROUNDS = 2000;

static void add_pieces(GString *text, const char *const *pieces, int most)
{
    for (int count = g_test_rand_int_range(0, most); count > 0; count--)
        g_string_append(text, pieces[g_test_rand_int_range(0, g_strv_length((char **)pieces))]);
}

/* JSON as libjq would print it, but for the long integers. */
static void add_value(GString *text, int depth)
{
    int kind = g_test_rand_int_range(0, depth ? 4 : 3);
    if (kind == 0) {
        g_string_append(text, g_test_rand_bit() ? "-1234567890123456" : "9007199254740993");
        add_pieces(text, ARGV("0", "7"), 9);
    } else if (kind == 1) {
        g_string_append(text, g_test_rand_bit() ? "0.1234567890123456" : "true");
    } else if (kind == 2) {
        g_string_append_c(text, '"');
        add_pieces(text, ARGV("\\\"", "\\\\", "12345678901234567", "é", ","), 6);
        g_string_append_c(text, '"');
    } else {
        for (const char *const *mark = ARGV("{\"k\":[", ","); *mark; mark++)
            add_value(g_string_append(text, *mark), depth - 1);
        g_string_append(text, "]}");
    }
}

static void long_integers_survive()
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) text = g_string_new(nullptr);
        add_value(text, 4);
        auto_jv value = wire_parse(text->str, text->len, nullptr);
        g_assert_true(json_ok(value));
        g_assert_false(wire_has_rounded(value));
        g_autofree char *again = wire_dump(value);
        g_assert_cmpstr(again, ==, text->str);
    }
}

static void a_catalogue_keeps_to_any_limit()
{
    auto_jv tools = jv_array();
    for (int i = 0; i < 30; i++) {
        jv tool = json_parse("{\"description\": \"Does it. And more.\","
                             " \"input_schema\": {\"properties\": {\"a\": {}}}}",
                             -1, nullptr);
        json_set_printf(&tool, "name", "tool_%02d", i);
        json_append(&tools, "", tool);
    }
    for (size_t limit = 0; limit < 700; limit++) {
        g_autofree char *text = catalogue_list(tools, limit);
        g_assert_cmpuint(strlen(text), <=, limit);
        g_assert_cmpint(strstr(text, "tool_29") != nullptr, ==, limit >= 30 * strlen("tool_00\n"));
        g_assert_cmpint(strstr(text, ": Does it\n") != nullptr, ==,
                        limit >= 30 * strlen("tool_00(a?): Does it\n"));
    }
}

static void a_schema_that_refers_to_itself_stays_small()
{
    auto_jv schema = jv_object();
    for (int i = 0; i < 40; i++) {
        g_autofree char *path = g_strdup_printf("properties.p%d.$ref", i);
        json_set_str(&schema, path, "#");
    }
    auto_jv cleaned = schema_clean(schema);
    g_autofree char *text = json_dump(cleaned);
    g_assert_cmpuint(strlen(text), <, 9000);
    g_assert_cmpint(json_len(cleaned, "properties"), ==, 40);
}

static void schemas_are_cleaned()
{
    static const char *const cases[][2] = {
        {"null", "{}"},
        {"{'properties': {'a': true, 'b': {'$ref': 'https://example.invalid/b'}}}",
         "{'a': {}, 'b': {}}"},
        {"{'$defs': {'a/b': {'const': 1}}, 'properties': {'a': {'$ref': '#/$defs/a~1b'},"
         " 'b': {'$ref': '#anchor'}}}",
         "{'a': {'const': 1}, 'b': {}}"},
        {"{'allOf': [{'properties': {'a': {'type': 'string'}}}, {'properties': {'b': {}}}]}",
         "{'a': {'type': 'string'}, 'b': {}}"},
        {"{'properties': {'format': {'oneOf': [{'const': 1}, {'items': {'minLength': 9}}]}}}",
         "{'format': {'anyOf': [{'const': 1}, {'items': {}}]}}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *given = g_strdelimit(g_strdup(cases[i][0]), "'", '"');
        g_autofree char *wanted = g_strdelimit(g_strdup(cases[i][1]), "'", '"');
        auto_jv schema = json_parse(given, -1, nullptr),
                properties = json_parse(wanted, -1, nullptr);
        auto_jv cleaned = schema_clean(schema);
        g_assert_true(json_is(cleaned, "type", "object"));
        g_assert_true(json_equal(json_peek(cleaned, "properties"), properties));
    }
}

static void no_argument_can_break_out_of_its_header()
{
    auto_jv schema = jv_object(), message = wire_request(1, "tools/call", jv_null());
    json_set_str(&schema, "properties.a.x-mcp-header", "A");
    json_set_str(&message, "params.name", "tool");
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) value = g_string_new("x");
        add_pieces(value, ARGV("\r", "\n", " ", "a", "é", "=?base64?", "?="), 4);
        json_set_str(&message, "params.arguments.a", value->str);
        g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
        mirror_message(headers, message, schema);

        char *sent = (char *)headers->pdata[2] + strlen("Mcp-Param-A: ");
        g_assert_true(g_regex_match_simple("^[ -~]*[!-~]\\z", sent, 0, 0));
        gsize length = strlen(sent);
        if (g_str_has_prefix(sent, "=?base64?"))
            g_base64_decode_inplace(sent += strlen("=?base64?"), &length);
        g_assert_cmpmem(sent, length, value->str, value->len);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/mcp/long-integers-survive", long_integers_survive);
    g_test_add_func("/mcp/a-catalogue-keeps-to-any-limit", a_catalogue_keeps_to_any_limit);
    g_test_add_func("/mcp/a-self-referring-schema-stays-small",
                    a_schema_that_refers_to_itself_stays_small);
    g_test_add_func("/mcp/schemas-are-cleaned", schemas_are_cleaned);
    g_test_add_func("/mcp/no-argument-breaks-out-of-its-header",
                    no_argument_can_break_out_of_its_header);
    return g_test_run();
}
