/* ov-fleet discover, autonomy and schedule: what overlord.yml says, or could. */
#include "commands.h"

#include "base/file.h"
#include "fleet/autonomy.h"
#include "fleet/discover.h"
#include "fleet/schedule.h"

static bool write_registry(const char *path, jv projects, GError **error)
{
    auto_jv config = jv_object(), sound = jv_object();
    json_each_member(projects, name, entry) {
        jv kept = jv_copy(entry);
        json_del(&kept, "error");
        json_set_member(&sound, name, kept);
    }
    json_set(&config, "projects", jv_copy(sound));
    json_set_str(&config, "autonomy.global", level_names[LEVEL_CAUTIOUS]);
    g_autofree char *keys = yaml_write(config);
    g_autofree char *text =
        g_strconcat("# Every key, with its default, is in overseer-fleet(5).\n", keys, nullptr);
    if (!file_write(path, text, -1, error))
        return false;
    cli_warn("wrote %s", path);
    return true;
}

/* With nothing to go by, the working folder. */
static char *workspace()
{
    if (fleet && json_has(fleet->config, "workspace_root"))
        return fleet_expand(fleet, ".");
    json_each_member(fleet ? fleet->members : jv_null(), name, member)
        if (!json_has(member, "error"))
            return g_path_get_dirname(json_str(member, "path"));
    return g_get_current_dir();
}

bool do_discover(char **args, GError **error)
{
    g_autofree char *path = fleet_locate(fleet_options.config);
    bool exists = file_exists(path);
    if (exists && !(fleet = fleet_open(path, *args ? nullptr : error)) && !*args)
        return false;
    g_autofree char *folder = *args ? g_canonicalize_filename(*args, nullptr) : workspace();
    auto_jv projects = discover_projects(folder, error);
    if (!json_ok(projects) ||
        (!exists && !fleet_options.dry_run && !write_registry(path, projects, error)))
        return false;
    json_each_member(projects, name, entry) {
        auto_jv line = JV_OBJECT(jv_string("name"), jv_string(name));
        json_update(&line, entry);
        if (fleet && !fleet_name_of(fleet, json_str(entry, "path")))
            cli_warn("%s is not in %s, which stays as it is", name, path);
        if (!print_line(line, error))
            return false;
    }
    return true;
}

bool do_autonomy(char **args, GError **error)
{
    auto_jv names = open_fleet(args, error);
    json_each(names, name) {
        jv member = fleet_peek(fleet, json_str(name, ""));
        auto_jv line = JV_OBJECT(jv_string("name"), jv_copy(name));
        if (json_has(member, "error")) {
            json_set_str(&line, "error", json_str(member, "error"));
        } else {
            json_set_str(&line, "level", json_str(member, "autonomy"));
            json_set_str(&line, "meaning", autonomy_describe(level_named(json_str(line, "level"))));
            json_set(&line, "pre_approved", jv_copy(json_peek(member, "pre_approved")));
        }
        if (!print_line(line, error))
            return false;
    }
    return json_ok(names);
}

bool do_schedule(char **args, GError **error)
{
    auto_jv names = open_fleet(args, error);
    auto_jv entries = json_ok(names) ? timetable_read(fleet, time_now()) : jv_invalid();
    json_each(entries, entry)
        if (!print_line(entry, error))
            return false;
    return json_ok(entries);
}
