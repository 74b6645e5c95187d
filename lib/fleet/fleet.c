/* A fleet: the projects of an overlord.yml. */
#include "fleet/fleet.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "base/time.h"
#include "fleet/inherit.h"

#include <stdlib.h>
#include <string.h>

constexpr int MOST_PROJECTS = 2000;
constexpr int ID_DIGITS = 12;

const Field fleet_keys[] = {
    {"projects", FIELD_MAP, nullptr, "The projects, by name"},
    {"workspace_root", FIELD_TEXT, nullptr,
     "Where discover looks, and where relative paths start; else this file's folder"},
    {"autonomy.global", FIELD_TEXT, "cautious", "cautious, scheduled or proactive"},
    {"autonomy.overrides", FIELD_MAP, nullptr, "Another level, by project"},
    {"autonomy.pre_approved", FIELD_MAP, nullptr, "Actions that need no approval, by project"},
    {"autonomy.min_confidence", FIELD_SHARE, "0.7", "An action with less is always proposed"},
    {"proposals.ttl", FIELD_TEXT, "3d", "How long a proposal waits before it expires"},
    {"stale_days", FIELD_COUNT, "30", "A branch with no commit for this long is stale"},
    {"schedule", FIELD_MAP, nullptr, "When each sweep runs"},
    {"timezone", FIELD_TEXT, nullptr, "The zone of the schedule, such as UTC; else the local one"},
    {"notifications.digest_enabled", FIELD_BOOL, "true", "Whether the daemon sends the digest"},
    {"notifications.digest_cron", FIELD_TEXT, "0 8 * * *", "When it does"},
    {"notifications.urgent_enabled", FIELD_BOOL, "true", "Whether urgent events go out at once"},
    {"max_active", FIELD_COUNT, "8", "In how many projects work goes on at once"},
    {"models", FIELD_MAP, nullptr, "The model servers, by name; see MODELS"},
    {"workers", FIELD_MAP, nullptr, "Only workers.local counts; see MODELS"},
    {"cost_controls.daily_ceiling_usd", FIELD_NUMBER, nullptr,
     "The most that all projects together may spend a day, on models that have a price"},
    {"cost_controls.default_task_budget_tokens", FIELD_COUNT, nullptr,
     "The most tokens in one task"},
    {},
};

const Field member_keys[] = {
    {"path", FIELD_TEXT, nullptr, "The root of its git repository; required"},
    {"remote", FIELD_TEXT, nullptr,
     "OWNER/NAME on GitHub, if that is not where git pushes; see ov-github(1)"},
    {"role", FIELD_TEXT, "tooling", "A label, such as shared-library or frontend"},
    {"branch_model", FIELD_TEXT, "develop-main", "develop-main, gitflow or trunk-based"},
    {"depends_on", FIELD_TEXTS, "", "The projects that it uses"},
    {"test_command", FIELD_TEXT, nullptr,
     "Runs its tests; else test.command of its config.yaml, else what ov-test --detect finds"},
    {"test", FIELD_TEXT, nullptr, "Short for test_command"},
    {"update_command", FIELD_TEXT, nullptr,
     "Finishes an update to a release, as by renewing a lock file; it has the network"},
    {},
};

const char *const level_names[] = {"cautious", "scheduled", "proactive", "any"};

Level level_named(const char *name)
{
    Level level = LEVEL_CAUTIOUS;
    while (level < LEVEL_ANY && g_ascii_strcasecmp(name, level_names[level]) != 0)
        level++;
    return level;
}

static char *absolute(const char *path, const char *folder)
{
    bool at_home = path[0] == '~' && strchr("/", path[1]);
    return at_home ? g_canonicalize_filename(path + 1 + strspn(path + 1, "/"), g_get_home_dir())
                   : g_canonicalize_filename(path, folder);
}

char *fleet_locate(const char *asked)
{
    const char *named = asked && *asked ? asked : g_getenv("OVERSEER_FLEET");
    return named && *named
               ? absolute(named, nullptr)
               : g_build_filename(g_get_user_config_dir(), "overseer", "overlord.yml", nullptr);
}

char *fleet_id(const char *file)
{
    g_autofree char *real = realpath(file, nullptr); /* a link to it is no second fleet */
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, real ?: file, -1);
    return g_strndup(hash, ID_DIGITS);
}

char *fleet_state_path(const char *file, const char *name)
{
    g_autofree char *id = fleet_id(file);
    return g_build_filename(g_get_user_state_dir(), "overseer", "fleets", id, name, nullptr);
}

char *fleet_expand(const Fleet *fleet, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(fleet->path);
    g_autofree char *root = absolute(json_str(fleet->config, "workspace_root"), folder);
    return absolute(path, root);
}

bool fleet_blame(const Fleet *fleet, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *path = g_strdup_vprintf(format, args);
    va_end(args);
    return fail_within(error, "%s:%d", fleet->path, origin_line(&fleet->origin, path));
}

