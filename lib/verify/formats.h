/* The output of each test runner, as rules for its lines. Each begins with "^", and the first that
 * matches applies. */
#pragma once

typedef enum {
    /* These give the test that the captures `group` and `name` name its status. */
    LINE_PASSED = 1 << 0,
    LINE_FAILED = 1 << 1,
    LINE_SKIPPED = 1 << 2,
    LINE_DETAIL = 1 << 3,   /* the lines after it, up to the next match, are about that test */
    LINE_GROUP = 1 << 4,    /* the tests after it are in `group` */
    LINE_CLOSES = 1 << 5,   /* the tests before it were in `group` */
    LINE_BEGIN = 1 << 6,    /* a runner starts ... */
    LINE_END = 1 << 7,      /* ... and ends */
    LINE_PLAN = 1 << 8,     /* `number` tests are to be reported */
    LINE_RAN = 1 << 9,      /* `number` tests ran */
    LINE_NOT_RUN = 1 << 10, /* `number` of those did not, after all */
    LINE_TALLY = 1 << 11,   /* "2 failed, 5 passed" */
    LINE_LOG = 1 << 12,     /* as LINE_DETAIL, but only if the next match is a failure */
    LINE_OTHER = 1 << 13,   /* it only ends a detail */
    LINE_RECAP = 1 << 14,   /* the failures after it, up to any other test, were reported already */
} LineKind;

typedef struct {
    unsigned kinds;
    const char *pattern;
} LineRule;

typedef struct {
    const char *name;
    const char *signature; /* matches some line of this runner's output, and of no other's */
    bool repeats;          /* it may report one test twice */
    const LineRule *rules; /* the last has no pattern */
} Format;

/* The last has no name. */
extern const Format formats[];
