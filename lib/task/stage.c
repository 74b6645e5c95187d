/* The loop that every stage shares: read a task, work on it or pass it on, print it. */
#include "task/stage.h"

#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "base/pulse.h"
#include "task/gate.h"
#include "task/lease.h"

#include <signal.h>
#include <unistd.h>

/* The leases of the tasks in hand. */
typedef struct {
    GArray *leases;
    jv status;
} Shift;

static volatile sig_atomic_t interrupted;

static void note_signal(int number)
{
    interrupted = number;
}

/* While we work, a signal stops us by the pulse, so that children are ended and files are whole. */
static void handle_signals(void (*handler)(int))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (signal(numbers[i], handler) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static bool beat(void *data, bool progress)
{
    Shift *shift = data;
    bool wanted = shift->leases->len == 0;
    for (guint i = 0; i < shift->leases->len; i++)
        wanted |= lease_beat(g_array_index(shift->leases, int, i), progress);
    return wanted && !interrupted && !stdout_is_abandoned();
}

static void report(void *data, jv news)
{
    Shift *shift = data;
    json_update(&shift->status, news);
    for (guint i = 0; i < shift->leases->len; i++)
        lease_report(g_array_index(shift->leases, int, i), shift->status);
}

static bool work(const Stage *stage, const Project *project, jv *tasks, jv *born, GError **error)
{
    if (stage->work_all)
        return stage->work_all(project, tasks, born, error);
    jv task = jv_copy(json_peek_item(*tasks, 0));
    bool done = stage->work(project, &task, born, error);
    json_assign(tasks, JV_ARRAY(task));
    return done;
}

static bool work_under_lease(const Stage *stage, const Project *project, jv *tasks, jv *born,
                             GError **error)
{
    g_autoptr(GArray) leases = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(leases, (GDestroyNotify)fd_close);
    json_each(*tasks, task) {
        if (!json_has(task, "context.lease"))
            continue;
        int lease = lease_hold(project, json_str(task, "context.lease"));
        g_array_append_val(leases, lease);
    }

    Shift shift = {leases, jv_object()};
    json_set_num(&shift.status, "pid", getpid());
    json_set_str(&shift.status, "stage", g_get_prgname());
    report(&shift, jv_null());
    pulse_listen(&(PulseListener){beat, report, &shift});
    handle_signals(note_signal);
    bool done = pulse(true, error) && project_prepare(project, error) &&
                work(stage, project, tasks, born, error);
    handle_signals(SIG_DFL);
    pulse_listen(nullptr);
    json_clear(&shift.status);
    if (interrupted)
        raise(interrupted);
    return done;
}

bool stage_contain(const Project *project, jv *task, const GError *cause, GError **error)
{
    if (error_code(cause) == OV_LATER || error_code(cause) == OV_STOPPED)
        return fail_as(error, error_code(cause), "%s", cause->message);
    if (error_code(cause) == OV_BLOCKED)
        gate_wait_for_checkout(task, project->config, cause->message);
    else
        task_fail(task, "%s", cause->message);
    return true;
}

static void blame(const Stage *stage, const Project *project, jv *task, const GError *cause)
{
    if (error_code(cause) == OV_STOPPED)
        json_set_bool(task, "context.stopped", true);
    else if (error_code(cause) == OV_LATER)
        json_set_str(task, "context.away", cause->message);
    else if (stage->work || stage->wants(*task))
        stage_contain(project, task, cause, nullptr);
}

/* A full disk is no task's fault, so one that failed for it goes back as it came. */
static void excuse(const Project *project, jv *task, jv before)
{
    if (task_state(*task) != TASK_FAILED || !disk_is_full(project->root, json_str(*task, "error")))
        return;
    json_each(before, came) {
        if (!json_is(came, "id", task_id(*task)))
            continue;
        jv again = jv_copy(came);
        json_set_printf(&again, "context.away", "the disk is full: %s", json_str(*task, "error"));
        json_assign(task, again);
    }
}

/* Children go first, so that `ov-queue put` can store them with their parent. */
static bool finish(const Stage *stage, const Project *project, jv *batch, GError **error)
{
    auto_jv before = *batch, tasks = jv_copy(before), born = jv_array();
    *batch = jv_array();
    g_autoptr(GError) cause = nullptr;
    if (json_len(tasks, "") && !work_under_lease(stage, project, &tasks, &born, &cause) &&
        error_code(cause) == OV_STOPPED && stage->work) {
        json_assign(&tasks, jv_copy(before));
        json_assign(&born, jv_array());
    }
    json_each(born, item) {
        auto_jv child = jv_copy(item);
        json_set_bool(&child, "context.born", true);
        if (!jsonl_print(child, error))
            return false;
    }
    json_each(tasks, item) {
        auto_jv task = jv_copy(item);
        if (cause)
            blame(stage, project, &task, cause);
        excuse(project, &task, before);
        if (!jsonl_print(task, error))
            return false;
    }
    return true;
}

static bool is_business(const Stage *stage, jv task)
{
    return task_id_is_valid(task_id(task)) && !json_has(task, "context.away") &&
           !json_bool(task, "context.stopped") && !json_bool(task, "context.born") &&
           stage->wants(task);
}

bool stage_run(const Stage *stage, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    if (!project)
        return false;
    g_autoptr(JsonlReader) input = jsonl_reader_new(STDIN_FILENO, "stdin");
    auto_jv task = jv_invalid(), batch = jv_array();
    bool clean = true;
    for (g_autoptr(GError) bad = nullptr; jsonl_read(input, &task, &bad); g_clear_error(&bad)) {
        if (bad) {
            cli_warn("%s", bad->message);
            clean = false;
            continue;
        }
        if (is_business(stage, task))
            json_append(&batch, "", jv_copy(task));
        else if (!jsonl_pass(input, task, error))
            return false;

        /* A claim says when more are on their way; without one, we go by what has come. */
        bool more =
            json_has(task, "context") ? json_bool(task, "context.more") : jsonl_ready(input);
        if (!(more && stage->work_all) && !finish(stage, project, &batch, error))
            return false;
    }
    return finish(stage, project, &batch, error) && clean;
}