jv fleet_read_part(const Fleet *fleet, const Field *table, jv part, const char *path,
                   GError **error)
{
    g_auto(Origin) origin = {fleet->path, origin_line(&fleet->origin, path) - 1, jv_object()};
    json_each_member(part, key, value) {
        g_autofree char *whole = g_strjoin(".", path, key, nullptr);
        json_set_member(&origin.lines, key, jv_number(origin_line(&fleet->origin, whole)));
    }
    return fields_read(table, part, &origin, error);
}

static bool is_known(const Fleet *fleet, const char *name, GError **error)
{
    const char *meant = nullptr;
    if (json_has(fleet_peek(fleet, name), ""))
        return true;
    json_each_member(fleet->members, other, member)
        meant = is_near_miss(name, other) ? other : meant;
    return meant ? fail(error, "unknown project '%s' (did you mean '%s'?)", name, meant)
                 : fail(error, "unknown project '%s'", name);
}

static bool is_level(const char *name, GError **error)
{
    return level_named(name) != LEVEL_ANY ||
           fail(error, "unknown autonomy level '%s' (try cautious, scheduled or proactive)", name);
}

/* Each of these settles one side of a member, as far as it can. */

static bool settle_path(const Fleet *fleet, const char *name, jv *member, GError **error)
{
    g_autofree char *path = fleet_expand(fleet, json_str(*member, "path"));
    if (!*json_str(*member, "path"))
        return fail(error, "%s has no path", name) ||
               fleet_blame(fleet, error, "projects.%s", name);
    json_set_str(member, "path", path);
    g_autofree char *git = g_build_filename(path, ".git", nullptr);
    return file_exists(git) ||
           fail(error, "'%s' %s", path,
                file_exists(path) ? "is not the root of a git repository" : "does not exist") ||
           fleet_blame(fleet, error, "projects.%s.path", name);
}

static bool settle_branches(const Fleet *fleet, const char *name, jv *member, GError **error)
{
    const char *model = json_str(*member, "branch_model");
    return g_strv_contains(ARGV("develop-main", "gitflow", "trunk-based"), model) ||
           fail(error, "unknown branch_model '%s' (try develop-main, gitflow or trunk-based)",
                model) ||
           fleet_blame(fleet, error, "projects.%s.branch_model", name);
}

static bool settle_dependencies(const Fleet *fleet, const char *name, jv *member, GError **error)
{
    jv needs = json_peek(*member, "depends_on");
    json_each(needs, need)
        if (!is_known(fleet, json_str(need, ""), error))
            return fleet_blame(fleet, error, "projects.%s.depends_on", name);
    return true;
}

static bool settle_autonomy(const Fleet *fleet, const char *name, jv *member, GError **error)
{
    jv autonomy = json_peek(fleet->config, "autonomy");
    jv own = json_peek_member(json_peek(autonomy, "overrides"), name);
    jv approved = json_peek_member(json_peek(autonomy, "pre_approved"), name);
    g_autofree char *level = json_to_text(json_has(own, "") ? own : json_peek(autonomy, "global"));
    if (!is_level(level, error))
        return fleet_blame(fleet, error, "autonomy.overrides.%s", name);
    json_set_str(member, "autonomy", level_names[level_named(level)]);

    Field list = {.key = "pre_approved", .kind = FIELD_TEXTS};
    jv actions = json_has(approved, "") ? field_convert(&list, approved, error) : jv_array();
    if (!json_ok(actions))
        return fleet_blame(fleet, error, "autonomy.pre_approved.%s", name);
    json_set(member, "pre_approved", actions);
    return true;
}

static jv read_member(const Fleet *fleet, const char *name, jv typed)
{
    g_autofree char *path = g_strconcat("projects.", name, nullptr);
    g_autoptr(GError) cause = nullptr;
    auto_jv keys = fleet_read_part(fleet, member_keys, typed, path, &cause);
    jv member = JV_OBJECT(jv_string("name"), jv_string(name));
    json_update(&member, keys);
    json_set_str(&member, "name", name);
    json_del(&member, "error");
    if (json_has(keys, "test") && !json_has(keys, "test_command"))
        json_set_str(&member, "test_command", json_str(keys, "test"));
    json_del(&member, "test");
    if (cause || !settle_path(fleet, name, &member, &cause) ||
        !settle_branches(fleet, name, &member, &cause) ||
        !settle_dependencies(fleet, name, &member, &cause) ||
        !settle_autonomy(fleet, name, &member, &cause))
        json_set_str(&member, "error", cause->message);
    /* What is downstream of a change stays so, whatever else is wrong with it. */
    if (!json_ok(keys) && json_kind(typed, "depends_on") == JV_KIND_ARRAY)
        json_set(&member, "depends_on", jv_copy(json_peek(typed, "depends_on")));
    return member;
}

static void note_strangers(Fleet *fleet, const char *section)
{
    jv named = json_peek(fleet->config, section);
    json_each_member(named, name, value) {
        g_autoptr(GError) cause = nullptr;
        if (!is_known(fleet, name, &cause) && !fleet_blame(fleet, &cause, "%s.%s", section, name))
            json_append(&fleet->problems, "", jv_string(cause->message));
    }
}

