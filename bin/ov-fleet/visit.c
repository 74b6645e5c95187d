/* Visiting many projects at once. Each worker is a process, and takes every Nth project; so their
 * lines come back in order, and one that crashes costs only its own. */
#include "commands.h"

#include "base/file.h"
#include "base/jsonl.h"

#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    jv names, blank;
    Visit *visit;
    int jobs;
} Round;

typedef struct {
    pid_t pid;
    int pipe;
    JsonlReader *reader;
} Worker;

static jv new_line(const Round *round, const char *name)
{
    jv line = JV_OBJECT(jv_string("name"), jv_string(name));
    json_update(&line, round->blank);
    return line;
}

static bool work(const Round *round, int first, GError **error)
{
    for (int i = first; i < json_len(round->names, ""); i += round->jobs) {
        const char *name = json_str(json_peek_item(round->names, i), "");
        auto_jv line = new_line(round, name);
        g_autoptr(GError) cause = nullptr;
        g_autoptr(Member) member = member_open(fleet, name, &cause);
        if (!member || !round->visit(member, &line, &cause))
            json_set_str(&line, "error", cause->message);
        if (!jsonl_print(line, error))
            return false;
    }
    return true;
}

/* The worker closes the reading ends, so that it notices when we have gone. */
static bool start_worker(const Round *round, Worker *workers, int index, GError **error)
{
    Worker *worker = &workers[index];
    auto_fd output = -1;
    if (!pipe_open(&worker->pipe, &output, error))
        return false;
    if ((worker->pid = fork()) == 0) {
        for (int i = 0; i <= index; i++)
            fd_close(&workers[i].pipe);
        _exit(dup2(output, STDOUT_FILENO) < 0 || !work(round, index, nullptr));
    }
    worker->reader = jsonl_reader_new(worker->pipe, "a worker");
    return worker->pid > 0 || fail_errno(error, "cannot start a process");
}

bool visit_each(jv names, jv blank, Visit *visit, int jobs, GError **error)
{
    constexpr int MAX_JOBS = 64;
    Round round = {names, blank, visit, MIN(CLAMP(jobs, 1, MAX_JOBS), json_len(names, ""))};
    Worker workers[MAX_JOBS] = {};
    git_libgit2_init(); /* once for all of them */
    bool done = true;
    for (int i = 0; i < round.jobs && done; i++)
        done = start_worker(&round, workers, i, error);
    for (int i = 0; i < json_len(names, "") && done; i++) {
        auto_jv line = jv_invalid();
        if (!jsonl_read(workers[i % round.jobs].reader, &line, nullptr) || !json_ok(line)) {
            json_assign(&line, new_line(&round, json_str(json_peek_item(names, i), "")));
            json_set_str(&line, "error", "its worker died");
        }
        done = stdout_is_abandoned() ? fail_as(error, OV_STOPPED, "no reader")
                                     : print_line(line, error);
    }
    for (Worker *worker = workers; worker < workers + round.jobs && worker->reader; worker++) {
        jsonl_reader_free(worker->reader);
        fd_close(&worker->pipe);
        waitpid(worker->pid, nullptr, 0);
    }
    return done;
}
