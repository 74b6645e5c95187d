/* A command's output, as a model or a person should read it. */
#include "agent/output.h"

#include "base/text.h"
#include "verify/pattern.h"

#define ESCAPE "\\e(\\[[0-9;:?]*[ -/]*[@-~]|\\][^\\a\\e\\n]*(\\a|\\e\\\\)|\\(B)"

char *output_plain(const GString *output)
{
    g_autofree char *valid = g_utf8_make_valid(output->str, output->len);
    g_autofree char *plain = pattern_replace(valid, ESCAPE, "");
    g_autofree char *lines = pattern_replace(plain, "\\r++\\n?", "\n");
    return text_printable(lines);
}
