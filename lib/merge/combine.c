/* Merges and commits, made among the repository's objects with no checkout. */
#include "merge/combine.h"

#include <string.h>
#include <sys/stat.h>

constexpr int SIGNING_SECS = 60;
enum { BASE, OURS, THEIRS, SIDES };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index_conflict_iterator, git_index_conflict_iterator_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(git_merge_file_result, git_merge_file_result_free)

char *combine_origin(Repo *repo, jv task, const char *tip, GError **error)
{
    /* A resolution begins at the conflicted merge, and brings all that this added to the target. */
    bool seeded =
        json_has(task, "resolves") && json_is(task, "resolves.seed", json_str(task, "base"));
    const char *head = json_str(task, "head");
    g_autofree char *base =
        repo_resolve(repo, json_str(task, seeded ? "resolves.ours" : "base"), nullptr);
    if (base && repo_contains(repo, head, base) && !repo_contains(repo, tip, base))
        return g_steal_pointer(&base);
    return repo_fork_point(repo, tip, head, error);
}

/* Puts the blob of a conflict's three sides, between markers, in `entry`. A side that has no such
 * file is empty. What is not text is left as it is. */
static bool mark_conflict(Repo *repo, const git_index_entry *sides[SIDES], git_index_entry *entry)
{
    static const char *const labels[] = {"base", "ours", "theirs"};
    g_autoptr(GPtrArray) blobs = g_ptr_array_new_with_free_func((GDestroyNotify)git_blob_free);
    git_merge_file_input inputs[SIDES];
    for (int i = 0; i < SIDES; i++) {
        inputs[i] = (git_merge_file_input){GIT_MERGE_FILE_INPUT_VERSION, "", 0, labels[i], 0};
        git_blob *blob;
        if (!sides[i])
            continue;
        if (!S_ISREG(sides[i]->mode))
            return true;
        if (git_blob_lookup(&blob, repo->git, &sides[i]->id) < 0)
            return false;
        g_ptr_array_add(blobs, blob);
        inputs[i].ptr = git_blob_rawcontent(blob);
        inputs[i].size = git_blob_rawsize(blob);
        if (git_blob_is_binary(blob) ||
            g_strstr_len(inputs[i].ptr, MIN(inputs[i].size, 64), "https://git-lfs."))
            return true;
    }

    git_merge_file_options options = {GIT_MERGE_FILE_OPTIONS_VERSION,
                                      .flags = GIT_MERGE_FILE_STYLE_DIFF3};
    g_auto(git_merge_file_result) marked = {};
    if (git_merge_file(&marked, &inputs[BASE], &inputs[OURS], &inputs[THEIRS], &options) < 0)
        return false;
    /* A rename puts the sides under different names, and each then merges with nothing. */
    return marked.automergeable ||
           git_blob_create_from_buffer(&entry->id, repo->git, marked.ptr, marked.len) == 0;
}

static bool mark_conflicts(Repo *repo, git_index *index, jv *conflicts)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(git_index_entry));
    g_autoptr(GStringChunk) paths = g_string_chunk_new(256);
    g_autoptr(git_index_conflict_iterator) iterator = nullptr;
    if (git_index_conflict_iterator_new(&iterator, index) < 0)
        return false;
    const git_index_entry *sides[SIDES];
    while (git_index_conflict_next(&sides[BASE], &sides[OURS], &sides[THEIRS], iterator) == 0) {
        const git_index_entry *kept = sides[OURS] ? sides[OURS] : sides[THEIRS];
        if (!kept)
            continue;
        git_index_entry entry = {
            .path = g_string_chunk_insert(paths, kept->path), .mode = kept->mode, .id = kept->id};
        if (!mark_conflict(repo, sides, &entry))
            return false;
        g_array_append_val(entries, entry);
        json_append(conflicts, "", jv_string(entry.path));
    }

    bool marked = git_index_conflict_cleanup(index) == 0;
    for (guint i = 0; marked && i < entries->len; i++)
        marked = git_index_add(index, &g_array_index(entries, git_index_entry, i)) == 0;
    return marked;
}

