/* The notes: one SQLite file for all of a user's projects. */
#include "memory/notes.h"

#include "base/file.h"
#include "base/time.h"
#include "memory/words.h"
#include "task/lesson.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t CONTENT_LIMIT = 16 * KIB;
constexpr size_t NOTE_LIMIT = 256 * KIB;
/* What a model wrote goes once this many notes have followed it. */
#define MOST_LEARNED "100000"
constexpr int ID_DIGITS = 12;
constexpr int EXPORT_PAGE = 1000;

/* A note is its JSON, so that members which we do not know survive. The rest follows from that. */
static const char schema[] =
    "CREATE TABLE notes (n INTEGER PRIMARY KEY,"
    " id AS (note ->> 'id') STORED UNIQUE, timestamp AS (note ->> 'timestamp') STORED,"
    " project AS (note ->> 'project') STORED, category AS (note ->> 'category') STORED,"
    " confidence AS (note ->> 'confidence') STORED, task AS (note ->> 'task') STORED,"
    " tags AS (note ->> 'tags') STORED, content AS (note ->> 'content'), note TEXT NOT NULL);"
    "CREATE INDEX by_time ON notes (timestamp);"
    "CREATE INDEX by_task ON notes (task) WHERE task NOT NULL;"
    "CREATE VIRTUAL TABLE words USING fts5 (content, tags, content = notes, content_rowid = n,"
    " tokenize = 'porter unicode61 remove_diacritics 2');"
    "CREATE TRIGGER added AFTER INSERT ON notes BEGIN"
    " INSERT INTO words (rowid, content, tags) VALUES (new.n, new.content, new.tags); END;"
    "CREATE TRIGGER changed AFTER UPDATE ON notes BEGIN"
    " INSERT INTO words (words, rowid, content, tags) VALUES ('delete', old.n, old.content, "
    "old.tags);"
    " INSERT INTO words (rowid, content, tags) VALUES (new.n, new.content, new.tags); END;"
    "CREATE TRIGGER removed AFTER DELETE ON notes BEGIN"
    " INSERT INTO words (words, rowid, content, tags) VALUES ('delete', old.n, old.content, "
    "old.tags);"
    " END;";

#define MATCHING "SELECT note FROM words CROSS JOIN notes ON n = words.rowid WHERE words MATCH "
#define IN_SCOPE " AND (project IS NULL OR project = :project)"

char *notes_path()
{
    const char *chosen = g_getenv("OVERSEER_MEMORY");
    return chosen && *chosen
               ? g_canonicalize_filename(chosen, nullptr)
               : g_build_filename(g_get_user_data_dir(), "overseer", "memory.db", nullptr);
}

Sql *notes_open(int patience_ms)
{
    g_autofree char *path = notes_path();
    Sql *notes = sql_open(path, schema, patience_ms);
    sql_script(notes, "PRAGMA secure_delete = ON");
    return notes;
}

jv notes_scope(const Project *project)
{
    jv scope = jv_object();
    g_autofree char *folder = g_path_get_basename(project->root);
    const char *chosen = json_str(project->config, "memory.project");
    json_set_str(&scope, "project", *chosen ? chosen : folder);
    if (!*chosen)
        json_set_str(&scope, "root", project->root);
    return scope;
}

/* A time with no zone is UTC, as Swarm Overlord wrote them. */
static bool settle_time(jv *note, GError **error)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    const char *typed = json_str(*note, "timestamp");
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(typed, utc);
    Time time = time_now();
    if (moment)
        time = MAX(0, g_date_time_to_unix(moment) * SECOND + g_date_time_get_microsecond(moment));
    else if (*typed && !time_parse(typed, time, &time, error))
        return false;
    json_set_time(note, "timestamp", time);
    return true;
}

