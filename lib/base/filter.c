/* Printing records, as they are or through a jq filter. */
#include "base/filter.h"

#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

static void keep_first(void *complaint, jv message)
{
    if (json_ok(*(jv *)complaint))
        jv_free(message);
    else
        *(jv *)complaint = message;
}

bool filter_compile(const char *program, Filter **filter, GError **error)
{
    if (!program)
        return true;
    *filter = jq_init();
    auto_jv complaint = jv_invalid();
    jq_set_error_cb(*filter, keep_first, &complaint);
    jq_set_attr(*filter, jv_string("JQ_ORIGIN"), jv_string("."));
    jq_set_attr(*filter, jv_string("JQ_LIBRARY_PATH"), jv_array());
    bool compiled = jq_compile(*filter, program);
    jq_set_error_cb(*filter, nullptr, nullptr);
    g_autofree char *cause = text_line(json_str(complaint, ""), 200);
    return compiled || fail_as(error, OV_MISUSE, "bad --jq filter: %s", cause);
}

void filter_free(Filter *filter)
{
    jq_teardown(&filter);
}

bool filter_print(Filter *filter, const char *text, GError **error)
{
    if (!filter) {
        puts(text);
        return true;
    }
    jq_start(filter, json_parse(text, -1, nullptr), 0);
    auto_jv result = jv_invalid();
    while (json_assign(&result, jq_next(filter))) {
        g_autofree char *raw = json_to_text(result);
        g_autofree char *shown = isatty(STDOUT_FILENO) ? text_printable(raw) : nullptr;
        puts(shown ? shown : raw);
    }
    auto_jv message = jv_invalid_get_msg(jv_copy(result));
    g_autofree char *cause = json_to_text(message);
    return !json_has(message, "") || fail(error, "--jq: %s", cause);
}
