/* overseer clean: removing tasks and what they left behind. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "base/process.h"
#include "queue/verbs.h"

static gboolean branches, force, finished_only;

static bool is_confirmed(int count)
{
    char answer[16] = "";
    fprintf(stderr, "This removes %d task%s, with workspaces%s. Type yes to go on: ", count,
            count == 1 ? "" : "s", branches ? " and branches" : "");
    return fgets(answer, sizeof answer, stdin) && g_str_equal(g_strstrip(answer), "yes");
}

/* Tasks that wait for a time or at a gate were put off on purpose, and stay. */
static jv find_all(GError **error)
{
    g_autoptr(Store) store = open_store(STORE_READ, error);
    return store ? store_select(store,
                                "NOT deleted AND NOT (open AND (%d OR defer > %lld OR state IN "
                                "('blocked', 'conflict')))",
                                finished_only, time_now())
                 : jv_invalid();
}

static bool remove_records(jv tasks, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_WRITE, error);
    if (!store)
        return false;
    json_each(tasks, seen) {
        auto_jv task = store_get(store, task_id(seen)); /* it may have landed since */
        verb_remove(store, task);
    }
    return store_close(store, error);
}

static bool remove_remains(jv task, GError **error)
{
    const char *branch = json_str(task, "branch");
    g_autofree char *workspace = project_workspace(project, task, "");
    if (branches && !json_is(project->config, "git.merge_target", branch))
        g_free(GIT(NULL, "branch", "--delete", "--force", "--", branch)); /* most have gone */
    return path_remove(workspace, error);
}

static bool remove_logs(GError **error)
{
    g_auto(GStrv) names = folder_list(project->logs);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(project->logs, *name, NULL);
        if ((g_pattern_match_simple("agent*.log*", *name) ||
             g_pattern_match_simple("errors.log*", *name)) &&
            !path_remove(path, error))
            return false;
    }
    return true;
}

static bool clean(char **args, GError **error)
{
    auto_jv found = *args ? open_task(*args, error) : find_all(error);
    if (!json_ok(found))
        return false;
    auto_jv tasks = *args ? JV_ARRAY(jv_copy(found)) : jv_copy(found), reply = jv_object();
    int count = json_len(tasks, "");
    json_set_bool(&reply, "cleaned_logs", false);
    if (!count || (!*args && !force && !is_confirmed(count)))
        return show_reply(jv_copy(reply), count ? "Nothing was removed (--force does not ask)"
                                                : "There is nothing to remove");

    bool everything = !*args && !finished_only;
    if (!remove_records(tasks, error) || (everything && !remove_logs(error)))
        return false;
    json_each(tasks, task) {
        if (!remove_remains(task, error))
            return false;
        json_append(&reply, "cleaned_tasks", jv_string(task_id(task)));
    }
    json_set_bool(&reply, "cleaned_logs", everything);
    return show_reply(jv_copy(reply), "Removed %d task%s", count, count == 1 ? "" : "s");
}

const Command clean_command = {
    .name = "clean",
    .arguments = "[ID]",
    .summary = "Remove a task, or all that are not deferred or blocked",
    .options = OPTIONS(OPTION_FLAG("finished", 0, &finished_only, "Only tasks that have ended"),
                       OPTION_FLAG("branches", 0, &branches, "Delete their branches too"),
                       OPTION_FLAG("force", 'f', &force, "Do not ask")),
    .run = clean,
};
