/* A task's change, file by file, and commits that hold only a part of it. */
#pragma once

#include "repo/repo.h"

typedef struct {
    char *text; /* with no line end */
    int number; /* in its own side of the diff, from 1 */
} Line;

typedef struct {
    const git_diff_delta *delta;
    const char *path, *old_path; /* they differ after a rename */
    bool is_new, is_gone;
    bool is_test;            /* was or is a test, or a script that the tests are run by */
    GString *old, *new;      /* empty on a side that has no such file, or a REPO_LARGE one */
    GArray *removed, *added; /* of Line */
} FileChange;

typedef struct {
    Repo *repo;
    jv task; /* borrowed */
    const char *commit;
    git_diff *diff;
    FileChange *files;
    size_t count;
    GHashTable *added_to_tests; /* the text of each such line */
    size_t bytes;               /* of both sides of all files */
} Change;

/* From the task's `base` to `commit`, which must outlive it. */
Change *change_read(Repo *repo, jv task, const char *commit, GError **error);
void change_free(Change *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Change, change_free)

// NOLINTBEGIN(bugprone-macro-parentheses): these parameters name variables
#define each_file(change, file)                                                                    \
    for (const FileChange *file = (change)->files; file < (change)->files + (change)->count; file++)
#define each_line(lines, line)                                                                     \
    for (const Line *line = (Line *)(void *)(lines)->data,                                         \
                    *line##_end = line ? line + (lines)->len : line;                               \
         line < line##_end; line++)
// NOLINTEND(bugprone-macro-parentheses)

/* The first of `lines` that the pattern matches; nullptr if none does. */
const Line *lines_find(const GArray *lines, const char *pattern);
/* Whether a shell command has `path` as a word, or as the end of a longer path. */
bool command_names(const char *text, const char *path);

/* Whether it is so large that its later files were left empty. */
bool change_is_unread(const Change *change);
bool change_edits_tests(const Change *change);
bool change_edits_build(const Change *change);
/* A commit, on no branch, of the new tests with the old code, and with either build. */
char *change_tests_alone(const Change *change, bool new_build, GError **error);
/* The same of the new code with the old tests. */
char *change_code_alone(const Change *change, GError **error);

/* Whether the task resolves another's conflict, and so starts from a commit that never worked. */
bool task_is_resolution(jv task);
