/* A task's change, file by file, and commits that hold only a part of it. */
#include "verify/change.h"

#include "verify/paths.h"
#include "verify/pattern.h"

#include <string.h>

enum { MOST_BYTES_READ = 128 << 20 };

bool task_is_resolution(jv task)
{
    return json_has(task, "resolves");
}

bool command_names(const char *text, const char *path)
{
    for (const char *at = text; (at = strstr(at, path)); at++)
        if ((at == text || strchr(" \t\"'/", at[-1])) && strchr(" \t\n\"';&|", at[strlen(path)]))
            return true;
    return false;
}

/* "check.sh" is a test where a test command or the build runs it, and else it is just code. */
static bool is_test(const Change *change, const char *path)
{
    if (path_is(path, PATH_TEST) || !path_is(path, PATH_CHECKER))
        return path_is(path, PATH_TEST);
    bool run = command_names(json_str(change->repo->project->config, "test.command"), path) ||
               command_names(json_str(change->task, "test"), path);
    for (const char *const *build = ARGV("Makefile", "package.json"); *build && !run; build++) {
        g_autoptr(GString) text = repo_read(change->repo, json_str(change->task, "base"), *build);
        run = text && command_names(text->str, path);
    }
    return run;
}

static GString *contents(Change *change, const git_diff_file *side)
{
    g_autoptr(git_blob) blob = nullptr;
    size_t size = repo_size(change->repo, side);
    if (size > REPO_LARGE || (change->bytes += size) > MOST_BYTES_READ || side->mode == 0 ||
        git_blob_lookup(&blob, change->repo->git, &side->id))
        return g_string_new(nullptr);
    return g_string_new_len(git_blob_rawcontent(blob), (gssize)git_blob_rawsize(blob));
}

bool change_is_unread(const Change *change)
{
    return change->bytes > MOST_BYTES_READ;
}

static int take_line(const git_diff_delta *, const git_diff_hunk *, const git_diff_line *line,
                     void *data)
{
    FileChange *file = data;
    bool added = line->origin == GIT_DIFF_LINE_ADDITION;
    if (added || line->origin == GIT_DIFF_LINE_DELETION) {
        Line taken = {g_strchomp(g_strndup(line->content, line->content_len)),
                      added ? line->new_lineno : line->old_lineno};
        g_array_append_val(added ? file->added : file->removed, taken);
    }
    return 0;
}

static void line_clear(void *line)
{
    g_free(((Line *)line)->text);
}

static GArray *lines_new()
{
    GArray *lines = g_array_new(false, false, sizeof(Line));
    g_array_set_clear_func(lines, line_clear);
    return lines;
}

static void read_file(Change *change, const git_diff_delta *delta, FileChange *file)
{
    *file = (FileChange){
        .delta = delta,
        .path = delta->new_file.path,
        .old_path = delta->old_file.path,
        .is_new = delta->status == GIT_DELTA_ADDED,
        .is_gone = delta->status == GIT_DELTA_DELETED,
        .is_test = is_test(change, delta->old_file.path) || is_test(change, delta->new_file.path),
        .old = contents(change, &delta->old_file),
        .new = contents(change, &delta->new_file),
        .removed = lines_new(),
        .added = lines_new(),
    };
    /* As text whatever it holds, for one odd byte must not hide a file from the guards. */
    git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION,
                                .flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_IGNORE_WHITESPACE_EOL};
    git_diff_buffers(file->old->str, file->old->len, nullptr, file->new->str, file->new->len,
                     nullptr, &options, nullptr, nullptr, nullptr, take_line, file);
    if (file->is_test || strstr(file->new->str, RUST_TESTS))
        each_line(file->added, line)
            g_hash_table_add(change->added_to_tests, line->text);
}

Change *change_read(Repo *repo, jv task, const char *commit, GError **error)
{
    git_diff *diff = repo_diff(repo, json_str(task, "base"), commit, error);
    if (!diff)
        return nullptr;
    Change *change = g_new(Change, 1);
    size_t count = git_diff_num_deltas(diff);
    *change = (Change){repo,
                       task,
                       commit,
                       diff,
                       g_new(FileChange, count + 1),
                       count,
                       g_hash_table_new(g_str_hash, g_str_equal),
                       0};
    for (size_t i = 0; i < count; i++)
        read_file(change, git_diff_get_delta(diff, i), &change->files[i]);
    return change;
}

