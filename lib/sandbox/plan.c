/* The plan of one sandbox: the ways in which its parts add to it. */
#include "sandbox/plan.h"

#include "base/file.h"

#include <string.h>

bool path_is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder) - g_str_has_suffix(folder, "/");
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

void plan_add_all(Plan *plan, const char *const *words)
{
    for (; *words; words++)
        g_ptr_array_add(plan->argv, g_strdup(*words));
}

bool plan_shows(const Plan *plan, const char *path)
{
    for (guint i = 0; i < plan->shown->len; i++) {
        const char *folder = plan->shown->pdata[i];
        bool under_empty_home =
            path_is_within(path, plan->home) && !path_is_within(folder, plan->home);
        if (path_is_within(path, folder) && !under_empty_home)
            return true;
    }
    return false;
}

void plan_show(Plan *plan, const char *path)
{
    if (plan_shows(plan, path) || !file_exists(path))
        return;
    plan_add(plan, "--ro-bind", path, path);
    g_ptr_array_add(plan->shown, g_strdup(path));
}

void plan_hide(Plan *plan, const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        plan_add(plan, "--tmpfs", path);
    else if (file_exists(path))
        plan_add(plan, "--ro-bind", "/dev/null", path);
}

void plan_set(Plan *plan, const char *name, const char *value)
{
    plan->env = value ? g_environ_setenv(plan->env, name, value, true)
                      : g_environ_unsetenv(plan->env, name);
}

void plan_pass(Plan *plan, const char *const *patterns)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        for (const char *const *pattern = patterns; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, *name))
                plan_set(plan, *name, g_getenv(*name));
}

void plan_set_all(Plan *plan, const char *const *entries, bool granted)
{
    for (; entries && *entries; entries++) {
        g_auto(GStrv) parts = g_strsplit(*entries, "=", 2);
        if (parts[0])
            plan_set(plan, parts[0], parts[1] || !granted ? parts[1] : g_getenv(parts[0]));
    }
}

void plan_clear(Plan *plan)
{
    g_free(plan->checkout);
    g_ptr_array_unref(plan->argv);
    g_ptr_array_unref(plan->shown);
    g_strfreev(plan->env);
}

GStrv plan_setting(const Plan *plan, const char *key)
{
    g_autofree char *lines = json_join(plan->sandbox->project->config, key, "\n");
    return g_strsplit(lines, "\n", -1);
}
