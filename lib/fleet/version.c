/* Versions, as releases and package manifests write them. */
#include "fleet/version.h"

#include <string.h>

constexpr int LONGEST = 100;

bool version_check(const char *version, GError **error)
{
    return (strlen(version) <= LONGEST && !g_str_has_suffix(version, ".lock") &&
            g_regex_match_simple("\\Av?\\d[[:alnum:]]*+([.+-][[:alnum:]]++)*+\\z", version,
                                 G_REGEX_RAW, 0)) ||
           fail_as(error, OV_MISUSE, "'%.*s' is no version (try v1.2.0)", LONGEST, version);
}

/* Moves past a number and its dot. Where the numbers have run out, they are 0. */
static guint64 read_number(const char **text)
{
    if (!g_ascii_isdigit(**text))
        return 0;
    guint64 number = g_ascii_strtoull(*text, (char **)text, 10);
    *text += **text == '.';
    return number;
}

static bool is_wild(const char *rest)
{
    return *rest == '*' || (g_ascii_tolower(*rest) == 'x' && !g_ascii_isalnum(rest[1]));
}

typedef enum { BEFORE_RELEASE, RELEASE, AFTER_RELEASE } Standing;

/* By what follows the numbers. After a "+" comes only the name of a build. */
static Standing standing_of(const char *rest)
{
    return !*rest || *rest == '+'           ? RELEASE
           : g_str_has_prefix(rest, "post") ? AFTER_RELEASE
                                            : BEFORE_RELEASE;
}

bool version_is_lower(const char *one, const char *other)
{
    while (!is_wild(one) && (g_ascii_isdigit(*one) || g_ascii_isdigit(*other))) {
        guint64 a = read_number(&one), b = read_number(&other);
        if (a != b)
            return a < b;
    }
    if (is_wild(one))
        return false;
    if (standing_of(one) != standing_of(other))
        return standing_of(one) < standing_of(other);
    return standing_of(one) != RELEASE &&
           strverscmp(one + (*one == '-'), other + (*other == '-')) < 0;
}