void change_free(Change *change)
{
    each_file(change, file) {
        g_string_free(file->old, true);
        g_string_free(file->new, true);
        g_array_unref(file->removed);
        g_array_unref(file->added);
    }
    g_hash_table_unref(change->added_to_tests);
    g_free(change->files);
    git_diff_free(change->diff);
    g_free(change);
}

bool change_edits_tests(const Change *change)
{
    each_file(change, file)
        if (file->is_test || strstr(file->old->str, RUST_TESTS) ||
            strstr(file->new->str, RUST_TESTS))
            return true;
    return false;
}

bool change_edits_build(const Change *change)
{
    each_file(change, file)
        if (path_is(file->path, PATH_BUILD))
            return true;
    return false;
}

const Line *lines_find(const GArray *lines, const char *pattern)
{
    each_line(lines, line)
        if (pattern_matches(line->text, pattern))
            return line;
    return nullptr;
}

static void put_file(git_index *index, const git_diff_file *from, const git_diff_file *to)
{
    if (from->mode)
        git_index_remove(index, from->path, 0);
    if (to->mode)
        git_index_add(index, &(git_index_entry){.path = to->path, .mode = to->mode, .id = to->id});
}

/* Gives a Rust file its old code and its new tests. */
static void put_inline_tests(git_repository *git, git_index *index, const FileChange *file)
{
    const char *tests = strstr(file->new->str, RUST_TESTS),
               *old = strstr(file->old->str, RUST_TESTS);
    if (!tests || file->is_new)
        return;
    g_autoptr(GString) text = g_string_new_len(file->old->str, old ? old - file->old->str : -1);
    g_string_append(text, tests);
    git_diff_file mixed = file->delta->old_file;
    if (git_blob_create_from_buffer(&mixed.id, git, text->str, text->len) == 0)
        put_file(index, &file->delta->old_file, &mixed);
}

/* A commit on top of `start`, with the change's tests made (`forward`) or unmade, and with `build`
 * its build files too. */
static char *graft_tests(const Change *change, const char *start, bool forward, bool build,
                         GError **error)
{
    git_repository *git = change->repo->git;
    g_autoptr(git_commit) parent = repo_commit(change->repo, start, error);
    if (!parent)
        return nullptr;
    /* A build that was changed may well name the new tests, and could not do without them. */
    bool build_changed = change_edits_build(change);

    g_autoptr(git_tree) old = nullptr, new = nullptr;
    g_autoptr(git_index) index = nullptr;
    bool failed =
        git_commit_tree(&old, parent) || git_index_new(&index) || git_index_read_tree(index, old);
    each_file(change, file) {
        const git_diff_file *before = &file->delta->old_file, *after = &file->delta->new_file;
        bool taken = file->is_test || (build && path_is(file->path, PATH_BUILD));
        if (!failed && taken && (forward || !(file->is_new && build_changed)))
            put_file(index, forward ? before : after, forward ? after : before);
        else if (!failed && forward)
            put_inline_tests(git, index, file);
    }
    g_autoptr(git_signature) author = repo_signature(change->repo, "committer");
    git_oid id;
    if (failed || git_index_write_tree_to(&id, index, git) || git_tree_lookup(&new, git, &id) ||
        git_commit_create_v(&id, git, nullptr, author, author, nullptr, "Part of a change\n", new,
                            1, parent)) {
        fail_git(error, "cannot part the tests from the rest of the change");
        return nullptr;
    }
    return repo_hex(&id);
}

char *change_tests_alone(const Change *change, bool new_build, GError **error)
{
    return graft_tests(change, json_str(change->task, "base"), true, new_build, error);
}

char *change_code_alone(const Change *change, GError **error)
{
    return graft_tests(change, change->commit, false, false, error);
}
