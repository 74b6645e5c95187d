/* Child processes: no terminal, a deadline, bounded output and no survivors. */
#include "base/process.h"

#include "base/file.h"
#include "base/pulse.h"
#include "base/text.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int GRACE_MS = 1000;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(posix_spawnattr_t, posix_spawnattr_destroy)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(posix_spawn_file_actions_t, posix_spawn_file_actions_destroy)

void outcome_clear(Outcome *outcome)
{
    g_autoptr(GString) out = outcome->out;
    g_autoptr(GString) err = outcome->err;
    *outcome = (Outcome){};
}

int process_handle(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static GStrv environment_of(const Process *process)
{
    GStrv env = process->bare_env ? g_new0(char *, 1) : g_get_environ();
    for (const char *const *entry = process->env; entry && *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
        env = parts[1] ? g_environ_setenv(env, parts[0], parts[1], true)
                       : g_environ_unsetenv(env, parts[0]);
    }
    return env;
}

/* A file in memory, so that neither side can block on a pipe. */
static int input_of(const Process *process, GError **error)
{
    if (!process->input)
        return file_open("/dev/null", O_RDONLY, error);
    size_t length = process->input_length ? process->input_length : strlen(process->input);
    int fd = memfd_create("stdin", MFD_CLOEXEC);
    if (fd_write(fd, process->input, length, "a child's input", error))
        lseek(fd, 0, SEEK_SET);
    else
        fd_close(&fd);
    return fd;
}

pid_t process_start(const Process *process, const int streams[3], GError **error)
{
    auto_fd input = streams[0] < 0 ? input_of(process, error) : -1;
    if (streams[0] < 0 && input < 0)
        return -1;

    g_auto(posix_spawn_file_actions_t) actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, MAX(input, streams[0]), STDIN_FILENO);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (streams[fd] < 0)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    if (process->folder)
        posix_spawn_file_actions_addchdir_np(&actions, process->folder);

    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    g_auto(posix_spawnattr_t) attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    g_auto(GStrv) env = environment_of(process);
    pid_t pid;
    errno =
        posix_spawnp(&pid, process->argv[0], &actions, &attributes, (char **)process->argv, env);
    if (errno == 0)
        return pid;
    fail_errno(error, "cannot run '%s'", process->argv[0]);
    return -1;
}

bool process_detach(const Process *process, const char *log, GError **error)
{
    auto_fd output = file_open(log, O_WRONLY | O_CREAT | O_APPEND, error);
    if (output < 0)
        return false;
    /* The go-between exits at once, and init adopts the child. */
    pid_t between = fork();
    if (between == 0)
        _exit(process_start(process, (int[]){-1, output, output}, nullptr) < 0 ? errno : 0);
    int status = 0;
    if (between > 0 && TEMP_FAILURE_RETRY(waitpid(between, &status, 0)) > 0)
        errno = WEXITSTATUS(status);
    return errno == 0 || fail_errno(error, "cannot run '%s'", process->argv[0]);
}

