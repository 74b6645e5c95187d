/* The state of a member's repository. Only the checkout is left to git, which alone knows of
 * filters and sparse checkouts; refs and commits are read in this process. */
#include "fleet/scan.h"

#include "base/time.h"

#include <math.h>
#include <string.h>

constexpr int NEWEST_TAGS = 3;
constexpr int STATUS_SECS = 120;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reference_iterator, git_reference_iterator_free)

static void read_status_line(const char *line, jv *scan)
{
    static const char branch[] = "# branch.head ", distance[] = "# branch.ab ";
    if (g_str_has_prefix(line, branch)) {
        json_set_str(scan, "branch", line + strlen(branch));
    } else if (g_str_has_prefix(line, distance)) {
        char *rest;
        json_set_num(scan, "ahead", fabs((double)strtol(line + strlen(distance), &rest, 10)));
        json_set_num(scan, "behind", fabs((double)strtol(rest, nullptr, 10)));
    } else if (*line && *line != '#') {
        json_add(scan, "dirty", 1);
    }
}

void scan_read_status(const char *output, jv *scan)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    json_set_num(scan, "dirty", 0);
    for (char **line = lines; *line; line++)
        read_status_line(*line, scan);
}

/* Of a folder that it cannot read, git only warns; so a warning is an error too. */
static bool scan_checkout(const Member *member, jv *scan, GError **error)
{
    Process status = {ARGV("status", "--porcelain=v2", "--branch", "--untracked-files=normal", "--",
                           ":(exclude).overseer"),
                      .timeout_secs = STATUS_SECS};
    g_auto(Outcome) outcome = {};
    if (!repo_git_run(member->repo, &status, &outcome, error))
        return false;
    if (outcome.status || outcome.err->len)
        return fail(error, "git status: %s",
                    outcome.timed_out ? "it took too long" : g_strstrip(outcome.err->str));
    scan_read_status(outcome.out->str, scan);
    return true;
}

static jv describe_commit(git_commit *commit)
{
    jv described = jv_object();
    json_set_str(&described, "commit", git_oid_tostr_s(git_commit_id(commit)));
    json_set_time(&described, "date", git_commit_time(commit) * SECOND);
    return described;
}

static bool scan_head(const Member *member, jv *scan, GError **error)
{
    if (git_repository_head_unborn(member->repo->git) == 1)
        return true;
    g_autoptr(git_commit) head = repo_commit(member->repo, "HEAD", error);
    if (!head)
        return false;
    json_set(scan, "last_commit", describe_commit(head));
    json_set_str(scan, "last_commit.subject", git_commit_summary(head));
    json_set_str(scan, "last_commit.author", git_commit_author(head)->name);
    return true;
}

typedef struct {
    char *name;
    gint64 time;
} Tag;

static void tag_clear(Tag *tag)
{
    g_free(tag->name);
}

static int newest_first(const void *a, const void *b)
{
    const Tag *one = a, *other = b;
    return one->time == other->time  ? strverscmp(other->name, one->name)
           : one->time < other->time ? 1
                                     : -1;
}

/* Takes a branch into the scan, and a tag into `tags`. A tag need not be of a commit. */
static bool take_ref(git_reference *ref, jv *scan, GArray *tags)
{
    g_autoptr(git_object) peeled = nullptr;
    if (git_reference_peel(&peeled, ref, GIT_OBJECT_COMMIT) < 0)
        return git_reference_is_tag(ref);
    git_commit *commit = (git_commit *)peeled;
    if (git_reference_is_tag(ref)) {
        Tag tag = {g_strdup(git_reference_shorthand(ref)), git_commit_time(commit)};
        g_array_append_val(tags, tag);
        return true;
    }
    auto_jv tip = describe_commit(commit);
    jv branch = JV_OBJECT(jv_string("name"), jv_string(git_reference_shorthand(ref)));
    json_update(&branch, tip);
    json_append(scan, "branches", branch);
    return true;
}

static bool count_unpushed(git_repository *git, jv *scan, GError **error)
{
    g_autoptr(RepoWalk) walk = nullptr;
    int count = 0, status = git_revwalk_new(&walk, git) ||
                            git_revwalk_push_glob(walk, "refs/heads") ||
                            git_revwalk_hide_glob(walk, "refs/remotes");
    for (git_oid id; !status && !(status = git_revwalk_next(&id, walk));)
        count++;
    if (status != GIT_ITEROVER)
        return fail_git(error, "cannot count the unpushed commits");
    json_set_num(scan, "unpushed", count);
    return true;
}

static bool scan_refs(const Member *member, jv *scan, GError **error)
{
    g_autoptr(GArray) tags = g_array_new(false, false, sizeof(Tag));
    g_array_set_clear_func(tags, (GDestroyNotify)tag_clear);
    g_autoptr(git_reference_iterator) refs = nullptr;
    int status = git_reference_iterator_new(&refs, member->repo->git);
    bool has_remote = false;
    json_set(scan, "branches", jv_array());
    while (status == 0) {
        g_autoptr(git_reference) ref = nullptr;
        status = git_reference_next(&ref, refs);
        has_remote |= ref && git_reference_is_remote(ref);
        if (ref && (git_reference_is_branch(ref) || git_reference_is_tag(ref)) &&
            !take_ref(ref, scan, tags))
            return fail_git(error, "cannot read %s", git_reference_name(ref));
    }
    g_array_sort(tags, newest_first);
    json_set(scan, "tags", jv_array());
    for (guint i = 0; i < MIN(tags->len, NEWEST_TAGS); i++)
        json_append(scan, "tags", jv_string(g_array_index(tags, Tag, i).name));
    return (status == GIT_ITEROVER || fail_git(error, "cannot list the refs")) &&
           (!has_remote || count_unpushed(member->repo->git, scan, error));
}

static bool scan_development(const Member *member, jv *scan, GError **error)
{
    if (!member->development)
        return true;
    g_autofree char *early = repo_branch(member->repo, member->main);
    g_autofree char *late = repo_branch(member->repo, member->development);
    git_oid main, development;
    size_t ahead, behind;
    if (!early || !late || git_oid_fromstr(&main, early) || git_oid_fromstr(&development, late) ||
        git_graph_ahead_behind(&ahead, &behind, member->repo->git, &development, &main))
        return fail_git(error, "cannot compare %s with %s", member->development, member->main);
    json_set_num(scan, "unreleased", (double)ahead);
    return true;
}

bool scan_repository(const Member *member, jv *scan, GError **error)
{
    return scan_checkout(member, scan, error) && scan_head(member, scan, error) &&
           scan_refs(member, scan, error) && scan_development(member, scan, error);
}
