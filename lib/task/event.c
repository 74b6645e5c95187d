/* Events: a line in logs/events.jsonl for programs, and one in a text log for people. */
#include "task/event.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "base/time.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t ROTATE_AT = 8 * MIB;
constexpr size_t MESSAGE_LIMIT = 4 * KIB;
constexpr int MARK_DIGITS = 12;

static const char *const levels[] = {"debug", "info", "warn", "error"};

jv event_new(EventLevel level, jv task, const char *type, const char *message)
{
    const char *program = g_get_prgname();
    g_autofree char *kept = text_clip(message, strlen(message), MESSAGE_LIMIT);
    jv event = jv_object();
    json_set_time(&event, "time", time_now());
    json_set_str(&event, "level", levels[level]);
    json_set_str(&event, "component", program + (g_str_has_prefix(program, "ov-") ? 3 : 0));
    json_set_str(&event, "type", type);
    if (json_has(task, "id"))
        json_set_str(&event, "task", json_str(task, "id"));
    json_set_str(&event, "message", kept);
    return event;
}

char *event_line(jv event)
{
    g_autofree char *time = time_show(json_time(event, "time"), TIME_TO_THE_SECOND);
    g_autofree char *level = g_ascii_strup(json_str(event, "level"), -1);
    g_autofree char *line = g_strdup_printf(
        "[%s] [%s] [%s] %s%s%s", time, level, json_str(event, "component"), json_str(event, "task"),
        json_has(event, "task") ? " " : "", json_str(event, "message"));
    return text_line(line, G_MAXINT);
}

char *event_log_path(const Project *project)
{
    return g_build_filename(project->logs, "events.jsonl", nullptr);
}

static char *older_path(const char *path)
{
    return g_strconcat(path, ".1", nullptr);
}

static bool is_named(int fd, const char *path)
{
    struct stat ours, named;
    return fd >= 0 && fstat(fd, &ours) == 0 && stat(path, &named) == 0 &&
           named.st_ino == ours.st_ino;
}

static bool is_full(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (size_t)status.st_size >= ROTATE_AT;
}

/* Writers share a lock, and whoever finds the log full waits for them before moving it. So a log
 * that has been moved grows no more, and a reader who leaves it misses nothing. */
static int open_current(const char *path)
{
    int log = file_open(path, O_WRONLY | O_CREAT | O_APPEND, nullptr);
    if (log < 0 || flock(log, LOCK_SH) < 0 || is_named(log, path))
        return log;
    close(log);
    return file_open(path, O_WRONLY | O_CREAT | O_APPEND, nullptr);
}

static void append(const char *path, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", nullptr), *older = older_path(path);
    auto_fd log = open_current(path);
    if (log >= 0 && fd_write(log, line, strlen(line), path, nullptr) && is_full(log) &&
        flock(log, LOCK_EX) == 0 && is_named(log, path))
        rename(path, older);
}

static char *text_log_path(const Project *project, const char *name)
{
    g_autofree char *plain = g_strdelimit(g_strdup(name), "/", '_');
    return g_strdup_printf("%s/%s.log", project->logs, plain);
}

char *event_child_log(const Project *project, const char *name)
{
    char *path = text_log_path(project, name);
    g_autofree char *older = older_path(path);
    auto_fd log = file_open(path, O_RDONLY, nullptr);
    if (is_full(log))
        rename(path, older);
    return path;
}

static void append_text(const Project *project, const char *name, const char *line)
{
    g_autofree char *path = text_log_path(project, name);
    append(path, line);
}

void event_write(const Project *project, jv event)
{
    g_autofree char *path = event_log_path(project);
    g_autofree char *json = json_dump(event);
    g_autofree char *line = event_line(event);
    append(path, json);
    append_text(project, json_str(event, "component"), line);
    if (json_is(event, "level", levels[EVENT_ERROR]))
        append_text(project, "errors", line);
}

void event_log(const Project *project, EventLevel level, jv task, const char *type,
               const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    auto_jv event = event_new(level, task, type, message);
    event_write(project, event);
}

bool event_is_urgent(const Project *project, jv event)
{
    if (json_bool(event, "subtask") && !json_is(event, "type", "needs-you"))
        return false; /* its parent will tell */
    return json_bool(event, "urgent") ||
           json_lists(project->config, "notify.urgent", json_str(event, "type"));
}

struct EventTail {
    char *path, *older;
    FILE *log;
    char *mark; /* of `log`, once it has a line */
    const char *sought;
    char *line;
    size_t capacity;
};

static void open_log(EventTail *tail, const char *path)
{
    g_autoptr(FILE) done = tail->log;
    tail->log = fopen(path, "re");
    g_clear_pointer(&tail->mark, g_free);
}

