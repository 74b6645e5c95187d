/* Whether a task may land, whatever stages it has or has not been through. */
#include "merge/admit.h"

#include "merge/combine.h"
#include "merge/confidence.h"
#include "merge/conflict.h"
#include "merge/history.h"
#include "merge/message.h"
#include "repo/durable.h"
#include "task/gate.h"
#include "task/subtask.h"
#include "verify/verdict.h"

/* A branch stays if someone else has added to it. The record of a subtask that was cancelled may
 * be behind its branch. */
static void remove_branch(Repo *repo, jv task)
{
    const char *name = json_str(task, "branch");
    g_autofree char *tip = repo_branch(repo, name);
    if (tip && !g_str_equal(name, repo_target_name(repo)) &&
        (json_is(task, "head", tip) ||
         (task_state(task) != TASK_COMPLETED && repo_branch_is_ours(repo, name))))
        repo_delete_branch(repo, name, nullptr);
}

void admit_complete(Repo *repo, jv *task, const char *commit)
{
    json_set_str(task, "commit", commit);
    json_del(task, "feedback");
    task_move(task, TASK_COMPLETED);
    conflict_keep_request(repo->project, *task);
    remove_branch(repo, *task);
    json_each(json_peek(*task, "context.children"), child)
        if (task_is_subtask(child) && states[task_state(child)].finished)
            remove_branch(repo, child);
}

/* We may have been killed between a landing and its record; or a child has landed for it. */
static bool check_history(Repo *repo, jv *task, const char *target, GError **error)
{
    /* Unlike `base`, this stays where it is when the branch takes in the target. */
    if (!json_has(*task, "landing.since")) {
        const char *start = json_str(*task, json_has(*task, "revert") ? "revert" : "base");
        g_autofree char *since =
            *start ? g_strdup(start) : combine_origin(repo, *task, target, nullptr);
        json_set_str(task, "landing.since", since ? since : target);
    }
    auto_jv history = history_read(repo, json_str(*task, "landing.since"), target, error);
    const char *commit = history_commit_of(history, task_id(*task));
    if (!commit)
        return json_ok(history);
    if (!durable_branch(repo,
                        task_is_subtask(*task) ? json_str(*task, "subtask.branch")
                                               : repo_target_name(repo),
                        error))
        return false;
    admit_complete(repo, task, commit);
    return true;
}

static bool check_children(Repo *repo, jv *task, const char *target, GError **error)
{
    if (task_state(*task) != TASK_CONFLICT)
        return true;
    auto_jv children = jv_copy(json_peek(*task, "context.children"));
    g_autofree char *files = json_join(*task, "conflict_files", ", ");
    task_move(task, TASK_MERGING);
    json_each(children, child) {
        if (!json_is(*task, "landing.resolution", task_id(child)))
            continue;
        if (task_state(child) != TASK_COMPLETED)
            return fail(error, "the conflict in %s was not resolved: %s %s%s", files,
                        task_id(child),
                        task_state(child) == TASK_FAILED ? "failed: " : "was cancelled",
                        json_str(child, "error"));
        if (repo_contains(repo, target, json_str(child, "commit")))
            admit_complete(repo, task, json_str(child, "commit"));
    }
    return true;
}

static bool check_parent(Repo *, jv *task, const char *, GError **)
{
    jv parent = json_peek(*task, "context.parent");
    if (json_has(*task, "resolves") && json_has(parent, "") &&
        (task_state(parent) != TASK_CONFLICT ||
         !json_is(parent, "landing.resolution", task_id(*task)))) {
        json_set_printf(task, "error", "%s no longer waits for this", task_id(parent));
        task_move(task, TASK_CANCELLED);
    }
    return true;
}

/* An undo is a task like any other, which grew from the commit and takes all of it back. Whoever
 * asked for it has approved just that. */
