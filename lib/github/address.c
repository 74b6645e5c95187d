/* Addresses in what git and GitHub tell us. */
#include "github/address.h"

#include <glib.h>

#define NAME "(?!\\.\\.?(?:/|\\.git|\\z))[\\w.-]+"

/* The first group of the first match, or nullptr. */
static char *capture(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : nullptr;
}

char *address_repo(const char *address)
{
    return capture("(?:^|[:/])(" NAME "/" NAME "?)(?:\\.git)?/?\\z", address);
}

char *address_next_page(const char *link)
{
    return capture("<([^<>\\s]*)>[^<,]*;\\s*rel=\"?next\\b", link);
}
