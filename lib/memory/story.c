/* The story: the tasks that have landed on the target, grouped into features, as STORY.md. */
#include "memory/story.h"

#include "base/file.h"
#include "base/text.h"
#include "base/time.h"
#include "memory/group.h"

#include <string.h>

constexpr int MOST_COMMITS = 2000; /* that one update looks back, and the changes that are kept */
constexpr int MOST_FEATURES = 200;
constexpr int RECENT_FEATURES = 3;
constexpr int CHANGES_SHOWN = 8;
constexpr int FILES_SHOWN = 6;
constexpr int FILES_KEPT = 20;
constexpr int LINE_COLUMNS = 160;

char *story_path(const Project *project)
{
    return project_path(project, "STORY.md");
}

static jv trailers(const char *message, const char *key)
{
    jv values = jv_array();
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, key))
            json_append(&values, "", jv_string(g_strstrip(*line + strlen(key))));
    return values;
}

/* Null for a commit that no task made. */
static jv change_of(Repo *repo, const char *id)
{
    g_autoptr(git_commit) commit = repo_commit(repo, id, nullptr);
    const char *message = commit ? git_commit_message(commit) : "";
    auto_jv tasks = trailers(message, "Overseer-Task: ");
    if (!json_len(tasks, ""))
        return jv_null();
    g_autofree char *title = text_line(git_commit_summary(commit) ?: "", LINE_COLUMNS);
    jv change = jv_object();
    json_set_str(&change, "commit", id);
    json_set_str(&change, "title", title);
    json_set_time(&change, "time", git_commit_time(commit) * SECOND);
    json_set(&change, "tasks", jv_copy(tasks));
    json_set(&change, "undoes", trailers(message, "Overseer-Undoes: "));
    json_set(&change, "files", jv_array());
    g_autofree char *parent = g_strconcat(id, "^", nullptr);
    g_autoptr(git_diff) diff = repo_diff(repo, parent, id, nullptr);
    for (size_t i = 0; diff && i < MIN(git_diff_num_deltas(diff), FILES_KEPT); i++)
        json_append(&change, "files", jv_string(git_diff_get_delta(diff, i)->new_file.path));
    return change;
}

/* An undo takes a change out of the story. If it undoes an undo, it is a change itself. */
static void take(Sql *story, jv change)
{
    auto_jv undone =
        sql_rows(story,
                 "DELETE FROM changes WHERE :undoes != '[]' AND EXISTS (SELECT 1 FROM"
                 " json_each(tasks) JOIN json_each(:undoes) USING (value)) RETURNING n",
                 change);
    if (!json_len(undone, ""))
        group_add(story, change);
}

static bool take_commits(Sql *story, Repo *repo, const char *since, const char *tip, GError **error)
{
    g_autoptr(RepoWalk) walk = repo_walk(repo, since, tip, error);
    g_autoptr(GPtrArray) commits = g_ptr_array_new_with_free_func(g_free);
    for (git_oid id; walk && commits->len < MOST_COMMITS && git_revwalk_next(&id, walk) == 0;)
        g_ptr_array_add(commits, repo_hex(&id));
    for (guint i = commits->len; i-- > 0;) {
        auto_jv change = change_of(repo, commits->pdata[i]);
        if (json_has(change, ""))
            take(story, change);
    }
    return walk != nullptr;
}

/* `moved` says whether the target is not where it was. One that was rewritten is read anew. */
static bool follow_target(Sql *story, Repo *repo, bool *moved, GError **error)
{
    g_autofree char *tip = repo_target(repo, error);
    auto_jv rows = sql_rows(story, "SELECT hash FROM tip", jv_null()), values = jv_object();
    const char *since = json_str(json_peek_item(rows, 0), "hash");
    if (!tip || !(*moved = !g_str_equal(since, tip)))
        return tip;
    sql_script(story, "BEGIN; DELETE FROM tip");
    if (*since && !repo_contains(repo, tip, since)) {
        sql_script(story, "DELETE FROM changes; DELETE FROM words WHERE rowid > 0");
        since = "";
    }
    if (!take_commits(story, repo, since, tip, error))
        return false;
    json_set_str(&values, "tip", tip);
    json_set_num(&values, "kept", MOST_COMMITS);
    sql_run(story, "INSERT INTO tip VALUES (:tip)", values);
    sql_run(story, "DELETE FROM changes WHERE n <= (SELECT max(n) FROM changes) - :kept", values);
    sql_script(story, "DELETE FROM words WHERE rowid > 0 AND rowid < (SELECT min(n) FROM changes)");
    sql_script(story, "COMMIT");
    return true;
}

