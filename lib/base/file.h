/* Files and folders: bounded reads, atomic writes and locks. Descriptors close on exec. */
#pragma once

#include "base/error.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

void fd_close(int *fd);
#define auto_fd __attribute__((cleanup(fd_close))) int

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

constexpr size_t KIB = 1024;
constexpr size_t MIB = 1024 * KIB;

/* All that is left to read, or nullptr if that is over `limit` bytes. `name` is for messages. */
GString *fd_read(int fd, const char *name, size_t limit, GError **error);
bool fd_write(int fd, const void *bytes, size_t length, const char *name, GError **error);
bool pipe_open(int *reader, int *writer, GError **error);

GString *file_read(const char *path, size_t limit, GError **error);
bool file_exists(const char *path);
/* Opens as open(2) does; with O_CREAT it makes the folders on the way. -1 on failure. */
int file_open(const char *path, int flags, GError **error);
/* Replaces the file in one step, making its folder. `length` may be -1 for a C string. */
bool file_write(const char *path, const char *bytes, gssize length, GError **error);
/* The same, and the new file survives a power cut. */
bool file_write_synced(const char *path, const char *bytes, gssize length, GError **error);
/* One write(2) at the end, so that the lines of several writers do not mix. */
bool file_append(const char *path, const char *text, GError **error);
/* A descriptor that holds flock(2) until it is closed, or -1. With LOCK_NB, a lock that someone
 * else holds is OV_LATER. */
int file_lock(const char *path, int operation, GError **error);

/* Whether the disk of `folder` has no room left, or a program's complaint says that it had none. */
bool disk_is_full(const char *folder, const char *complaint);

bool folder_make(const char *path, GError **error);
bool folder_sync(const char *path, GError **error);
/* The names in a folder, sorted; none if it is missing. */
GStrv folder_list(const char *path);
/* Removes a file or a whole tree, following no link. What is missing is no error. */
bool path_remove(const char *path, GError **error);

/* Where the installed (or built) toolkit keeps one of its programs, or a file of share/. */
char *path_of_program(const char *name);
char *path_of_shared(const char *name);
