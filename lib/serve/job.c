/* Jobs: our other programs, run beside the server's loop so that nobody waits for them. */
#include "serve/job.h"

#include "base/file.h"
#include "base/process.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

Job *job_start(const Project *project, const char *const *argv, const char *input,
               GTimeSpan patience, GError **error)
{
    g_auto(GStrv) words = g_strdupv((char **)argv);
    g_free(words[0]);
    words[0] = path_of_program(argv[0]);
    g_autoptr(Job) job = g_new(Job, 1);
    *job = (Job){.handle = -1,
                 .out = memfd_create("stdout", MFD_CLOEXEC),
                 .err = memfd_create("stderr", MFD_CLOEXEC),
                 .deadline = patience ? time_steady() + patience : 0};
    Process process = {(const char *const *)words, project->root, .input = input};
    if (job->out < 0 || job->err < 0)
        fail_errno(error, "cannot run '%s'", argv[0]);
    else if ((job->pid = process_start(&process, (int[]){-1, job->out, job->err}, error)) < 0)
        return nullptr;
    else if ((job->handle = process_handle(job->pid)) < 0)
        fail_errno(error, "cannot watch '%s'", argv[0]);
    return job->handle < 0 ? nullptr : g_steal_pointer(&job);
}

bool job_is_over(Job *job)
{
    if (job->pid && (poll(&(struct pollfd){job->handle, POLLIN, 0}, 1, 0) > 0 ||
                     (job->deadline && time_steady() > job->deadline))) {
        job->status = process_end(job->pid);
        job->pid = 0;
        fd_close(&job->handle);
        lseek(job->out, 0, SEEK_SET);
    }
    return !job->pid;
}

bool job_check(const Job *job, GError **error)
{
    char complaint[KIB] = "";
    if (job->status == 0)
        return true;
    if (job->deadline && time_steady() > job->deadline)
        return fail(error, "it took too long");
    return pread(job->err, complaint, sizeof complaint - 1, 0) > 0
               ? fail(error, "%s", g_strstrip(complaint))
               : fail(error, "it ended with the status %d", job->status);
}

void job_free(Job *job)
{
    if (job->pid > 0)
        process_end(job->pid);
    fd_close(&job->handle);
    fd_close(&job->out);
    fd_close(&job->err);
    g_free(job);
}
