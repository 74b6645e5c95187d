/* Landing by pull request. A task is stacked alone on the remote's target and tested there, before
 * each push and again before the merge. */
#include "merge/proposal.h"

#include "base/pulse.h"
#include "merge/admit.h"
#include "merge/combine.h"
#include "merge/remote.h"
#include "merge/stack.h"
#include "task/delegate.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/lease.h"

typedef struct {
    Repo *repo;
    jv *task;
    char *remote, *branch;
    char *floor; /* the remote's target */
    char *shown; /* the tip of the remote's branch; nullptr if it has none */
} Proposal;

static void proposal_clear(Proposal *proposal)
{
    g_free(proposal->remote);
    g_free(proposal->branch);
    g_free(proposal->floor);
    g_free(proposal->shown);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Proposal, proposal_clear)

static bool wait_for(Proposal *proposal, const GError *obstacle, GError **error)
{
    if (error_code(obstacle) == OV_STOPPED)
        return fail_as(error, OV_STOPPED, "%s", obstacle->message);
    gate_wait_for_pull(proposal->task, proposal->repo->project->config, obstacle->message);
    return true;
}

static bool fetch_floor(Proposal *proposal, GError **error)
{
    g_clear_pointer(&proposal->floor, g_free);
    return remote_fetch(proposal->repo, proposal->remote, repo_target_name(proposal->repo),
                        &proposal->floor, error) &&
           (proposal->floor || fail(error, "'%s' has no branch '%s': push that first",
                                    proposal->remote, repo_target_name(proposal->repo)));
}

/* Whether the remote's branch has the task's change on some commit of the target, and no more: as
 * when we were killed after a push, or someone has only merged the target in. */
static bool shows_our_work(const Proposal *proposal)
{
    Repo *repo = proposal->repo;
    g_autofree char *fork = repo_fork_point(repo, proposal->shown, proposal->floor, nullptr);
    g_autofree char *origin = fork ? combine_origin(repo, *proposal->task, fork, nullptr) : nullptr;
    auto_jv conflicts = jv_array();
    Sides sides = {origin, fork, json_str(*proposal->task, "head")};
    g_autofree char *tree = origin ? combine_trees(repo, sides, &conflicts, nullptr) : nullptr;
    return tree && combine_has_tree(repo, proposal->shown, tree);
}

/* The task goes on from the remote's branch, with whatever it has done since its last push. */
static char *rebase_on_shown(const Proposal *proposal, GError **error)
{
    Repo *repo = proposal->repo;
    jv task = *proposal->task;
    const char *head = json_str(task, "head"), *base = json_str(task, "base"),
               *shown = proposal->shown;
    g_autofree char *pushed = repo_resolve(repo, json_str(task, "pull.head"), nullptr);
    pushed = pushed ? pushed : combine_origin(repo, task, shown, error);
    auto_jv conflicts = jv_array();
    g_autofree char *tree =
        pushed ? combine_trees(repo, (Sides){pushed, shown, head}, &conflicts, error) : nullptr;
    if (!tree)
        return nullptr;
    if (json_len(conflicts, "")) {
        g_autofree char *files = json_join(conflicts, "", ", ");
        fail(error, "the commits on %s/%s conflict with the task's work, in %s: merge them into %s",
             proposal->remote, proposal->branch, files, json_str(task, "branch"));
        return nullptr;
    }
    if (combine_has_tree(repo, shown, tree))
        return g_strdup(shown);
    bool has_more_target =
        repo_contains(repo, proposal->floor, base) && !repo_contains(repo, shown, base);
    return combine_commit(repo, tree, (Sides){shown, shown, has_more_target ? base : nullptr},
                          "Take in the pull request's commits\n", false, error);
}

