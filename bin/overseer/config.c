/* overseer config and completion: what is set, and what can be. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "base/help.h"
#include "task/request.h"

#include <string.h>

static char *manual;

static int compare_keys(const void *a, const void *b)
{
    return g_strcmp0(((const Field *)a)->key, ((const Field *)b)->key);
}

static bool show_manual(const Field *table)
{
    size_t count = 0;
    while (table[count].key)
        count++;
    g_autofree Field *sorted = g_memdup2(table, count * sizeof *table);
    qsort(sorted, count, sizeof *sorted, compare_keys);
    g_autoptr(GString) page = g_string_new(nullptr);
    for (const Field *field = sorted; field < sorted + count; field++) {
        g_autofree char *term = g_strjoin(": ", field->key, field->fallback, nullptr);
        help_man_item(page, term, field->help);
    }
    return fputs(page->str, stdout) >= 0;
}

static bool show_value(jv value)
{
    if (as_json)
        return show_json(value);
    bool is_simple = jv_get_kind(value) != JV_KIND_OBJECT && jv_get_kind(value) != JV_KIND_ARRAY;
    g_autofree char *text = is_simple ? json_to_text(value) : yaml_write(value);
    show(stdout, PLAIN, "%s\n", g_strchomp(text));
    return true;
}

static bool is_setting(const char *key)
{
    for (const Field *field = settings; field->key; field++)
        if (g_str_has_prefix(field->key, key) && strchr(".", field->key[strlen(key)]))
            return true;
    return json_has(project->config, key);
}

static bool config(char **args, GError **error)
{
    if (manual)
        return show_manual(g_str_equal(manual, "request") ? request_keys : settings);
    if (!open_project(error))
        return false;
    if (!*args)
        return show_value(project->config);
    for (char **key = args; *key; key++)
        if (!is_setting(*key))
            return fail_as(error, OV_MISUSE,
                           "there is no key '%s'; to set a value, edit .overseer/config.yaml",
                           *key);
    bool any = false;
    for (char **key = args; *key; key++)
        any |= json_has(project->config, *key) && show_value(json_peek(project->config, *key));
    return any || fail(error, "%s is not set (see overseer-config(5))", *args);
}

const Command config_command = {
    .name = "config",
    .arguments = "[KEY...]",
    .summary = "Show the configuration in force, or those of these values that are set",
    .options = OPTIONS(OPTION_TEXT("manual", 0, "FILE", &manual,
                                   "Describe the keys of config or request, in man(7) macros")),
    .run = config,
};

static bool completion(char **args, GError **error)
{
    static const char *const scripts[][2] = {
        {"bash", "completions/overseer.bash"},
        {"zsh", "completions/_overseer"},
        {"fish", "completions/overseer.fish"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        if (!g_str_equal(args[0], scripts[i][0]))
            continue;
        g_autofree char *path = path_of_shared(scripts[i][1]);
        g_autoptr(GString) script = file_read(path, MIB, error);
        return script && fputs(script->str, stdout) >= 0;
    }
    return fail_as(error, OV_MISUSE, "no completion for '%s' (try bash, zsh or fish)", args[0]);
}

const Command completion_command = {
    .name = "completion",
    .arguments = "SHELL",
    .summary = "Print the completion script for bash, zsh or fish",
    .run = completion,
};
