/* A job: the steps by which an action is carried out. */
#include "fleet/job.h"

#include "base/file.h"
#include "base/pulse.h"
#include "fleet/trial.h"
#include "merge/checkout.h"
#include "merge/combine.h"
#include "merge/remote.h"
#include "task/event.h"

constexpr int PUSH_SECS = 600;

static void tell(Job *job, const char *name, const char *step, const char *status,
                 const char *detail)
{
    auto_jv line =
        JV_OBJECT(jv_string("name"), jv_string(name), jv_string("step"), jv_string(step));
    json_set_str(&line, "status", job->dry_run && g_str_equal(status, "done") ? "planned" : status);
    json_set_str(&line, "detail", detail);
    job->has_acted |= json_is(line, "status", "done") || json_is(line, "status", "already");
    job->tell(line, job->data);
}

bool job_step(Job *job, const Member *member, const char *step, const char *status,
              const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *detail = g_strdup_vprintf(format, args);
    va_end(args);
    tell(job, member->name, step, status, detail);
    if (job->dry_run || !g_str_equal(status, "done") || !project_prepare(member->project, nullptr))
        return true;
    auto_jv event = event_new(EVENT_INFO, job->task, "step", detail);
    json_set_str(&event, "step", step);
    event_write(member->project, event);
    return true;
}

bool job_fail(Job *job, const char *name, const char *step, GError **error)
{
    tell(job, name, step, "failed", (*error)->message);
    return false;
}

bool job_test(Job *job, const Member *member, const char *commit, jv pins, GError **error)
{
    const char *command = member_test_command(member);
    if (job->dry_run && *command)
        return job_step(job, member, "test", "done", "`%s`", command);
    auto_jv trial = trial_run(member, commit, pins, false, error);
    if (json_is(trial, "status", "passed"))
        return job_step(job, member, "test", "done", "`%s` passed at %.12s", command, commit);
    if (json_is(trial, "status", "missing"))
        return job_step(job, member, "test", "skipped", "it has no tests");
    if (json_ok(trial))
        fail(error, "%s%s%s", json_str(trial, "detail"), *json_str(trial, "output") ? ":\n" : "",
             json_str(trial, "output"));
    return job_fail(job, member->name, "test", error);
}

static bool test_dependents(Job *job, const Member *member, const char *before, const char *commit,
                            GError **error)
{
    if (!job->dependents && !json_bool(member->project->config, "fleet.gate_dependents"))
        return true;
    auto_jv trials = job->dry_run ? jv_array() : trial_dependents(member, before, commit, error);
    g_autofree char *breakage = trial_breakage(trials);
    if (!json_ok(trials) || (*breakage && !fail(error, "%s", breakage)))
        return job_fail(job, member->name, "dependents", error);
    return job_step(job, member, "dependents", "done", "%s",
                    job->dry_run ? "their tests" : "it breaks none of them");
}

char *job_merged_tree(Repo *repo, const char *ours, const char *theirs, GError **error)
{
    g_autofree char *base = repo_fork_point(repo, ours, theirs, error);
    auto_jv conflicts = jv_array();
    g_autofree char *tree =
        base ? combine_trees(repo, (Sides){base, ours, theirs}, &conflicts, error) : nullptr;
    g_autofree char *files = json_join(conflicts, "", ", ");
    return !tree || (*files && !fail(error, "they conflict in %s", files)) ? nullptr
                                                                           : g_steal_pointer(&tree);
}

/* The member again, with another branch for its target. */
static Member *aim(const Member *member, const char *branch, GError **error)
{
    Member *aimed = member_open(member->fleet, member->name, error);
    if (aimed)
        json_set_str(&aimed->project->config, "git.merge_target", branch);
    return aimed;
}

static bool as_obstacle(GError **error)
{
    if (error_code(*error) == OV_FAILED)
        (*error)->code = OV_BLOCKED;
    return false;
}

