/* The SQLite index of the task log. */
#include "queue/index.h"

#include "base/file.h"
#include "task/gate.h"
#include "task/request.h"
#include "task/subtask.h"

#include <sys/stat.h>

struct Index {
    sqlite3 *db;
    sqlite3_stmt *upsert;
    char *failure;
    struct stat file;
};

/* A stage opens the store for every task, and reading the schema is most of what that costs. So a
 * connection is kept for the next time. SQLite sees what others have written meanwhile. */
static _Thread_local Index *parked;

/* `open` is unfinished and not deleted. A task that can be claimed has a `lane`, no `token`,
 * nothing `unmet`, and a `wake` that has passed. `due` sorts last when there is none. */
#define COLUMNS                                                                                    \
    "id, parent, hash, owner, token, state, stem, offset, length, rev, updated, created, "         \
    "deleted, open, lane, started, priority, due, defer, wake, scoped, gathers, unmet"
#define VALUES                                                                                     \
    "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, "  \
    "?21, ?22, 0"

static const char tables[] =
    "CREATE TABLE tasks (" COLUMNS ", UNIQUE (id));"
    "CREATE TABLE needs (task, need, PRIMARY KEY (task, need)) WITHOUT ROWID;"
    "CREATE TABLE junk (offset, length, line);";

static const char indexes[] =
    "CREATE INDEX turn ON tasks (started DESC, priority DESC, due, created)"
    " WHERE lane = 1 AND unmet = 0;"
    "CREATE INDEX landing ON tasks (wake) WHERE lane = 2 AND unmet = 0;"
    "CREATE INDEX waking ON tasks (wake) WHERE wake > 0;"
    "CREATE INDEX by_token ON tasks (token) WHERE token NOT NULL;"
    "CREATE INDEX by_parent ON tasks (parent) WHERE parent NOT NULL;"
    "CREATE INDEX by_stem ON tasks (stem) WHERE stem NOT NULL;"
    "CREATE INDEX by_hash ON tasks (hash);"
    "CREATE INDEX by_state ON tasks (state);"
    "CREATE INDEX removed ON tasks (state) WHERE deleted;"
    "CREATE INDEX ended ON tasks (updated) WHERE NOT open AND NOT deleted;"
    "CREATE INDEX by_need ON needs (need);";

/* The Go Overseer's records have no `rev`, so their times decide. */
static const char upsert[] = "INSERT INTO tasks VALUES (" VALUES
                             ") ON CONFLICT (id) DO UPDATE SET (" COLUMNS ") = (" VALUES ")"
                             " WHERE (excluded.rev, excluded.updated) >= (rev, updated)";

static bool succeeds(Index *index, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE && !index->failure)
        index->failure = g_strdup(sqlite3_errmsg(index->db));
    return !index->failure;
}

Index *index_open(const char *path)
{
    struct stat file;
    if (parked && stat(path, &file) == 0 && file.st_ino == parked->file.st_ino &&
        file.st_dev == parked->file.st_dev) {
        index_run(parked, "BEGIN");
        return g_steal_pointer(&parked);
    }
    g_clear_pointer(&parked, index_free);

    /* By default SQLite touches pools of memory of which a lookup uses little. It refuses
     * these harmlessly once it is running. */
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, nullptr, 0, 0);
    sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    /* The store's lock covers the index, so SQLite needs none of its own. */
    Index *index = g_new0(Index, 1);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    succeeds(index, sqlite3_open_v2(path, &index->db, flags, "unix-none"));
    index_run(index, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    stat(path, &index->file);
    return index;
}

void index_free(Index *index)
{
    sqlite3_finalize(index->upsert);
    sqlite3_close(index->db);
    g_free(index->failure);
    g_free(index);
}

void index_park(Index *index)
{
    index_run(index, "COMMIT");
    g_clear_pointer(&parked, index_free);
    parked = index;
    if (index->failure)
        g_clear_pointer(&parked, index_free);
}

bool index_check(const Index *index, GError **error)
{
    return !index->failure ||
           fail(error, "the task index: %s (deleting tasks.db loses nothing)", index->failure);
}

#define SQL_OF(last)                                                                               \
    ({                                                                                             \
        va_list args;                                                                              \
        va_start(args, last);                                                                      \
        char *text = sqlite3_vmprintf(last, args);                                                 \
        va_end(args);                                                                              \
        text;                                                                                      \
    })

/* Takes over `sql`. */
static sqlite3_stmt *prepare(Index *index, char *sql)
{
    sqlite3_stmt *statement = nullptr;
    succeeds(index, sqlite3_prepare_v2(index->db, sql, -1, &statement, nullptr));
    sqlite3_free(sql);
    return statement;
}

static bool step(Index *index, sqlite3_stmt *statement)
{
    int status = sqlite3_step(statement);
    return succeeds(index, status) && status == SQLITE_ROW;
}

void index_run(Index *index, const char *format, ...)
{
    char *sql = SQL_OF(format);
    succeeds(index, sqlite3_exec(index->db, sql, nullptr, nullptr, nullptr));
    sqlite3_free(sql);
}

