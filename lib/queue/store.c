/* The task store: the log, its lock, and keeping the index true to it. */
#include "queue/store.h"

#include "base/file.h"
#include "base/text.h"
#include "queue/legacy.h"
#include "queue/news.h"
#include "queue/spare.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr gint64 COMPACT_ABOVE = MIB;
constexpr gint64 READ_AHEAD = 64 * KIB;

/* What the files were like when the index last matched the log. It is kept in the lock file, and
 * wiped while we write. The boot is in it because the index is not synced. */
typedef struct {
    gint64 version;
    char boot[40];
    struct {
        gint64 inode, size, seconds, nanoseconds;
    } log, index;
} Stamp;

struct Store {
    const Project *project;
    char *log_path, *index_path;
    int lock, log;
    Index *index;
    gint64 size;      /* of the log on disk */
    gint64 garbage;   /* bytes of it in lines that have been superseded */
    GString *unsaved; /* what follows that */
    GString *window;  /* a part of the log that we have read */
    gint64 window_offset;
    GString *line;
    jv news;
    bool compact, unsynced;
};

char *store_log_path(const Project *project)
{
    return g_build_filename(project->tasks, "tasks.jsonl", nullptr);
}

static Stamp stamp_now(const Store *store)
{
    Stamp stamp = {.version = INDEX_VERSION};
    auto_fd boot = file_open("/proc/sys/kernel/random/boot_id", O_RDONLY, nullptr);
    if (read(boot, stamp.boot, sizeof stamp.boot) < 0)
        *stamp.boot = '\0';
    for (int i = 0; i < 2; i++) {
        struct stat file = {};
        stat(i ? store->index_path : store->log_path, &file);
        *(i ? &stamp.index : &stamp.log) = (typeof(stamp.log)){
            file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
    }
    return stamp;
}

static bool stamp_holds(Store *store)
{
    Stamp kept, now = stamp_now(store);
    return pread(store->lock, &kept, sizeof kept, 0) == sizeof kept &&
           !memcmp(&kept, &now, sizeof now) &&
           pread(store->lock, &store->garbage, sizeof store->garbage, sizeof kept) > 0;
}

/* A stamp that cannot be written only costs a rebuild. */
static bool stamp_write(Store *store, Stamp stamp)
{
    return pwrite(store->lock, &store->garbage, sizeof store->garbage, sizeof stamp) > 0 &&
           pwrite(store->lock, &stamp, sizeof stamp, 0) > 0;
}

static bool open_log(Store *store, GError **error)
{
    bool is_new = !file_exists(store->log_path);
    if (is_new)
        spare_restore(store->project, store->log_path);
    g_string_truncate(store->window, 0);
    fd_close(&store->log);
    store->log = file_open(store->log_path, O_RDWR | O_CREAT | O_APPEND, error);
    store->size = lseek(store->log, 0, SEEK_END);
    return store->log >= 0 && (!is_new || folder_sync(store->project->tasks, error));
}

static void load_line(Store *store, const char *text, Place place, gint64 number)
{
    size_t mark = g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    place = (Place){place.offset + mark, place.length - mark};
    text += mark;
    while (place.length && g_ascii_isspace(text[place.length - 1]))
        place.length--;
    auto_jv task = g_utf8_validate_len(text, place.length, nullptr)
                       ? json_parse(text, place.length, nullptr)
                       : jv_invalid();
    if (task_id_is_valid(task_id(task)))
        index_load(store->index, task, place);
    else if (place.length)
        index_load_junk(store->index, place, number);
}

static bool finish_index(Store *store, GError **error)
{
    index_run(store->index, "COMMIT; BEGIN");
    if (!index_check(store->index, error))
        return false;
    stamp_write(store, stamp_now(store));
    return true;
}

static bool rebuild_index(Store *store, GError **error)
{
    g_clear_pointer(&store->index, index_free);
    if (!project_prepare(store->project, error) ||
        !legacy_rescue(store->index_path, store->log_path, error) ||
        !path_remove(store->index_path, error) || !open_log(store, error))
        return false;
    spare_keep(store->project, store->log_path);
    g_autoptr(FILE) log = fopen(store->log_path, "re");
    if (!log)
        return fail_errno(error, "cannot read '%s'", store->log_path);

    store->index = index_open(store->index_path);
    index_create(store->index);
    g_autofree char *text = nullptr;
    size_t capacity = 0;
    gint64 number = 0;
    for (Place place = {}; (place.length = getline(&text, &capacity, log)) > 0;
         place.offset += place.length)
        load_line(store, text, place, ++number);
    if (ferror(log))
        return fail_errno(error, "cannot read '%s'", store->log_path);
    index_loaded(store->index);
    store->garbage = store->size - index_number(store->index,
                                                "SELECT total(length + 1) FROM (SELECT length FROM "
                                                "tasks UNION ALL SELECT length FROM junk)");
    if (!finish_index(store, error))
        return false;
    /* Each stage comes to this in its turn, and would keep some megabytes for the rest of the day.
     */
    index_run(store->index, "PRAGMA shrink_memory");
    malloc_trim(0);
    return true;
}

Store *store_open(const Project *project, StoreMode mode, GError **error)
{
    g_autoptr(Store) store = g_new(Store, 1);
    *store = (Store){.project = project,
                     .log_path = store_log_path(project),
                     .index_path = g_build_filename(project->tasks, "tasks.db", nullptr),
                     .log = -1,
                     .unsaved = g_string_new(nullptr),
                     .window = g_string_new(nullptr),
                     .line = g_string_new(nullptr),
                     .news = jv_array()};
    store->lock = -1;
    if (mode == STORE_READ && !file_exists(project->tasks)) { /* looking leaves no folder behind */
        store->index = index_open(":memory:");
        index_create(store->index);
        index_loaded(store->index);
        return g_steal_pointer(&store);
    }
    g_autofree char *lock = project_path(project, "store.lock");
    if ((store->lock = file_lock(lock, mode == STORE_WRITE ? LOCK_EX : LOCK_SH, error)) < 0)
        return nullptr;
    /* Another reader may mend the index while we wait to do so. */
    if (!stamp_holds(store) && (flock(store->lock, LOCK_EX) < 0 || !stamp_holds(store)))
        return rebuild_index(store, error) ? g_steal_pointer(&store) : nullptr;
    store->index = index_open(store->index_path);
    return open_log(store, error) ? g_steal_pointer(&store) : nullptr;
}

static bool save(Store *store, GError **error)
{
    const GString *text = store->unsaved;
    if (fd_write(store->log, text->str, text->len, store->log_path, error) &&
        (store->unsynced || fdatasync(store->log) == 0 ||
         fail_errno(error, "cannot sync '%s'", store->log_path))) {
        store->size += (gint64)text->len;
        g_string_truncate(store->unsaved, 0);
        return finish_index(store, error);
    }
    /* All or nothing. If even this fails, the torn line is set aside like any other. */
    return ftruncate(store->log, store->size) && false;
}

/* Writes and syncs these lines of the log to `path`, which is opened as by fopen(3). */
static bool copy_lines(Store *store, const GArray *places, const char *path, const char *mode)
{
    g_autoptr(FILE) copy = fopen(path, mode);
    bool copied = copy;
    for (guint i = 0; i < places->len && copied; i++) {
        Place place = g_array_index(places, Place, i);
        store_line(store, place);
        copied = (gint64)store->line->len == place.length &&
                 fwrite(store->line->str, place.length, 1, copy) && putc('\n', copy) != EOF;
    }
    return copied && !fflush(copy) && !fsync(fileno(copy));
}

/* A line that is no record may be a task to mend, so it leaves the log only if a person asks. */
static bool compact(Store *store, GError **error)
{
    g_autoptr(GArray) tasks = store_find(store, "true ORDER BY rowid");
    g_autoptr(GArray) junk =
        index_places(store->index, "SELECT offset, length FROM junk ORDER BY line");
    g_autofree char *draft = g_strconcat(store->log_path, ".tmp", nullptr),
                    *aside = g_strconcat(store->log_path, ".damaged", nullptr);
    if (!index_check(store->index, error))
        return false;
    if (!copy_lines(store, tasks, draft, "we") ||
        (junk->len && !copy_lines(store, junk, store->compact ? aside : draft, "ae")) ||
        rename(draft, store->log_path))
        return fail_errno(error, "cannot compact '%s'", store->log_path);
    return folder_sync(store->project->tasks, error) && rebuild_index(store, error);
}

bool store_close(Store *store, GError **error)
{
    bool writes = store->unsaved->len > 0;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    bool saved = index_check(store->index, error) && (!writes || save(store, error));
    if (saved)
        news_publish(store->project, store->news);
    sigprocmask(SIG_SETMASK, &before, nullptr);

    if (saved && store->compact)
        saved = compact(store, error);
    else if (saved && writes && store->garbage > MAX(store->size / 2, COMPACT_ABOVE))
        compact(store, nullptr); /* what was put is safe, whether or not this works */
    if (saved && store->index)
        index_park(g_steal_pointer(&store->index));
    g_clear_pointer(&store->index, index_free);
    fd_close(&store->lock);
    return saved;
}

void store_free(Store *store)
{
    g_clear_pointer(&store->index, index_free);
    fd_close(&store->lock);
    fd_close(&store->log);
    g_string_free(store->unsaved, true);
    g_string_free(store->window, true);
    g_string_free(store->line, true);
    json_clear(&store->news);
    g_free(store->log_path);
    g_free(store->index_path);
    g_free(store);
}

const Project *store_project(const Store *store)
{
    return store->project;
}

Index *store_index(Store *store)
{
    return store->index;
}

/* Lists mostly go forward through the log, so a line just past the last brings more with it. */
static void read_around(Store *store, Place place)
{
    gint64 skipped = place.offset - store->window_offset - (gint64)store->window->len;
    bool forward = store->window->len && ABS(skipped) < READ_AHEAD / 4;
    GString *window = g_string_set_size(store->window, place.length + (forward ? READ_AHEAD : 0));
    ssize_t got = pread(store->log, window->str, window->len, place.offset);
    g_string_truncate(window, MAX(got, 0));
    store->window_offset = place.offset;
}

static const char *bytes_in(const GString *text, gint64 start, Place place)
{
    bool within = place.offset >= start && place.offset + place.length <= start + (gint64)text->len;
    return within ? text->str + (place.offset - start) : nullptr;
}

const char *store_line(Store *store, Place place)
{
    const char *bytes = bytes_in(store->unsaved, store->size, place);
    if (!bytes && !(bytes = bytes_in(store->window, store->window_offset, place))) {
        read_around(store, place);
        bytes = bytes_in(store->window, store->window_offset, place);
    }
    return g_string_append_len(g_string_truncate(store->line, 0), bytes, bytes ? place.length : 0)
        ->str;
}

jv store_read(Store *store, Place place)
{
    return json_parse(store_line(store, place), -1, nullptr);
}

jv store_read_all(Store *store, GArray *places)
{
    jv tasks = jv_array();
    for (guint i = 0; i < places->len; i++)
        json_append(&tasks, "", store_read(store, g_array_index(places, Place, i)));
    g_array_unref(places);
    return tasks;
}

bool store_print(Store *store, GArray *places, Filter *filter, GError **error)
{
    /* Our reader may be a pager, and must not hold up the workers. */
    bool printed = store_close(store, error);
    for (guint i = 0; i < places->len && printed && !ferror(stdout); i++)
        printed = filter_print(filter, store_line(store, g_array_index(places, Place, i)), error);
    g_array_unref(places);
    return printed;
}

jv store_get(Store *store, const char *id)
{
    auto_jv found = store_select(store, "id = %Q", id);
    return jv_copy(json_peek_item(found, 0));
}

jv store_resolve(Store *store, const char *prefix, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(prefix, -1);
    g_autofree char *start =
        g_strconcat(g_str_has_prefix(lower, "os-") ? "" : "os-", lower, nullptr);
    auto_jv found = store_select(store, "id = %Q AND NOT deleted", prefix);
    if (!json_len(found, ""))
        json_assign(&found,
                    store_select(store,
                                 "id BETWEEN %Q AND '%q~' AND NOT deleted ORDER BY id LIMIT 2",
                                 start, start));
    const char *first = task_id(json_peek_item(found, 0)),
               *next = task_id(json_peek_item(found, 1));
    if (!*first || !*prefix)
        fail(error, "no task has the id '%s'", prefix);
    else if (*next && g_ascii_strcasecmp(first, start) != 0)
        fail(error, "the id '%s' is ambiguous: %s or %s?", prefix, first, next);
    else
        return jv_copy(json_peek_item(found, 0));
    return jv_invalid();
}

static bool ends_in_torn_line(const Store *store)
{
    char last;
    return store->size && pread(store->log, &last, 1, store->size - 1) == 1 && last != '\n';
}

static void append(Store *store, jv *task, gint64 least_rev)
{
    if (store->unsaved->len == 0) {
        stamp_write(store, (Stamp){});
        g_string_append(store->unsaved, ends_in_torn_line(store) ? "\n" : "");
    }
    auto_jv old = store_get(store, task_id(*task));
    store->garbage += json_has(old, "") ? (gint64)store->line->len + 1 : 0;
    json_set_num(task, "rev", MAX(json_int(old, "rev") + 1, least_rev));
    json_del(task, "context");

    g_autofree char *text = json_dump(*task);
    Place place = {store->size + (gint64)store->unsaved->len, (gint64)strlen(text)};
    g_string_append_c(g_string_append(store->unsaved, text), '\n');
    index_update(store->index, *task, place);
    jv event = news_of(old, *task);
    if (json_ok(event))
        json_append(&store->news, "", event);
}

void store_put(Store *store, jv *task)
{
    json_set_time(task, "updated_at", time_now());
    append(store, task, 0);
}

void store_import(Store *store, jv *task)
{
    auto_jv news = jv_copy(store->news);
    append(store, task, json_int(*task, "rev"));
    json_assign(&store->news, jv_copy(news)); /* it was news where it happened */
}

void store_spare_sync(Store *store)
{
    store->unsynced = true;
}

void store_compact(Store *store)
{
    store->compact = true;
}

char *store_complaint(Store *store)
{
    g_autoptr(GArray) junk = index_places(store->index, "SELECT min(line), count(*) FROM junk");
    Place first = junk->len ? g_array_index(junk, Place, 0) : (Place){};
    g_autofree char *more = g_strdup_printf(", like %d more", (int)first.length - 1);
    return first.length
               ? g_strdup_printf(
                     "%s:%d: not a task record; the line is kept and skipped%s "
                     "(mend it, or run 'ov-queue compact' to move it to tasks.jsonl.damaged)",
                     project_relative(store->project, store->log_path), (int)first.offset,
                     first.length > 1 ? more : "")
               : nullptr;
}
