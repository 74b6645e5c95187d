/* ov-fleet: many projects at once. */
#include "commands.h"

#include "base/help.h"
#include "base/jsonl.h"

#include <stdio.h>

Fleet *fleet;
static bool any_broken;

jv open_fleet(char **args, GError **error)
{
    if (!(fleet = fleet_open(fleet_options.config, error)))
        return jv_invalid();
    g_setenv("OVERSEER_FLEET", fleet->path, true); /* for the programs that we start */
    json_each(fleet->problems, problem)
        cli_warn("%s", json_str(problem, ""));
    return fleet_select(fleet, (const char *const *)args, error);
}

Member *open_member(const char *name, GError **error)
{
    auto_jv known = open_fleet((char *[]){(char *)name, nullptr}, error);
    return json_ok(known) ? member_open(fleet, name, error) : nullptr;
}

bool print_line(jv line, GError **error)
{
    if (json_has(line, "error")) {
        cli_warn("%s: %s", json_str(line, "name"), json_str(line, "error"));
        any_broken = true;
    }
    return jsonl_print(line, error);
}

static bool keys(char **args, GError **)
{
    g_autoptr(GString) page = g_string_new(nullptr);
    for (const Field *field = *args ? member_keys : fleet_keys; field->key; field++) {
        const char *fallback = field->fallback && *field->fallback ? field->fallback : nullptr;
        g_autofree char *term = g_strjoin(": ", field->key, fallback, nullptr);
        help_man_item(page, term, field->help);
    }
    return fputs(page->str, stdout) >= 0;
}

#define ROW(name, arguments, summary, options)                                                     \
    &(Command){#name, arguments, summary, options, .run = do_##name},

static const Command program = {
    .name = "ov-fleet",
    .summary = "Scan, order, merge and release the projects of an overlord.yml",
    .options = OPTIONS(FLEET_CONFIG),
    .commands = COMMANDS(
        FLEET_COMMANDS(ROW) &
        (Command){"keys", "[project]",
                  "Describe the keys of overlord.yml, or of a project in it, in man(7) macros",
                  .run = keys}),
};

int main(int, char **argv)
{
    int status = cli_main(&program, argv);
    return status ? status : any_broken;
}
