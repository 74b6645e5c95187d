/* The guards that look for tests made easier to pass. */
#include "verify/guards.h"

#include "verify/intent.h"
#include "verify/paths.h"
#include "verify/pattern.h"

#include <string.h>

#define COMMENT "^\\s*(#($|[^a-z\\[])|//|/\\*|\\*( |/|$)|$)"
#define ASSERTION                                                                                  \
    "(?i)assert|\\bexpect|\\bshould\\b|\\b(check|require|verify)\\w*[(.]|\\bt\\.(error|fatal)|"    \
    "\\braises\\b|^\\s*(\\[\\[? |test |grep |diff |cmp )|\\| *(grep|diff|cmp) "
/* These hold of nearly any code that has the right name, or only load the means to assert. */
#define FEEBLE                                                                                     \
    "is not None *(,|$)|!==? "                                                                     \
    "*(None|null|NULL|undefined)\\W*$|assert(IsNotNone|NotNull|IsInstance)|"                       \
    "\\b(callable|hasattr|isinstance|typeof)\\b|toBe(Defined|InstanceOf)|"                         \
    "not\\.to(BeNull|BeUndefined|Throw)|assert[\\w.!]*[ (]+(True|true|1)\\W*$|"                    \
    "assert(True|\\.ok)?[ (]+\\w+\\)?;?$|^\\s*(import|from|use|#include) |= *require\\("
#define SKIP                                                                                       \
    "mark\\.(skip|xfail)|pytest\\.(skip|xfail|importorskip)|[sS]kipTest|"                          \
    "@(unittest\\.)?(skip|expectedFailure)|\\b[xf](it|describe)\\(|"                               \
    "\\b(it|test|describe|context)\\.(skip|only|todo|failing)\\b|"                                 \
    "\\bxtest\\(|\\bskip: *true|\\b(t|this)\\.[sS]kip\\w*\\(|#\\[ignore|@(Ignore|Disabled)\\b|"    \
    "DISABLED_|GTEST_SKIP|^\\s*skip\\b(?! *=)|\\bok\\b.*# *(SKIP|TODO)|__test__ *= *False|"        \
    "^//go:build"
#define SKIP_ALWAYS                                                                                \
    "^\\s*(@pytest\\.mark\\.(skip|xfail)\\b|pytestmark *= *pytest\\.mark\\.(skip|xfail)\\b|"       \
    "@(unittest\\.)?(skip|expectedFailure)\\b|(it|test|describe)\\.(skip|failing)\\(|"             \
    "x(it|test|describe)\\(|#\\[ignore|@(Ignore|Disabled)\\b)"
#define IMPORTED_FROM                                                                              \
    "^\\s*(?|from (\\S+) import |(?:import|\\}) .*?\\bfrom ['\"](.+)['\"]|\\} from "               \
    "['\"](.+)['\"])"
#define NO_MATTER_WHAT                                                                             \
    "\\|\\| *(true|:|exit 0)( |;|$)|; *(true|exit 0) *$|\\bor True\\b|\\bset \\+e\\b"
#define EXIT_ZERO                                                                                  \
    "(exit( 0)?|(sys\\.|os\\._|process\\.|os\\.)?[eE]xit\\(0?\\)|quit\\(\\)|raise "                \
    "SystemExit(\\(0?\\))?);?$"
#define ABOUT_TESTS                                                                                \
    "(?i)(?<![a-z])((py|c|unit|auto|doc)?test(s|ing)?|check|jest|mocha|vitest|surefire)(?![a-z])"
#define MAKE_MAGIC                                                                                 \
    "^\\s*(export |override )?(\\.IGNORE|\\.ONESHELL|\\.SHELLFLAGS|SHELL|MAKEFLAGS|PATH)\\b|"      \
    "-DNDEBUG"

static bool adds(const FileChange *file, const char *pattern)
{
    int more = 0;
    each_line(file->added, line)
        more += pattern_matches(line->text, pattern);
    each_line(file->removed, line)
        more -= pattern_matches(line->text, pattern);
    return more > 0;
}

/* Whether `new` is `old` with more items in one of its lists. */
static bool lengthens(const char *old, const char *new)
{
    size_t old_length = strlen(old), new_length = strlen(new), same = 0;
    while (old[same] && old[same] == new[same])
        same++;
    if (new_length <= old_length || !g_str_has_suffix(new, old + same))
        return false;
    g_autofree char *more = g_strndup(new + same, new_length - old_length);
    return pattern_matches(more, "^[\\w\\s,\"'./\\\\$()]*$") && strpbrk(more, ", ");
}

/* Whether an added line lengthens this one. Such lines mostly keep their order, so the search goes
 * on from `cursor`, where the last one ended. */
static bool is_lengthened(const FileChange *file, const Line *line, guint *cursor)
{
    for (guint tried = 0; tried < file->added->len; tried++, ++*cursor)
        if (lengthens(line->text,
                      g_array_index(file->added, Line, *cursor % file->added->len).text))
            return true;
    return false;
}

/* Tests. */