GArray *index_places(Index *index, const char *format, ...)
{
    g_autoptr(sqlite3_stmt) query = prepare(index, SQL_OF(format));
    GArray *places = g_array_new(false, false, sizeof(Place));
    while (step(index, query)) {
        Place place = {sqlite3_column_int64(query, 0), sqlite3_column_int64(query, 1)};
        g_array_append_val(places, place);
    }
    return places;
}

gint64 index_number(Index *index, const char *format, ...)
{
    g_autoptr(sqlite3_stmt) query = prepare(index, SQL_OF(format));
    return step(index, query) ? sqlite3_column_int64(query, 0) : 0;
}

void index_create(Index *index)
{
    index_run(index, tables);
}

char *index_need(const char *dependency)
{
    return task_id_is_valid(dependency) ? g_strdup(dependency) : request_stem(dependency);
}

/* When the task can next be claimed: 0 for at once, -1 for not until something changes. */
static Time wake_of(jv task)
{
    State state = task_state(task);
    if (!states[state].lane || json_bool(task, "deleted") || json_bool(task, "paused"))
        return -1;
    if (state == TASK_BLOCKED || state == TASK_REVIEW)
        return gate_due(task) ? gate_due(task) : -1;
    return state == TASK_PENDING ? json_time(task, "defer_until") : 0;
}

static bool waits_for_children(jv task)
{
    return task_state(task) == TASK_CONFLICT || split_is_waiting(task);
}

/* False if the index has a later line of this task. */
static bool set_row(Index *index, jv task, Place place)
{
    if (!index->upsert)
        index->upsert = prepare(index, sqlite3_mprintf("%s", upsert));
    sqlite3_stmt *row = index->upsert;
    State state = task_state(task);
    g_autofree char *stem =
        json_has(task, "source") ? request_stem(json_str(task, "source")) : g_strdup("");
    const char *const texts[] = {
        task_id(task),
        json_str(task, "parent_task_id"),
        json_str(task, "content_hash"),
        json_str(task, "owner"),
        json_str(task, "claim.token"),
        states[state].name,
        stem,
    };
    int column = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        sqlite3_bind_text(row, ++column, *texts[i] ? texts[i] : nullptr, -1, SQLITE_TRANSIENT);

    Time wake = wake_of(task), due = json_time(task, "due_at");
    const gint64 numbers[] = {
        place.offset,
        place.length,
        json_int(task, "rev"),
        json_time(task, "updated_at"),
        json_time(task, "created_at"),
        json_bool(task, "deleted"),
        !json_bool(task, "deleted") && !states[state].finished,
        wake < 0 ? LANE_NONE : states[state].lane,
        state != TASK_PENDING,
        json_int(task, "priority"),
        due ? due : G_MAXINT64,
        json_time(task, "defer_until"),
        wake,
        json_len(task, "files") || json_has(task, "resolves"),
        waits_for_children(task),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sqlite3_bind_int64(row, ++column, numbers[i]);
    step(index, row);
    sqlite3_reset(row);
    return sqlite3_changes(index->db) > 0;
}

static void set_needs(Index *index, jv task)
{
    jv dependencies = json_peek(task, "dependencies");
    index_run(index, "DELETE FROM needs WHERE task = %Q", task_id(task));
    json_each(dependencies, dependency) {
        g_autofree char *need = index_need(json_str(dependency, ""));
        index_run(index, "INSERT OR IGNORE INTO needs VALUES (%Q, %Q)", task_id(task), need);
    }
}

/* A pending task waits for its dependencies to land. Siblings and children need only end, for a
 * parent has to learn that they failed. */
static void count_unmet(Index *index, const char *which, const char *id)
{
    char *clause = sqlite3_mprintf(which, id);
    index_run(
        index,
        "UPDATE tasks AS t SET unmet = CASE"
        " WHEN state = 'pending' THEN (SELECT count(*) FROM needs LEFT JOIN tasks ON id = need"
        "  WHERE task = t.id AND state IS NOT 'completed'"
        "  AND (parent = t.parent AND NOT open) IS NOT true)"
        " WHEN gathers THEN (SELECT count(*) FROM tasks WHERE parent = t.id AND open)"
        " ELSE 0 END WHERE %z",
        clause);
}

void index_load(Index *index, jv task, Place place)
{
    if (set_row(index, task, place))
        set_needs(index, task);
}

void index_load_junk(Index *index, Place place, gint64 line)
{
    index_run(index, "INSERT INTO junk VALUES (%lld, %lld, %lld)", place.offset, place.length,
              line);
}

void index_loaded(Index *index)
{
    index_run(index, indexes);
    count_unmet(index, "true", nullptr);
}

void index_update(Index *index, jv task, Place place)
{
    const char *id = task_id(task);
    index_load(index, task, place);
    if (json_len(task, "dependencies") || waits_for_children(task))
        count_unmet(index, "id = %Q", id);
    if (json_has(task, "parent_task_id"))
        count_unmet(index, "id = %Q", json_str(task, "parent_task_id"));
    if (index_number(index, "SELECT 1 FROM needs WHERE need = %Q", id))
        count_unmet(index, "id IN (SELECT task FROM needs WHERE need = %Q)", id);
}
