/* Finding the projects in a folder, and guessing what each is. */
#include "fleet/discover.h"

#include "base/file.h"
#include "fleet/manifest.h"
#include "github/address.h"
#include "merge/remote.h"
#include "queue/companion.h"
#include "verify/detect.h"
#include "verify/paths.h"

static const struct {
    const char *role, *files;
} roles[] = {
    {"frontend", "{index.html,public/index.html,{vite,next,nuxt,svelte}.config.*,angular.json}"},
    {"provisioning", "{*.tf,ansible.cfg,playbook*.y*ml,Vagrantfile}"},
    {"platform-deployment", "{{docker-,}compose.y*ml,Chart.yaml,kustomization.yaml}"},
};

static const char *guess_role(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
        g_auto(GStrv) found = path_glob(path, roles[i].files);
        if (*found)
            return roles[i].role;
    }
    return "tooling";
}

static void add_remote(Repo *repo, jv *entry)
{
    g_autofree char *address = remote_address(repo);
    g_autofree char *name = address_repo(address ?: "");
    if (name && g_regex_match_simple(GITHUB_REMOTE, address, G_REGEX_RAW, 0))
        json_set_str(entry, "remote", name);
}

static bool describe(const char *path, jv *entry, GError **error)
{
    json_set_str(entry, "path", path);
    g_autoptr(Project) project = project_open_at(path, error);
    g_autoptr(Repo) repo = project ? repo_open(project, error) : nullptr;
    if (!repo)
        return false;
    g_autofree char *develop = repo_branch(repo, "develop");
    auto_jv tests = detect_test_command(project);
    add_remote(repo, entry);
    json_set_str(entry, "role", guess_role(path));
    json_set_str(entry, "branch_model", develop ? "develop-main" : "trunk-based");
    if (json_has(tests, "command") && !json_has(project->config, "test.command"))
        json_set_str(entry, "test_command", json_str(tests, "command"));
    return true;
}

/* Describes a project, with the `packages` of its manifests. */
static jv survey(const char *path)
{
    g_autoptr(GError) cause = nullptr;
    jv entry = jv_object(),
       packages = describe(path, &entry, &cause) ? manifest_survey(path, &cause) : jv_invalid();
    if (cause)
        json_set_str(&entry, "error", cause->message);
    else
        json_set(&entry, "packages", packages);
    json_set(&entry, "depends_on", jv_array());
    return entry;
}

/* By package, the projects that provide it. */
static jv providers_in(jv surveys)
{
    jv providers = jv_object();
    json_each_member(surveys, name, entry) {
        json_each(json_peek(entry, "packages.provides"), package) {
            jv names = jv_copy(json_peek_member(providers, json_str(package, "")));
            json_append(&names, "", jv_string(name));
            json_set_member(&providers, json_str(package, ""), names);
        }
    }
    return providers;
}

/* Notes each project that it depends on as a key of `used`. */
static jv link_up(const char *name, jv surveyed, jv providers, jv *used)
{
    jv entry = jv_copy(surveyed);
    json_each(json_peek(surveyed, "packages.uses"), package) {
        json_each(json_peek_member(providers, json_str(package, "")), provider) {
            const char *other = json_str(provider, "");
            if (g_str_equal(other, name) || json_lists(entry, "depends_on", other))
                continue;
            json_append(&entry, "depends_on", jv_copy(provider));
            json_set_member(used, other, jv_true());
        }
    }
    json_del(&entry, "packages");
    return entry;
}

jv discover_projects(const char *folder, GError **error)
{
    g_auto(GStrv) names = folder_list(folder);
    auto_jv surveys = jv_object(), projects = jv_object(), used = jv_object();
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, nullptr);
        g_autofree char *git = g_build_filename(path, ".git", nullptr);
        if (g_file_test(git, G_FILE_TEST_IS_DIR)) /* a linked worktree is no project of its own */
            json_set_member(&surveys, *name, survey(path));
    }
    auto_jv providers = providers_in(surveys);
    json_each_member(surveys, name, entry)
        json_set_member(&projects, name, link_up(name, entry, providers, &used));
    json_each_member(used, name, truth) {
        jv entry = jv_copy(json_peek_member(projects, name));
        if (json_is(entry, "role", "tooling"))
            json_set_str(&entry, "role", "shared-library");
        json_set_member(&projects, name, entry);
    }
    if (json_len(projects, ""))
        return jv_copy(projects);
    fail(error, "no git repository lies directly below '%s' (name the folder that holds them)",
         folder);
    return jv_invalid();
}
