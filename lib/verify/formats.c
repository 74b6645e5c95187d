/* The output of each test runner, as rules for its lines. */
#include "verify/formats.h"

#include "verify/results.h"

const char *const results_variables[] = {
    "PYTEST_ADDOPTS=-rfEp --continue-on-collection-errors",
    "GOFLAGS=-test.v",
    "CTEST_OUTPUT_ON_FAILURE=1",
    nullptr,
};

#define PYTEST_BEGIN "^=+ test session starts =+$"
#define PYTEST_END "^(=+ )?(\\d+ [a-z ]+(, \\d+ [a-z ]+)*|no tests ran) in \\d+\\.\\d+s"
#define PYTEST_NAME "(?<name>\\S+\\.\\w+(::[^ \\[]+(\\[.*?\\])?)?)"

static const LineRule pytest[] = {
    {LINE_BEGIN, PYTEST_BEGIN},
    {LINE_END | LINE_TALLY, PYTEST_END},
    {LINE_PASSED, "^PASSED " PYTEST_NAME "$"},
    {LINE_FAILED, "^(FAILED|ERROR|SUBFAILED[[(].*?[])]) " PYTEST_NAME "( - .*)?$"},
    {LINE_DETAIL, "^_+ (ERROR (collecting|at \\w+ of) )?(?<name>[^_ ].*?) _+$"},
    {LINE_OTHER, "^=+ .* =+$"},
    {},
};

#define UNITTEST_RAN "^Ran (?<number>\\d+) tests? in \\d"
#define UNITTEST_NAME "(?<name>\\w+) \\((?<group>[\\w.]+?)(\\.\\k<name>)?\\)"

static const LineRule unittest[] = {
    {LINE_RAN, UNITTEST_RAN},
    {LINE_NOT_RUN, "^(OK|FAILED) \\(.*skipped=(?<number>\\d+)"},
    {LINE_FAILED | LINE_DETAIL, "^ERROR: (?<name>\\S+) \\(unittest\\.loader\\._FailedTest"},
    {LINE_FAILED | LINE_DETAIL, "^ERROR: (setUp|tearDown)(Class|Module) \\((?<name>[\\w.]+)\\)"},
    {LINE_FAILED | LINE_DETAIL, "^(FAIL|ERROR): " UNITTEST_NAME},
    {LINE_PASSED, "^" UNITTEST_NAME " \\.\\.\\. ok$"},
    {LINE_SKIPPED, "^" UNITTEST_NAME " \\.\\.\\. (skipped|expected failure)"},
    {LINE_OTHER, "^={70}$"},
    {},
};

#define TAP_NAME "( (\\d+ (- )?|- )?(?<name>.*?))?( in \\d+m?s(ec)?| # time=.*)?"

static const LineRule tap[] = {
    {LINE_PLAN, "^ *1\\.\\.(?<number>\\d+)"},
    {LINE_BEGIN, "^Bail out!"},
    {LINE_SKIPPED, "^ *(not )?ok" TAP_NAME " # (?i:skip|todo)"},
    {LINE_PASSED, "^ *ok(?! +\\t)" TAP_NAME "$"},
    {LINE_FAILED | LINE_DETAIL, "^ *not ok" TAP_NAME "$"},
    {LINE_OTHER, "^ *# (Subtest:|tests \\d)"},
    {},
};

#define NODE_NAME "(?<name>.+?) \\([\\d.]+ms\\)"

/* What `node --test` prints from version 23 on. */
static const LineRule node[] = {
    {LINE_RECAP, "^✖ failing tests:$"},
    {LINE_SKIPPED, "^ *[﹣✔✖⚠] " NODE_NAME " # "},
    {LINE_PASSED, "^ *✔ " NODE_NAME "$"},
    {LINE_FAILED | LINE_DETAIL, "^ *✖ " NODE_NAME "$"},
    {LINE_END, "^ℹ tests \\d"},
    {LINE_OTHER, "^ *▶ |^test at "},
    {},
};

