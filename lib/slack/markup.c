/* Between plain text and the text of Slack's messages. */
#include "slack/markup.h"

#include "base/text.h"

#include <string.h>

#define ZERO_WIDTH_SPACE "\u200b"
#define NO_BREAK_SPACE "\u00a0"

static const char *const entities[][2] = {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}};

char *markup_escape(const char *text)
{
    GString *escaped = g_string_new(text);
    for (size_t i = 0; i < G_N_ELEMENTS(entities); i++)
        g_string_replace(escaped, entities[i][0], entities[i][1], 0);
    return g_string_free(escaped, false);
}

char *markup_code(const char *text)
{
    g_autofree char *escaped = markup_escape(text);
    g_autoptr(GString) inside = g_string_new(escaped);
    g_string_replace(inside, "``", "`" ZERO_WIDTH_SPACE "`" ZERO_WIDTH_SPACE, 0);
    return g_strconcat("```\n", inside->str, "\n```", nullptr);
}

/* <TARGET> or <TARGET|LABEL>. Slack makes a link even of a file's name, such as greet.sh. */
static gboolean read_bracket(const GMatchInfo *match, GString *typed, void *self)
{
    g_autofree char *target = g_match_info_fetch(match, 1), *label = g_match_info_fetch(match, 2);
    if (*target == '@' && g_str_equal(target + 1, self))
        return false;
    if (!label || !*label)
        g_string_append(typed, *target == '!' ? target + 1 : target);
    else if (strchr("@#", *target))
        g_string_append_printf(typed, "%c%s", *target, label);
    else if (*target == '!' || g_str_has_suffix(target, label))
        g_string_append(typed, label);
    else
        g_string_append_printf(typed, "%s (%s)", label, target);
    return false;
}

char *markup_read(const char *text, const char *self)
{
    g_autoptr(GRegex) brackets =
        g_regex_new("<([^<>|]+)(?:\\|([^<>]*))?>", G_REGEX_RAW, 0, nullptr);
    g_autofree char *bare =
        g_regex_replace_eval(brackets, text, -1, 0, 0, read_bracket, (void *)self, nullptr);
    g_autoptr(GString) typed = g_string_new(bare);
    for (size_t i = G_N_ELEMENTS(entities); i-- > 0;)
        g_string_replace(typed, entities[i][1], entities[i][0], 0);
    g_string_replace(typed, NO_BREAK_SPACE, " ", 0);
    return g_strstrip(text_printable(typed->str));
}

bool markup_mentions(const char *text, const char *user)
{
    g_autofree char *pattern = g_strdup_printf("<@\\Q%s\\E[|>]", user);
    return g_regex_match_simple(pattern, text, 0, 0);
}
