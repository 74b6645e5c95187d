/* An SQLite file, with JSON for its parameters and its rows. */
#include "memory/sql.h"

#include "base/file.h"

#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

struct Sql {
    char *path;
    sqlite3 *db;
    sqlite3_stmt *last; /* kept, for a statement that is run again and again */
    char *failure;
};

static bool succeeds(Sql *sql, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE && !sql->failure)
        sql->failure = g_strdup(sqlite3_errmsg(sql->db));
    return !sql->failure;
}

static bool is_blank(Sql *sql)
{
    auto_jv rows = sql_rows(sql, "PRAGMA schema_version", jv_null());
    return !json_int(json_peek_item(rows, 0), "schema_version");
}

/* The journal is the default one, since WAL is not safe in a home that several hosts mount. */
Sql *sql_open(const char *path, const char *schema, int patience_ms)
{
    Sql *sql = g_new0(Sql, 1);
    sql->path = g_strdup(path);
    if (!file_exists(path)) {
        g_autofree char *folder = g_path_get_dirname(path);
        folder_make(folder, nullptr);
        auto_fd made = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    }
    succeeds(sql,
             sqlite3_open_v2(path, &sql->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr));
    sqlite3_busy_timeout(sql->db, patience_ms);
    if (is_blank(sql)) {
        sql_script(sql, "BEGIN IMMEDIATE");
        sql_script(sql, is_blank(sql) ? schema : "");
        sql_script(sql, "COMMIT");
    }
    return sql;
}

void sql_free(Sql *sql)
{
    sqlite3_finalize(sql->last);
    sqlite3_close(sql->db);
    g_free(sql->failure);
    g_free(sql->path);
    g_free(sql);
}

bool sql_check(const Sql *sql, GError **error)
{
    return !sql->failure || fail(error, "%s: %s", sql->path, sql->failure);
}

void sql_script(Sql *sql, const char *script)
{
    if (!sql->failure)
        succeeds(sql, sqlite3_exec(sql->db, script, nullptr, nullptr, nullptr));
}

static void bind_values(sqlite3_stmt *statement, jv values)
{
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
        jv value = json_peek(values, sqlite3_bind_parameter_name(statement, i) + 1);
        if (!json_has(value, ""))
            sqlite3_bind_null(statement, i);
        else if (json_kind(value, "") == JV_KIND_NUMBER)
            sqlite3_bind_double(statement, i, json_num(value, ""));
        else
            sqlite3_bind_text(statement, i, json_to_text(value), -1, g_free);
    }
}

static jv row_of(sqlite3_stmt *statement)
{
    jv row = jv_object();
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *name = sqlite3_column_name(statement, i);
        if (sqlite3_column_type(statement, i) == SQLITE_TEXT)
            json_set_str(&row, name, (const char *)sqlite3_column_text(statement, i));
        else if (sqlite3_column_type(statement, i) != SQLITE_NULL)
            json_set_num(&row, name, sqlite3_column_double(statement, i));
    }
    return row;
}

jv sql_rows(Sql *sql, const char *statement, jv values)
{
    jv rows = jv_array();
    if (!sql->failure && (!sql->last || strcmp(sqlite3_sql(sql->last), statement) != 0)) {
        sqlite3_finalize(sql->last);
        succeeds(sql, sqlite3_prepare_v2(sql->db, statement, -1, &sql->last, nullptr));
    }
    if (sql->failure)
        return rows;
    bind_values(sql->last, values);
    while (sqlite3_step(sql->last) == SQLITE_ROW)
        json_append(&rows, "", row_of(sql->last));
    succeeds(sql, sqlite3_reset(sql->last));
    return rows;
}

void sql_run(Sql *sql, const char *statement, jv values)
{
    auto_jv rows = sql_rows(sql, statement, values);
}