jv note_read(jv typed, GError **error)
{
    static const Field members[] = {
        {.key = "id", .kind = FIELD_TEXT},
        {.key = "timestamp", .kind = FIELD_TEXT},
        {.key = "project", .kind = FIELD_TEXT},
        {.key = "category", .kind = FIELD_TEXT, .fallback = "note"},
        {.key = "content", .kind = FIELD_TEXT},
        {.key = "tags", .kind = FIELD_TEXTS},
        {.key = "confidence", .kind = FIELD_SHARE, .fallback = "1"},
        {},
    };
    auto_jv note = fields_read(members, typed, nullptr, error);
    if (!json_ok(note) || !settle_time(&note, error))
        return jv_invalid();
    g_autofree char *content = g_strstrip(g_strdup(json_str(note, "content")));
    g_autofree char *whole = json_dump(note);
    const char *fault = !*content                         ? "has no content"
                        : strlen(content) > CONTENT_LIMIT ? "is over 16 KiB"
                        : strlen(whole) > NOTE_LIMIT      ? "is over 256 KiB with its other members"
                                                          : nullptr;
    if (fault) {
        fail(error, "the note %s", fault);
        return jv_invalid();
    }
    json_set_str(&note, "content", content);
    if (!json_has(note, "tags"))
        json_set(&note, "tags", jv_array());
    if (!*json_str(note, "project"))
        json_set(&note, "project", jv_null());
    if (!*json_str(note, "id")) {
        g_autofree char *key =
            g_strjoin("\n", json_str(note, "project"), json_str(note, "root"), content, nullptr);
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
        json_set_printf(&note, "id", "%.*s", ID_DIGITS, digest);
    }
    return jv_copy(note);
}

void notes_put(Sql *notes, jv note)
{
    auto_jv values = JV_OBJECT(jv_string("note"), jv_copy(note));
    sql_run(notes,
            "INSERT INTO notes (note) VALUES (:note)"
            " ON CONFLICT (id) DO UPDATE SET note = excluded.note",
            values);
}

/* Runs `head`, then a clause for each member of the filter, then `tail`. */
static jv filtered(Sql *notes, const char *head, jv filter, const char *tail)
{
    static const struct {
        const char *member, *clause;
    } clauses[] = {
        {"project", "project = :project"},
        {"category", "category = :category COLLATE NOCASE"},
        {"tags", "NOT EXISTS (SELECT lower(value) FROM json_each(:tags)"
                 " EXCEPT SELECT lower(value) FROM json_each(notes.tags))"},
        {"task", "task = :task"},
        {"id", "id >= :id AND id < :id || char(1114111)"},
        {"before", "timestamp < :before"},
        {"below", "confidence < :below"},
    };
    g_autoptr(GString) statement = g_string_new(head);
    for (size_t i = 0; i < G_N_ELEMENTS(clauses); i++)
        if (json_has(filter, clauses[i].member))
            g_string_append_printf(statement, " AND %s", clauses[i].clause);
    g_string_append(statement, tail);
    return sql_rows(notes, statement->str, filter);
}

/* Takes over `rows`, and adds their notes to the array `found`. */
static jv with_notes(jv found, jv rows)
{
    json_each(rows, row)
        json_append(&found, "", json_parse(json_str(row, "note"), -1, nullptr));
    json_clear(&rows);
    return found;
}

#define LIMITED " LIMIT coalesce(:limit, -1)"

static jv matching(Sql *notes, char **terms, const char *suffix, jv filter)
{
    g_autoptr(GString) query = g_string_new(nullptr);
    for (; *terms; terms++) {
        query_add(query, " ", *terms);
        g_string_append(query, suffix);
    }
    auto_jv values = jv_copy(filter);
    json_set_str(&values, "query", query->str);
    return with_notes(jv_array(),
                      filtered(notes, MATCHING ":query", values, " ORDER BY rank" LIMITED));
}

/* For scripts that put no spaces between words, which the index therefore cannot see. */
static jv containing(Sql *notes, char **terms, jv filter)
{
    auto_jv values = jv_copy(filter);
    json_set(&values, "terms", jv_array());
    for (; *terms; terms++)
        json_append(&values, "terms", jv_string(*terms));
    return with_notes(jv_array(),
                      filtered(notes,
                               "SELECT note FROM notes WHERE NOT EXISTS"
                               " (SELECT 1 FROM json_each(:terms) WHERE NOT instr(content, value))",
                               values, " ORDER BY timestamp DESC" LIMITED));
}

