/* What a request asks to have done to tests, read from its words. */
#include "verify/intent.h"

#include "task/record.h"
#include "verify/paths.h"

#include <string.h>

#define RESHAPE "rewrite|refactor|merge|consolidate|convert|migrate|move|split|replace"
#define EDIT                                                                                       \
    "update|change|adjust|adapt|amend|edit|modify|correct|rename|revise|tighten|relax|" RESHAPE

static const char *const verbs[] = {
    [INTENT_ADD] = "add|write|create|include|extend|with",
    [INTENT_EDIT] = EDIT "|remove|delete|drop",
    [INTENT_REMOVE] = ("remove|delete|drop|retire|" RESHAPE),
    [INTENT_SKIP] = "skip|disable|ignore|xfail|mark",
};

/* Words that may come between a verb and its object. In "change it so that the tests pass", "remove
 * the crash in the tests" and "change the word the test wants", the tests are not the object. */
#define ENDS_OBJECT                                                                                \
    "\\(?(?:so|that|which|until|to|if|when|because|but|in|from|for|by|of|as|like|per|on|at|"       \
    "against|after|before|since|while|where|using|make|makes|making|run|keep|add|write|check|"     \
    "ensure|verify|see|fix|get|let|leave|fail|fails|(?:break|pass|match|satisf)\\w*)\\s"
#define JOINS "(?:and|with|all|both|\\S+,)\\s+"
#define ARTICLE "(?:the|its|their|our|this|these|those)\\s"
#define BETWEEN "(?:(?!" ENDS_OBJECT ")(?:" JOINS "|\\S+\\s+(?!" ARTICLE "))){0,6}?"
#define TESTS                                                                                      \
    "[`'\"]?(?:[\\w./:-]*[_./:-])?(?:tests?|specs?|assertions?|expectations?|snapshots?|expected)" \
    "(?:[_./:-][\\w./:-]*)?(?![\\w./:-])[`'\"]?"
#define NOT_TO_PASS "(?!\\s+(?:\\w+\\s+){0,2}(?:pass|succeed|fail|stay|remain|green))"
#define IS_WRONG                                                                                   \
    "\\s+(?:(?:\\S+\\s+){0,3}(?:is|are)\\s+(?:now\\s+)?(?:wrong|incorrect|outdated|out of "        \
    "date|stale|obsolete)|"                                                                        \
    "(?:should|must|needs? to|ha(?:s|ve) to)\\s+(?:now\\s+)?(?:expect|assert|change|be "           \
    "(?:updated|changed|adjusted))|"                                                               \
    "(?:expects?|asserts?|has|have)\\s+(?:the|a)\\s+(?:wrong|old|typo)|needs? updating)"
#define DENIAL                                                                                     \
    "\\b(?:not|dont|never|without|no|nor|nobody|avoid|refrain|cannot|forbid\\w*|prohibit\\w*|"     \
    "instead of|rather than|if you)\\b|n(?:'|’)t\\b"

/* Markdown in which the user does not ask for anything: quotations, comments, what is struck out,
 * and the sections and lists of what is not to be done. */
#define UNASKED                                                                                    \
    "(?s:```.*?```|<!--.*?-->|~~.*?~~)|^ *>.*|"                                                    \
    "^(?:#+ |\\*\\*)(?:do not|don.{1,3}ts?|never|(?:out of|not in) "                               \
    "scope|non-goals)\\W*$(?:\\n(?!#).*)*|"                                                        \
    "(?:" DENIAL "|out of scope).*:\\**\\s*(?:\\n *(?:[-*+]|\\d+[.)]) .*)+"
#define DECORATION "\\*\\*|“|”|\\[|\\](?:\\(\\S*\\))?"
#define SENTENCE_END "[.;!?:](?:\\s+|$)|,\\s+but\\s|\\n\\s*(?:\\n|[-*#]|\\d+\\.)"

/* Whether `pattern` matches in a sentence, with no denial before the end of the match. */
static bool says(const char *sentence, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (!g_regex_match(regex, sentence, 0, &match) || !g_match_info_fetch_pos(match, 0, NULL, &end))
        return false;
    g_autofree char *lead = g_strndup(sentence, end);
    return !g_regex_match_simple(DENIAL, lead, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static char *replace_all(const char *text, const char *pattern, const char *by)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, by, 0, NULL) ?: g_strdup("");
}

static GStrv sentences_of(jv task)
{
    g_autofree char *request = task_request(task);
    g_autofree char *asked = replace_all(request, UNASKED "|(?-i)Question: .*", "\n\n");
    g_autofree char *plain = replace_all(asked, DECORATION, "");
    return g_regex_split_simple(SENTENCE_END, plain, G_REGEX_RAW, 0);
}

/* A sentence that names files of tests speaks of those alone. */
static bool covers(const char *sentence, const char *path)
{
    g_auto(GStrv) words = g_strsplit_set(sentence, " \t\n`'\",():", -1);
    bool names_others = false;
    for (char **word = words; path && *word; word++) {
        const char *name = *word + (g_str_has_prefix(*word, "./") ? 2 : 0);
        if (!strpbrk(name, "./") || !path_is(name, PATH_TEST))
            continue;
        if (g_str_has_suffix(path, name) || path_matches(path, name))
            return true;
        names_others = true;
    }
    return !names_others;
}

bool intent_for_tests(jv task, Intent intent, const char *path)
{
    g_autofree char *pattern =
        g_strconcat("\\b(?:", verbs[intent], ")\\s+" BETWEEN TESTS NOT_TO_PASS,
                    intent == INTENT_EDIT ? "|(?:^|\\s)" TESTS IS_WRONG
                                            "|\\b(?:wrong|incorrect|outdated|stale)\\s+" TESTS
                                          : "",
                    NULL);
    g_auto(GStrv) sentences = sentences_of(task);
    for (char **sentence = sentences; *sentence; sentence++)
        if (says(*sentence, pattern) && covers(*sentence, path))
            return true;
    return false;
}

bool intent_for_file(jv task, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern =
        g_strconcat("\\b(?:(?:" EDIT "|add|create|remove|delete|regenerate)\\s+" BETWEEN
                    "|(?:add|set|put|enable|register|remove|drop)\\s+" BETWEEN
                    "(?:to|in|from)\\s+(?:the\\s+)?)[`'\"]?(?:\\S*/)?",
                    escaped, "(?![\\w/-])", NULL);
    g_auto(GStrv) sentences = sentences_of(task);
    for (char **sentence = sentences; *sentence; sentence++)
        if (says(*sentence, pattern))
            return true;
    return false;
}

char *intent_rename(jv task, const char *line)
{
    g_autofree char *request = task_request(task);
    g_autoptr(GRegex) rename =
        g_regex_new("\\brename\\s+(?:\\w+\\s+){0,2}?`?(\\w+)[()`]*\\s+to\\s+`?(\\w+)",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) renamed = g_string_new(line);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(rename, request, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *from = g_match_info_fetch(match, 1), *to = g_match_info_fetch(match, 2);
        g_string_replace(renamed, from, to, 0);
    }
    return g_strdup(renamed->str);
}
