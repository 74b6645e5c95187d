/* The SQLite index of the task log: where each task's current line is, and what queries ask about.
 * It holds nothing that the log does not, so it is never synced, and rebuilt when in doubt. */
#pragma once

#include "task/record.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Goes up with each change to the tables or to what fills them. */
constexpr int INDEX_VERSION = 3;

/* A line of the log, with no line end. */
typedef struct {
    gint64 offset;
    gint64 length;
} Place;

/* The first failure sticks, and index_check reports it. */
typedef struct Index Index;

Index *index_open(const char *path);
void index_free(Index *index);
/* As index_free, for an index that is true to the log, and which index_open may use again. */
void index_park(Index *index);
bool index_check(const Index *index, GError **error);

/* Formats are those of sqlite3_mprintf: %Q is a quoted string. */
void index_run(Index *index, const char *format, ...);
/* The first two columns of each row. */
GArray *index_places(Index *index, const char *format, ...);
/* The first column of the first row, or 0. */
gint64 index_number(Index *index, const char *format, ...);

/* Makes the tables in an empty index, for index_load; index_loaded then completes it. */
void index_create(Index *index);
/* A line met in reading the log. It counts unless the task has a later one. */
void index_load(Index *index, jv task, Place place);
void index_load_junk(Index *index, Place place, gint64 line);
void index_loaded(Index *index);

/* A line that was just written. */
void index_update(Index *index, jv task, Place place);

/* A dependency as the table `needs` has it: an id, or the stem of a request's name. */
char *index_need(const char *dependency);
