/* Leases: the file that stands for a claim. */
#include "task/lease.h"

#include "base/family.h"
#include "base/file.h"
#include "base/process.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *path_of(const Project *project, const char *token)
{
    char *name = g_strcanon(g_strdup(token), G_CSET_a_2_z G_CSET_DIGITS, '_');
    char *path = project_path(project, "leases/%s.json", name);
    g_free(name);
    return path;
}

/* A lease's time of change is on the steady clock, so that neither a change of the date nor a
 * laptop's sleep makes a worker look stuck. It counts from 2001, which any file system can hold. */
static Time stamp_now()
{
    return 1000000000 * SECOND + time_steady();
}

static void stamp(int lease)
{
    Time now = stamp_now();
    struct timespec time = {now / SECOND, now % SECOND * 1000};
    futimens(lease, (struct timespec[]){time, time});
}

static int take(const Project *project, const char *token, int flags, GError **error)
{
    g_autofree char *path = path_of(project, token);
    int lease = file_open(path, O_RDWR | flags, error);
    if (lease >= 0)
        TEMP_FAILURE_RETRY(flock(lease, LOCK_SH));
    return lease;
}

int lease_create(const Project *project, const char *token, GError **error)
{
    int lease = take(project, token, O_CREAT, error);
    stamp(lease);
    return lease;
}

int lease_hold(const Project *project, const char *token)
{
    return take(project, token, 0, nullptr);
}

void lease_end(const Project *project, const char *token)
{
    g_autofree char *path = path_of(project, token);
    unlink(path);
}

bool lease_stands(const Project *project, jv task)
{
    g_autofree char *path = path_of(project, json_str(task, "context.lease"));
    return !json_has(task, "context.lease") || file_exists(path);
}

bool lease_beat(int lease, bool progress)
{
    struct stat status;
    if (fstat(lease, &status) < 0 || status.st_nlink == 0)
        return false;
    if (progress && status.st_mtime != stamp_now() / SECOND)
        stamp(lease);
    return true;
}

void lease_report(int lease, jv status)
{
    /* Readers stop at the newline, so what is left of a longer status does no harm. */
    g_autofree char *json = json_dump(status);
    g_autofree char *line = g_strconcat(json, "\n", nullptr);
    if (lseek(lease, 0, SEEK_SET) == 0)
        fd_write(lease, line, strlen(line), "a lease", nullptr);
    stamp(lease);
}

LeaseView lease_look(const Project *project, const char *token)
{
    g_autofree char *path = path_of(project, token);
    auto_fd lease = file_open(path, O_RDONLY, nullptr);
    struct stat status;
    if (lease < 0 || fstat(lease, &status) < 0)
        return (LeaseView){.status = jv_null()};

    g_autoptr(GString) text = fd_read(lease, path, MIB, nullptr);
    Time progress = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000;
    return (LeaseView){
        .exists = true,
        .held = flock(lease, LOCK_EX | LOCK_NB) < 0,
        .progress = progress,
        /* Between a write and its stamp, the file has the date. */
        .idle = MIN(ABS(stamp_now() - progress), ABS(time_now() - progress)),
        .status = text ? json_parse(text->str, strcspn(text->str, "\n"), nullptr) : jv_null(),
    };
}

void lease_view_clear(LeaseView *view)
{
    json_clear(&view->status);
}

void lease_kill_holder(const Project *project, const char *token)
{
    g_autofree char *path = path_of(project, token);
    g_auto(LeaseView) view = lease_look(project, token);
    pid_t pid = (pid_t)json_int(view.status, "pid");
    if (pid > 1 && process_has_open(pid, path))
        family_kill(pid);
    chmod(path, 0); /* a mark that outlives the name, for whoever has the file open */
}

bool lease_holder_was_killed(int lease)
{
    struct stat status;
    return fstat(lease, &status) == 0 && !(status.st_mode & S_IRUSR);
}
