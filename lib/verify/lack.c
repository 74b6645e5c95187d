/* Telling a broken environment from a broken change. */
#include "verify/lack.h"

#include "base/text.h"
#include "verify/paths.h"
#include "verify/pattern.h"
#include "verify/run.h"

#include <string.h>

#define TOOLS                                                                                      \
    "(?<name>bash|bats|bundle|cargo|cc|clang|cmake|ctest|g\\+\\+|gcc|go|gradle|java|jest|make|"    \
    "meson|mocha|mvn|ninja|node|npm|npx|perl|php|pnpm|poetry|pytest|python3?|ruby|rustc|tox|tsc|"  \
    "uv|vitest|yarn)"
#define NOT_FOUND "'?: (command not found|not found|No such file or directory)$"

typedef enum { ALWAYS, IF_IN_COMMAND, IF_A_DEPENDENCY, IF_IN_SRC } Condition;

static const struct {
    Condition condition;
    const char *pattern;
} signs[] = {
    {ALWAYS, ": '?" TOOLS NOT_FOUND},
    {ALWAYS, "No module named '?(?<name>pytest|tox|nox)\\b"},
    {ALWAYS, "(?<name>No space left on device)"},
    {ALWAYS,
     "(?<name>Could not resolve host|EAI_AGAIN|dial tcp: lookup|failure in name resolution)"},
    {IF_IN_COMMAND, "^sh: (line )?1: (?<name>[\\w.+-]+)" NOT_FOUND},
    {IF_A_DEPENDENCY, "sh: (line )?1: (?<name>[\\w.+-]+)" NOT_FOUND},
    {IF_A_DEPENDENCY, "No module named '?(?<name>\\w+)"},
    {IF_IN_SRC, "No module named '(?<name>\\w+)'"},
    {IF_A_DEPENDENCY, "Cannot find (module|package) '(?<name>@?\\w[^']*)'"},
};

static char *pattern_of_word(const char *word)
{
    g_autofree char *quoted = pattern_quote(word);
    g_autofree char *spelt = pattern_replace(quoted, "_", "[-_]");
    return g_strconcat("(?i)(?<![a-z])(py)?", spelt, "(?![\\w-])", nullptr);
}

static bool is_dependency(Repo *repo, const char *commit, const char *word)
{
    g_auto(GStrv) paths = repo_list(repo, commit, nullptr);
    bool listed = false;
    for (char **path = paths; path && *path; path++) {
        if (pattern_matches(*path, word))
            return false;
        g_autoptr(GString) text =
            path_is(*path, PATH_DEPENDENCIES) ? repo_read(repo, commit, *path) : nullptr;
        listed |= text && pattern_matches(text->str, word);
    }
    return listed;
}

/* The project's own package, which Python finds there only once it is installed. */
static bool is_in_src(Repo *repo, const char *commit, const char *name)
{
    g_autofree char *path = g_strdup_printf("src/%s/__init__.py", name);
    g_autoptr(GString) text = repo_read(repo, commit, path);
    return text != nullptr;
}

static char *line_of(const GMatchInfo *match)
{
    const char *text = g_match_info_get_string(match);
    int start = 0;
    g_match_info_fetch_pos(match, 0, &start, nullptr);
    while (start > 0 && text[start - 1] != '\n')
        start--;
    g_autofree char *line = g_strndup(text + start, strcspn(text + start, "\n"));
    return text_line(line, 200);
}

char *lack_find(Repo *repo, const char *commit, jv run)
{
    /* Where some tests pass and others fail, those others explain the failure. */
    if (run_is_green(run) ||
        (json_int(run, "failed") && json_int(run, "count") > json_int(run, "failed")))
        return nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        g_autofree char *sign = g_strconcat("(?m)", signs[i].pattern, nullptr);
        g_autoptr(GMatchInfo) match = pattern_find(json_str(run, "output"), sign);
        if (!match)
            continue;
        g_autofree char *name = g_match_info_fetch_named(match, "name");
        g_autofree char *word = pattern_of_word(name);
        Condition condition = signs[i].condition;
        if (condition == ALWAYS ||
            (condition == IF_IN_COMMAND && pattern_matches(json_str(run, "command"), word)) ||
            (condition == IF_A_DEPENDENCY && is_dependency(repo, commit, word)) ||
            (condition == IF_IN_SRC && is_in_src(repo, commit, name)))
            return line_of(match);
    }
    return nullptr;
}