/* What the branch is to be moved to from `onto`, if the checkout allows it. */
static char *prepare(Job *job, Repo *repo, const Merge *merge, const char *onto, GError **error)
{
    g_autofree char *tree = job_merged_tree(repo, onto, merge->commit, error);
    g_auto(Checkout) checkout = {};
    if (!tree) {
        fail_within(error, "cannot merge %s into %s", merge->from, merge->into);
        return nullptr;
    }
    if (!(checkout_open(repo, &checkout, error) && checkout_admits(&checkout, onto, tree, error)) &&
        !as_obstacle(error))
        return nullptr;
    if (job->dry_run || (merge->is_ours && repo_contains(repo, merge->commit, onto)))
        return g_strdup(merge->commit);
    return combine_commit(repo, tree, (Sides){onto, onto, merge->commit}, merge->message, true,
                          error);
}

static bool merge_under_lock(Job *job, const Member *member, const Merge *merge, GError **error)
{
    g_autoptr(Member) aimed = aim(member, merge->into, error);
    g_autoptr(Member) judge =
        aimed ? aim(member, merge->is_ours ? merge->from : member_target(member), error) : nullptr;
    g_autofree char *onto = judge ? member_tip(member, merge->into, error) : nullptr;
    if (onto && repo_contains(member->repo, onto, merge->commit))
        return job_step(job, member, merge->step, "already", "%s has all of %s", merge->into,
                        merge->from);
    g_autofree char *result = onto ? prepare(job, aimed->repo, merge, onto, error) : nullptr;
    if (!result)
        return job_fail(job, member->name, merge->step, error);
    if (!job_test(job, judge, result, merge->pins, error) ||
        (!merge->is_ours && !test_dependents(job, member, onto, result, error)))
        return false;
    if (job->dry_run)
        return job_step(job, member, merge->step, "done", "%s into %s", merge->from, merge->into);
    if (!pulse(true, error) ||
        (!checkout_move(aimed->repo, onto, result, error) && !as_obstacle(error)))
        return job_fail(job, member->name, merge->step, error);
    if (!merge->is_ours)
        g_strlcpy(job->merged, result, sizeof job->merged);
    return job_step(job, member, merge->step, "done", "merged %s into %s as %.12s", merge->from,
                    merge->into, result);
}

bool job_merge(Job *job, const Member *member, const Merge *merge, GError **error)
{
    g_autofree char *path = project_path(member->project, "landing.lock");
    auto_fd lock =
        !job->dry_run && project_prepare(member->project, error) ? pulse_lock(path, error) : -1;
    if (!job->dry_run &&
        (lock < 0 || (!checkout_recover(member->repo, error) && !as_obstacle(error))))
        return job_fail(job, member->name, merge->step, error);
    return merge_under_lock(job, member, merge, error);
}

static bool push_tag(Repo *repo, const char *remote, const char *tag, GError **error)
{
    g_autofree char *ref = g_strconcat("refs/tags/", tag, nullptr);
    Process push = {ARGV("-c", "core.hooksPath=/dev/null", "push", "--quiet", "--no-follow-tags",
                         "--recurse-submodules=no", "--", remote, ref),
                    .timeout_secs = PUSH_SECS};
    g_autofree char *output = repo_git(repo, &push, error);
    return output || fail_within(error, "cannot push %s to '%s'", tag, remote);
}

bool job_push(Job *job, const Member *member, const char *branch, const char *tag, GError **error)
{
    if (!job->push && !json_bool(member->project->config, "git.auto_push"))
        return true;
    g_autoptr(Member) aimed = aim(member, branch, error);
    g_autofree char *tip = aimed ? member_tip(member, branch, error) : nullptr;
    if (!tip)
        return job_fail(job, member->name, "push", error);
    g_autofree char *remote = remote_of_target(aimed->repo, nullptr);
    if (!remote)
        return job_step(job, member, "push", "skipped", "it has no remote");
    if (!job->dry_run && !(remote_push(aimed->repo, remote, tip, branch, error) &&
                           (!tag || push_tag(aimed->repo, remote, tag, error))))
        return job_fail(job, member->name, "push", error);
    return job_step(job, member, "push", "done", "%s%s%s to %s", branch, tag ? " and " : "",
                    tag ? tag : "", remote);
}