static bool build_revert(Repo *repo, jv *task, const char *, GError **error)
{
    if (!json_has(*task, "revert") || json_has(*task, "head"))
        return true;
    g_autoptr(git_commit) landed = repo_commit(repo, json_str(*task, "revert"), error);
    if (!landed)
        return false;
    g_autofree char *base = repo_hex(git_commit_id(landed));
    g_autofree char *parent = g_strconcat(base, "^", nullptr);
    auto_jv trailers = message_read(git_commit_message(landed));
    if (json_has(*task, "undoes") && !json_lists(trailers, "tasks", json_str(*task, "undoes")))
        return fail(error, "nothing to undo: %s made no commit of its own",
                    json_str(*task, "undoes"));

    g_autofree char *tree = repo_tree_id(repo, parent, error);
    g_autofree char *head =
        tree ? combine_commit(repo, tree, (Sides){.ours = base}, "Revert\n", false, error)
             : nullptr;
    if (!head)
        return false;
    json_set_str(task, "base", base);
    json_set_str(task, "head", head);
    if (!json_bool(*task, "requires_approval")) {
        json_set_str(task, "approval.commit", head);
        json_set_str(task, "approval.by", "overseer undo");
        json_set_time(task, "approval.at", time_now());
    }
    return true;
}

static bool check_evidence(Repo *repo, jv *task, const char *, GError **error)
{
    const char *head = json_str(*task, "head");
    g_autofree char *branch = repo_branch(repo, json_str(*task, "branch"));
    g_autofree char *commit = repo_resolve(repo, head, nullptr);
    if (!branch && !commit)
        return fail(error, "nothing to land: its branch '%s' is gone", json_str(*task, "branch"));
    /* Whoever added to the branch meant that to land too, and nothing has judged it. */
    if (g_strcmp0(branch ? branch : commit, head) != 0) {
        task_move(task, TASK_TESTING);
        return repo_locate_task(repo, task, error);
    }
    bool passed = json_is(*task, "verdict.commit", head) && json_bool(*task, "verdict.passed");
    if (!passed && !task_is_approved(*task))
        task_move(task, TASK_TESTING);
    else if (!json_has(*task, "resolves") && combine_has_tree(repo, head, json_str(*task, "base")))
        return fail(error, "nothing to land: no file has changed");
    return true;
}

static bool check_resolution(Repo *repo, jv *task, const char *target, GError **error)
{
    if (!json_has(*task, "resolves"))
        return true;
    g_autofree char *marked = confidence_markers(repo, *task);
    if (*marked) {
        g_autofree char *feedback = g_strdup_printf("Conflict markers are left in %s.", marked);
        verdict_send_back(task, feedback);
        return true;
    }
    /* A pull request flags the doubts, and is approved in its turn. */
    bool flagged =
        json_bool(repo->project->config, "github.pull_requests") && !task_is_subtask(*task);
    if ((flagged || task_is_approved(*task)) &&
        json_is(*task, "landing.doubted", json_str(*task, "head"))) {
        /* That releases it from the other side's tests. */
        json_set(task, "landing.since", jv_copy(json_peek(*task, "resolves.ours")));
        return true;
    }

    g_autofree char *doubts = confidence_doubts(repo, *task, error);
    if (doubts && *doubts) {
        g_autofree char *reason = g_strconcat("the resolution is in doubt: ", doubts, nullptr);
        json_set(task, "landing.doubted", jv_copy(json_peek(*task, "head")));
        if (flagged) {
            json_set_str(task, "pull.doubts", doubts);
            return check_resolution(repo, task, target, error);
        }
        json_del(task, "approval");
        gate_hold(task, reason);
    }
    return doubts != nullptr;
}

static bool check_gates(Repo *, jv *task, const char *, GError **)
{
    if (!gate_open_next(task, BEFORE_LANDING) && task_needs_approval(*task))
        gate_hold(task, "it needs approval as it is now");
    return true;
}

bool admit(Repo *repo, jv *task, const char *target, GError **error)
{
    static bool (*const checks[])(Repo *, jv *, const char *, GError **) = {
        check_history,  check_children,   check_parent, build_revert,
        check_evidence, check_resolution, check_gates,
    };
    repo_note_reader(repo, *task);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        if (!checks[i](repo, task, target, error))
            return false;
        if (task_state(*task) != TASK_MERGING && task_state(*task) != TASK_CONFLICT)
            break;
    }
    return true;
}
