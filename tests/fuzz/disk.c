/* What we read from a project's folder, from git's, and from the environment. The first line names
 * a row of `readers`. The rest is one file, or several with a line "--" between them. */
#include "fuzz.h"

#include "base/file.h"
#include "mcp/entry.h"
#include "memory/notes.h"
#include "memory/recall.h"
#include "memory/story.h"
#include "merge/worktrees.h"
#include "model/roster.h"
#include "queue/spare.h"
#include "queue/store.h"
#include "sandbox/plan.h"
#include "task/event.h"
#include "task/lesson.h"
#include "task/record.h"
#include "trace/collector.h"
#include "verify/detect.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOBODY "author A <a> 0 +0000\ncommitter A <a> 0 +0000\n"
#define EMPTY_TREE "tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904\n"

/* In a temporary folder, which is emptied for each input. */
static Project *project;

static void put_bytes(const char *name, const GString *bytes)
{
    g_autofree char *path = g_canonicalize_filename(name, project->root);
    auto_fd file = file_open(path, O_WRONLY | O_CREAT | O_TRUNC, nullptr);
    g_assert_true(fd_write(file, bytes->str, bytes->len, path, nullptr));
}

static void put(const char *path, const char *text)
{
    put_bytes(path, &(GString){(char *)text, strlen(text), 0});
}

static GStrv parts_of(const GString *input, int most)
{
    return g_strsplit(input->str, "\n--\n", most);
}

static bool has_line(const char *text, const char *line)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    return g_strv_contains((const char **)lines, line);
}

static Repo *new_repo()
{
    put(".git/HEAD", "ref: refs/heads/other\n");
    put(".git/objects/none", "");
    put(".git/refs/none", "");
    Repo *repo = repo_open(project, nullptr);
    g_assert_nonnull(repo);
    return repo;
}

static char *commit_on(Repo *repo, const char *parent, const char *message)
{
    g_autoptr(git_odb) objects = nullptr;
    g_autofree char *text =
        g_strdup_printf(EMPTY_TREE "%s%s%s" NOBODY "\n%s", parent ? "parent " : "", parent ?: "",
                        parent ? "\n" : "", message);
    git_oid id;
    g_assert_false(git_repository_odb(&objects, repo->git) ||
                   git_odb_write(&id, objects, text, strlen(text), GIT_OBJECT_COMMIT));
    return repo_hex(&id);
}

/* A walk ends without an error just when the file lists the commit whose parent is missing. */
static void shallow_history_ends(const GString *list)
{
    g_autoptr(Repo) before = new_repo();
    g_autofree char *last = commit_on(before, "1111111111111111111111111111111111111111", "");
    g_autoptr(GString) filled = g_string_new_len(list->str, (gssize)list->len);
    g_string_replace(filled, "LAST", last, 0);
    put_bytes(".git/shallow", filled);

    g_autoptr(Repo) repo = new_repo();
    g_autoptr(RepoWalk) walk = repo_walk(repo, "", last, nullptr);
    git_oid id;
    bool walks = walk && git_revwalk_next(&id, walk) == 0;
    g_assert_true(walks ? strcasestr(filled->str, last) != nullptr : !has_line(filled->str, last));
}

static void only_listed_alternates_show(const GString *list)
{
    put_bytes("tree.git/common/objects/info/alternates", list);
    g_autofree char *tree = g_build_filename(project->root, "tree", nullptr);
    g_auto(Plan) plan = {&(Sandbox){project, .tree = tree}, "/home/nobody",
                         .argv = g_ptr_array_new_with_free_func(g_free),
                         .shown = g_ptr_array_new_with_free_func(g_free)};
    plan_tree(&plan);
    for (guint i = 0; i < plan.shown->len; i++)
        g_assert_true(has_line(list->str, plan.shown->pdata[i]));
}

