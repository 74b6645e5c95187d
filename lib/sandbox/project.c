/* The project in the sandbox: the tree and its git folder, the hidden checkout, and grants. */
#include "base/file.h"
#include "sandbox/plan.h"

#include <stdlib.h>
#include <string.h>

/* The objects that a repository borrows from others, as after `git clone --reference`. */
static void show_alternates(Plan *plan, const char *objects)
{
    g_autofree char *path = g_build_filename(objects, "info/alternates", nullptr);
    g_autoptr(GString) text = file_read(path, MIB, nullptr);
    g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_path_is_absolute(*line))
            plan_show(plan, *line);
}

/* The git folder that repo/gitdir.c made, with the objects and refs that it links to. */
static void plan_git(Plan *plan)
{
    const Sandbox *sandbox = plan->sandbox;
    g_autofree char *own = g_strconcat(sandbox->tree, ".git", nullptr);
    g_autofree char *scratch = g_strconcat(sandbox->tree, ".scratch", nullptr);
    g_autofree char *objects = g_build_filename(own, "common/objects", nullptr);
    if (!file_exists(objects))
        return;
    const char *place = SANDBOX_TREE "/.git";
    plan_add(plan, "--ro-bind", objects, "/run/git/objects");
    plan_add(plan, "--bind", sandbox->scratch_git ? scratch : own, place);
    show_alternates(plan, objects);
    for (const char *const *name = ARGV("refs", "packed-refs", "shallow"); *name; name++) {
        g_autofree char *real = g_build_filename(own, "common", *name, nullptr);
        g_autofree char *inside = g_build_filename(place, *name, nullptr);
        if (file_exists(real))
            plan_add(plan, "--ro-bind", real, inside);
    }
    if (!sandbox->scratch_git)
        plan_add(plan, "--remount-ro", place);
}

/* Hides the project's state below `place`, which shows our folder `source`. A folder that is a link
 * is hidden where it leads, as bubblewrap mounts nothing on a link. */
static void hide_state(Plan *plan, const char *source, const char *place)
{
    const Project *project = plan->sandbox->project;
    g_autofree char *named = g_build_filename(project->root, ".overseer", nullptr);
    g_autofree char *state = realpath(named, nullptr);
    const char *const *folders =
        ARGV(named, project->requests, project->tasks, project->workspaces, project->logs);
    for (const char *const *folder = folders; *folder; folder++) {
        g_autofree char *real = realpath(*folder, nullptr);
        if (!real || !path_is_within(real, source) ||
            (folder > folders && state && path_is_within(real, state)))
            continue;
        g_autofree char *inside = g_build_filename(place, real + strlen(source), nullptr);
        if (plan_shows(plan, inside) || !g_str_equal(source, "/"))
            plan_add(plan, "--tmpfs", inside);
    }
}

void plan_tree(Plan *plan)
{
    const Sandbox *sandbox = plan->sandbox;
    if (sandbox->empty) {
        plan_add(plan, "--dir", SANDBOX_TREE);
    } else if (sandbox->tree) {
        plan_add(plan, sandbox->read_only ? "--ro-bind" : "--bind", sandbox->tree, SANDBOX_TREE);
        plan_git(plan);
    } else {
        plan_add(plan, "--ro-bind", plan->checkout, SANDBOX_TREE);
        hide_state(plan, plan->checkout, SANDBOX_TREE);
    }
}

static char *granted_path(const Plan *plan, const char *typed)
{
    return g_str_has_prefix(typed, "~/") ? g_canonicalize_filename(typed + 2, plan->home)
                                         : g_canonicalize_filename(typed, plan->checkout);
}

/* True if one of the paths lies in the checkout. */
static bool grant(Plan *plan, const char *how, const char *const *paths)
{
    bool in_checkout = false;
    for (; paths && *paths; paths++) {
        g_autofree char *path = granted_path(plan, *paths);
        /* Nothing can be mounted on a link that already shows, but its target can. */
        g_autofree char *real = plan_shows(plan, path) ? realpath(path, nullptr) : nullptr;
        plan_add(plan, how, path, real ? real : path);
        in_checkout |= path_is_within(path, plan->checkout);
    }
    return in_checkout;
}

/* Where the checkout was, the tree shows again. So whatever names the checkout (an editable
 * install, a copied virtualenv, PATH) gets the task's code, and not the user's. */
void plan_checkout_and_grants(Plan *plan)
{
    const Sandbox *sandbox = plan->sandbox;
    g_auto(GStrv) readable = plan_setting(plan, "sandbox.read");
    bool taken = grant(plan, "--ro-bind-try", (const char *const *)readable);
    bool visible = plan_shows(plan, plan->checkout);
    for (char **path = readable; *path; path++) {
        g_autofree char *folder = granted_path(plan, *path);
        visible |= path_is_within(plan->checkout, folder);
    }
    hide_state(plan, "/", "/");
    if (!sandbox->tree && !sandbox->empty) {
        plan_add(plan, "--ro-bind", plan->checkout, plan->checkout);
        hide_state(plan, plan->checkout, plan->checkout);
    } else if (visible) {
        plan_add(plan, "--tmpfs", plan->checkout);
    }

    taken |= grant(plan, "--ro-bind-try", sandbox->readable);
    taken |= grant(plan, "--bind-try", sandbox->writable);
    for (const char *const *pair = sandbox->mapped; pair && *pair; pair += 2)
        taken |= path_is_within(pair[1], plan->checkout);
    taken |=
        path_is_within(plan->home, plan->checkout) || path_is_within(plan->checkout, SANDBOX_TREE);
    if (sandbox->tree && !taken)
        plan_add(plan, "--ro-bind", sandbox->tree, plan->checkout);
}
