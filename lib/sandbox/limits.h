/* What one command may take of the machine: for lib/sandbox alone. Bubblewrap limits nothing, and
 * an ordinary user may have no cgroup, so we look ten times a second. */
#pragma once

#include "task/project.h"

#include <sys/types.h>

/* A limit of 0 is none. */
typedef struct {
    guint processes;
    guint64 memory, disk;

    const char
        *tree; /* that is on the disk in question; nullptr if the command can write to none */
    guint64 was_free;   /* of that disk */
    char **plan;        /* bubblewrap's words; nullptr in a container, whose engine has a cgroup */
    bool is_expendable; /* the kernel has been told to end these processes before any other */
} Limits;

/* As the configuration has them, from now on. A size that cannot be read is OV_LATER. */
bool limits_read(Limits *limits, const Project *project, const char *tree, GError **error);
/* As a Process's `object`. */
char *limits_object(pid_t pid, void *limits);
/* "64 MiB" */
char *limits_show(guint64 bytes);