static void links_lead_to_whole_paths(const GString *link)
{
    put_bytes(".git", link);
    auto_fd home = file_open(".", O_RDONLY, nullptr);
    g_assert_false(chdir(project->root));
    g_autofree char *root = project_find_root(), *spare = spare_path(project, "/tasks.jsonl");
    g_assert_false(fchdir(home));
    g_assert_true(g_path_is_absolute(root) && g_path_is_absolute(spare));
}

static void only_a_worktree_at_rest_is_used(const GString *input)
{
    static const char *const names[] = {"gitdir", "HEAD", "rebase-merge/update-refs", "locked"};
    g_auto(GStrv) parts = parts_of(input, G_N_ELEMENTS(names));
    for (int i = 0; parts[i]; i++) {
        g_autofree char *path = g_build_filename(".git/worktrees/w", names[i], nullptr);
        put(path, parts[i]);
    }
    g_autoptr(Repo) repo = new_repo();
    g_autofree char *folder = nullptr;
    if (worktrees_find_target(repo, &folder, nullptr) && folder) {
        g_assert_true(g_strv_length(parts) == 2 && strstr(parts[1], "refs/heads/main"));
        g_assert_true(strstr(parts[0], "/.git") && file_exists(folder));
    }
}

static void headers_have_names_and_come_back(const GString *list)
{
    setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", list->str, true);
    g_auto(GStrv) headers = collector_headers("");
    for (char **header = headers; *header; header++)
        g_assert_true(g_regex_match_simple("^[!-9;-~]+: ", *header, G_REGEX_RAW, 0));

    g_autofree char *escaped = g_uri_escape_string(list->str, nullptr, false);
    g_autofree char *pair = g_strconcat(" a = ", escaped, " ,", nullptr);
    setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", pair, true);
    g_auto(GStrv) one = collector_headers("");
    g_assert_true(g_strv_length(one) == 1 && g_str_equal(one[0] + strlen("a: "), list->str));
}

static void assert_recalled(Repo *repo)
{
    auto_jv task = JV_OBJECT(jv_string("title"), jv_string("Parse the dates in a request"));
    g_autofree char *recalled = recall_story(repo, task, 80);
    g_assert_true(strlen(recalled) <= 80 && g_utf8_validate(recalled, -1, nullptr));
}

/* Each part is a commit's message. Read one by one, they give the story that they give at once. */
static void the_story_is_told_alike(const GString *input)
{
    g_auto(GStrv) messages = parts_of(input, 4);
    g_autoptr(Repo) repo = new_repo();
    g_autofree char *tip = commit_on(repo, nullptr, "");
    put(".git/refs/heads/main", tip);
    for (char **message = messages; *message; message++) {
        g_autofree char *parent = tip;
        put(".git/refs/heads/main", tip = commit_on(repo, parent, *message));
        g_assert_true(story_catch_up(repo, nullptr));
    }
    g_autofree char *path = story_path(project);
    g_autoptr(GString) stepwise = file_read(path, MIB, nullptr);
    auto_jv features = story_update(repo, true, nullptr, nullptr);
    g_autoptr(GString) whole = file_read(path, MIB, nullptr);
    g_assert_true(json_ok(features) && (!stepwise || g_string_equal(stepwise, whole)));
    g_assert_true(g_utf8_validate(whole->str, -1, nullptr) && !strpbrk(whole->str, "\033\r"));
    assert_recalled(repo);
}

static void any_story_is_recalled(const GString *markdown)
{
    put_bytes(".overseer/STORY.md", markdown);
    g_autoptr(Repo) repo = new_repo();
    assert_recalled(repo);
}

static gint64 lines_set_aside()
{
    g_autofree char *path = g_build_filename(project->tasks, "tasks.jsonl.damaged", nullptr);
    g_autoptr(GString) text = file_read(path, 64 * MIB, nullptr);
    gint64 count = 0;
    for (size_t i = 0; text && i < text->len; i++)
        count += text->str[i] == '\n';
    return count;
}

/* The tasks, and how many lines are none, in the log or set aside. The log is compacted on the way
 * out. */
