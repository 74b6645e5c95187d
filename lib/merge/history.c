/* What has landed on the target while a task was being worked on. */
#include "merge/history.h"

#include "merge/message.h"
#include "verify/run.h"

jv history_read(Repo *repo, const char *since, const char *tip, GError **error)
{
    g_autoptr(RepoWalk) walk = repo_walk(repo, since, tip, error);
    jv history = walk ? jv_array() : jv_invalid();
    for (git_oid id; walk && git_revwalk_next(&id, walk) == 0;) {
        g_autofree char *hex = repo_hex(&id);
        g_autoptr(git_commit) commit = repo_commit(repo, hex, nullptr);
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
    return nullptr;
}

bool history_has_predecessors(const Project *project, jv task, GError **error)
{
    jv predecessors = json_peek(task, "context.predecessors");
    if (!json_len(predecessors, "") ||
        (json_is(task, "gate.type", "checkout") && json_has(task, "gate.by")))
        return true;
    g_autoptr(Repo) repo = repo_open(project, error);
    g_autofree char *tip = repo ? repo_target(repo, error) : nullptr;
    json_each(predecessors, other) {
        auto_jv history =
            tip ? history_read(repo, json_str(other, "base"), tip, error) : jv_invalid();
        if (!json_ok(history))
            return false;
        if (!history_commit_of(history, json_str(other, "id")))
            return fail_as(error, OV_BLOCKED, "%s landed in another clone; pull it into %s",
                           json_str(other, "id"), json_str(project->config, "git.merge_target"));
    }
    return true;
}

jv history_tests(jv history)
{
    jv tests = jv_array();
    json_each(history, entry)
        if (*json_str(entry, "test") && !json_lists(tests, "", json_str(entry, "test")))
            json_append(&tests, "", jv_copy(json_peek(entry, "test")));
    return tests;
}

jv history_still_passing(Repo *repo, jv tests, const char *tip, GError **error)
{
    auto_jv passing = jv_array();
    g_auto(Runner) runner = {.repo = repo};
    json_each(tests, test) {
        auto_jv run = runner_run(&runner, tip, json_str(test, ""), 0, error);
        if (!json_ok(run))
            return jv_invalid();
        if (run_is_green(run))
            json_append(&passing, "", jv_copy(test));
    }
    return jv_copy(passing);
}

jv history_promises(Repo *repo, jv task, const char *tip, GError **error)
{
    auto_jv history = history_read(repo, json_str(task, "landing.since"), tip, error);
    auto_jv tests = history_tests(history);
    return json_ok(history) ? history_still_passing(repo, tests, tip, error) : jv_invalid();
}