static const LineRule go[] = {
    {LINE_LOG, "^=== (RUN|CONT|NAME) +(?<name>\\S+)"},
    {LINE_PASSED, "^ *--- PASS: (?<name>\\S+)"},
    {LINE_FAILED | LINE_DETAIL, "^ *--- FAIL: (?<name>\\S+)"},
    {LINE_SKIPPED, "^ *--- SKIP: (?<name>\\S+)"},
    {LINE_DETAIL, "^# (?<name>\\S+)( \\[.*\\])?$"},
    {LINE_CLOSES | LINE_FAILED, "^FAIL\\t(?<group>\\S+)"},
    {LINE_CLOSES, "^ok  \\t(?<group>\\S+).*\\[no tests to run"},
    {LINE_CLOSES | LINE_PASSED, "^ok  \\t(?<group>\\S+)"},
    {LINE_OTHER, "^(PASS|FAIL)$"},
    {},
};

#define CARGO_BEGIN "^running \\d+ tests?$"
#define CARGO_NAME "(?<name>.+?)( \\(line \\d+\\))?( - should panic| - compile( fail)?)?"

static const LineRule cargo[] = {
    {LINE_GROUP, "^ +(Running (unittests )?|Doc-tests )(?<group>\\S+)"},
    {LINE_BEGIN, CARGO_BEGIN},
    {LINE_END | LINE_TALLY, "^test result: "},
    {LINE_PASSED, "^test " CARGO_NAME " \\.\\.\\. ok$"},
    {LINE_FAILED, "^test " CARGO_NAME " \\.\\.\\. FAILED$"},
    {LINE_SKIPPED, "^test " CARGO_NAME " \\.\\.\\. ignored"},
    {LINE_DETAIL, "^---- " CARGO_NAME " stdout ----$"},
    {LINE_OTHER, "^failures:$"},
    {},
};

#define JEST_END "^Tests: +(\\d+ \\w+, )*\\d+ total$|^No tests found, exiting"

static const LineRule jest[] = {
    {LINE_TALLY, JEST_END},
    {LINE_GROUP, "^ ?(PASS|FAIL) +(?<group>\\S.*?)( \\([\\d.]+ m?s\\))?$"},
    {LINE_OTHER, "^  ● Console$|^Test Suites:|^Summary of all failing tests"},
    {LINE_FAILED | LINE_DETAIL, "^  ● (Test suite failed to run|(?<name>.+))$"},
    {},
};

#define VITEST_END "^ +Tests  (\\d+ \\w+( \\| \\d+ \\w+)* \\(\\d+\\)|no tests)$"

static const LineRule vitest[] = {
    {LINE_TALLY, VITEST_END},
    {LINE_FAILED | LINE_DETAIL, "^ FAIL  (?<name>.+?)( \\[ .* \\])?$"},
    {LINE_OTHER, "^⎯"},
    {},
};

static const LineRule mocha[] = {
    {LINE_RAN, "^  (?<number>\\d+) (passing \\(|failing$)"},
    {},
};

#define CTEST_NAME "^ *\\d+/\\d+ Test +#\\d+: (?<name>.+?) \\.*"

static const LineRule ctest[] = {
    {LINE_BEGIN, "^Test project /"},
    {LINE_END, "^\\d+% tests passed|^No tests were found"},
    {LINE_PASSED, CTEST_NAME "   Passed "},
    {LINE_SKIPPED, CTEST_NAME "\\*\\*\\*(Skipped|Not Run \\(Disabled\\))"},
    {LINE_FAILED | LINE_DETAIL, CTEST_NAME "(\\*\\*\\*|\\.Subprocess|\\.Child)"},
    {LINE_OTHER, "^ +Start +\\d+: "},
    {},
};

const Format formats[] = {
    {"pytest", PYTEST_BEGIN "|" PYTEST_END, true, pytest},
    {"unittest", UNITTEST_RAN, true, unittest},
    {"TAP", "^1\\.\\.\\d+( #.*)?$|^(not )?ok (\\d+( |$)|- )", false, tap},
    {"node", "^ℹ duration_ms \\d", false, node},
    {"go test", "^(ok  |FAIL|\\?   )\\t\\S+[\\t ]", true, go},
    {"cargo test", CARGO_BEGIN, false, cargo},
    {"jest", JEST_END, true, jest},
    {"vitest", VITEST_END, true, vitest},
    {"mocha", "^  \\d+ passing \\(\\d+(ms|[smh])\\)$", true, mocha},
    {"ctest", "^Test project /", false, ctest},
    {},
};
