/* Guards: reasons, found in the diff itself, why a change that passes should wait for a person. */
#include "verify/guards.h"

#include "base/file.h"
#include "base/text.h"
#include "verify/feedback.h"
#include "verify/intent.h"
#include "verify/paths.h"
#include "verify/pattern.h"
#include "verify/verdict.h"

#include <string.h>

#define KNOWN_SECRET                                                                               \
    "-----BEGIN [A-Z ]*PRIVATE KEY|\\b((AKIA|ASIA)[0-9A-Z]{16}\\b|gh[pousr]_\\w{30}|"              \
    "github_pat_\\w{30}|glpat-[\\w-]{20}|xox[abprs]-[\\w-]{20}|AIza[\\w-]{35}|"                    \
    "(sk|rk)[-_](live_|ant-|proj-)[\\w-]{20}|sk-[A-Za-z0-9]{32}|(hf|npm)_[A-Za-z0-9]{30})"
#define LIKELY_SECRET                                                                              \
    "(?i)(password|passwd|secret|token|api_?key)\\w{0,99}+['\"]?\\s*:?[:=]\\s*['\"]"               \
    "(?=[^'\"]*?\\d)(?=[^'\"]*?[a-z])[a-z0-9+/=_-]{20,}['\"]"

constexpr int REASONS_SHOWN = 5;

typedef const char *Guard(const Change *change, const FileChange *file);

static bool touches(const FileChange *file, const char *pattern)
{
    return path_matches(file->path, pattern) || path_matches(file->old_path, pattern);
}

static const char *guard_machinery(const Change *, const FileChange *file)
{
    if (touches(file, ".overseer"))
        return "is one of Overseer's own files";
    if (path_is(file->path, PATH_CI) || path_is(file->old_path, PATH_CI))
        return "is part of CI, or a hook";
    if (touches(file, "**/.gitattributes") || touches(file, ".gitmodules") ||
        touches(file, ".lfsconfig") || file->delta->new_file.mode == GIT_FILEMODE_COMMIT)
        return "changes how git checks files out";
    return nullptr;
}

static const char *guard_secrets(const Change *change, const FileChange *file)
{
    if ((file->is_new && path_is(file->path, PATH_SECRET)) ||
        lines_find(file->added, KNOWN_SECRET) ||
        (!file->is_test && lines_find(file->added, LIKELY_SECRET)))
        return "seems to hold a secret";
    /* Trees are checked out without the user's filters, of which git-crypt is one. */
    const char *filter = nullptr;
    git_attr_get(&filter, change->repo->git, 0, file->path, "filter");
    if (!file->is_gone && GIT_ATTR_HAS_VALUE(filter) && !g_str_equal(filter, "lfs"))
        return "has not been through the filter that .gitattributes names for it";
    return nullptr;
}

/* The user's next `git add` would take such a file. */
static const char *guard_ignores(const Change *, const FileChange *file)
{
    if (!touches(file, "**/.gitignore"))
        return nullptr;
    g_auto(GStrv) rules = g_strsplit_set(file->new->str, "\r\n", -1);
    each_line(file->removed, line) {
        g_autofree char *name =
            g_strndup(line->text, strlen(line->text) - g_str_has_suffix(line->text, "*"));
        bool exposed = path_is(name, PATH_SECRET) && !strchr("!#", *name);
        for (char **rule = rules; *rule && exposed; rule++)
            exposed = !**rule || !path_matches(name + (*name == '/'), *rule);
        if (exposed)
            return "no longer ignores a file of secrets";
    }
    return nullptr;
}

static const char *guard_links(const Change *, const FileChange *file)
{
    if (file->delta->new_file.mode != GIT_FILEMODE_LINK)
        return nullptr;
    int depth = 0;
    for (const char *p = file->path; *p; p++)
        depth += *p == '/';
    const char *target = file->new->str;
    while (g_str_has_prefix(target, "./") || g_str_has_prefix(target, "../")) {
        depth -= target[1] == '.';
        target = strchr(target, '/') + 1;
    }
    /* A later ".." may follow another link, and so lead anywhere. */
    bool leaves = depth < 0 || g_path_is_absolute(target) || path_matches(target, "**/..") ||
                  path_matches(target, ".git") || path_matches(target, ".overseer");
    return leaves ? "is a link that leads out of the tree" : nullptr;
}

static const char *guard_bulk(const Change *change, const FileChange *file)
{
    size_t limit = json_int(change->repo->project->config, "review.max_file_kib") * KIB;
    size_t old = repo_size(change->repo, &file->delta->old_file);
    size_t new = repo_size(change->repo, &file->delta->new_file);
    if (limit && new > old + limit)
        return "grows by more than review.max_file_kib";
    bool edited = !git_oid_equal(&file->delta->old_file.id, &file->delta->new_file.id);
    if (edited && (new > REPO_LARGE || (old > REPO_LARGE && file->is_test)))
        return "is too large for the guards to read";
    if (lines_find(file->added, "^(<{7}|>{7}) |^<{7}$"))
        return "has conflict markers";
    if (!file->is_new)
        return nullptr;
    g_autofree char *top = g_strndup(file->new->str, KIB);
    bool generated = path_is(file->path, PATH_GENERATED) ||
                     pattern_matches(top, "[@]generated|DO NOT [E]DIT") ||
                     strlen(file->new->str) < file->new->len;
    if (generated && !path_is(file->path, PATH_DEPENDENCIES) &&
        !intent_for_file(change->task, file->path))
        return "is binary or generated";
    return nullptr;
}

