/* overseer clean: removing tasks and what they left behind. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "base/process.h"
#include "queue/verbs.h"

#include <string.h>

static gboolean branches, force, finished_only;

static bool is_confirmed(jv tasks)
{
    int count = json_len(tasks, ""), unfinished = 0;
    json_each(tasks, task)
        unfinished += !states[task_state(task)].finished;
    char answer[16] = "";
    fprintf(stderr,
            "This removes %d task%s (%d unfinished), with workspaces%s. Type yes to go on: ", count,
            count == 1 ? "" : "s", unfinished, branches ? " and branches" : "");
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

/* A task that was retried while we asked is spared, and taken out of `tasks`. */
static bool remove_records(jv *tasks, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_WRITE, error);
    if (!store)
        return false;
    auto_jv all = *tasks;
    *tasks = jv_array();
    json_each(all, seen) {
        auto_jv task = store_get(store, task_id(seen));
        if (json_int(task, "round") != json_int(seen, "round") && states[task_state(seen)].finished)
            continue;
        verb_remove(store, task);
        json_append(tasks, "", jv_copy(task));
    }
    return store_close(store, error);
}

/* Most have gone with their landing, so git is asked first which are left. */
static void remove_branches(jv tasks)
{
    g_autofree char *listing =
        GIT(nullptr, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads");
    auto_jv left = jv_object();
    for (char *rest = listing, *name; (name = strsep(&rest, "\n"));)
        json_set_member(&left, name, jv_true());
    json_del_member(&left, json_str(project->config, "git.merge_target"));
    json_each(tasks, task)
        if (json_has(json_peek_member(left, json_str(task, "branch")), ""))
            g_free(GIT(nullptr, "branch", "--delete", "--force", "--", json_str(task, "branch")));
}

static bool remove_logs(GError **error)
{
    g_auto(GStrv) names = folder_list(project->logs);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(project->logs, *name, nullptr);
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
    if (*args && finished_only && !states[task_state(found)].finished)
        return fail(error, "%s is %s, and has not ended", task_id(found), json_str(found, "state"));
    auto_jv tasks = *args ? JV_ARRAY(jv_copy(found)) : jv_copy(found), reply = jv_object();
    int count = json_len(tasks, "");
    json_set_bool(&reply, "cleaned_logs", false);
    if (!count || (!*args && !force && !is_confirmed(tasks)))
        return show_reply(jv_copy(reply), count ? "Nothing was removed (--force does not ask)"
                                                : "There is nothing to remove");

    bool everything = !*args && !finished_only;
    if (!remove_records(&tasks, error) || (everything && !remove_logs(error)))
        return false;
    json_each(tasks, task) {
        g_autofree char *workspace = project_workspace(project, task, "");
        if (!path_remove(workspace, error))
            return false;
        json_append(&reply, "cleaned_tasks", jv_string(task_id(task)));
    }
    if (branches)
        remove_branches(tasks);
    json_set_bool(&reply, "cleaned_logs", everything);
    count = json_len(tasks, "");
    return show_reply(jv_copy(reply), "Removed %d task%s", count, count == 1 ? "" : "s");
}

const Command clean_command = {
    .name = "clean",
    .elsewhere = "rm",
    .arguments = "[ID]",
    .summary = "Remove a task, or all that are not deferred or blocked",
    .options = OPTIONS(OPTION_FLAG("finished", 0, &finished_only, "Only tasks that have ended"),
                       OPTION_FLAG("branches", 0, &branches, "Delete their branches too"),
                       OPTION_FLAG("force", 'f', &force, "Do not ask")),
    .run = clean,
};