static jv stored()
{
    g_autoptr(Store) store = store_open(project, STORE_WRITE, nullptr);
    g_assert_nonnull(store);
    jv tasks = store_select(store, "true ORDER BY id");
    json_each(tasks, task)
        g_assert_true(task_id_is_valid(task_id(task)));
    gint64 junk = index_number(store_index(store), "SELECT count(*) FROM junk");
    json_append(&tasks, "", jv_number((double)(junk + lines_set_aside())));
    g_free(store_complaint(store));
    store_compact(store);
    g_assert_true(store_close(store, nullptr));
    return tasks;
}

static void compacting_loses_nothing(const GString *log)
{
    put_bytes(".overseer/tasks/tasks.jsonl", log);
    auto_jv before = stored(), after = stored();
    g_autofree char *first = json_dump(before), *second = json_dump(after);
    g_assert_cmpstr(first, ==, second);
}

/* The input is one row, with tabs between its columns. It becomes a task, or is reported. */
static void a_row_of_the_go_program_is_rescued(const GString *row)
{
    g_auto(GStrv) columns = g_strsplit(row->str, "\t", -1);
    sqlite3 *db;
    sqlite3_stmt *insert;
    g_autofree char *path = g_build_filename(project->tasks, "tasks.db", nullptr);
    put(path, "");
    sqlite3_open(path, &db);
    sqlite3_exec(db,
                 "PRAGMA synchronous = OFF; CREATE TABLE workers (id);"
                 "CREATE TABLE tasks (id, title, description, branch, state, phase, priority INT,"
                 " requires_approval INT, dependencies, merge_target, created_at, updated_at,"
                 " handoffs INT, conflict_files, parent_task_id, content_hash, gate, due_at,"
                 " defer_until); INSERT INTO tasks (id) VALUES ('os-sound')",
                 nullptr, nullptr, nullptr);
    sqlite3_prepare_v2(db, "INSERT INTO tasks VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", -1,
                       &insert, nullptr);
    for (int i = 0; columns[i]; i++)
        sqlite3_bind_text(insert, i + 1, columns[i], -1, nullptr);
    g_assert_true(sqlite3_step(insert) == SQLITE_DONE);
    sqlite3_finalize(insert);
    sqlite3_close(db);

    Store *store = store_open(project, STORE_READ, nullptr);
    g_assert_nonnull(store);
    g_autofree char *complaint = store_complaint(store);
    store_free(store);
    auto_jv tasks = stored();
    bool is_new = !complaint && g_strcmp0(*columns, "os-sound") != 0;
    g_assert_cmpint(json_len(tasks, "") - 1, ==, 1 + is_new);
}

static jv events_after(const char *cursor)
{
    g_autoptr(EventTail) tail = event_tail_resume(project, cursor);
    jv events = jv_array();
    for (auto_jv event = jv_null(); event_tail_next(tail, &event);)
        json_append(&events, "", jv_copy(event));
    return events;
}

/* The parts are a cursor, the log, and the older log. */
static void a_cursor_skips_no_event(const GString *input)
{
    g_auto(GStrv) parts = parts_of(input, 3);
    if (g_strv_length(parts) < 2)
        return;
    put(".overseer/logs/events.jsonl", parts[1]);
    /* A log that begins as the other does is taken for it. No two events are alike. */
    g_autofree char *older = g_strconcat("{\"older\": 1}\n", parts[2], nullptr);
    if (parts[2] && !g_str_has_prefix(parts[1], "{\"older\": 1}\n"))
        put(".overseer/logs/events.jsonl.1", older);
    jv_free(events_after(parts[0]));

    auto_jv all = events_after(""), event = jv_null();
    g_autoptr(EventTail) tail = event_tail_new(project, true);
    for (int read = 1; read <= 4 && event_tail_next(tail, &event); read++) {
        g_autofree char *cursor = event_tail_cursor(tail);
        auto_jv rest = events_after(cursor);
        g_assert_cmpint(read + json_len(rest, ""), ==, json_len(all, ""));
    }
}