static bool take_in_shown(Proposal *proposal, GError **error)
{
    Repo *repo = proposal->repo;
    jv *task = proposal->task;
    const char *branch = json_str(*task, "branch");
    g_autofree char *head = rebase_on_shown(proposal, error), *old = repo_branch(repo, branch);
    g_autofree char *base = head ? repo_fork_point(repo, head, proposal->floor, error) : nullptr;
    if (!base || !repo_branch_is_free(repo, branch, error) ||
        !repo_move_branch(repo, branch, old, head, error))
        return false;
    json_set_str(task, "base", base);
    json_set_str(task, "head", head);
    json_set_str(task, "pull.commit", proposal->shown);
    json_set_str(task, "pull.head", proposal->shown);
    task_move(task, TASK_TESTING);
    event_log(repo->project, EVENT_INFO, *task, "pull-request", "took in %.12s from %s/%s",
              proposal->shown, proposal->remote, proposal->branch);
    return true;
}

/* What the remote's branch is to be at, so that it has the files of `tested`. */
static char *next_commit(const Proposal *proposal, const char *tested, const char *message,
                         GError **error)
{
    Repo *repo = proposal->repo;
    const char *shown = proposal->shown, *floor = proposal->floor;
    if (!shown)
        return g_strdup(tested);
    bool lacks_floor = !repo_contains(repo, shown, floor);
    bool suffices =
        json_is(*proposal->task, "head", shown) || combine_has_tree(repo, shown, tested);
    if (suffices && !(lacks_floor && json_bool(*proposal->task, "pull.behind")))
        return g_strdup(shown);
    g_autofree char *tree = repo_tree_id(repo, tested, error);
    return tree ? combine_commit(repo, tree, (Sides){shown, shown, lacks_floor ? floor : nullptr},
                                 message, true, error)
                : nullptr;
}

static bool push(Proposal *proposal, const char *tested, const char *message, GError **error)
{
    jv *task = proposal->task;
    g_autofree char *commit = next_commit(proposal, tested, message, error);
    if (!commit ||
        (g_strcmp0(commit, proposal->shown) != 0 &&
         !remote_push(proposal->repo, proposal->remote, commit, proposal->branch, error)))
        return false;
    json_set_str(task, "pull.commit", commit);
    json_set(task, "pull.head", jv_copy(json_peek(*task, "head")));
    json_set_bool(task, "pull.due", true);
    json_del(task, "pull.behind");
    return true;
}

static bool hand_to_github(Proposal *proposal, const char *tested, GError **error)
{
    jv *task = proposal->task;
    g_autoptr(git_commit) commit = repo_commit(proposal->repo, tested, error);
    if (!commit || (!gate_pull_is_current(*task) &&
                    !push(proposal, tested, git_commit_message(commit), error)))
        return false;
    json_set_str(task, "pull.message", git_commit_message(commit));
    bool done = delegate(proposal->repo->project, "ov-github", "pull", task, error);
    json_del(task, "pull.message");
    return done && (!json_has(*task, "pull.merged") || fetch_floor(proposal, error));
}

/* The resolution takes over the pull request, and has its gates to pass. */
static void bequeath(jv task, jv *born)
{
    auto_jv all = *born;
    *born = jv_array();
    json_each(all, item) {
        jv child = jv_copy(item), gates = json_peek(task, "gates");
        if (json_is(task, "landing.resolution", task_id(child))) {
            json_set(&child, "pull", jv_copy(json_peek(task, "pull")));
            json_each(gates, gate)
                if (json_bool(gate, "pull"))
                    json_append(&child, "gates", jv_copy(gate));
        }
        json_append(born, "", child);
    }
}

/* Leaves the task in `merging` only with `pull.merged`, or if its claim has ended. */
static bool offer(Proposal *proposal, jv *born, GError **error)
{
    Repo *repo = proposal->repo;
    jv *task = proposal->task;
    g_auto(Stack) stack = stack_new(repo, proposal->floor);
    if (!stack_add(&stack, task, &(Checkout){.repo = repo}, born, error))
        return false;
    if (task_state(*task) == TASK_CONFLICT)
        bequeath(*task, born);
    if (stack.layers->len == 0)
        return true;
    const Layer *layer = stack_layer(&stack, 0);
    if (g_str_equal(layer->top, proposal->floor)) {
        json_set_str(task, "pull.merged", layer->commit);
        return true;
    }

    guint height = 0;
    g_auto(Verdict) blame = {};
    if (!stack_judge(&stack, &height, &blame, error) || !pulse(true, error))
        return false;
    if (!lease_stands(repo->project, *task)) {
        json_set_bool(task, "context.stopped", true);
        return true;
    }
    if (height == 0)
        return stack_send_back(&stack, 0, &blame, error);
    g_autoptr(GError) obstacle = nullptr;
    return hand_to_github(proposal, layer->commit, &obstacle) ||
           wait_for(proposal, obstacle, error);
}

