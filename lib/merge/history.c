/* What has landed on the target while a task was being worked on. */
#include "merge/history.h"

#include "merge/message.h"
#include "verify/run.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_revwalk, git_revwalk_free)

jv history_read(Repo *repo, const char *since, const char *tip, GError **error)
{
    g_autoptr(git_commit) known = repo_commit(repo, since, NULL);
    g_autoptr(git_revwalk) walk = NULL;
    git_oid id;
    if (git_oid_fromstr(&id, tip) < 0 || git_revwalk_new(&walk, repo->git) < 0 ||
        git_revwalk_push(walk, &id) < 0 ||
        (known && git_revwalk_hide(walk, git_commit_id(known)) < 0)) {
        fail_git(error, "cannot read the history of %.12s", tip);
        return jv_invalid();
    }

    jv history = jv_array();
    while (git_revwalk_next(&id, walk) == 0) {
        g_autofree char *hex = repo_hex(&id);
        g_autoptr(git_commit) commit = repo_commit(repo, hex, NULL);
        jv entry = message_read(commit ? git_commit_message(commit) : "");
        json_set_str(&entry, "commit", hex);
        json_append(&history, "", entry);
    }
    return history;
}

const char *history_commit_of(jv history, const char *id)
{
    json_each(history, entry)
        if (json_lists(entry, "tasks", id))
            return json_str(entry, "commit");
    return NULL;
}

jv history_promises(Repo *repo, jv task, const char *tip, GError **error)
{
    auto_jv history = history_read(repo, json_str(task, "landing.since"), tip, error);
    if (!json_ok(history))
        return jv_invalid();
    auto_jv promises = jv_array();
    g_auto(Runner) runner = {.repo = repo};
    json_each(history, entry) {
        const char *command = json_str(entry, "test");
        if (!*command || json_is(task, "test", command) || json_lists(promises, "", command))
            continue;
        auto_jv run = runner_run(&runner, tip, command, 0, error);
        if (!json_ok(run))
            return jv_invalid();
        if (run_is_green(run))
            json_append(&promises, "", jv_string(command));
    }
    return jv_copy(promises);
}
