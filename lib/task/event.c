/* Events: a line in logs/events.jsonl for programs, and one in a text log for people. */
#include "task/event.h"

#include "base/file.h"
#include "base/text.h"
#include "base/time.h"

#include <string.h>
#include <sys/stat.h>

#define ROTATE_AT (8 * MIB)
#define MESSAGE_LIMIT (4 * KIB)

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
    return g_build_filename(project->logs, "events.jsonl", NULL);
}

/* Of several writers that find the log full, the lock lets only the first move it. */
static void rotate(int log, const char *path)
{
    struct stat ours, named;
    if (fstat(log, &ours) < 0 || (size_t)ours.st_size < ROTATE_AT || flock(log, LOCK_EX) < 0)
        return;
    g_autofree char *older = g_strconcat(path, ".1", NULL);
    if (stat(path, &named) == 0 && named.st_ino == ours.st_ino)
        rename(path, older);
}

static void append(const char *path, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    auto_fd log = file_open(path, O_WRONLY | O_CREAT | O_APPEND, NULL);
    if (log >= 0 && fd_write(log, line, strlen(line), path, NULL))
        rotate(log, path);
}

static void append_text(const Project *project, const char *name, const char *line)
{
    g_autofree char *path = g_strdup_printf("%s/%s.log", project->logs, name);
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

struct EventTail {
    char *path;
    FILE *log;
    char *line;
    size_t capacity;
};

EventTail *event_tail_new(const Project *project, bool from_start)
{
    EventTail *tail = g_new0(EventTail, 1);
    tail->path = event_log_path(project);
    g_autofree char *older = g_strconcat(tail->path, ".1", NULL);
    tail->log = fopen(from_start ? older : tail->path, "re");
    if (tail->log && !from_start)
        fseeko(tail->log, 0, SEEK_END);
    return tail;
}

void event_tail_free(EventTail *tail)
{
    g_autoptr(FILE) log = tail->log;
    free(tail->line);
    g_free(tail->path);
    g_free(tail);
}

/* Goes on to the file that has the log's name now, if that is another. */
static bool follow_rotation(EventTail *tail)
{
    struct stat ours = {0}, named;
    if (tail->log)
        fstat(fileno(tail->log), &ours);
    if (stat(tail->path, &named) < 0 || named.st_ino == ours.st_ino)
        return false;
    g_autoptr(FILE) done = tail->log;
    return (tail->log = fopen(tail->path, "re"));
}

bool event_tail_next(EventTail *tail, jv *event)
{
    for (;;) {
        ssize_t length = tail->log ? getline(&tail->line, &tail->capacity, tail->log) : -1;
        if (length > 0 && tail->line[length - 1] == '\n') {
            if (json_assign(event, json_parse(tail->line, length, NULL)))
                return true;
            continue;
        }
        if (tail->log) /* back over half a line, and forget the end of the file */
            fseeko(tail->log, -MAX(length, 0), SEEK_CUR);
        if (!follow_rotation(tail))
            return false;
    }
}
