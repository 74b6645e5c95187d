/* The database of the Go Overseer, which can hold tasks that it never wrote to the log. */
#include "queue/legacy.h"

#include "base/file.h"
#include "queue/index.h"

/* json_patch drops the members that are null, as the Go program's own export does. */
static const char rows[] =
    "SELECT json_patch('{}', json_object('id', id, 'title', title, 'description', description,"
    " 'branch', branch, 'state', state, 'phase', phase, 'priority', priority,"
    " 'requires_approval', json(iif(requires_approval, 'true', 'false')),"
    " 'dependencies', json(nullif(dependencies, '')), 'merge_target', merge_target,"
    " 'created_at', replace(created_at, ' ', 'T'), 'updated_at', replace(updated_at, ' ', 'T'),"
    " 'handoffs', handoffs, 'conflict_files', json(nullif(conflict_files, '')),"
    " 'parent_task_id', nullif(parent_task_id, ''), 'content_hash', nullif(content_hash, ''),"
    " 'gate', json(nullif(gate, '')), 'due_at', replace(due_at, ' ', 'T'),"
    " 'defer_until', replace(defer_until, ' ', 'T'))) FROM tasks ORDER BY rowid";

bool legacy_rescue(const char *database, const char *log, GError **error)
{
    g_autoptr(sqlite3) db = nullptr;
    g_autoptr(sqlite3_stmt) query = nullptr;
    sqlite3_open_v2(database, &db, SQLITE_OPEN_READWRITE, nullptr);
    if (sqlite3_exec(db, "SELECT count(*) FROM workers", nullptr, nullptr, nullptr) != SQLITE_OK)
        return true;

    g_autoptr(GString) text = g_string_new(nullptr);
    sqlite3_prepare_v2(db, rows, -1, &query, nullptr);
    while (sqlite3_step(query) == SQLITE_ROW) {
        g_autofree char *row = g_utf8_make_valid((const char *)sqlite3_column_text(query, 0), -1);
        g_string_append_printf(text, "%s\n", row);
    }
    if (sqlite3_errcode(db) != SQLITE_DONE)
        return fail(error, "cannot read the tasks in '%s': %s", database, sqlite3_errmsg(db));

    /* The rows go first, so that a line which is as new, and may have been edited by hand, wins. */
    g_autoptr(GString) lines =
        file_exists(log) ? file_read(log, G_MAXSSIZE, error) : g_string_new("");
    if (!lines)
        return false;
    g_string_append_len(text, lines->str, lines->len);
    return file_write_synced(log, text->str, text->len, error);
}