char *combine_trees(Repo *repo, Sides sides, jv *conflicts, GError **error)
{
    g_autoptr(git_tree) base = repo_tree(repo, sides.base, error);
    g_autoptr(git_tree) ours = base ? repo_tree(repo, sides.ours, error) : nullptr;
    g_autoptr(git_tree) theirs = ours ? repo_tree(repo, sides.theirs, error) : nullptr;
    if (!theirs)
        return nullptr;
    if (git_oid_equal(git_tree_id(base), git_tree_id(ours)))
        return repo_hex(git_tree_id(theirs));

    g_autoptr(git_index) index = nullptr;
    git_oid tree;
    if (git_merge_trees(&index, repo->git, base, ours, theirs, nullptr) == 0 &&
        mark_conflicts(repo, index, conflicts) &&
        git_index_write_tree_to(&tree, index, repo->git) == 0)
        return repo_hex(&tree);
    fail_git(error, "cannot merge %.12s into %.12s", sides.theirs, sides.ours);
    return nullptr;
}

int combine_count_markers(const GString *text)
{
    int count = 0;
    for (const char *line = text ? text->str : nullptr; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        count += strspn(line, "<") == 7 || strspn(line, "|") == 7 || strspn(line, ">") == 7;
    }
    return count;
}

/* Only git knows the ways to sign. Where it has no identity, as under cron, it gets ours. */
static char *commit_signed(Repo *repo, const char *tree, Sides parents, const char *message,
                           GError **error)
{
    g_autoptr(git_signature) who = repo_signature(repo, "committer");
    g_autofree char *name = g_strconcat("user.name=", who->name, nullptr);
    g_autofree char *email = g_strconcat("user.email=", who->email, nullptr);
    Process git = {
        .argv = ARGV("-c", name, "-c", email, "-c", "i18n.commitEncoding=UTF-8", "commit-tree",
                     "--gpg-sign", tree, "-p", parents.ours, parents.theirs ? "-p" : nullptr,
                     parents.theirs),
        .input = message,
        .timeout_secs = SIGNING_SECS,
    };
    char *commit = repo_git(repo, &git, error);
    if (!commit)
        fail_within(error, "cannot sign the commit");
    return commit;
}

static char *commit_unsigned(Repo *repo, const char *tree, Sides parents, const char *message,
                             GError **error)
{
    g_autoptr(git_signature) author = repo_signature(repo, "author");
    g_autoptr(git_signature) committer = repo_signature(repo, "committer");
    g_autoptr(git_tree) files = nullptr;
    g_autoptr(git_commit) first = nullptr, second = nullptr;
    if (!(files = repo_tree(repo, tree, error)) ||
        !(first = repo_commit(repo, parents.ours, error)) ||
        (parents.theirs && !(second = repo_commit(repo, parents.theirs, error))))
        return nullptr;
    git_oid id;
    if (git_commit_create_v(&id, repo->git, nullptr, author, committer, nullptr, message, files,
                            second ? 2 : 1, first, second) == 0)
        return repo_hex(&id);
    fail_git(error, "cannot make the commit");
    return nullptr;
}

char *combine_commit(Repo *repo, const char *tree, Sides sides, const char *message, bool is_final,
                     GError **error)
{
    if (sides.theirs &&
        (g_str_equal(sides.theirs, sides.ours) || !repo_contains(repo, sides.ours, sides.base)))
        sides.theirs = nullptr;
    bool sign = is_final && repo_signs(repo, "commit.gpgSign");
    return (sign ? commit_signed : commit_unsigned)(repo, tree, sides, message, error);
}

bool combine_has_tree(Repo *repo, const char *commit, const char *tree)
{
    g_autofree char *one = repo_tree_id(repo, commit, nullptr),
                    *other = repo_tree_id(repo, tree, nullptr);
    return one && g_strcmp0(one, other) == 0;
}