static void no_lesson_stops_the_notes(const GString *spool)
{
    g_autofree char *path = lessons_path(project);
    put_bytes(path, spool);
    auto_jv task = JV_OBJECT(jv_string("title"), jv_string("Parse the dates in a request"));
    g_autofree char *recalled = recall_notes(project, task, 80);
    g_assert_true(strlen(recalled) <= 80 && g_utf8_validate(recalled, -1, nullptr));
    g_assert_false(notes_have_lessons(project) || strpbrk(recalled, "\033\r"));
}

/* A project's files choose among our commands, and put no word into one. */
static void tests_are_detected(const GString *input)
{
    static const char *const names[] = {"Makefile", "package.json", "pyproject.toml", "Cargo.toml"};
    g_auto(GStrv) parts = parts_of(input, G_N_ELEMENTS(names));
    for (int i = 0; parts[i]; i++)
        if (*parts[i])
            put(names[i], parts[i]);
    auto_jv found = detect_test_command(project);
    g_autofree char *words =
        g_strconcat(json_str(found, "command"), json_str(found, "setup"), nullptr);
    g_assert_true(g_str_is_ascii(words) && !strpbrk(words, ";$`\n"));
}

/* The keys that have a syntax of their own: models, MCP servers and sizes. */
static void settings_are_usable_or_refused(const GString *yaml)
{
    put_bytes(".overseer/config.yaml", yaml);
    g_autoptr(Project) configured = project_open_at(project->root, nullptr);
    if (!configured)
        return;
    g_autoptr(GError) error = nullptr;
    auto_jv task = JV_OBJECT(jv_string("title"), jv_string("Refactor a.c"));
    auto_jv models = roster_rank(configured->config, task, "plan", &error);
    g_assert_true(!error == (json_len(models, "") > 0));

    auto_jv servers = entry_servers(configured);
    json_each(servers, server) {
        g_assert_true(*json_str(server, "name") && !strpbrk(json_str(server, "name"), "./"));
        g_assert_true(json_has(server, "error") || json_has(server, "url") ||
                      json_len(server, "argv"));
    }
    Limits limits;
    g_assert_true(!limits_read(&limits, configured, nullptr, nullptr) ||
                  limits.memory <= G_MAXINT64);
}

static const struct {
    const char *name;
    void (*read)(const GString *input);
} readers[] = {
    {"shallow\n", shallow_history_ends},
    {"alternates\n", only_listed_alternates_show},
    {"link\n", links_lead_to_whole_paths},
    {"worktree\n", only_a_worktree_at_rest_is_used},
    {"headers\n", headers_have_names_and_come_back},
    {"commits\n", the_story_is_told_alike},
    {"story\n", any_story_is_recalled},
    {"log\n", compacting_loses_nothing},
    {"row\n", a_row_of_the_go_program_is_rescued},
    {"cursor\n", a_cursor_skips_no_event},
    {"lessons\n", no_lesson_stops_the_notes},
    {"project\n", tests_are_detected},
    {"config\n", settings_are_usable_or_refused},
};

static void remove_project()
{
    path_remove(project->root, nullptr);
}

static void make_project()
{
    g_set_prgname("disk");
    g_autofree char *root = g_dir_make_tmp("fuzz-XXXXXX", nullptr);
    g_autofree char *notes = g_build_filename(root, "notes.db", nullptr);
    project = project_open_at(root, nullptr);
    g_assert_false(setenv("OVERSEER_MEMORY", notes, true) || atexit(remove_project));
    g_assert_false(unsetenv("OTEL_EXPORTER_OTLP_HEADERS"));
}

void fuzz(const char *text, size_t length)
{
    if (!project)
        make_project();
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        if (!g_str_has_prefix(text, readers[i].name))
            continue;
        size_t skip = strlen(readers[i].name);
        remove_project();
        readers[i].read(&(GString){(char *)text + skip, length - skip, 0});
    }
}
