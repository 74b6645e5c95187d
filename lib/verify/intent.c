/* What a request asks to have done to tests, read from its words. */
#include "verify/intent.h"

#include "task/record.h"
#include "verify/paths.h"
#include "verify/pattern.h"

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
#define RENAME "(?i)\\brename\\s+(?:\\w+\\s+){0,2}?`?(\\w+)[()`]*\\s+to\\s+`?(\\w+)"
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

/* Reading one takes time by the square of its length. A longer one asks for nothing. */
constexpr int REQUEST_BYTES = 128 * 1024;
/* "Rename a to aa", said often, would double a line each time. */
constexpr int MOST_GROWTH = 4;

/* Whether `pattern` matches in a sentence, with no denial before the end of the match. */
static bool says(const char *sentence, const char *pattern)
{
    g_autoptr(GMatchInfo) match = pattern_find(sentence, pattern);
    int end = 0;
    if (!match || !g_match_info_fetch_pos(match, 0, nullptr, &end))
        return false;
    g_autofree char *lead = g_strndup(sentence, end);
    return !pattern_matches(lead, "(?i)" DENIAL);
}

/* What the user asks for in their own voice, a sentence to each item. It lasts until the next call,
 * which is most often about the same request and another file. */
static char **sentences_of(jv task)
{
    static char *last;
    static GStrv sentences;
    g_autofree char *request = task_request(task);
    if (g_strcmp0(request, last) == 0)
        return sentences;
    g_autofree char *asked = pattern_replace(strlen(request) > REQUEST_BYTES ? "" : request,
                                             "(?im)" UNASKED "|(?-i)Question: .*", "\n\n");
    g_autofree char *plain = pattern_replace(asked, DECORATION, "");
    g_autofree char *parted = pattern_replace(plain, SENTENCE_END, "\f");
    g_strfreev(sentences);
    g_free(last);
    last = g_steal_pointer(&request);
    return sentences = g_strsplit(parted, "\f", -1);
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
        g_strconcat("(?i)\\b(?:", verbs[intent], ")\\s+" BETWEEN TESTS NOT_TO_PASS,
                    intent == INTENT_EDIT ? "|(?:^|\\s)" TESTS IS_WRONG
                                            "|\\b(?:wrong|incorrect|outdated|stale)\\s+" TESTS
                                          : "",
                    nullptr);
    for (char **sentence = sentences_of(task); *sentence; sentence++)
        if (says(*sentence, pattern) && covers(*sentence, path))
            return true;
    return false;
}

bool intent_for_file(jv task, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *escaped = pattern_quote(name);
    g_autofree char *pattern =
        g_strconcat("(?i)\\b(?:(?:" EDIT "|add|create|remove|delete|regenerate)\\s+" BETWEEN
                    "|(?:add|set|put|enable|register|remove|drop)\\s+" BETWEEN
                    "(?:to|in|from)\\s+(?:the\\s+)?)[`'\"]?(?:\\S*/)?",
                    escaped, "(?![\\w/-])", nullptr);
    for (char **sentence = sentences_of(task); *sentence; sentence++)
        if (strcasestr(*sentence, name) && says(*sentence, pattern))
            return true;
    return false;
}

char *intent_rename(jv task, const char *line)
{
    GString *renamed = g_string_new(line);
    for (char **sentence = sentences_of(task); *sentence; sentence++) {
        g_autoptr(GMatchInfo) match =
            says(*sentence, RENAME) ? pattern_find(*sentence, RENAME) : nullptr;
        for (bool more = match; more; more = g_match_info_next(match, nullptr)) {
            g_autofree char *from = g_match_info_fetch(match, 1),
                            *to = g_match_info_fetch(match, 2);
            g_auto(GStrv) around = g_strsplit(renamed->str, from, -1);
            g_autofree char *joined = g_strjoinv(to, around);
            g_string_assign(renamed, joined);
            if (renamed->len > MOST_GROWTH * (strlen(line) + strlen(to)))
                g_string_assign(renamed, line);
        }
    }
    return g_string_free(renamed, false);
}
