/* A member of a fleet, opened as a project and a repository. */
#include "fleet/member.h"

#include "base/file.h"
#include "github/address.h"
#include "merge/remote.h"
#include "verify/detect.h"

#include <string.h>

static char *first_branch(Repo *repo, const char *const *names)
{
    for (; *names; names++) {
        g_autofree char *tip = repo_branch(repo, *names);
        if (tip)
            return g_strdup(*names);
    }
    return nullptr;
}

static bool is_enrolled(const Member *member)
{
    g_autofree char *path = project_path(member->project, "config.yaml");
    return file_exists(path);
}

static void find_branches(Member *member)
{
    g_autoptr(git_reference) head = nullptr;
    const char *current =
        git_repository_head(&head, member->repo->git) == 0 && git_reference_is_branch(head)
            ? git_reference_shorthand(head)
            : "main";
    member->main =
        first_branch(member->repo, ARGV("main", "master", "trunk", member_target(member)));
    if (!member->main)
        member->main = g_strdup(current);
    if (!json_is(member->entry, "branch_model", "trunk-based"))
        member->development = first_branch(member->repo, ARGV("develop", "development", "dev"));
    if (!is_enrolled(member))
        json_set_str(&member->project->config, "git.merge_target",
                     member->development ? member->development : member->main);
}

static void find_tests(Member *member)
{
    jv *config = &member->project->config;
    const char *own = json_str(member->entry, "test_command");
    if (*own)
        json_set_str(config, "test.command", own);
    if (*own && is_enrolled(member))
        return;
    if (!*own && *member_test_command(member))
        return;
    auto_jv found = detect_test_command(member->project);
    if (!*own && json_has(found, "command"))
        json_set_str(config, "test.command", json_str(found, "command"));
    /* A command of the user's own may not need what ours would. Any needs node_modules. */
    bool fits = !*own || json_is(found, "command", own) ||
                g_str_has_prefix(json_str(found, "command"), "npm ");
    if (fits && json_has(found, "setup") && !json_has(*config, "test.setup"))
        json_set_str(config, "test.setup", json_str(found, "setup"));
}

Member *member_open(const Fleet *fleet, const char *name, GError **error)
{
    jv entry = fleet_peek(fleet, name);
    g_autoptr(Member) member = g_new(Member, 1);
    *member = (Member){fleet, json_str(entry, "name"), .entry = entry};
    auto_jv known = fleet_select(fleet, ARGV(name), error);
    if (!json_ok(known) ||
        (json_has(entry, "error") && !fail(error, "%s", json_str(entry, "error"))))
        return nullptr;

    g_autoptr(GError) cause = nullptr;
    if (!(member->project = project_open_at(json_str(entry, "path"), &cause)) ||
        !(member->repo = repo_open(member->project, &cause))) {
        fail(error, "%s", cause->message);
        fleet_blame(fleet, error, "projects.%s.path", name);
        return nullptr;
    }
    find_branches(member);
    find_tests(member);
    return g_steal_pointer(&member);
}

void member_free(Member *member)
{
    g_clear_pointer(&member->repo, repo_free);
    g_clear_pointer(&member->project, project_free);
    g_free(member->main);
    g_free(member->development);
    g_free(member);
}

const char *member_target(const Member *member)
{
    return json_str(member->project->config, "git.merge_target");
}

const char *member_test_command(const Member *member)
{
    return json_str(member->project->config, "test.command");
}

const char *member_remote(jv entry, const Project *project)
{
    const char *listed = json_str(entry, "remote");
    if (!*listed || json_has(project->config, "github.repo"))
        return nullptr;
    g_autoptr(Repo) repo = repo_open(project, nullptr);
    g_autofree char *address = repo ? remote_address(repo) : nullptr;
    g_autofree char *known = address_repo(address ?: "");
    return g_strcmp0(listed, known) == 0 ? nullptr : listed;
}

char *member_tip(const Member *member, const char *branch, GError **error)
{
    char *tip = repo_branch(member->repo, branch);
    if (!tip)
        fail(error, "%s has no branch '%s'", member->name, branch);
    return tip;
}

bool member_has_merged(const Member *member, const char *commit)
{
    for (const char *const *branch = ARGV(member->main, member->development); *branch; branch++) {
        g_autofree char *tip = repo_branch(member->repo, *branch);
        if (tip && repo_contains(member->repo, tip, commit))
            return true;
    }
    return false;
}

bool member_keeps(const Member *member, const char *branch)
{
    return g_regex_match_simple("(^|/)task-[0-9a-z]{8}(-|$)", branch, G_REGEX_RAW, 0) ||
           g_strv_contains(ARGV("main", "master", "develop", "gh-pages", member_target(member),
                                member->main, member->development),
                           branch) ||
           !repo_branch_is_free(member->repo, branch, nullptr);
}

/* The first line vouches for the rest, so that a file which anyone has edited is left alone. */
static char *sealed(const char *keys)
{
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, keys, -1);
    return g_strdup_printf("# This follows overlord.yml until you edit it (%.8s).\n%s", sum, keys);
}

static bool follows_fleet(const char *text)
{
    const char *end = strchr(text, '\n');
    g_autofree char *untouched = end ? sealed(end + 1) : nullptr;
    return g_strcmp0(text, untouched) == 0;
}

bool member_enrol(const Member *member, GError **error)
{
    g_autofree char *path = project_path(member->project, "config.yaml");
    g_autoptr(GString) old = file_read(path, MIB, nullptr);
    if (is_enrolled(member) && !(old && follows_fleet(old->str)))
        return true;
    auto_jv config = jv_object();
    for (const char *const *key = ARGV("git.merge_target", "test.command", "test.setup"); *key;
         key++)
        if (json_has(member->project->config, *key))
            json_set_str(&config, *key, json_str(member->project->config, *key));
    json_update(&config, member->fleet->inherited);
    g_autofree char *keys = yaml_write(config);
    g_autofree char *body =
        g_strconcat("# Every key, with its default, is in overseer-config(5).\n", keys, nullptr);
    g_autofree char *text = sealed(body);
    return (old && g_str_equal(old->str, text)) ||
           (project_prepare(member->project, error) && file_write(path, text, -1, error));
}
