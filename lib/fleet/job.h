/* A job: the steps by which an action is carried out.
 *
 * A step reads from git whether it has been done, and keeps no record of its own. So a job that
 * failed, or was killed, goes on from there when it is run again. */
#pragma once

#include "fleet/member.h"

typedef struct {
    bool dry_run;
    bool push;       /* whatever git.auto_push says */
    bool dependents; /* their tests gate a merge, whatever fleet.gate_dependents says */
    jv task;         /* that the events are of; or null */
    /* Gets each {name, step, status, detail} as it ends. */
    void (*tell)(jv step, void *data);
    void *data;
    bool has_acted;
    char merged[GIT_OID_HEXSZ + 1]; /* the commit that merging the user's branch made, or "" */
} Job;

/* Tells of a step, and returns true. In a dry run, "done" is "planned". */
bool job_step(Job *job, const Member *member, const char *step, const char *status,
              const char *format, ...) G_GNUC_PRINTF(5, 6);
/* Tells of a step that ended in `*error`, and returns false. */
bool job_fail(Job *job, const char *name, const char *step, GError **error);

/* The tests must pass, if there are any. `pins` is as in fleet/trial.h. */
bool job_test(Job *job, const Member *member, const char *commit, jv pins, GError **error);

typedef struct {
    const char *step;
    const char *from, *commit; /* a branch, and the commit of it to merge */
    const char *into;
    const char *message;
    /* We made the commit: it may be fast-forwarded to, and test.setup may run on it. */
    bool is_ours;
    jv pins;
} Merge;

/* Tests the result, and moves the branch to it. If the user's checkout is in
 * the way, the error is OV_BLOCKED. */
bool job_merge(Job *job, const Member *member, const Merge *merge, GError **error);
/* Pushes the branch, and then `tag` unless that is nullptr, if the job or the project asks for it.
 */
bool job_push(Job *job, const Member *member, const char *branch, const char *tag, GError **error);

/* The tree that merging two commits gives. A conflict is an error that names its files. */
char *job_merged_tree(Repo *repo, const char *ours, const char *theirs, GError **error);
