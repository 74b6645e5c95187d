/* Files as a model writes them with no tools. */
#include "agent/blocks.h"

#include <string.h>

/* A model with no grammar may dress it: "### `calc.py`:". */
static char *label_of(const char *line)
{
    g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(line), "`*#", ' '));
    if (g_str_has_suffix(bare, ":"))
        bare[strlen(bare) - 1] = '\0';
    return g_strstrip(g_strdup(bare + (g_str_has_prefix(bare, NEW_FILE) ? strlen(NEW_FILE) : 0)));
}

/* The line that closes the block which `line` opens, or the end of the lines. A fence that names a
 * language closes nothing: it opens a block of the file's own. */
static char **find_closer(char **line)
{
    size_t fence = strspn(*line, "`");
    for (int depth = 1; depth && *++line;) {
        size_t ticks = strspn(*line, "`");
        if (ticks >= fence)
            depth += g_ascii_isalnum((*line)[ticks]) ? 1 : -1;
    }
    return line;
}

jv blocks_read(const char *reply, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(reply, "\n", -1);
    auto_jv blocks = jv_array();
    const char *before = "";
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "```")) {
            before = **line ? *line : before;
            continue;
        }
        char **closer = find_closer(line);
        if (!*closer) {
            fail(error, "a block has no end");
            return jv_invalid();
        }
        g_autoptr(GString) text = g_string_new(nullptr);
        while (++line < closer)
            g_string_append_c(g_string_append(text, *line), '\n');
        g_autofree char *label = label_of(before);
        json_append(&blocks, "",
                    JV_OBJECT(jv_string("label"), jv_string(label), jv_string("text"),
                              jv_string(text->str)));
    }
    return jv_copy(blocks);
}
