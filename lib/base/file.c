/* Files and folders: bounded reads, atomic writes and locks. */
#include "base/file.h"

#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

GString *fd_read(int fd, const char *name, size_t limit, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(nullptr);
    char chunk[64 * KIB];
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0) {
        if (bytes->len + got > limit) {
            fail(error, "%s: larger than the limit of %g MiB", name, (double)limit / MIB);
            return nullptr;
        }
        g_string_append_len(bytes, chunk, got);
    }
    if (got < 0) {
        fail_errno(error, "cannot read '%s'", name);
        return nullptr;
    }
    return g_steal_pointer(&bytes);
}

bool fd_write(int fd, const void *bytes, size_t length, const char *name, GError **error)
{
    for (size_t done = 0; done < length;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));
        if (put < 0)
            return errno == EPIPE ? fail_as(error, OV_STOPPED, "the reader of %s has gone", name)
                                  : fail_errno(error, "cannot write to %s", name);
        done += put;
    }
    return true;
}

bool pipe_open(int *reader, int *writer, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "cannot make a pipe");
    *reader = ends[0];
    *writer = ends[1];
    return true;
}

GString *file_read(const char *path, size_t limit, GError **error)
{
    auto_fd fd = file_open(path, O_RDONLY, error);
    return fd < 0 ? nullptr : fd_read(fd, path, limit, error);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool make_folder_of(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return folder_make(folder, error);
}

int file_open(const char *path, int flags, GError **error)
{
    int fd = open(path, flags | O_CLOEXEC, 0666);
    if (fd < 0 && errno == ENOENT && (flags & O_CREAT) && make_folder_of(path, nullptr))
        fd = open(path, flags | O_CLOEXEC, 0666);
    if (fd < 0)
        fail_errno(error, "cannot open '%s'", path);
    return fd;
}

bool file_write(const char *path, const char *bytes, gssize length, GError **error)
{
    /* GLib's own replacement always syncs, which costs a millisecond or more. */
    g_autofree char *draft = g_strdup_printf("%s.%d.tmp", path, getpid());
    auto_fd fd = file_open(draft, O_WRONLY | O_CREAT | O_TRUNC, error);
    if (fd < 0)
        return false;
    if (fd_write(fd, bytes, length < 0 ? strlen(bytes) : (size_t)length, path, error) &&
        (rename(draft, path) == 0 || fail_errno(error, "cannot replace '%s'", path)))
        return true;
    unlink(draft);
    return false;
}

bool file_write_synced(const char *path, const char *bytes, gssize length, GError **error)
{
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    return make_folder_of(path, error) &&
           g_file_set_contents_full(path, bytes, length, flags, 0666, error);
}

bool file_append(const char *path, const char *text, GError **error)
{
    auto_fd fd = file_open(path, O_WRONLY | O_CREAT | O_APPEND, error);
    return fd >= 0 && fd_write(fd, text, strlen(text), path, error);
}

int file_lock(const char *path, int operation, GError **error)
{
    int fd = file_open(path, O_RDWR | O_CREAT, error);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, operation)) == 0)
        return fd;
    if (errno == EWOULDBLOCK)
        fail_as(error, OV_LATER, "'%s' is locked", path);
    else
        fail_errno(error, "cannot lock '%s'", path);
    close(fd);
    return -1;
}

bool disk_is_full(const char *folder, const char *complaint)
{
    struct statvfs disk;
    return strstr(complaint, strerror(ENOSPC)) || strstr(complaint, strerror(EDQUOT)) ||
           (statvfs(folder, &disk) == 0 && disk.f_blocks && disk.f_bavail * disk.f_frsize < MIB);
}

bool folder_make(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0777) == 0 || fail_errno(error, "cannot make '%s'", path);
}

bool folder_sync(const char *path, GError **error)
{
    auto_fd fd = file_open(path, O_RDONLY | O_DIRECTORY, error);
    return fd >= 0 && (fsync(fd) == 0 || fail_errno(error, "cannot sync '%s'", path));
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GStrv folder_list(const char *path)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, nullptr);
    return (GStrv)g_ptr_array_free(names, false);
}

static int remove_entry(const char *path, const struct stat *, int type, struct FTW *place)
{
    if (remove(path) == 0 || errno == ENOENT)
        return 0;
    if (place->level == 0)
        return -1;
    /* Go, for one, leaves folders that their owner cannot write to. */
    g_autofree char *parent = g_strndup(path, place->base);
    chmod(parent, S_IRWXU);
    if (type == FTW_DNR && chmod(path, S_IRWXU) == 0)
        return path_remove(path, nullptr) ? 0 : -1;
    return remove(path);
}

bool path_remove(const char *path, GError **error)
{
    return nftw(path, remove_entry, 32, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           fail_errno(error, "cannot remove '%s'", path);
}

static char *path_from_bin(const char *folder, const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", nullptr);
    g_autofree char *path = g_build_filename(self ? self : "/", "..", folder, name, nullptr);
    return g_canonicalize_filename(path, "/");
}

char *path_of_program(const char *name)
{
    return path_from_bin(".", name);
}

char *path_of_shared(const char *name)
{
    return path_from_bin("../share/overseer", name);
}
