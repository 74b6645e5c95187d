/* The task store: tasks.jsonl is the truth, and tasks.db its index. A store is open for one short
 * transaction, under a lock. */
#pragma once

#include "base/filter.h"
#include "queue/index.h"
#include "task/project.h"

typedef struct Store Store;
typedef enum { STORE_READ, STORE_WRITE } StoreMode;

Store *store_open(const Project *project, StoreMode mode, GError **error);
/* Appends what was put, syncs it, and lets go of the lock; for a reader, says whether its queries
 * worked. Afterwards only store_line, store_read and store_free may be called. */
bool store_close(Store *store, GError **error);
/* Drops what was put, if the store is still open. */
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

const Project *store_project(const Store *store);
Index *store_index(Store *store);

/* Places of the tasks that an SQL clause selects; see index.c for the columns. */
#define store_find(store, ...)                                                                     \
    index_places(store_index(store), "SELECT offset, length FROM tasks WHERE " __VA_ARGS__)
/* The text at a place, until the next call. */
const char *store_line(Store *store, Place place);
jv store_read(Store *store, Place place);
/* Takes over `places`, and gives an array of their records. */
jv store_read_all(Store *store, GArray *places);
#define store_select(store, ...) store_read_all(store, store_find(store, __VA_ARGS__))

/* Takes over `places`, closes the store, and prints their records, through `filter` if not nullptr.
 */
bool store_print(Store *store, GArray *places, Filter *filter, GError **error);

/* The record, even a tombstone; null if there is none. */
jv store_get(Store *store, const char *id);
/* The one task whose id begins so, with or without "os-". */
jv store_resolve(Store *store, const char *prefix, GError **error);

/* Makes `task` the next revision. store_close logs the event, if it is news. */
void store_put(Store *store, jv *task);
/* The same for a record from another clone, which keeps its time, and its `rev` if that wins. */
void store_import(Store *store, jv *task);
/* Has store_close not wait for the disk. For claims and a claim's progress: a power cut ends the
 * claim anyway, and the stages go on from any earlier record. */
void store_spare_sync(Store *store);
/* Has store_close rewrite the log with one line a task, and set aside those that are none. */
void store_compact(Store *store);

/* "tasks.jsonl:3: ..." about lines that are not tasks, or nullptr if there are none. */
char *store_complaint(Store *store);
char *store_log_path(const Project *project);
