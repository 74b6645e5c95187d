/* Jobs: our other programs, run beside the server's loop so that nobody waits for them. */
#pragma once

#include "base/time.h"
#include "task/project.h"

typedef struct {
    pid_t pid;     /* 0 once it has ended */
    int handle;    /* polls as readable when it exits */
    int out, err;  /* files in memory */
    Time deadline; /* 0: none */
    int status;
} Job;

/* `argv[0]` is the program's name. `input` may be nullptr, and `patience` 0. */
Job *job_start(const Project *project, const char *const *argv, const char *input,
               GTimeSpan patience, GError **error);
/* Never waits for the work. One that is past its deadline is ended. */
bool job_is_over(Job *job);
/* For a job that is over: whether it succeeded, with what it complained of if not. */
bool job_check(const Job *job, GError **error);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)
