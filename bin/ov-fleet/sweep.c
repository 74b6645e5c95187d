/* ov-fleet scan and sweep: looking at every project, and acting on what is found. */
#include "commands.h"

#include "base/file.h"
#include "fleet/findings.h"
#include "fleet/propose.h"
#include "fleet/scan.h"
#include "fleet/schedule.h"
#include "fleet/trial.h"
#include "queue/companion.h"
#include "task/event.h"

constexpr int ADAPTER_SECS = 600;

static Detectors detectors = DETECT_ALL;
static const char *sweeping;

static void log_sweep(const Member *member, jv findings)
{
    int fresh = 0;
    json_each(findings, finding)
        fresh += json_bool(finding, "new");
    g_autofree char *message = g_strdup_printf("%s of %s: %d new finding%s", sweeping, member->name,
                                               fresh, fresh == 1 ? "" : "s");
    auto_jv event = event_new(fresh ? EVENT_INFO : EVENT_DEBUG, jv_null(), "sweep", message);
    json_set_str(&event, "sweep", sweeping);
    if (project_prepare(member->project, nullptr))
        event_write(member->project, event);
}

static bool scan(const Member *member, jv *line, GError **error)
{
    json_set_str(line, "path", member->project->root);
    if (!scan_repository(member, line, error))
        return false;
    bool runs = fleet_options.test && json_has(*line, "last_commit");
    jv tests = runs ? trial_of_target(member, error) : trial_recall(member);
    if (!json_ok(tests))
        return false;
    json_set(line, "tests", tests);
    auto_jv findings = findings_in(member, *line, detectors);
    if (fleet_options.propose && !propose_findings(member, *line, &findings, error))
        return false;
    json_set(line, "findings", jv_copy(findings));
    json_set_bool(line, "clean", !json_int(*line, "dirty"));
    if (sweeping)
        log_sweep(member, findings);
    return true;
}

/* Tests take what cores they want, so they run one project at a time. A scan often waits for git.
 */
static bool scan_each(jv names, GError **error)
{
    auto_jv blank = JV_OBJECT(jv_string("clean"), jv_false());
    int usual = fleet_options.test ? 1 : (int)g_get_num_processors() + 1;
    return visit_each(names, blank, scan, fleet_options.jobs ? fleet_options.jobs : usual, error);
}

bool do_scan(char **args, GError **error)
{
    auto_jv names = open_fleet(args, error);
    return json_ok(names) && scan_each(names, error);
}

static bool run_adapter(const Member *member, const char *name, const char *word, jv *line,
                        GError **error)
{
    g_autofree char *program = path_of_program(name);
    Process adapter = {ARGV(program, word), member->project->root, .timeout_secs = ADAPTER_SECS};
    g_autofree char *output = process_output(&adapter, error);
    json_set_bool(line, "ran", output);
    return output != nullptr;
}

static bool send_digest(const Member *member, jv *line, GError **error)
{
    g_autofree char *log = event_log_path(member->project);
    return !file_exists(log) || run_adapter(member, "ov-report", "--send", line, error);
}

static bool take_issues(const Member *member, jv *line, GError **error)
{
    if (member_remote(member->entry, member->project) ||
        companion_github_is_at_hand(member->project))
        return run_adapter(member, "ov-github", "sweep", line, error);
    json_set_str(line, "reason",
                 "it needs GITHUB_TOKEN and a remote on github.com, or github.api_url");
    return true;
}

bool do_sweep(char **args, GError **error)
{
    static const struct {
        Detectors detectors;
        Visit *visit; /* in place of a scan */
    } plans[SWEEPS] = {
        [SWEEP_SCAN] = {.detectors = DETECT_AHEAD | DETECT_MISSING},
        [SWEEP_TESTS] = {.detectors = DETECT_FAILING | DETECT_MISSING},
        [SWEEP_BRANCHES] = {.detectors = DETECT_STALE},
        [SWEEP_DIGEST] = {.visit = send_digest},
        [SWEEP_ISSUES] = {.visit = take_issues},
    };
    Sweep sweep;
    auto_jv names = sweep_named(*args, &sweep, error) ? open_fleet(args + 1, error) : jv_invalid();
    bool whole = json_ok(names) && !args[1]; /* only then does it stand for the scheduled one */
    auto_fd lock = whole ? sweep_begin(fleet, sweep, error) : -1;
    if (!json_ok(names) || (whole && lock < 0))
        return false;
    auto_jv blank = JV_OBJECT(jv_string("ran"), jv_false());
    if (plans[sweep].visit)
        return visit_each(names, blank, plans[sweep].visit, fleet_options.jobs, error);
    sweeping = sweep_name(sweep);
    detectors = plans[sweep].detectors;
    fleet_options.propose = true;
    fleet_options.test = sweep == SWEEP_TESTS;
    return scan_each(names, error);
}