/* Rows come oldest first, so the first change gives the title. */
static void add_to_feature(jv *feature, jv *listed, jv row)
{
    if (!json_has(*feature, "title"))
        json_set_str(feature, "title", json_str(row, "title"));
    auto_jv files = json_parse(json_str(row, "files"), -1, nullptr);
    json_each(files, file) {
        if (!json_has(json_peek_member(*listed, json_str(file, "")), ""))
            json_append(feature, "files", jv_copy(file));
        json_set_member(listed, json_str(file, ""), jv_true());
    }
    jv change = jv_object();
    json_set_str(&change, "commit", json_str(row, "hash"));
    json_set_str(&change, "title", json_str(row, "title"));
    json_set_str(&change, "time", json_str(row, "time"));
    json_set(&change, "tasks", json_parse(json_str(row, "tasks"), -1, nullptr));
    json_append(feature, "changes", change);
}

static jv read_features(Sql *story)
{
    auto_jv rows = sql_rows(story,
                            "SELECT feature, hash, tasks, title, time, files FROM changes"
                            " ORDER BY max(n) OVER (PARTITION BY feature) DESC, n",
                            jv_null());
    jv features = jv_array();
    for (int i = 0; i < json_len(rows, "");) {
        jv feature = JV_OBJECT(jv_string("files"), jv_array());
        auto_jv listed = jv_object();
        gint64 number = json_int(json_peek_item(rows, i), "feature");
        while (json_int(json_peek_item(rows, i), "feature") == number && i < json_len(rows, ""))
            add_to_feature(&feature, &listed, json_peek_item(rows, i++));
        json_append(&features, "", feature);
    }
    return features;
}

static void append_feature(GString *text, jv feature)
{
    jv files = json_peek(feature, "files"), changes = json_peek(feature, "changes");
    g_string_append_printf(text, "\n### %s\n\n", json_str(feature, "title"));
    json_each(files, file) {
        g_autofree char *path = text_line(json_str(file, ""), LINE_COLUMNS);
        if (file_index <= FILES_SHOWN)
            g_string_append_printf(text, "%s%s", file_index ? ", " : "In ",
                                   file_index < FILES_SHOWN ? path : "...");
    }
    g_string_append(text, json_len(files, "") ? "\n\n" : "");
    int earlier = MAX(json_len(changes, "") - CHANGES_SHOWN, 0);
    for (int i = json_len(changes, "") - 1; i >= earlier; i--) {
        jv change = json_peek_item(changes, i);
        g_string_append_printf(text, "- %s (%.7s)\n", json_str(change, "title"),
                               json_str(change, "commit"));
    }
    if (earlier)
        g_string_append_printf(text, "- and %d before those\n", earlier);
}

static bool write_story(const Project *project, jv features, GError **error)
{
    g_autofree char *path = story_path(project);
    g_autoptr(GString) text = g_string_new("# Story\n");
    json_each(features, feature) {
        if (feature_index == 0 || feature_index == RECENT_FEATURES)
            g_string_append(text,
                            feature_index ? "\n## Core Features\n" : "\n## Recent Features\n");
        if (feature_index < MOST_FEATURES)
            append_feature(text, feature);
    }
    return file_write(path, text->str, -1, error);
}

/* With no `warning` to give, this is the quick kind, which does nothing that it need not. */
static jv retell(Repo *repo, Sql *story, GError **warning, GError **error)
{
    g_autofree char *markdown = story_path(repo->project);
    sql_script(story, "PRAGMA synchronous = OFF");
    bool moved = false;
    if (!follow_target(story, repo, &moved, error))
        return jv_invalid();
    if (warning && !*warning)
        group_by_embeddings(story, repo->project, warning);
    bool due = moved || warning || !file_exists(markdown);
    auto_jv features = due ? read_features(story) : jv_null();
    return sql_check(story, error) && (!due || write_story(repo->project, features, error))
               ? jv_copy(features)
               : jv_invalid();
}

jv story_update(Repo *repo, bool afresh, GError **warning, GError **error)
{
    const Project *project = repo->project;
    g_autofree char *path = project_path(project, "story.db");
    g_autofree char *lock_path = project_path(project, "story.lock");
    auto_fd lock = project_prepare(project, error)
                       ? file_lock(lock_path, LOCK_EX | (warning ? 0 : LOCK_NB), error)
                       : -1;
    /* The file is not synced, so it may be damaged; then it is made anew. */
    for (; lock >= 0 && (!afresh || path_remove(path, error)); afresh = true) {
        g_autoptr(Sql) story = sql_open(path, group_schema, 0);
        jv features = retell(repo, story, warning, error);
        if (afresh || sql_check(story, nullptr))
            return features;
        g_clear_error(error);
    }
    return jv_invalid();
}

bool story_catch_up(Repo *repo, GError **error)
{
    auto_jv features = story_update(repo, false, nullptr, error);
    return json_ok(features);
}