jv notes_search(Sql *notes, char **terms, jv filter)
{
    g_autofree char *text = g_strjoinv(" ", terms);
    if (!*terms)
        return containing(notes, terms, filter);
    auto_jv found = matching(notes, terms, "", filter);
    if (!json_len(found, ""))
        json_assign(&found, matching(notes, terms, "*", filter));
    if (!json_len(found, "") && !g_str_is_ascii(text))
        json_assign(&found, containing(notes, terms, filter));
    return jv_copy(found);
}

jv notes_related(Sql *notes, jv words, jv scope)
{
    g_autofree char *query = query_any(words);
    auto_jv values = jv_copy(scope);
    json_set_str(&values, "query", query);
    jv found =
        with_notes(jv_array(), sql_rows(notes,
                                        MATCHING "'tags: always'" IN_SCOPE
                                                 " ORDER BY confidence DESC, n DESC LIMIT 30",
                                        values));
    if (!*query)
        return found;
    return with_notes(
        found, sql_rows(notes, MATCHING ":query" IN_SCOPE " ORDER BY rank LIMIT 30", values));
}

jv notes_remove(Sql *notes, jv filter)
{
    return with_notes(jv_array(),
                      filtered(notes, "DELETE FROM notes WHERE true", filter, " RETURNING note"));
}

/* FTS5 only marks a row as gone, and keeps its words until it merges its index. */
void notes_scrub(Sql *notes)
{
    sql_script(notes, "INSERT INTO words (words) VALUES ('optimize')");
}

/* A page at a time, so that a slow reader keeps no writer waiting. */
bool notes_export(Sql *notes, jv filter, GError **error)
{
    auto_jv values = jv_copy(filter), page = jv_null();
    json_set_num(&values, "after", 0);
    json_set_num(&values, "limit", EXPORT_PAGE);
    do {
        json_assign(&page, filtered(notes, "SELECT n, note FROM notes WHERE n > :after", values,
                                    " ORDER BY n" LIMITED));
        g_autoptr(GString) lines = g_string_new(nullptr);
        json_each(page, row) {
            g_string_append_printf(lines, "%s\n", json_str(row, "note"));
            json_set_num(&values, "after", json_num(row, "n"));
        }
        if (!fd_write(STDOUT_FILENO, lines->str, lines->len, "stdout", error))
            return false;
    } while (json_len(page, "") == EXPORT_PAGE);
    return sql_check(notes, error);
}

bool notes_have_lessons(const Project *project)
{
    g_autofree char *path = lessons_path(project);
    struct stat spool;
    return stat(path, &spool) == 0 && spool.st_size > 0;
}

static void take_lesson(Sql *notes, jv lesson, jv scope)
{
    auto_jv scoped = jv_object();
    json_update(&scoped, lesson);
    json_update(&scoped, scope);
    if (json_has(lesson, "retract")) {
        json_set_str(&scoped, "task", json_str(lesson, "retract"));
        auto_jv gone = notes_remove(notes, scoped);
        return;
    }
    auto_jv note = note_read(scoped, nullptr);
    if (json_ok(note))
        notes_put(notes, note);
}

/* The spool is emptied after the commit, and taking it twice changes nothing. Its lock comes
 * second, because the queue waits for that. */
bool notes_learn(Sql *notes, const Project *project, GError **error)
{
    if (!notes_have_lessons(project))
        return true;
    sql_script(notes, "BEGIN EXCLUSIVE");
    g_autofree char *path = lessons_path(project);
    auto_fd spool = sql_check(notes, error) ? file_lock(path, LOCK_EX, error) : -1;
    g_autoptr(GString) text = spool < 0 ? nullptr : fd_read(spool, path, 256 * MIB, error);
    if (!text)
        return false;
    auto_jv scope = notes_scope(project);
    g_auto(GStrv) lines = g_strsplit_set(text->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        auto_jv lesson = json_parse(*line, -1, nullptr);
        take_lesson(notes, lesson, scope);
    }
    sql_script(notes, "DELETE FROM notes WHERE n <= (SELECT max(n) FROM notes) - " MOST_LEARNED
                      " AND +task NOT NULL AND confidence < 0.8; COMMIT");
    return sql_check(notes, error) &&
           (ftruncate(spool, 0) == 0 || fail_errno(error, "cannot empty '%s'", path));
}