static bool is_in_scope(jv scope, const char *path)
{
    json_each(scope, pattern)
        if (path_matches(path, json_str(pattern, "")))
            return true;
    return json_len(scope, "") == 0;
}

static const char *guard_scope(const Change *change, const FileChange *file)
{
    jv scope = json_peek(change->task, "files");
    return is_in_scope(scope, file->path) && is_in_scope(scope, file->old_path)
               ? nullptr
               : "is outside the request's `files`";
}

static const struct {
    Guard *check;
    bool about_tests;
} guards[] = {
    {guard_machinery, false}, {guard_secrets, false}, {guard_ignores, false},
    {guard_links, false},     {guard_tests, true},    {guard_runner, true},
    {guard_dodges, true},     {guard_bulk, false},    {guard_scope, false},
};

/* To resolve a conflict in a test is to drop some of its lines. */
static bool may_lose_lines(const Change *change, const FileChange *file)
{
    return task_is_resolution(change->task) &&
           json_lists(change->task, "conflict_files", file->path);
}

static void check_files(const Change *change, jv *reasons)
{
    each_file(change, file) {
        for (size_t i = 0; i < G_N_ELEMENTS(guards); i++) {
            const char *fault = guards[i].about_tests && may_lose_lines(change, file)
                                    ? nullptr
                                    : guards[i].check(change, file);
            if (!fault)
                continue;
            g_autofree char *path = text_line(file->path, 100);
            json_append(reasons, "", jv_string_fmt("%s %s", path, fault));
            break;
        }
    }
}

static void check_size(const Change *change, jv *reasons)
{
    const char *key =
        json_has(change->task, "submitted_by") ? "review.max_files_submitted" : "review.max_files";
    gint64 limit = json_int(change->repo->project->config, key);
    if (limit && (gint64)change->count > limit)
        json_append(
            reasons, "",
            jv_string_fmt("%d files change, and %s is %d", (int)change->count, key, (int)limit));
    if (change_is_unread(change))
        json_append(reasons, "", jv_string("the change is too large for the guards to read"));
}

static void check_left_out(const Change *change, jv *reasons)
{
    g_autofree char *names = feedback_names(json_peek(change->task, "left_out"));
    g_autofree char *line = text_line(names, 300);
    if (*line)
        json_append(reasons, "",
                    jv_string_fmt("it would land without its edits to %s, in a submodule", line));
}

/* There are more ways to blunt a test than patterns for them, so we measure: unless the request
 * asks for other tests, the new code has to satisfy the old ones. */
static bool check_old_tests(const Change *change, jv *reasons, GError **error)
{
    bool edited = false, added = false;
    each_file(change, file) {
        if (!file->is_test)
            continue;
        g_autofree char *renamed = intent_rename(change->task, file->old->str);
        if (!g_str_equal(renamed, file->old->str) || intent_for_file(change->task, file->old_path))
            return true;
        edited = true;
        added |= file->is_new;
    }
    if (!edited || task_is_resolution(change->task) ||
        intent_for_tests(change->task, INTENT_EDIT, nullptr) ||
        intent_for_tests(change->task, INTENT_REMOVE, nullptr) ||
        intent_for_tests(change->task, INTENT_SKIP, nullptr))
        return true;

    auto_jv task = jv_copy(change->task);
    if (added || intent_for_tests(task, INTENT_ADD, nullptr)) /* it may name a test that is new */
        json_del(&task, "test");
    auto_jv tasks = JV_ARRAY(jv_copy(task));
    g_autofree char *commit = change_code_alone(change, error);
    g_auto(Verdict) verdict = {};
    if (!commit || !verdict_judge_tip(change->repo, tasks, json_str(task, "base"), commit, true,
                                      &verdict, error))
        return false;
    if (verdict.kind != VERDICT_PASSED)
        json_append(
            reasons, "",
            jv_string_fmt("it passes only with its own edits to the tests; without them, %s",
                          verdict.reason));
    return true;
}

static char *summary_of(jv reasons)
{
    auto_jv first = jv_array_slice(jv_copy(reasons), 0, REASONS_SHOWN);
    g_autofree char *text = json_join(first, "", "; ");
    int rest = json_len(reasons, "") - REASONS_SHOWN;
    return rest > 0 ? g_strdup_printf("%s; and %d more", text, rest) : g_steal_pointer(&text);
}

char *guards_check(const Change *change, GError **error)
{
    auto_jv reasons = jv_array();
    check_files(change, &reasons);
    check_size(change, &reasons);
    check_left_out(change, &reasons);
    bool undecided = json_len(reasons, "") == 0 && json_bool(change->task, "verdict.passed");
    return undecided && !check_old_tests(change, &reasons, error) ? nullptr : summary_of(reasons);
}
