/* The database of the Go Overseer, which can hold tasks that it never wrote to the log. */
#include "queue/legacy.h"

#include "base/file.h"
#include "base/json.h"
#include "queue/index.h"

/* json_patch drops the members that are null, as the Go program's own export does. */
static const char record_of_row[] =
    "SELECT json_patch('{}', json_object('id', id, 'title', title, 'description', description,"
    " 'branch', branch, 'state', state, 'phase', phase, 'priority', priority,"
    " 'requires_approval', json(iif(requires_approval, 'true', 'false')),"
    " 'dependencies', json(nullif(dependencies, '')), 'merge_target', merge_target,"
    " 'created_at', replace(created_at, ' ', 'T'), 'updated_at', replace(updated_at, ' ', 'T'),"
    " 'handoffs', handoffs, 'conflict_files', json(nullif(conflict_files, '')),"
    " 'parent_task_id', nullif(parent_task_id, ''), 'content_hash', nullif(content_hash, ''),"
    " 'gate', json(nullif(gate, '')), 'due_at', replace(due_at, ' ', 'T'),"
    " 'defer_until', replace(defer_until, ' ', 'T'))) FROM tasks WHERE rowid = ?";

/* A line that is no record, which the store keeps and reports. To take the task in without the
 * column at fault could let it run past its gate or its dependencies. */
static void set_aside(sqlite3_stmt *row, const char *cause, GString *text)
{
    auto_jv columns = jv_object();
    for (int i = 1; i < sqlite3_column_count(row); i++) {
        const char *value = (const char *)sqlite3_column_text(row, i);
        if (value)
            json_set_member(&columns, sqlite3_column_name(row, i),
                            jv_string_sized(value, sqlite3_column_bytes(row, i)));
    }
    g_autofree char *kept = json_dump(columns);
    g_string_append_printf(text, "A row of tasks.db, left out for %s: %s\n", cause, kept);
}

static bool copy_rows(sqlite3 *db, GString *text, GError **error)
{
    g_autoptr(sqlite3_stmt) row = nullptr, record = nullptr;
    if (sqlite3_prepare_v2(db, "SELECT rowid, * FROM tasks ORDER BY rowid", -1, &row, nullptr) ||
        sqlite3_prepare_v2(db, record_of_row, -1, &record, nullptr))
        return fail(error, "%s", sqlite3_errmsg(db));
    int status;
    for (; (status = sqlite3_step(row)) == SQLITE_ROW; sqlite3_reset(record)) {
        sqlite3_bind_int64(record, 1, sqlite3_column_int64(row, 0));
        if ((status = sqlite3_step(record)) == SQLITE_ERROR) {
            g_autofree char *cause = g_strdup(sqlite3_errmsg(db));
            set_aside(row, cause, text);
        } else if (status == SQLITE_ROW) {
            g_autofree char *line =
                g_utf8_make_valid((const char *)sqlite3_column_text(record, 0), -1);
            g_string_append_printf(text, "%s\n", line);
        } else {
            return fail(error, "%s", sqlite3_errmsg(db));
        }
    }
    return status == SQLITE_DONE || fail(error, "%s", sqlite3_errmsg(db));
}

bool legacy_rescue(const char *database, const char *log, GError **error)
{
    g_autoptr(sqlite3) db = nullptr;
    sqlite3_open_v2(database, &db, SQLITE_OPEN_READWRITE, nullptr);
    if (sqlite3_exec(db, "SELECT count(*) FROM workers", nullptr, nullptr, nullptr) != SQLITE_OK)
        return true;

    g_autoptr(GString) text = g_string_new(nullptr);
    if (!copy_rows(db, text, error))
        return fail_within(error, "cannot read the tasks in '%s'", database);

    /* The rows go first, so that a line which is as new, and may have been edited by hand, wins. */
    g_autoptr(GString) lines =
        file_exists(log) ? file_read(log, G_MAXSSIZE, error) : g_string_new("");
    if (!lines)
        return false;
    g_string_append_len(text, lines->str, lines->len);
    return file_write_synced(log, text->str, text->len, error);
}
