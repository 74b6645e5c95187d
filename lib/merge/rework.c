/* Sending back a task that cannot land as it is. */
#include "merge/rework.h"

#include "merge/combine.h"
#include "task/event.h"
#include "task/record.h"
#include "verify/verdict.h"

#include <string.h>

static bool update_branch(Repo *repo, jv *task, const char *target, const char *tree,
                          GError **error)
{
    const char *branch = json_str(*task, "branch"), *head = json_str(*task, "head");
    g_autofree char *origin = combine_origin(repo, *task, target, error);
    if (!origin)
        return false;
    bool behind = !g_str_equal(origin, target);
    if (!behind && combine_has_tree(repo, head, tree))
        return true;

    g_autofree char *old = repo_branch(repo, branch);
    g_autofree char *new =
        combine_commit(repo, tree, behind ? (Sides){origin, target, head} : (Sides){.ours = head},
                       behind ? "Merge the target\n" : "Run the commit hooks\n", false, error);
    if (!new || !repo_branch_is_free(repo, branch, error) ||
        !repo_move_branch(repo, branch, old ? head : nullptr, new, error))
        return false;
    json_set_str(task, "head", new);
    if (behind)
        json_set_str(task, "base", target);
    return true;
}

static void send_back(Repo *repo, jv *task, const char *feedback, const char *reason)
{
    verdict_send_back(task, feedback);
    event_log(repo->project, EVENT_WARN, *task, "sent-back", "cannot land: %.*s",
              (int)strcspn(reason, "\n"), reason);
}

bool rework_for_tests(Repo *repo, jv *task, const char *target, const char *tree,
                      const char *feedback, GError **error)
{
    if (!update_branch(repo, task, target, tree, error))
        return false;
    g_autofree char *explained = g_strconcat(
        "Your change fails together with what has landed since. Your files now hold both.\n\n",
        feedback, nullptr);
    send_back(repo, task, explained, feedback);
    return true;
}

bool rework_for_hooks(Repo *repo, jv *task, const char *target, const Draft *draft, GError **error)
{
    if (!update_branch(repo, task, target, draft->tree, error))
        return false;
    if (!draft->complaint) {
        json_set_bool(task, "landing.reformatted", true);
        task_move(task, TASK_TESTING);
    } else if (draft->of_message) {
        g_autofree char *feedback =
            g_strdup_printf("%s\n\nThe message was:\n\n%s\nChange no file. Call done with a "
                            "message that the hook accepts as the summary.",
                            draft->complaint, draft->message);
        json_set_bool(task, "landing.message_refused", true);
        send_back(repo, task, feedback, feedback);
    } else {
        send_back(repo, task, draft->complaint, draft->complaint);
    }
    return true;
}
