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

jv history_promises(Repo *repo, jv history, jv task, const char *tip, GError **error)
{
    auto_jv tests = jv_array(), promises = jv_array();
    jv earlier = json_peek(task, "must_pass");
    json_each(earlier, test)
        json_append(&tests, "", jv_copy(test));
    json_each(history, entry)
        json_append(&tests, "", jv_string(json_str(entry, "test")));

    g_auto(Runner) runner = {.repo = repo};
    json_each(tests, test) {
        const char *command = json_str(test, "");
        if (!*command || json_is(task, "test", command) || json_lists(promises, "", command))
            continue;
        auto_jv run = runner_run(&runner, tip, command, 0, error);
        if (!json_ok(run))
            return jv_invalid();
        if (json_int(run, "status") == 0 && !json_bool(run, "timed_out"))
            json_append(&promises, "", jv_copy(test));
    }
    return jv_copy(promises);
}
