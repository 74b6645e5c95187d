/* Child processes: no terminal, a deadline, bounded output and no survivors. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

#define ARGV(...) ((const char *const[]){__VA_ARGS__, nullptr})

typedef struct {
    const char *const *argv; /* argv[0] is looked up in our PATH */
    const char *folder;      /* nullptr: ours */
    const char *const *env;  /* "KEY=value" sets and "KEY" unsets, on top of ours */
    bool bare_env;           /* ... or on top of nothing */
    const char *input;       /* all of stdin; nullptr: none */
    size_t input_length;     /* 0: `input` is a C string */
    bool merge_stderr;       /* into `out` */
    size_t output_limit;     /* keep only the two ends of more than this; 0: keep all */
    int timeout_secs;        /* 0: none, and then the wait does not count as progress */
    /* Asked ten times a second. To end the child, it gives a reason, which joins the output. */
    char *(*object)(pid_t pid, void *data);
    void *object_data;
} Process;

typedef struct {
    int status; /* as the shell has it: 128 + N for signal N */
    bool timed_out;
    bool killed; /* by SIGKILL, and not by us */
    GString *out;
    GString *err;
    size_t dropped; /* bytes left out of `out` */
} Outcome;

void outcome_clear(Outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

/* Runs the child in a session of its own, with a pulse, and ends its whole group afterwards.
 * False only if it could not be run or was stopped: a failing status is an outcome. */
bool process_run(const Process *process, Outcome *outcome, GError **error);
/* Its stdout, less the last newline. Any status but 0 is an error, with its stderr. */
char *process_output(const Process *process, GError **error);

/* Starts the child in a session of its own, and leaves it to the caller. `streams` are its stdin,
 * stdout and stderr; -1 is /dev/null, or `input` for stdin. Returns -1 on failure. */
pid_t process_start(const Process *process, const int streams[3], GError **error);
/* The same for a child that outlives us and needs no waiting for. Its output is appended to `log`.
 */
bool process_detach(const Process *process, const char *log, GError **error);
/* Ends a started child and its group (TERM, and KILL if it lingers), and returns its status. */
int process_end(pid_t pid);

/* A descriptor that polls as readable once the process has exited, or -1. */
int process_handle(pid_t pid);

/* Whether the process has this file open. */
bool process_has_open(pid_t pid, const char *path);
