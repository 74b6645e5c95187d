/* Git objects on the wire. */
#include "remote/pack.h"

#include <string.h>

enum {
    ID_DIGITS = 2 * sizeof(git_oid),
    HEADER_BYTES = 12,
    FEW_OBJECTS = 100, /* fewer are stored loose, as git itself does */
    PACKING_SECS = 3600,
};

/* A tree's or a tag's id is not that of a commit, nor is a shallow clone's stand-in. */
static bool is_commit(Repo *repo, const char *id)
{
    git_oid oid;
    g_autoptr(git_commit) commit = nullptr;
    return strlen(id) == ID_DIGITS && git_oid_fromstr(&oid, id) == 0 &&
           git_commit_lookup(&commit, repo->git, &oid) == 0 &&
           !git_oid_is_zero(git_commit_tree_id(commit));
}

void pack_note_commits(Repo *repo, const char *text, jv *commits)
{
    for (size_t length; *text; text += MAX(length, 1)) {
        length = strspn(text, "0123456789abcdef");
        g_autofree char *id = length == ID_DIGITS ? g_strndup(text, length) : nullptr;
        if (id && !json_lists(*commits, "", id) && is_commit(repo, id))
            json_append(commits, "", jv_string(id));
    }
}

static guint32 count_objects(const GString *pack)
{
    guint32 count = 0;
    if (pack->len >= HEADER_BYTES)
        memcpy(&count, pack->str + HEADER_BYTES - sizeof count, sizeof count);
    return GUINT32_FROM_BE(count);
}

gint64 pack_send(Wire *wire, Repo *repo, jv wanted, jv held, GError **error)
{
    g_autoptr(GString) revisions = g_string_new(nullptr);
    json_each(wanted, id)
        if (!json_lists(held, "", json_str(id, "")))
            g_string_append_printf(revisions, "%s\n", json_str(id, ""));
    if (!revisions->len)
        return 0;
    json_each(held, id)
        if (is_commit(repo, json_str(id, "")))
            g_string_append_printf(revisions, "^%s\n", json_str(id, ""));

    /* With --shallow, git also leaves out the files of held commits that are no ancestors: those of
     * a task that has landed as another commit. */
    Process git = {ARGV("--git-dir", git_repository_path(repo->git), "pack-objects", "--revs",
                        "--thin", "--shallow", "--delta-base-offset", "--stdout"),
                   .input = revisions->str, .timeout_secs = PACKING_SECS};
    g_auto(Outcome) outcome = {};
    if (!repo_git_run(repo, &git, &outcome, error))
        return -1;
    if (outcome.status) {
        fail_as(error, OV_LATER, "git pack-objects: %s", g_strstrip(outcome.err->str));
        return -1;
    }
    gint64 count = count_objects(outcome.out);
    return !count || wire_send(wire, "pack", jv_null(), outcome.out, error) ? count : -1;
}

bool pack_store(Repo *repo, const GString *pack, bool strict, GError **error)
{
    const char *check = strict ? "--strict" : nullptr;
    const char *const *loose = ARGV("unpack-objects", "-q", check);
    const char *const *packed = ARGV("index-pack", "--stdin", "--fix-thin", check);
    Process git = {count_objects(pack) < FEW_OBJECTS ? loose : packed, .input = pack->str,
                   .input_length = pack->len, .timeout_secs = PACKING_SECS};
    g_autofree char *output = repo_git(repo, &git, error);
    return output != nullptr;
}
