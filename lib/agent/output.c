/* A command's output, as a model or a person should read it. */
#include "agent/output.h"

#include "base/text.h"

#define ESCAPE "\\e(\\[[0-9;:?]*[ -/]*[@-~]|\\][^\\a\\e\\n]*(\\a|\\e\\\\)|\\(B)"

char *output_plain(const GString *output)
{
    g_autoptr(GRegex) escapes = g_regex_new(ESCAPE, 0, 0, NULL);
    g_autoptr(GRegex) returns = g_regex_new("\\r++\\n?", 0, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(output->str, output->len);
    g_autofree char *plain = g_regex_replace_literal(escapes, valid, -1, 0, "", 0, NULL);
    g_autofree char *lines = g_regex_replace_literal(returns, plain ?: valid, -1, 0, "\n", 0, NULL);
    return text_printable(lines ?: valid);
}
