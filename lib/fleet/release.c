/* A release: test, merge and tag a project, then update and test each dependent in order. */
#include "fleet/release.h"

#include "base/file.h"
#include "fleet/graph.h"
#include "fleet/update.h"
#include "fleet/version.h"

#include <string.h>

#define TAG_TRAILER "Overseer-Release: "

constexpr int SIGNING_SECS = 120;
constexpr int NOTE_SECS = 10;

/* The commit of the tag, or nullptr. */
static char *tagged(const Member *member, const char *version)
{
    g_autofree char *ref = g_strconcat("refs/tags/", version, nullptr);
    return repo_resolve(member->repo, ref, nullptr);
}

static bool is_our_tag(const Member *member, const char *version)
{
    g_autofree char *ref = g_strconcat("refs/tags/", version, nullptr);
    g_autoptr(git_object) tag = nullptr;
    return git_revparse_single(&tag, member->repo->git, ref) == 0 &&
           git_object_type(tag) == GIT_OBJECT_TAG &&
           strstr(git_tag_message((git_tag *)tag) ?: "", TAG_TRAILER);
}

static bool make_tag(Job *job, const Member *member, const char *version, const char *commit,
                     GError **error)
{
    if (job->dry_run)
        return job_step(job, member, "tag", "done", "%s on %s", version, member->main);
    g_autoptr(git_signature) who = repo_signature(member->repo, "committer");
    g_autofree char *name = g_strconcat("user.name=", who->name, nullptr);
    g_autofree char *mail = g_strconcat("user.email=", who->email, nullptr);
    g_autofree char *message =
        g_strdup_printf("Release %s\n\n" TAG_TRAILER "%s", version, member->name);
    bool sign = repo_signs(member->repo, "tag.gpgSign");
    Process tag = {ARGV("-c", name, "-c", mail, "tag", sign ? "--sign" : "--annotate", "--message",
                        message, version, commit),
                   .timeout_secs = SIGNING_SECS};
    g_autofree char *output = repo_git(member->repo, &tag, error);
    return output ? job_step(job, member, "tag", "done", "tagged %.12s as %s", commit, version)
                  : job_fail(job, member->name, "tag", error);
}

/* Gives the commit that has the tag, or would have. */
static char *publish(Job *job, const Member *member, const char *version, const char *commit,
                     GError **error)
{
    g_autofree char *old = tagged(member, version);
    if (old && !is_our_tag(member, version) && !repo_contains(member->repo, old, commit)) {
        fail(error, "the tag %s exists, at %.12s, and lacks later work (choose another version)",
             version, old);
        job_fail(job, member->name, "tag", error);
        return nullptr;
    }
    if (old) {
        job_step(job, member, "tag", "already", "%s is at %.12s%s", version, old,
                 repo_contains(member->repo, old, commit) ? ""
                                                          : "; later work needs a new version");
        return g_steal_pointer(&old);
    }

    g_autofree char *tip = repo_branch(member->repo, member->main);
    bool merges = member->development && !(tip && repo_contains(member->repo, tip, commit));
    g_autofree char *message = g_strdup_printf("Release %s\n", version);
    Merge merge = {"merge", member->development, commit, member->main, message, .pins = jv_null()};
    g_autofree char *released = g_strdup(member->development && tip ? tip : commit);
    if (merges ? !job_merge(job, member, &merge, error)
               : !job_test(job, member, released, jv_null(), error))
        return nullptr;
    if (merges && !job->dry_run) {
        g_free(released);
        released = g_strdup(job->merged);
    }
    return make_tag(job, member, version, released, error) ? g_steal_pointer(&released) : nullptr;
}

/* The one of the projects that this one uses which is among `failed`, or nullptr. */
static const char *held_back_by(const Fleet *fleet, const char *name, jv failed)
{
    json_each(failed, other)
        if (json_lists(fleet_peek(fleet, name), "depends_on", json_str(other, "")))
            return json_str(other, "");
    return nullptr;
}

/* Fails as the first dependent does that fails. */
static bool update_all(Job *job, const Release *release, jv dependents, GError **error)
{
    const Fleet *fleet = release->member->fleet;
    auto_jv failed = jv_array();
    g_autoptr(GError) first = nullptr;
    json_each(dependents, item) {
        const char *name = json_str(item, ""), *blocker = held_back_by(fleet, name, failed);
        g_autoptr(GError) cause = nullptr;
        g_autoptr(Member) dependent = member_open(fleet, name, &cause);
        if (!dependent)
            job_fail(job, name, "update", &cause);
        else if (blocker)
            job_step(job, dependent, "update", "skipped", "it waits for %s", blocker);
        else if (update_run(job, dependent, release, &cause))
            continue;
        json_append(&failed, "", jv_copy(item));
        if (cause && !first && !fail_within(&cause, "%s", name))
            first = g_steal_pointer(&cause);
        if (first && error_code(first) == OV_STOPPED)
            break;
    }
    if (first)
        g_propagate_error(error, g_steal_pointer(&first));
    return !json_len(failed, "");
}

/* A note that cannot be kept undoes no release. */
static void remember(const Release *release)
{
    g_autofree char *program = path_of_program("ov-memory");
    g_autofree char *note = g_strdup_printf("Released %s %s at %.12s", release->member->name,
                                            release->version, release->commit);
    Process add = {ARGV(program, "add", "--category", "release", "--", note),
                   release->member->project->root, .timeout_secs = NOTE_SECS};
    g_free(process_output(&add, nullptr));
}

bool release_run(Job *job, const Member *member, const char *version, const char *commit,
                 GError **error)
{
    auto_jv dependents = version_check(version, error)
                             ? graph_beyond(member->fleet, member->name, DOWNSTREAM, error)
                             : jv_invalid();
    g_autofree char *earlier = tagged(member, version);
    g_autofree char *released =
        json_ok(dependents) ? publish(job, member, version, commit, error) : nullptr;
    if (!released)
        return false;
    Release release = {member, version, released};
    if (!earlier && !job->dry_run)
        remember(&release);
    return job_push(job, member, member->main, version, error) &&
           update_all(job, &release, dependents, error);
}
