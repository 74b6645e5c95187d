/* A member's tests, run in the sandbox with the projects that it depends on in view. */
#include "fleet/trial.h"

#include "base/file.h"
#include "base/time.h"
#include "fleet/graph.h"
#include "verify/feedback.h"
#include "verify/setup.h"
#include "verify/suite.h"

#include <string.h>

/* What has to stay while the tests run. */
typedef struct {
    Member *member;
    Tree *tree;
} Upstream;

static void upstream_clear(Upstream *upstream)
{
    g_clear_pointer(&upstream->tree, tree_release);
    g_clear_pointer(&upstream->member, member_free);
}

/* Where the relative path from `root` to `other` leads in the sandbox, whose tree lies in "/".
 * nullptr if that is inside the tree, or would hide something of the system. */
static const char *relative_place(const char *root, const char *other)
{
    size_t shared = 0;
    for (size_t i = 0; root[i] && root[i] == other[i]; i++)
        shared = root[i] == '/' ? i : shared;
    const char *place = other + shared;
    g_autofree char *top = g_strndup(place, 1 + strcspn(place + 1, "/"));
    return file_exists(top) ? nullptr : place;
}

static bool is_below(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

static void show_upstream(Project *project, const Upstream *upstream)
{
    const char *root = upstream->member->project->root;
    g_autofree char *named = g_strconcat("/upstream/", upstream->member->name, nullptr);
    bool nested = is_below(root, project->root) || is_below(project->root, root);
    jv map = jv_copy(json_peek(project->config, "sandbox.map"));
    for (const char *const *place =
             ARGV(named, nested ? nullptr : root, relative_place(project->root, root));
         *place; place++)
        json_set_member(&map, *place, jv_string(upstream->tree->path));
    json_set(&project->config, "sandbox.map", map);
    /* Runs are cached by all that is under `sandbox`. */
    json_append(&project->config, "sandbox.upstream", jv_string(upstream->tree->commit));
}

static bool gather_upstream(const Member *member, Project *project, jv pins, GArray *held,
                            GError **error)
{
    auto_jv names = graph_beyond(member->fleet, member->name, UPSTREAM, error);
    json_each(names, item) {
        const char *name = json_str(item, ""), *pin = json_str(json_peek_member(pins, name), "");
        g_array_set_size(held, held->len + 1);
        Upstream *upstream = &g_array_index(held, Upstream, held->len - 1);
        Member *other = upstream->member = member_open(member->fleet, name, error);
        g_autofree char *commit = !other ? nullptr
                                  : *pin ? g_strdup(pin)
                                         : member_tip(other, member_target(other), error);
        if (!commit || !project_prepare(other->project, error) ||
            !(upstream->tree = setup_judge_tree(other->repo, commit, error)))
            return fail_within(error, "it depends on %s", name);
        show_upstream(project, upstream);
    }
    return json_ok(names);
}

static jv new_trial(const Member *member, const char *status)
{
    jv trial = JV_OBJECT(jv_string("status"), jv_string(status));
    if (*member_test_command(member))
        json_set_str(&trial, "command", member_test_command(member));
    return trial;
}

static jv trial_of_run(const Member *member, const char *commit, jv run)
{
    jv trial = new_trial(member, run_succeeds(run) ? "passed"
                                 : run_fails(run)  ? "failed"
                                                   : "missing");
    json_set_str(&trial, "commit", commit);
    json_set_time(&trial, "at", time_now());
    if (run_fails(run)) {
        g_autofree char *ending = feedback_ending(run), *output = feedback_failures(run, jv_null());
        json_set_str(&trial, "detail", ending);
        json_set_str(&trial, "output", output);
    }
    return trial;
}

jv trial_run(const Member *member, const char *commit, jv pins, bool afresh, GError **error)
{
    const char *command = member_test_command(member);
    if (!*command)
        return new_trial(member, "missing");
    g_autoptr(GArray) held = g_array_new(false, true, sizeof(Upstream));
    g_array_set_clear_func(held, (GDestroyNotify)upstream_clear);
    Project project = *member->project;
    project.config = jv_copy(project.config);
    bool ready =
        project_prepare(&project, error) && gather_upstream(member, &project, pins, held, error);
    auto_jv config = project.config;
    if (!ready)
        return jv_invalid();

    Repo repo = {&project, .git = member->repo->git};
    g_auto(Runner) runner = {.repo = &repo};
    auto_jv run = runner_recall(&runner, commit, command, nullptr);
    if (json_has(run, "key") && (afresh || !run_is_green(run)))
        runner_forget(&runner, run);
    return json_assign(&run, runner_run(&runner, commit, command, 0, error))
               ? trial_of_run(member, commit, run)
               : jv_invalid();
}

jv trial_of_target(const Member *member, GError **error)
{
    g_autofree char *tip = member_tip(member, member_target(member), error);
    auto_jv trial = tip ? trial_run(member, tip, jv_null(), true, error) : jv_invalid();
    if (!json_has(trial, "commit"))
        return jv_copy(trial);
    g_autofree char *path = project_path(member->project, "health.json"), *text = json_dump(trial);
    return file_write(path, text, -1, error) ? jv_copy(trial) : jv_invalid();
}

jv trial_recall(const Member *member)
{
    const char *command = member_test_command(member);
    g_autofree char *path = project_path(member->project, "health.json");
    g_autofree char *tip = repo_branch(member->repo, member_target(member));
    g_autoptr(GString) text = file_read(path, MIB, nullptr);
    auto_jv trial = text ? json_parse(text->str, (gssize)text->len, nullptr) : jv_invalid();
    if (tip && json_is(trial, "commit", tip) && json_is(trial, "command", command))
        return jv_copy(trial);
    return new_trial(member, *command ? "unknown" : "missing");
}

static jv try_with(const Member *dependent, const char *name, const char *commit, GError **error)
{
    auto_jv pins = JV_OBJECT(jv_string(name), jv_string(commit));
    g_autofree char *tip = member_tip(dependent, member_target(dependent), error);
    return tip ? trial_run(dependent, tip, pins, false, error) : jv_invalid();
}

/* One that cannot be tried counts as broken: nothing shows that it is not. */
static jv try_dependent(const Member *member, const char *name, const char *before,
                        const char *commit, GError **error)
{
    g_autoptr(GError) cause = nullptr;
    g_autoptr(Member) dependent = member_open(member->fleet, name, &cause);
    auto_jv trial = dependent ? try_with(dependent, member->name, commit, &cause) : jv_invalid();
    bool fails = dependent && json_is(trial, "status", "failed");
    auto_jv earlier = fails ? try_with(dependent, member->name, before, &cause) : jv_null();
    if (cause && error_code(cause) == OV_STOPPED) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return jv_invalid();
    }
    jv line =
        JV_OBJECT(jv_string("name"), jv_string(name), jv_string("status"), jv_string("unknown"));
    json_update(&line, trial);
    if (cause)
        json_set_str(&line, "detail", cause->message);
    else if (json_is(earlier, "status", "failed"))
        json_set_printf(&line, "detail", "%s, without the change too", json_str(trial, "detail"));
    json_set_bool(&line, "broken", cause || (fails && !json_is(earlier, "status", "failed")));
    return line;
}

jv trial_dependents(const Member *member, const char *before, const char *commit, GError **error)
{
    auto_jv names = graph_beyond(member->fleet, member->name, DOWNSTREAM, error),
            trials = jv_array();
    json_each(names, name) {
        jv trial = try_dependent(member, json_str(name, ""), before, commit, error);
        if (!json_ok(trial))
            return trial;
        json_append(&trials, "", trial);
    }
    return json_ok(names) ? jv_copy(trials) : jv_invalid();
}

char *trial_breakage(jv trials)
{
    GString *text = g_string_new(nullptr);
    json_each(trials, trial)
        if (json_bool(trial, "broken"))
            g_string_append_printf(text, "%s %s (%s)", text->len ? "," : "it breaks",
                                   json_str(trial, "name"), json_str(trial, "detail"));
    return g_string_free(text, false);
}
