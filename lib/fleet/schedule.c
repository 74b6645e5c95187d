/* The schedule: which sweeps run when, and when each last did. */
#include "fleet/schedule.h"

#include "base/file.h"
#include "fleet/cron.h"

#include <sys/stat.h>

static const struct {
    const char *name, *alias;
    const char *cron; /* by default; nullptr for never */
} sweeps[SWEEPS] = {
    [SWEEP_SCAN] = {"scan", "health-check", "0 * * * *"},
    [SWEEP_TESTS] = {"test-all", "tests", "0 2 * * *"},
    [SWEEP_BRANCHES] = {"clean-stale-branches", "branches", "0 3 * * 0"},
    [SWEEP_DIGEST] = {"digest", "report", nullptr},
    [SWEEP_ISSUES] = {"issues", "github", nullptr},
};

bool sweep_named(const char *name, Sweep *sweep, GError **error)
{
    g_autofree char *proper = g_strdelimit(g_ascii_strdown(name, -1), "_ ", '-');
    for (*sweep = 0; *sweep < SWEEPS; ++*sweep)
        if (g_str_equal(proper, sweeps[*sweep].name) || g_str_equal(proper, sweeps[*sweep].alias))
            return true;
    return fail_as(
        error, OV_MISUSE,
        "unknown sweep '%s' (try scan, test-all, clean-stale-branches, digest or issues)", name);
}

const char *sweep_name(Sweep sweep)
{
    return sweeps[sweep].name;
}

/* A sweep's file is its lock, and was last changed when it last began. */
int sweep_begin(const Fleet *fleet, Sweep sweep, GError **error)
{
    g_autofree char *path = fleet_state_path(fleet->path, sweep_name(sweep));
    int lock = file_lock(path, LOCK_EX | LOCK_NB, error);
    Time now = time_now(); /* the kernel's own stamp can be a tick behind the clock */
    struct timespec stamp = {now / SECOND, now % SECOND * 1000};
    if (lock < 0)
        fail_within(error, "cannot begin the sweep %s", sweep_name(sweep));
    else
        futimens(lock, (struct timespec[]){stamp, stamp});
    return lock;
}

static Time last_run(const Fleet *fleet, Sweep sweep)
{
    g_autofree char *path = fleet_state_path(fleet->path, sweep_name(sweep));
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtime * SECOND : 0;
}

/* An entry is a cron line, a word for "off", or {cron, enabled, action, threshold_days}. */
static jv read_keys(const Fleet *fleet, jv typed, const char *path, GError **error)
{
    static const Field keys[] = {
        {.key = "enabled", .kind = FIELD_BOOL, .fallback = "true"},
        {.key = "cron"},
        {.key = "action"},
        {.key = "threshold_days", .kind = FIELD_COUNT},
        {},
    };
    auto_jv whole = jv_copy(typed), flag = field_convert(&keys[0], typed, nullptr);
    if (jv_get_kind(typed) != JV_KIND_OBJECT)
        json_assign(&whole,
                    JV_OBJECT(jv_string(json_ok(flag) ? "enabled" : "cron"), jv_copy(typed)));
    return fleet_read_part(fleet, keys, whole, path, error);
}

static bool fill_entry(const Fleet *fleet, jv *entry, jv typed, const char *path, Time since,
                       GError **error)
{
    auto_jv keys = read_keys(fleet, typed, path, error);
    const char *name =
        json_has(keys, "action") ? json_str(keys, "action") : json_str(*entry, "name");
    Sweep sweep;
    if (!sweep_named(name, &sweep, json_ok(keys) ? error : nullptr))
        return json_ok(keys) && fleet_blame(fleet, error, "%s.action", path);
    json_set_str(entry, "sweep", sweep_name(sweep)); /* even if broken, so that no default runs */
    if (!json_ok(keys))
        return false;

    const char *cron = json_has(keys, "cron") ? json_str(keys, "cron") : sweeps[sweep].cron;
    bool enabled = cron && json_bool(keys, "enabled");
    Time last = last_run(fleet, sweep);
    json_set_str(entry, "cron", cron ? cron : "");
    json_set_bool(entry, "enabled", enabled);
    if (last)
        json_set_time(entry, "last", last);
    if (!enabled)
        return true;
    Time from = last ? last : since;
    Time next = cron_next(cron, json_str(fleet->config, "timezone"), MIN(from, time_now()), error);
    if (next && from > time_now() + HOUR) /* the clock was put back, and a run renews the stamp */
        next = time_now();
    if (next)
        json_set_time(entry, "next", next);
    return next || fleet_blame(fleet, error, "%s.cron", path);
}

static jv read_entry(const Fleet *fleet, const char *name, jv typed, const char *path, Time since)
{
    jv entry = JV_OBJECT(jv_string("name"), jv_string(name));
    g_autoptr(GError) cause = nullptr;
    if (!fill_entry(fleet, &entry, typed, path, since, &cause))
        json_set_str(&entry, "error", cause->message);
    return entry;
}

int stale_days(const Fleet *fleet)
{
    json_each_member(json_peek(fleet->config, "schedule"), name, typed) {
        auto_jv keys = read_keys(fleet, typed, "schedule", nullptr);
        if (json_has(keys, "threshold_days"))
            return (int)json_int(keys, "threshold_days");
    }
    return (int)json_int(fleet->config, "stale_days");
}

jv timetable_read(const Fleet *fleet, Time since)
{
    jv entries = jv_array(), written = json_peek(fleet->config, "schedule");
    auto_jv mentioned = jv_array();
    json_each_member(written, name, typed) {
        g_autofree char *path = g_strconcat("schedule.", name, nullptr);
        jv entry = read_entry(fleet, name, typed, path, since);
        json_append(&mentioned, "", jv_string(json_str(entry, "sweep")));
        json_append(&entries, "", entry);
    }
    for (Sweep sweep = 0; sweep < SWEEPS; sweep++) {
        auto_jv typed = jv_object();
        if (sweep == SWEEP_DIGEST) {
            json_set_str(&typed, "cron", json_str(fleet->config, "notifications.digest_cron"));
            json_set_bool(&typed, "enabled",
                          json_bool(fleet->config, "notifications.digest_enabled"));
        }
        if (!json_lists(mentioned, "", sweep_name(sweep)))
            json_append(
                &entries, "",
                read_entry(fleet, sweep_name(sweep), typed, "notifications.digest_cron", since));
    }
    return entries;
}
