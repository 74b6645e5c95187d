/* Per-test results, read from JUnit XML. */
#include "verify/results.h"

#include <string.h>

/* The <testcase> that is being read, and those before it. */
typedef struct {
    jv read; /* [{name, status, detail}] */
    bool is_junit;
    char *name;
    const char *status;
    GString *detail;
} Case;

static const char *attribute(const char **names, const char **values, const char *name)
{
    for (; *names; names++, values++)
        if (g_str_equal(*names, name))
            return *values;
    return "";
}

static bool is_failure(const char *element)
{
    return element && (g_str_equal(element, "failure") || g_str_equal(element, "error"));
}

static void open_element(GMarkupParseContext *, const char *element, const char **names,
                         const char **values, void *data, GError **)
{
    Case *test = data;
    test->is_junit |= g_str_has_prefix(element, "testsuite");
    if (g_str_equal(element, "testcase")) {
        g_free(test->name);
        test->name = g_strstrip(g_strjoin(" ", attribute(names, values, "classname"),
                                          attribute(names, values, "name"), nullptr));
        /* That is all that GoogleTest says of a disabled test. */
        bool ran = !g_str_equal(attribute(names, values, "status"), "notrun");
        test->status = ran ? "passed" : "skipped";
        g_string_truncate(test->detail, 0);
    } else if (is_failure(element)) {
        test->status = "failed";
        g_string_append_printf(test->detail, "%s\n", attribute(names, values, "message"));
    } else if (g_str_equal(element, "skipped") && g_strcmp0(test->status, "failed") != 0) {
        test->status = "skipped";
    }
}

static void close_element(GMarkupParseContext *, const char *element, void *data, GError **)
{
    Case *test = data;
    if (!g_str_equal(element, "testcase"))
        return;
    json_append(&test->read, "",
                JV_OBJECT(jv_string("name"), jv_string(test->name), jv_string("status"),
                          jv_string(test->status), jv_string("detail"),
                          jv_string(test->detail->str)));
}

static void take_text(GMarkupParseContext *context, const char *text, gsize length, void *data,
                      GError **)
{
    Case *test = data;
    if (is_failure(g_markup_parse_context_get_element(context)))
        g_string_append_len(test->detail, text, (gssize)length);
}

bool results_add_junit(jv *results, const char *xml)
{
    static const GMarkupParser parser = {
        .start_element = open_element, .end_element = close_element, .text = take_text};
    g_autoptr(GString) detail = g_string_new(nullptr);
    Case test = {jv_array(), .detail = detail};
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, &test, nullptr);
    g_autofree char *valid = g_utf8_make_valid(strchrnul(xml, '<'), -1);
    bool read = g_markup_parse_context_parse(context, valid, -1, nullptr) &&
                g_markup_parse_context_end_parse(context, nullptr) && test.is_junit;
    json_each(read ? test.read : jv_null(), one) {
        results_add_test(results, json_str(one, "name"), json_str(one, "status"), false);
        results_add_detail(results, json_str(one, "name"), json_str(one, "detail"));
    }
    json_clear(&test.read);
    g_free(test.name);
    return read;
}
