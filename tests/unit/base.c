/* Properties of the base layer, on random input. */
#include "base/text.h"
#include "base/time.h"
#include "base/yaml.h"

constexpr int ROUNDS = 2000;

static char *random_text()
{
    static const char *const pieces[] = {"a",    " ",   "\n", "\t",   ": ", "#",     "- ",
                                         "'",    "\"",  "\\", "é",    "日", "true",  "1.0",
                                         "null", "---", "{",  "\033", "\r", "\u00A0"};
    GString *text = g_string_new(nullptr);
    for (int count = g_test_rand_int_range(0, 8); count > 0; count--)
        g_string_append(text, pieces[g_test_rand_int_range(0, G_N_ELEMENTS(pieces))]);
    return g_string_free(text, false);
}

static jv random_value(int depth)
{
    g_autofree char *text = random_text();
    int kind = g_test_rand_int_range(0, depth ? 6 : 4);
    if (kind < 4)
        return kind == 0 ? jv_number(g_test_rand_int()) : kind == 1 ? jv_true() : jv_string(text);
    jv value = kind == 4 ? jv_array() : jv_object();
    for (int count = g_test_rand_int_range(0, 4); count > 0; count--) {
        g_autofree char *key = g_strdup_printf("%s%d", text, count);
        if (kind == 4)
            json_append(&value, "", random_value(depth - 1));
        else
            json_set_member(&value, key, random_value(depth - 1));
    }
    return value;
}

static void yaml_reads_back_what_it_wrote()
{
    for (int round = 0; round < ROUNDS; round++) {
        auto_jv value = random_value(3);
        g_autofree char *text = yaml_write(value);
        g_auto(Origin) origin = {.name = "text"};
        g_autoptr(GError) error = nullptr;
        auto_jv back = yaml_read(text, &origin, &error);
        g_assert_no_error(error);
        g_autofree char *wanted = json_dump(value), *got = json_dump(back);
        g_assert_cmpstr(got, ==, wanted);
    }
}

static char *as_json(const char *yaml)
{
    g_auto(Origin) origin = {.name = "text"};
    g_autoptr(GError) error = nullptr;
    auto_jv value = yaml_read(yaml, &origin, &error);
    return error ? g_strdup(error->message) : json_dump(value);
}

static void yaml_merges_keys_and_bounds_aliases()
{
    g_autofree char *merged = as_json("a: &base {x: 1, y: 2}\nb: {y: 3, <<: *base}");
    g_assert_cmpstr(merged, ==, "{\"a\":{\"x\":1,\"y\":2},\"b\":{\"y\":3,\"x\":1}}");

    g_autofree char *long_text = g_strnfill(500000, 'x'), *deep = g_strnfill(500000, '[');
    g_autoptr(GString) echoes = g_string_new(nullptr);
    g_string_printf(echoes, "- &a %s\n", long_text);
    for (int i = 0; i < 100; i++)
        g_string_append(echoes, "- *a\n");
    g_autofree char *too_large = as_json(echoes->str), *too_deep = as_json(deep);
    g_assert_nonnull(strstr(too_large, "past the limit"));
    g_assert_nonnull(strstr(too_deep, "past the limit"));
}

static void a_line_fits_its_columns_and_has_no_control()
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = random_text();
        size_t columns = g_test_rand_int_range(3, 12);
        g_autofree char *line = text_line(text, columns);
        g_assert_true(g_utf8_validate(line, -1, nullptr));
        g_assert_cmpuint(text_columns(line), <=, columns);
        g_assert_null(strpbrk(line, "\n\r\t\033"));
    }
}

static void a_time_survives_the_record()
{
    for (int round = 0; round < ROUNDS; round++) {
        Time time = (Time)g_test_rand_double_range(1, 4e15), read = 0;
        auto_jv value = jv_null();
        json_set_time(&value, "", time);
        g_assert_cmpint(json_time(value, ""), ==, time);
        g_assert_true(time_parse(json_str(value, ""), 0, &read, nullptr));
        g_assert_cmpint(read, ==, time);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/yaml/reads-back-what-it-wrote", yaml_reads_back_what_it_wrote);
    g_test_add_func("/yaml/merges-keys-and-bounds-aliases", yaml_merges_keys_and_bounds_aliases);
    g_test_add_func("/text/a-line-fits-its-columns", a_line_fits_its_columns_and_has_no_control);
    g_test_add_func("/time/survives-the-record", a_time_survives_the_record);
    return g_test_run();
}
