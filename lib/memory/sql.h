/* An SQLite file, with JSON for its parameters and its rows. The first failure sticks: later
 * statements do nothing, and sql_check reports it. */
#pragma once

#include "base/json.h"

typedef struct Sql Sql;

/* Makes the file, for its owner's eyes only, and runs `schema` if it has no tables. `patience_ms`
 * is how long to wait for another writer. */
Sql *sql_open(const char *path, const char *schema, int patience_ms);
/* Rolls back what was not committed. */
void sql_free(Sql *sql);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sql, sql_free)
bool sql_check(const Sql *sql, GError **error);

/* Statements that take no parameters. */
void sql_script(Sql *sql, const char *script);
/* One statement, in which :name is that member of `values`: nullptr if it is missing, and JSON text
 * if it is an array or an object. Gives an array with an object for each row. */
jv sql_rows(Sql *sql, const char *statement, jv values);
void sql_run(Sql *sql, const char *statement, jv values);