/* Tasks that depend on this one start from our own target, so that has to have it. */
static bool follow_floor(const Proposal *proposal, const char *merged, GError **error)
{
    Repo *repo = proposal->repo;
    g_autofree char *target = repo_target(repo, error);
    if (!target || repo_contains(repo, target, merged))
        return target != nullptr;
    if (!repo_contains(repo, proposal->floor, merged))
        return fail(error, "its pull request was merged as %.12s, which %s/%s lacks", merged,
                    proposal->remote, repo_target_name(proposal->repo));
    if (!repo_contains(repo, proposal->floor, target))
        return fail(error,
                    "its pull request is merged, and your %s has commits that '%s' lacks: pull",
                    repo_target_name(proposal->repo), proposal->remote);
    g_auto(Checkout) checkout = {};
    if (!checkout_open(repo, &checkout, error) ||
        !checkout_admits(&checkout, target, proposal->floor, error) ||
        !checkout_move(repo, target, proposal->floor, error))
        return false;
    remote_note_tip(repo, proposal->floor);
    return true;
}

static bool finish(Proposal *proposal, GError **error)
{
    jv *task = proposal->task;
    g_autofree char *merged = g_strdup(json_str(*task, "pull.merged"));
    g_autoptr(GError) obstacle = nullptr;
    json_set_bool(task, "pull.due", true); /* which keeps it from its gates, if it has to wait */
    if (!follow_floor(proposal, merged, &obstacle))
        return checkout_wait(proposal->repo, task, obstacle, error);
    json_del(task, "pull.due");
    admit_complete(proposal->repo, task, merged);
    remote_forget(proposal->repo, proposal->branch);
    event_log(proposal->repo->project, EVENT_INFO, *task, "landed", "landed on %s as %.12s%s%s",
              repo_target_name(proposal->repo), merged, json_has(*task, "pull.url") ? ", by " : "",
              json_str(*task, "pull.url"));
    return true;
}

bool proposal_advance(Repo *repo, jv *task, jv *born, GError **error)
{
    if (!json_has(*task, "pull.branch"))
        json_set(task, "pull.branch", jv_copy(json_peek(*task, "branch")));
    if (json_has(*task, "issue.number"))
        json_set_num(task, "pull.closes", json_num(*task, "issue.number"));
    g_auto(Proposal) proposal = {repo, task, .branch = g_strdup(json_str(*task, "pull.branch"))};
    if (!*proposal.branch || g_str_equal(proposal.branch, repo_target_name(repo)))
        return fail(error, "a pull request needs a 'branch' of the task's own");

    g_autoptr(GError) obstacle = nullptr;
    if (!(proposal.remote = remote_of_target(repo, &obstacle)) ||
        !fetch_floor(&proposal, &obstacle))
        return wait_for(&proposal, obstacle, error);
    if (json_has(*task, "pull.merged"))
        return finish(&proposal, error);
    if (!remote_fetch(repo, proposal.remote, proposal.branch, &proposal.shown, &obstacle))
        return wait_for(&proposal, obstacle, error);
    if (proposal.shown && !json_is(*task, "pull.commit", proposal.shown)) {
        json_set_bool(task, "pull.due", true);
        if (!repo_contains(repo, json_str(*task, "head"), proposal.shown) &&
            !shows_our_work(&proposal))
            return take_in_shown(&proposal, &obstacle) || wait_for(&proposal, obstacle, error);
    }
    return offer(&proposal, born, error) &&
           (!json_has(*task, "pull.merged") || task_state(*task) != TASK_MERGING ||
            finish(&proposal, error));
}