int process_end(pid_t pid)
{
    /* Until the child is reaped, its id cannot come to name another group. */
    auto_fd handle = process_handle(pid);
    kill(-pid, SIGTERM);
    poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, GRACE_MS);
    kill(-pid, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Reads once from a pipe that poll found ready, and stops watching it at its end. */
static bool take_output(struct pollfd *pipe, Clip *clip)
{
    char chunk[64 * KIB];
    ssize_t got = pipe->revents ? read(pipe->fd, chunk, sizeof chunk) : -1;
    if (got > 0)
        clip_append(clip, chunk, got);
    else if (got == 0)
        pipe->fd = -1;
    return got > 0;
}

static bool is_runaway(const Process *process, pid_t pid, Clip *complaints)
{
    g_autofree char *reason =
        process->object ? process->object(pid, process->object_data) : nullptr;
    if (!reason)
        return false;
    g_autofree char *note = g_strdup_printf("\n[Stopped: %s.]\n", reason);
    clip_append(complaints, note, strlen(note));
    return true;
}

/* Waits for the exit, not for the pipes to end: something in the background may hold those. */
static bool supervise(const Process *process, pid_t pid, struct pollfd watched[3], Clip clips[2],
                      bool *timed_out, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + process->timeout_secs * G_TIME_SPAN_SECOND;
    gint64 counted = g_get_monotonic_time();
    for (;;) {
        if (TEMP_FAILURE_RETRY(poll(watched, 3, PULSE_MS)) < 0)
            return fail_errno(error, "cannot wait for '%s'", process->argv[0]);
        bool spoke = take_output(&watched[0], &clips[0]);
        spoke |= take_output(&watched[1], &clips[1]);
        if (watched[2].revents)
            return true;
        if (!pulse(spoke || process->timeout_secs, error))
            return false;
        if ((*timed_out = process->timeout_secs && g_get_monotonic_time() > deadline))
            return true;
        if (g_get_monotonic_time() - counted < PULSE_MS * G_TIME_SPAN_MILLISECOND)
            continue;
        if (is_runaway(process, pid, &clips[!process->merge_stderr]))
            return true;
        counted = g_get_monotonic_time();
    }
}

bool process_run(const Process *process, Outcome *outcome, GError **error)
{
    auto_fd out = -1, out_end = -1, err = -1, err_end = -1;
    if (!pipe_open(&out, &out_end, error) || !pipe_open(&err, &err_end, error))
        return false;
    int streams[] = {-1, out_end, process->merge_stderr ? out_end : err_end};
    pid_t pid = process_start(process, streams, error);
    if (pid < 0)
        return false;
    fd_close(&out_end);
    fd_close(&err_end);

    auto_fd handle = process_handle(pid);
    struct pollfd watched[] = {{out, POLLIN, 0}, {err, POLLIN, 0}, {handle, POLLIN, 0}};
    Clip clips[] = {clip_new(process->output_limit ? process->output_limit : G_MAXSIZE),
                    clip_new(64 * KIB)};
    outcome_clear(outcome);
    bool ran = handle >= 0 ? supervise(process, pid, watched, clips, &outcome->timed_out, error)
                           : fail_errno(error, "cannot watch '%s'", process->argv[0]);
    siginfo_t end = {};
    waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT);
    outcome->killed = end.si_code == CLD_KILLED && end.si_status == SIGKILL;
    outcome->status = process_end(pid);

    /* A pipe holds at most 1 MiB of what was written before the exit. */
    for (size_t i = 0; i < 2; i++)
        for (int reads = 0; reads < 16 && poll(&watched[i], 1, 0) > 0; reads++)
            take_output(&watched[i], &clips[i]);
    outcome->out = clip_finish(&clips[0]);
    outcome->err = clip_finish(&clips[1]);
    outcome->dropped = clips[0].dropped;
    return ran;
}

char *process_output(const Process *process, GError **error)
{
    g_auto(Outcome) outcome = {};
    if (!process_run(process, &outcome, error))
        return nullptr;
    GString *out = outcome.out;
    const char *complaint = g_strstrip(outcome.err->str);
    g_autofree char *name = g_path_get_basename(process->argv[0]);
    g_autofree char *signature = g_strconcat(name, ": ", nullptr);
    if (outcome.timed_out)
        fail(error, "%s: no result after %d seconds", name, process->timeout_secs);
    else if (outcome.status && *complaint) /* in which the program may name itself */
        fail(error, "%s: %s", name,
             complaint + (g_str_has_prefix(complaint, signature) ? strlen(signature) : 0));
    else if (outcome.status)
        fail(error, "%s: exit status %d", name, outcome.status);
    else
        return g_strndup(out->str, out->len - (out->len && out->str[out->len - 1] == '\n'));
    return nullptr;
}

bool process_has_open(pid_t pid, const char *path)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_auto(GStrv) names = folder_list(folder);
    struct stat wanted, open;
    for (char **name = names; *name && stat(path, &wanted) == 0; name++) {
        g_autofree char *link = g_build_filename(folder, *name, nullptr);
        if (stat(link, &open) == 0 && open.st_ino == wanted.st_ino && open.st_dev == wanted.st_dev)
            return true;
    }
    return false;
}