/* A log is known by its first line: its name changes, and its inode goes to a later one. */
static const char *mark_of(EventTail *tail)
{
    if (tail->mark)
        return tail->mark;
    char head[256];
    ssize_t length = tail->log ? pread(fileno(tail->log), head, sizeof head, 0) : 0;
    const char *end = length > 0 ? memchr(head, '\n', length) : nullptr;
    if (!end && length != sizeof head)
        return "0";
    tail->mark = g_compute_checksum_for_string(G_CHECKSUM_SHA256, head, end ? end - head : length);
    tail->mark[MARK_DIGITS] = '\0';
    return tail->mark;
}

static bool open_at_end(EventTail *tail, const char *path)
{
    open_log(tail, path);
    return tail->log && fseeko(tail->log, 0, SEEK_END) == 0 && ftello(tail->log) > 0;
}

EventTail *event_tail_new(const Project *project, bool from_start)
{
    EventTail *tail = g_new0(EventTail, 1);
    tail->sought = "";
    tail->path = event_log_path(project);
    tail->older = older_path(tail->path);
    if (from_start)
        open_log(tail, tail->older);
    else if (!open_at_end(tail, tail->path))
        open_at_end(tail, tail->older);
    return tail;
}

EventTail *event_tail_recent(const Project *project, size_t bytes)
{
    EventTail *tail = event_tail_new(project, false);
    if (tail->log) /* half a line is no object, and so is skipped */
        fseeko(tail->log, MAX(ftello(tail->log) - (off_t)bytes, 0), SEEK_SET);
    return tail;
}

void event_tail_seek_text(EventTail *tail, const char *text)
{
    tail->sought = text;
}

char *event_tail_cursor(EventTail *tail)
{
    return g_strdup_printf("%s-%lld", mark_of(tail), tail->log ? (long long)ftello(tail->log) : 0);
}

EventTail *event_tail_resume(const Project *project, const char *cursor)
{
    EventTail *tail = event_tail_new(project, true);
    g_auto(GStrv) parts = g_strsplit(cursor, "-", 2);
    gint64 offset = 0;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_signed(parts[1], 10, 1, G_MAXINT64, &offset, nullptr))
        return tail;
    for (const char *const *path = ARGV(tail->path, tail->older); *path; path++) {
        if (open_at_end(tail, *path) && g_str_equal(mark_of(tail), parts[0])) {
            fseeko(tail->log, MIN(offset, ftello(tail->log)), SEEK_SET);
            return tail;
        }
    }
    open_log(tail, tail->older);
    return tail;
}

static char *cursor_path(const Project *project, const char *name)
{
    return g_strdup_printf("%s/cursors/%s", project->logs, name);
}

EventTail *event_tail_load(const Project *project, const char *name, bool from_start)
{
    g_autofree char *path = cursor_path(project, name);
    g_autoptr(GString) cursor = file_read(path, KIB, nullptr);
    return cursor ? event_tail_resume(project, g_strchomp(cursor->str))
                  : event_tail_new(project, from_start);
}

bool event_tail_save(EventTail *tail, const Project *project, const char *name, GError **error)
{
    g_autofree char *path = cursor_path(project, name), *cursor = event_tail_cursor(tail);
    return file_write(path, cursor, -1, error);
}

void event_tail_free(EventTail *tail)
{
    g_autoptr(FILE) log = tail->log;
    free(tail->line);
    g_free(tail->mark);
    g_free(tail->older);
    g_free(tail->path);
    g_free(tail);
}

static bool read_event(EventTail *tail, jv *event)
{
    ssize_t length = 0;
    while (tail->log && (length = getline(&tail->line, &tail->capacity, tail->log)) > 0 &&
           tail->line[length - 1] == '\n')
        if (strstr(tail->line, tail->sought) &&
            json_assign(event, json_parse(tail->line, length, nullptr)) &&
            jv_get_kind(*event) == JV_KIND_OBJECT)
            return true;
    if (tail->log) /* back over half a line, and forget the end of the file */
        fseeko(tail->log, -MAX(length, 0), SEEK_CUR);
    return false;
}

bool event_tail_next(EventTail *tail, jv *event)
{
    while (!read_event(tail, event)) {
        int log = tail->log ? fileno(tail->log) : -1;
        if (is_named(log, tail->path) || !file_exists(tail->path))
            return false;
        if (read_event(tail, event)) /* written just before the move */
            return true;
        bool lapped =
            (log < 0 || is_full(log)) && !is_named(log, tail->older) && file_exists(tail->older);
        open_log(tail, lapped ? tail->older : tail->path);
        if (!tail->log)
            return false;
    }
    return true;
}
