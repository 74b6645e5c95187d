/* Detectors: what a scan shows to need doing. */
#include "fleet/findings.h"

#include "base/time.h"
#include "fleet/action.h"
#include "fleet/schedule.h"

/* From this many commits on, unreleased work is of medium severity. */
constexpr int MANY_COMMITS = 5;

typedef struct {
    const Member *member;
    jv scan;
    const char *detector;
    jv findings;
} Search;

/* Takes over `action`. */
G_GNUC_PRINTF(4, 5)
static void report(Search *search, const char *severity, jv action, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *description = g_strdup_vprintf(format, args), *title = action_title(action);
    va_end(args);
    jv finding = jv_object();
    json_set_str(&finding, "detector", search->detector);
    json_set_str(&finding, "severity", severity);
    json_set_str(&finding, "description", description);
    json_set_str(&finding, "proposed_action", title);
    json_set(&finding, "action", action);
    json_append(&search->findings, "", finding);
}

static void find_stale(Search *search)
{
    const Member *member = search->member;
    int threshold = stale_days(member->fleet);
    jv branches = json_peek(search->scan, "branches");
    json_each(branches, branch) {
        const char *name = json_str(branch, "name"), *tip = json_str(branch, "commit");
        int days = (int)((time_now() - json_time(branch, "date")) / DAY);
        if (days < threshold || member_keeps(member, name))
            continue;
        bool merged = member_has_merged(member, tip);
        jv action =
            merged ? action_delete(name, tip) : action_merge(name, member_target(member), tip);
        if (!merged)
            json_set_bool(&action, "stale", true);
        report(search, "low", action, "%s is %s, and has had no commit for %d days", name,
               merged ? "merged" : "not merged", days);
    }
}

static void find_ahead(Search *search)
{
    const Member *member = search->member;
    int count = (int)json_int(search->scan, "unreleased");
    g_autofree char *tip = count ? repo_branch(member->repo, member->development) : nullptr;
    if (tip)
        report(search, count < MANY_COMMITS ? "low" : "medium",
               action_merge(member->development, member->main, tip),
               "%s is %d commit%s ahead of %s", member->development, count, count == 1 ? "" : "s",
               member->main);
}

static void find_failing(Search *search)
{
    jv tests = json_peek(search->scan, "tests");
    if (!json_is(tests, "status", "failed"))
        return;
    jv action = action_request("Make the failing tests pass", json_str(tests, "commit"));
    json_set_printf(&action, "description", "%s:\n\n%s", json_str(tests, "detail"),
                    json_str(tests, "output"));
    json_set_str(&action, "test", json_str(tests, "command"));
    report(search, "high", action, "on %s, %s", member_target(search->member),
           json_str(tests, "detail"));
}

static void find_missing(Search *search)
{
    if (!json_is(search->scan, "tests.status", "missing") || !json_has(search->scan, "last_commit"))
        return;
    jv action = action_request("Add tests", "");
    json_set_str(&action, "description",
                 "This project has no tests. Add some for its main behaviour, with the usual test "
                 "runner of its language.");
    report(search, "medium", action, "%s",
           json_has(search->scan, "tests.command") ? "its test command finds no test"
                                                   : "it has no test command");
}

static const struct {
    Detectors flag;
    const char *name;
    void (*find)(Search *search);
} detectors[] = {
    {DETECT_FAILING, "failing-tests", find_failing},
    {DETECT_MISSING, "missing-tests", find_missing},
    {DETECT_AHEAD, "ahead-of-main", find_ahead},
    {DETECT_STALE, "stale-branch", find_stale},
};

jv findings_in(const Member *member, jv scan, Detectors which)
{
    Search search = {member, scan, nullptr, jv_array()};
    for (size_t i = 0; i < G_N_ELEMENTS(detectors); i++) {
        search.detector = detectors[i].name;
        if (which & detectors[i].flag)
            detectors[i].find(&search);
    }
    return search.findings;
}
