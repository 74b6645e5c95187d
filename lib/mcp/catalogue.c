/* The tools of a toolbox as text for a model, which costs far less than their schemas. */
#include "mcp/catalogue.h"

#include "base/text.h"

#include <string.h>

constexpr int SUMMARY_COLUMNS = 80;

typedef enum { WITH_SUMMARIES, WITH_PARAMETERS, NAMES_ONLY } Detail;

static void add_parameters(GString *line, jv schema)
{
    const char *separator = "";
    g_string_append_c(line, '(');
    json_each_member(json_peek(schema, "properties"), key, value) {
        g_autofree char *name = text_line(key, SUMMARY_COLUMNS);
        g_string_append_printf(line, "%s%s%s", separator, name,
                               json_lists(schema, "required", key) ? "" : "?");
        separator = ", ";
    }
    g_string_append_c(line, ')');
}

static void add_summary(GString *line, const char *description)
{
    g_autofree char *sentence = g_strstrip(g_strdup(description));
    sentence[strcspn(sentence, "\n")] = '\0';
    char *stop = strstr(sentence, ". ");
    if (stop)
        *stop = '\0';
    g_autofree char *summary = text_line(sentence, SUMMARY_COLUMNS);
    if (*summary)
        g_string_append_printf(line, ": %s", summary);
}

static void add_line(GString *text, jv tool, Detail detail)
{
    g_string_append(text, json_str(tool, "name"));
    if (detail <= WITH_PARAMETERS)
        add_parameters(text, json_peek(tool, "input_schema"));
    if (detail == WITH_SUMMARIES)
        add_summary(text, json_str(tool, "description"));
    g_string_append_c(text, '\n');
}

char *catalogue_list(jv tools, size_t limit)
{
    GString *text = g_string_new(nullptr);
    for (Detail detail = WITH_SUMMARIES; detail <= NAMES_ONLY; detail++) {
        g_string_truncate(text, 0);
        json_each(tools, tool)
            add_line(text, tool, detail);
        if (text->len <= limit)
            return g_string_free(text, false);
    }

    size_t note = sizeof "(and 1000000 more)\n";
    const char *last = memrchr(text->str, '\n', limit > note ? limit - note : 0);
    size_t kept = last ? last + 1 - text->str : 0;
    int left = 0;
    for (const char *p = text->str + kept; *p; p++)
        left += *p == '\n';
    g_string_truncate(text, kept);
    if (limit >= note)
        g_string_append_printf(text, "(and %d more)\n", left);
    return g_string_free(text, false);
}

char *catalogue_describe(jv tool)
{
    g_autofree char *schema = json_dump(json_peek(tool, "input_schema"));
    return g_strdup_printf("%s: %s\nArguments: %s\n", json_str(tool, "name"),
                           json_str(tool, "description"), schema);
}