static bool check_config(const Fleet *fleet, GError **error)
{
    const char *ttl = json_str(fleet->config, "proposals.ttl");
    const char *zone_name = json_str(fleet->config, "timezone");
    /* GLib would read any file that it names. */
    bool is_name = g_regex_match_simple("\\A[A-Za-z][\\w/+-]*\\z|\\A[+-][\\d:]+\\z", zone_name,
                                        G_REGEX_RAW, 0);
    g_autoptr(GTimeZone) zone = is_name ? g_time_zone_new_identifier(zone_name) : nullptr;
    GTimeSpan span;
    if (json_len(fleet->config, "projects") > MOST_PROJECTS)
        return fail(error, "a fleet has at most %d projects", MOST_PROJECTS) ||
               fleet_blame(fleet, error, "projects");
    if (!is_level(json_str(fleet->config, "autonomy.global"), error))
        return fleet_blame(fleet, error, "autonomy.global");
    if (!span_parse(ttl, &span) || span <= 0)
        return fail(error, "cannot read the ttl '%s' (try 30m or 2d)", ttl) ||
               fleet_blame(fleet, error, "proposals.ttl");
    return zone || !*zone_name ||
           fail(error, "unknown timezone '%s' (try UTC or Europe/Paris)", zone_name) ||
           fleet_blame(fleet, error, "timezone");
}

/* Each is first known by its name alone, since others may depend on it. */
static void read_members(Fleet *fleet)
{
    jv projects = json_peek(fleet->config, "projects");
    json_each_member(projects, name, entry)
        json_set_member(&fleet->members, name, jv_true());
    json_each_member(projects, name, entry) {
        jv member = read_member(fleet, name, entry);
        json_each(json_peek(member, "depends_on"), need) {
            jv users = jv_copy(json_peek_member(fleet->dependents, json_str(need, "")));
            json_set_member(&fleet->dependents, json_str(need, ""), jv_null()); /* spares a copy */
            json_set_member(&users, name, jv_true());
            json_set_member(&fleet->dependents, json_str(need, ""), users);
        }
        json_set_member(&fleet->members, name, member);
    }
    if (!json_len(projects, ""))
        json_append(&fleet->problems, "", jv_string_fmt("%s:1: it lists no projects", fleet->path));
}

Fleet *fleet_read(const char *path, const GString *bytes, GError **error)
{
    g_autoptr(Fleet) fleet = g_new0(Fleet, 1);
    fleet->origin.name = fleet->path = g_strdup(path);
    fleet->members = jv_object();
    fleet->dependents = jv_object();
    fleet->problems = jv_array();
    fleet->inherited = jv_object();
    fleet->caveats = jv_array();
    g_autofree char *text = text_decode(bytes, path, error);
    auto_jv typed = text ? yaml_read(text, &fleet->origin, error) : jv_invalid();
    if (!json_ok(typed) ||
        !json_assign(&fleet->config, fields_read(fleet_keys, typed, &fleet->origin, error)) ||
        !check_config(fleet, error) || !inherit_read(fleet, error))
        return nullptr;
    read_members(fleet);
    note_strangers(fleet, "autonomy.overrides");
    note_strangers(fleet, "autonomy.pre_approved");
    return g_steal_pointer(&fleet);
}

Fleet *fleet_open(const char *asked, GError **error)
{
    g_autofree char *path = fleet_locate(asked);
    if (!file_exists(path)) {
        fail(error,
             "there is no %s ('overseer fleet discover FOLDER' writes it; --config names "
             "another)",
             path);
        return nullptr;
    }
    g_autoptr(GString) bytes = file_read(path, MIB, error);
    return bytes ? fleet_read(path, bytes, error) : nullptr;
}

void fleet_free(Fleet *fleet)
{
    origin_clear(&fleet->origin);
    json_clear(&fleet->config);
    json_clear(&fleet->members);
    json_clear(&fleet->dependents);
    json_clear(&fleet->problems);
    json_clear(&fleet->inherited);
    json_clear(&fleet->caveats);
    g_free(fleet->path);
    g_free(fleet);
}

jv fleet_peek(const Fleet *fleet, const char *name)
{
    return json_peek_member(fleet->members, name);
}

jv fleet_select(const Fleet *fleet, const char *const *names, GError **error)
{
    auto_jv chosen = jv_array();
    json_each_member(*names ? jv_null() : fleet->members, name, member)
        json_append(&chosen, "", jv_string(name));
    for (; *names; names++) {
        if (!is_known(fleet, *names, error) && !fleet_blame(fleet, error, "projects"))
            return jv_invalid();
        if (!json_lists(chosen, "", *names))
            json_append(&chosen, "", jv_string(*names));
    }
    return jv_copy(chosen);
}

const char *fleet_name_of(const Fleet *fleet, const char *root)
{
    g_autofree char *wanted = realpath(root, nullptr);
    json_each_member(fleet->members, name, member) {
        g_autofree char *real = realpath(json_str(member, "path"), nullptr);
        if (real && g_strcmp0(real, wanted) == 0)
            return name;
    }
    return nullptr;
}
