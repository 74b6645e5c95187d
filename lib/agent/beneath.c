/* Files beneath one folder, for paths that a model chose. */
#include "agent/beneath.h"

#include <errno.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DRAFT ".overseer-draft"

static int refuse(GError **error, const char *path, const char *cause)
{
    fail(error, "'%s' %s", path, cause);
    errno = EPERM;
    return -1;
}

static bool names_git(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    g_autofree char *steps = g_strconcat("/", lower, "/", nullptr);
    return strstr(steps, "/.git/");
}

static char *link_to(int fd)
{
    return g_strdup_printf("/proc/self/fd/%d", fd);
}

/* Where the kernel says that `fd` is, seen from the folder `top`. */
static char *path_from(int top, int fd)
{
    g_autofree char *top_link = link_to(top), *link = link_to(fd);
    g_autofree char *folder = g_file_read_link(top_link, nullptr),
                    *path = g_file_read_link(link, nullptr);
    if (!folder || !path || !g_str_has_prefix(path, folder))
        return nullptr;
    return g_strdup(path[strlen(folder)] ? path + strlen(folder) + 1 : ".");
}

/* An O_PATH descriptor, so that a FIFO or a device is seen for what it is and never opened. */
static int locate(const char *root, const char *path, char **real, GError **error)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    auto_fd top = file_open(root, O_PATH | O_DIRECTORY, error);
    if (top < 0)
        return -1;
    auto_fd fd = -1;
    do /* a rename anywhere on the machine can make the kernel unsure of ".." */
        fd = (int)syscall(SYS_openat2, top, path, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);

    struct stat status;
    if (fd < 0 && errno == EXDEV)
        return refuse(error, path, "is outside the project (use a path from its top folder)");
    if (fd < 0 || fstat(fd, &status) < 0) {
        fail_errno(error, "cannot open '%s'", path);
        return -1;
    }
    g_autofree char *found = path_from(top, fd);
    if (!found || names_git(found))
        return refuse(error, path, "is git's own, and out of bounds");
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return refuse(error, path, "is not a plain file");
    if (real)
        *real = g_steal_pointer(&found);
    return g_steal_fd(&fd);
}

int beneath_open(const char *root, const char *path, char **real, GError **error)
{
    auto_fd place = locate(root, path, real, error);
    if (place < 0)
        return -1;
    g_autofree char *link = link_to(place);
    int fd = open(link, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail_errno(error, "cannot open '%s'", path);
    return fd;
}

/* Locates a folder, having made it and those above it if they were missing. */
static int locate_folder(const char *root, const char *path, GError **error)
{
    g_autofree char *above = g_path_get_dirname(path);
    auto_fd there = locate(root, path, nullptr, nullptr);
    if (there >= 0)
        return g_steal_fd(&there);
    if (errno == ENOENT && !g_str_equal(above, path)) {
        auto_fd parent = locate_folder(root, above, error);
        if (parent < 0)
            return -1;
        if (mkdirat(parent, basename(path), 0777) < 0 && errno != EEXIST) {
            fail_errno(error, "cannot make '%s'", path);
            return -1;
        }
    }
    return locate(root, path, nullptr, error);
}

/* A draft that a killed writer leaves behind goes when the write is made again. */
static bool replace_in(int folder, const char *path, const GString *bytes, GError **error)
{
    struct stat old;
    bool exists = fstatat(folder, basename(path), &old, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return fail(error, "'%s' is not a plain file", path);
    unlinkat(folder, DRAFT, 0);
    auto_fd fd = openat(folder, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 || (exists && fchmod(fd, old.st_mode & ALLPERMS) < 0))
        return fail_errno(error, "cannot write '%s'", path);
    if (fd_write(fd, bytes->str, bytes->len, path, error) &&
        (renameat(folder, DRAFT, folder, basename(path)) == 0 ||
         fail_errno(error, "cannot write '%s'", path)))
        return true;
    unlinkat(folder, DRAFT, 0);
    return false;
}

bool beneath_write(const char *root, const char *path, const GString *bytes, GError **error)
{
    if (names_git(path))
        return fail(error, "'%s' is git's own, and out of bounds", path);
    if (!*path || g_str_has_suffix(path, "/"))
        return fail(error, "'%s' is not the name of a file", path);
    g_autofree char *above = g_path_get_dirname(path);
    auto_fd folder = locate_folder(root, above, error);
    return folder >= 0 && replace_in(folder, path, bytes, error);
}
