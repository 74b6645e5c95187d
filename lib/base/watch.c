/* Waiting for folders to change, on inotify. */
#include "base/watch.h"

#include "base/file.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static bool fail_at_limit(const char *things, GError **error)
{
    return fail_as(error, OV_LATER,
                   "cannot watch files: your inotify %s are all in use; end a program that watches "
                   "files, or raise fs.inotify.max_user_%s with sysctl",
                   things, things);
}

int watch_new(GError **error)
{
    int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (watch < 0 && errno == EMFILE)
        fail_at_limit("instances", error);
    else if (watch < 0)
        fail_errno(error, "cannot watch files");
    return watch;
}

bool watch_add(int watch, const char *folder, GError **error)
{
    unsigned changes = IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVED_TO | IN_MOVE_SELF;
    return folder_make(folder, error) &&
           (inotify_add_watch(watch, folder, changes) >= 0 ||
            (errno == ENOSPC ? fail_at_limit("watches", error)
                             : fail_errno(error, "cannot watch '%s'", folder)));
}

unsigned watch_wait(int watch, GTimeSpan most)
{
    GTimeSpan span = CLAMP(most, 0, DAY);
    struct pollfd watched[] = {{.fd = watch, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    poll(watched, 2, (int)((span + 999) / 1000));

    unsigned kinds = 0;
    _Alignas(struct inotify_event) char events[16 * KIB];
    for (ssize_t got; (got = read(watch, events, sizeof events)) > 0;) {
        for (const char *next = events; next < events + got;) {
            const struct inotify_event *event = (const void *)next;
            kinds |= event->mask;
            next += sizeof *event + event->len;
        }
    }
    return kinds;
}
