/* ov-fleet merge, release, dependents, propose and proposals. */
#include "commands.h"

#include "fleet/action.h"
#include "fleet/proposal.h"
#include "fleet/propose.h"
#include "fleet/trial.h"

/* A reader who has gone is no reason to leave a release half done. */
static void print_step(jv step, void *)
{
    print_line(step, nullptr);
}

/* Whoever types the command has approved it. */
static bool act_now(const char *type, char **args, GError **error)
{
    g_autoptr(Member) member = open_member(*args, error);
    auto_jv action = member ? action_read(member, type, args + 1, error) : jv_invalid();
    Job job = {fleet_options.dry_run, fleet_options.push, fleet_options.dependents, jv_null(),
               .tell = print_step};
    if (!json_ok(action))
        return false;
    g_autoptr(GError) cause = nullptr;
    if (action_type(type, nullptr)->perform(&job, member, action, &cause))
        return true;
    return fail_as(error, error_code(cause) == OV_BLOCKED ? OV_FAILED : error_code(cause), "%s%s",
                   cause->message,
                   job.has_acted ? "\nOnce that is mended, the same command goes on from there."
                                 : "");
}

bool do_merge(char **args, GError **error)
{
    return act_now("merge", args, error);
}

bool do_release(char **args, GError **error)
{
    return act_now("release", args, error);
}

bool do_dependents(char **args, GError **error)
{
    g_autoptr(Member) member = open_member(*args, error);
    g_autofree char *target = member ? member_tip(member, member_target(member), error) : nullptr;
    g_autofree char *commit =
        target ? repo_resolve(member->repo, args[1] ? args[1] : "HEAD", error) : nullptr;
    /* Of the target itself, the question is what its last commit did. */
    g_autofree char *parent = g_strconcat(target ? target : "", "^", nullptr);
    g_autofree char *earlier = commit && g_str_equal(commit, target)
                                   ? repo_resolve(member->repo, parent, nullptr)
                                   : nullptr;
    auto_jv trials =
        commit ? trial_dependents(member, earlier ? earlier : target, commit, error) : jv_invalid();
    json_each(trials, trial)
        if (!print_line(trial, error))
            return false;
    g_autofree char *breakage = trial_breakage(trials);
    return json_ok(trials) && (!*breakage || fail(error, "%s", breakage));
}

bool do_propose(char **args, GError **error)
{
    g_autoptr(Member) member = open_member(*args, error);
    auto_jv action = member ? action_read(member, args[1], args + 2, error) : jv_invalid();
    if (!member || !json_ok(action))
        return false;
    json_set_bool(&action, "push", fleet_options.push);
    json_set_bool(&action, "dependents", fleet_options.dependents);
    auto_jv task = propose_action(member, action, fleet_options.by, fleet_options.dry_run, error);
    auto_jv line = proposal_describe(member->name, task);
    if (!json_has(task, "rev")) {
        json_set_str(&line, "status", "planned");
        json_del(&line, "id");
        json_del(&line, "expires_at");
    }
    return json_ok(task) && print_line(line, error);
}

static bool print_proposals(const char *name, GError **error)
{
    jv entry = fleet_peek(fleet, name);
    g_autoptr(GError) cause = nullptr;
    g_autoptr(Project) project =
        json_has(entry, "error") ? nullptr : project_open_at(json_str(entry, "path"), &cause);
    auto_jv tasks = project ? proposal_history(project, &cause) : jv_invalid();
    if (!json_ok(tasks)) {
        auto_jv line = JV_OBJECT(jv_string("name"), jv_string(name), jv_string("error"),
                                 jv_string(cause ? cause->message : json_str(entry, "error")));
        return print_line(line, error);
    }
    json_each(tasks, task) {
        auto_jv line = proposal_describe(name, task);
        if (json_has(task, "proposal") && (fleet_options.all || proposal_is_open(task)) &&
            !print_line(line, error))
            return false;
    }
    return true;
}

bool do_proposals(char **args, GError **error)
{
    auto_jv names = open_fleet(args, error);
    json_each(names, name)
        if (!print_proposals(json_str(name, ""), error))
            return false;
    return json_ok(names);
}