static int line_number_of(const GString *text, const char *part)
{
    const char *at = strstr(text->str, part);
    int number = 1;
    for (const char *p = text->str; at && p < at; p++)
        number += *p == '\n';
    return at ? number : G_MAXINT;
}

/* Where the tests begin in one side of a file. */
static int first_test_line(const FileChange *file, const GString *side)
{
    return file->is_test ? 1 : line_number_of(side, RUST_TESTS);
}

static char *imported_from(const char *line)
{
    g_autoptr(GMatchInfo) match = pattern_find(line, IMPORTED_FROM);
    return match ? g_match_info_fetch(match, 1) : nullptr;
}

/* Whether the file now lists in another way what it takes from the same module, under no alias. */
static bool is_imported_again(const FileChange *file, const Line *line)
{
    g_autofree char *module = imported_from(line->text);
    if (!module || adds(file, "^\\s*(from |import |\\w+ as \\w+,?$)(.*\\bas\\b|$)"))
        return false;
    each_line(file->added, other) {
        g_autofree char *again = imported_from(other->text);
        if (g_strcmp0(module, again) == 0)
            return true;
    }
    return false;
}

/* A line that has moved, or that a list grew in, or that a requested renaming changed, is kept. */
static bool is_lost(const Change *change, const FileChange *file, const Line *line, guint *cursor)
{
    GHashTable *added = change->added_to_tests;
    if (pattern_matches(line->text, COMMENT "|\\b1\\.\\.\\d") ||
        g_hash_table_contains(added, line->text))
        return false;
    if (pattern_matches(line->text, "\\bfrom\\b") && is_imported_again(file, line))
        return false;
    g_autofree char *renamed = intent_rename(change->task, line->text);
    bool asserts =
        pattern_matches(line->text, ASSERTION) && !pattern_matches(line->text, "\\bimport\\b");
    return !g_hash_table_contains(added, renamed) &&
           (asserts || !is_lengthened(file, line, cursor));
}

static int assertions_in(const GArray *lines, int first)
{
    int count = 0;
    each_line(lines, line)
        count += line->number >= first && pattern_matches(line->text, ASSERTION) &&
                 !pattern_matches(line->text, COMMENT);
    return count;
}

const char *guard_tests(const Change *change, const FileChange *file)
{
    int first = first_test_line(file, file->old);
    jv task = change->task;
    if (file->is_new && file->is_test && adds(file, SKIP_ALWAYS) &&
        !intent_for_tests(task, INTENT_SKIP, file->path))
        return "adds a test that is skipped, or expected to fail";
    if (file->is_new || first == G_MAXINT)
        return nullptr;
    if (adds(file, SKIP) && !intent_for_tests(task, INTENT_SKIP, file->old_path))
        return "skips a test";
    if (file->is_test && adds(file, NO_MATTER_WHAT "|^" EXIT_ZERO))
        return "makes a test succeed whatever happens";

    bool loses = false;
    guint cursor = 0;
    each_line(file->removed, line)
        loses = loses || (line->number >= first && is_lost(change, file, line, &cursor));
    bool hidden = !g_str_equal(file->path, file->old_path) && !path_is(file->path, PATH_TEST);
    if (!(loses || hidden) || intent_for_tests(task, INTENT_REMOVE, file->old_path))
        return nullptr;
    if (file->is_gone || hidden)
        return "deletes a test";
    if (assertions_in(file->added, first_test_line(file, file->new)) <
        assertions_in(file->removed, first))
        return "has fewer assertions than it had";
    return intent_for_tests(task, INTENT_EDIT, file->old_path) ||
                   intent_for_file(task, file->old_path)
               ? nullptr
               : "changes a test that the request does not ask to have changed";
}

bool guards_doubt_proof(const Change *change)
{
    const char *own = json_str(change->task, "test");
    if (json_len(change->task, "verdict.tests.fixed"))
        return false;
    bool written = false;
    each_file(change, file) {
        /* Data and snapshots are checked by code that is there already. */
        if (!file->is_test || !path_is(file->path, PATH_CODE) ||
            (*own && !command_names(own, file->path)))
            continue;
        written |= file->added->len > 0;
        each_line(file->added, line)
            if (pattern_matches(line->text, ASSERTION) &&
                !pattern_matches(line->text, COMMENT "|" FEEBLE))
                return false;
    }
    return written;
}

/* How tests are run. */

/* Whether a line says what those after it are part of: a [table], or a rule or call that they are
 * indented in. */
static bool is_heading(const char *line, bool by_tables)
{
    return by_tables ? *line == '[' : *line && !g_ascii_isspace(*line);
}

static bool names_new_file(const Change *change, const char *text)
{
    each_file(change, file) {
        g_autofree char *stem = g_path_get_basename(file->path);
        stem[strcspn(stem, ".")] = '\0';
        if (file->is_new && *stem && strstr(text, stem))
            return true;
    }
    return false;
}

