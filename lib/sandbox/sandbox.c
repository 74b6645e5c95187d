/* The sandbox: putting its plan together, and running bubblewrap or a container. A later mount
 * covers an earlier one, so the order of make_plan() is the policy. */
#include "sandbox/sandbox.h"

#include "sandbox/container.h"
#include "sandbox/plan.h"

#include <stdlib.h>

#define OWN_TOOLS                                                                                  \
    SANDBOX_TREE "/.venv/bin:" SANDBOX_TREE "/venv/bin:" SANDBOX_TREE "/node_modules/.bin:"

static bool is_contained(const Project *project)
{
    return !json_is(project->config, "sandbox.engine", "bubblewrap");
}

/* In a container, the image stands for the system and the toolchains. */
static bool make_plan(Plan *plan, const Sandbox *sandbox, const Process *asked, GError **error)
{
    jv config = sandbox->project->config;
    bool is_set_up = *json_str(config, "test.setup") || json_len(config, "test.copy");
    char *checkout = realpath(sandbox->project->root, nullptr);
    *plan = (Plan){
        .sandbox = sandbox,
        .home = path_is_within("/", g_get_home_dir()) ? "/home" : g_get_home_dir(),
        .checkout = checkout ? checkout : g_strdup(sandbox->project->root),
        .argv = g_ptr_array_new_with_free_func(g_free),
        .shown = g_ptr_array_new_with_free_func(g_free),
        .env = g_new0(char *, 1),
        .own_tools = sandbox->own_tools && is_set_up ? OWN_TOOLS : "",
    };
    if (is_contained(sandbox->project)) {
        container_plan(plan);
    } else {
        plan_system(plan);
        plan_toolchains(plan);
    }
    if (sandbox->network)
        plan_network(plan);
    plan_checkout_and_grants(plan);
    plan_tree(plan);
    for (const char *const *pair = sandbox->mapped; pair && *pair; pair += 2)
        plan_add(plan, "--ro-bind", pair[0], pair[1]);
    jv map = json_peek(config, "sandbox.map");
    json_each_member(map, place, folder)
        plan_add(plan, "--ro-bind", json_str(folder, ""), place);

    g_auto(GStrv) variables = plan_setting(plan, "sandbox.env");
    plan_set_all(plan, sandbox->variables, true);
    plan_set_all(plan, (const char *const *)variables, true);
    plan_set_all(plan, asked->env, false);
    return limits_read(&plan->limits, sandbox->project, sandbox->tree, error);
}

/* The process that runs `asked` in bubblewrap; `plan` keeps its lists. Variables go by the
 * environment and not by arguments, which other users can see. */
static Process wrap(Plan *plan, const Process *asked)
{
    plan_add(plan, "--remount-ro", "/", "--chdir", asked->folder ? asked->folder : SANDBOX_TREE,
             "--");
    plan_add_all(plan, asked->argv);
    g_ptr_array_add(plan->argv, nullptr);
    g_autofree char *path =
        g_strconcat(plan->own_tools, g_environ_getenv(plan->env, "PATH"), nullptr);
    plan_set(plan, "PATH", path);
    plan->limits.plan = (char **)plan->argv->pdata;

    Process process = *asked;
    process.argv = (const char *const *)plan->argv->pdata;
    process.env = (const char *const *)plan->env;
    process.bare_env = true;
    process.folder = "/";
    process.object = limits_object;
    process.object_data = &plan->limits;
    return process;
}

static bool is_installed(GError **error)
{
    g_autofree char *program = g_find_program_in_path("bwrap");
    return program || fail_as(error, OV_LATER,
                              "nothing runs without a sandbox, and bubblewrap is not installed "
                              "(try: sudo apt install bubblewrap)");
}

bool sandbox_check(const Project *project, GError **error)
{
    Sandbox sandbox = {.project = project, .empty = true};
    g_auto(Plan) plan;
    Process nothing = {.argv = ARGV("/bin/sh", "-c", ":")};
    if (!make_plan(&plan, &sandbox, &nothing, error))
        return false;
    if (is_contained(project))
        return container_check(&plan, error);
    Process probe = wrap(&plan, &nothing);
    g_auto(Outcome) outcome = {};
    if (!is_installed(error) || !process_run(&probe, &outcome, error))
        return false;
    return outcome.status == 0 ||
           fail_as(error, OV_LATER,
                   "nothing runs without a sandbox, and there is none to be had: %s (bubblewrap "
                   "needs user namespaces, which AppArmor denies it on Ubuntu 24.04; `man "
                   "overseer-sandbox` says how to allow them)",
                   g_strstrip(outcome.err->str));
}

bool sandbox_run(const Sandbox *sandbox, const Process *process, Outcome *outcome, GError **error)
{
    g_auto(Plan) plan;
    if (!make_plan(&plan, sandbox, process, error))
        return false;
    if (is_contained(sandbox->project))
        return container_run(&plan, process, outcome, error) &&
               (!container_is_suspect(outcome) || sandbox_check(sandbox->project, error));
    Process confined = wrap(&plan, process);
    /* If bubblewrap itself was killed, that says nothing of the command. */
    if (!is_installed(error) || !process_run(&confined, outcome, error) ||
        (outcome->killed && !process_run(&confined, outcome, error)))
        return false;
    /* The command could have said this itself, so only a second try can tell. */
    const GString *complaint = process->merge_stderr ? outcome->out : outcome->err;
    bool suspect = outcome->status == 1 && g_str_has_prefix(complaint->str, "bwrap: ");
    return !suspect || sandbox_check(sandbox->project, error);
}

pid_t sandbox_start(const Sandbox *sandbox, const Process *process, const int streams[3],
                    GError **error)
{
    g_auto(Plan) plan;
    if (!make_plan(&plan, sandbox, process, error))
        return -1;
    if (is_contained(sandbox->project))
        return container_start(&plan, process, streams, error);
    Process confined = wrap(&plan, process);
    return is_installed(error) ? process_start(&confined, streams, error) : -1;
}