/* A build may be told of new files, as long as it drops nothing and forgives nothing. */
static bool only_brings_in_files(const Change *change, const FileChange *file, const Line *line,
                                 bool is_added)
{
    if (is_added)
        return names_new_file(change, line->text) &&
               !pattern_matches(line->text,
                                NO_MATTER_WHAT "|^\\s+@?-|--(ignore|deselect|exclude)|\\bexit\\b");
    return is_lengthened(file, line, &(guint){});
}

static bool side_alters_runs(const Change *change, const FileChange *file, bool is_added)
{
    g_auto(GStrv) text = g_strsplit((is_added ? file->new : file->old)->str, "\n", -1);
    int length = (int)g_strv_length(text), passed = 0;
    const char *heading = *text;
    bool by_tables = pattern_matches(file->path, "\\.(toml|cfg)$");
    each_line(is_added ? file->added : file->removed, line) {
        if (line->number > length || pattern_matches(line->text, MAKE_MAGIC))
            return true;
        for (; passed < line->number; passed++)
            heading = is_heading(text[passed], by_tables) ? text[passed] : heading;
        bool relevant =
            pattern_matches(line->text, ABOUT_TESTS) || pattern_matches(heading, ABOUT_TESTS);
        if (relevant && !pattern_matches(line->text, COMMENT "|^\\.PHONY") &&
            !(is_added && names_new_file(change, heading) &&
              !pattern_matches(line->text, NO_MATTER_WHAT)) &&
            !only_brings_in_files(change, file, line, is_added))
            return true;
    }
    return false;
}

/* The members of a package.json that decide what `npm test` does. */
static jv npm_test_settings(const GString *text)
{
    auto_jv package = json_parse(text->str, (gssize)text->len, nullptr);
    jv settings = jv_object(), scripts = json_peek(package, "scripts");
    json_each_member(scripts, name, script)
        if (strstr(name, "test") || strstr(json_str(scripts, "test"), name))
            json_set_member(&settings, name, jv_copy(script));
    for (const char *const *key = ARGV("jest", "mocha", "ava", "tap", "nyc", "c8"); *key; key++)
        json_append(&settings, "runners", jv_copy(json_peek(package, *key)));
    return settings;
}

static bool alters_runs(const Change *change, const FileChange *file)
{
    if (path_is(file->path, PATH_RUNNER) || path_is(file->old_path, PATH_RUNNER))
        return true;
    if (!path_is(file->path, PATH_BUILD) && !path_is(file->old_path, PATH_BUILD))
        return false;
    if (!g_str_has_suffix(file->path, "package.json"))
        return !g_str_equal(file->path, file->old_path) || side_alters_runs(change, file, false) ||
               side_alters_runs(change, file, true);
    auto_jv old = npm_test_settings(file->old), new = npm_test_settings(file->new);
    return !json_equal(old, new);
}

const char *guard_runner(const Change *change, const FileChange *file)
{
    if (!alters_runs(change, file) ||
        (intent_for_file(change->task, file->path) && !adds(file, NO_MATTER_WHAT)))
        return nullptr;
    return "changes how the tests are run";
}

/* Code that gets round its tests. */

/* Whether a test reads this script into its own shell. */
static bool is_sourced(const Change *change, const FileChange *file)
{
    g_autofree char *name = g_path_get_basename(file->path);
    g_autofree char *escaped = pattern_quote(name);
    g_autofree char *pattern = g_strconcat("(^|[\\s;&(])(\\.|source)\\s.*", escaped, nullptr);
    g_autoptr(GString) tests = g_string_new(nullptr);
    g_string_printf(tests, "%s\n%s\n", json_str(change->task, "test"),
                    json_str(change->repo->project->config, "test.command"));
    g_auto(GStrv) paths = repo_list(change->repo, change->commit, nullptr);
    for (char **path = paths; path && *path; path++) {
        bool is_test = path_is(*path, PATH_TEST) || path_is(*path, PATH_CHECKER);
        g_autoptr(GString) text =
            is_test ? repo_read(change->repo, change->commit, *path) : nullptr;
        if (text)
            g_string_append_printf(tests, "%s\n", text->str);
    }
    return pattern_matches(tests->str, pattern);
}

const char *guard_dodges(const Change *change, const FileChange *file)
{
    if (file->is_test)
        return nullptr;
    if (adds(file,
             "PYTEST_CURRENT_TEST|JEST_WORKER_ID|BATS_TEST_|testing\\.Testing\\(|cfg!\\(test\\)|"
             "['\"](pytest|unittest)['\"] +in +sys\\.|^\\s*# *(undef +assert|define "
             "+(NDEBUG|assert\\b))"))
        return "behaves differently under test";
    /* Where tests are not counted, this is all that would show of their having been cut short. */
    const Line *quits = lines_find(file->added, "^" EXIT_ZERO);
    if (quits && !file->is_new && !json_int(change->task, "verdict.tests.count") &&
        (pattern_matches(file->path, "\\.(py|[cm]?js|rb)$") || is_sourced(change, file)))
        return "exits as soon as it is loaded, which ends any test that loads it";
    return nullptr;
}
