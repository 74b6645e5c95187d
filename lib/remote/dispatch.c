/* Getting a task to a node. Which node is the launcher's business; we only pick a launcher. */
#include "remote/dispatch.h"

#include "base/pulse.h"
#include "remote/customs.h"
#include "remote/visit.h"
#include "task/event.h"
#include "task/record.h"

/* After a loss the launcher may offer the same node again, until it has noticed too. */
constexpr int TRIES_AFTER_A_LOSS = 3;
/* How long a launcher that failed is passed over, while there are others. */
constexpr Time SHUNNED = MINUTE;

struct Dispatch {
    char *pipeline;
    Job *job;
    int place;   /* a lock that tells the other workers which launcher the job has */
    jv failures; /* for a launcher, when it last failed */
};

Dispatch *dispatch_new(const char *pipeline)
{
    Dispatch *dispatch = g_new(Dispatch, 1);
    *dispatch = (Dispatch){g_strdup(pipeline), nullptr, -1, jv_object()};
    return dispatch;
}

static void end_job(Dispatch *dispatch)
{
    g_clear_pointer(&dispatch->job, launcher_end);
    fd_close(&dispatch->place);
}

void dispatch_free(Dispatch *dispatch)
{
    end_job(dispatch);
    json_clear(&dispatch->failures);
    g_free(dispatch->pipeline);
    g_free(dispatch);
}

static Time failed_at(const Dispatch *dispatch, jv launcher)
{
    return json_int(json_peek_member(dispatch->failures, json_str(launcher, "")), "");
}

/* The launcher with the fewest jobs. Where all have failed of late, the one that did so first. */
static const char *choose(Dispatch *dispatch, const Project *project, jv launchers)
{
    Time least = G_MAXINT64;
    json_each(launchers, launcher)
        least = MIN(least, failed_at(dispatch, launcher));
    Time forgiven = MAX(least, time_steady() - SHUNNED);
    for (int depth = 0;; depth++) {
        json_each(launchers, launcher) {
            if (failed_at(dispatch, launcher) > forgiven)
                continue;
            g_autofree char *path = project_path(project, "launchers/%d.%d", launcher_index, depth);
            g_autoptr(GError) taken = nullptr;
            dispatch->place = file_lock(path, LOCK_EX | LOCK_NB, &taken);
            if (!taken || error_code(taken) != OV_LATER)
                return json_str(launcher, "");
        }
    }
}

static bool start_job(Dispatch *dispatch, const Project *project, const char *launcher,
                      GError **error)
{
    auto_jv news = JV_OBJECT(jv_string("node"), jv_null());
    json_set_printf(&news, "tool", "waiting for a node (%s)", launcher);
    pulse_report(news);
    return (dispatch->job = launcher_start(project, launcher, 0, error)) != nullptr;
}

/* One try, with the job that we have or a new one. */
static bool try_once(Dispatch *dispatch, Repo *repo, jv launchers, jv *task, jv *born,
                     VisitReach *reach, GError **error)
{
    bool kept = dispatch->job;
    g_autofree char *launcher =
        g_strdup(kept ? dispatch->job->launcher : choose(dispatch, repo->project, launchers));
    *reach = VISIT_UNANSWERED;
    bool done = (kept || start_job(dispatch, repo->project, launcher, error)) &&
                visit_run(dispatch->job, repo, dispatch->pipeline, task, born, reach, error);
    /* A job is one task's, so that a time limit on it is too. */
    if (!done || states[task_state(*task)].lane != LANE_WORK ||
        customs_awaits_retest(repo->project, *task))
        end_job(dispatch);
    if (kept && *reach == VISIT_UNANSWERED && error_code(*error) == OV_LATER) {
        g_clear_error(error); /* it had stopped waiting for us */
        return try_once(dispatch, repo, launchers, task, born, reach, error);
    }
    if (!done && error_code(*error) == OV_LATER)
        json_set_member(&dispatch->failures, launcher, jv_number((double)time_steady()));
    return done;
}

bool dispatch_task(Dispatch *dispatch, const Project *project, jv *task, jv *born, GError **error)
{
    auto_jv launchers = launcher_list(project, error);
    g_autoptr(Repo) repo = json_ok(launchers) ? repo_open(project, error) : nullptr;
    g_autofree char *target = repo ? repo_target(repo, error) : nullptr;
    if (!target || !repo_branch_is_free(repo, json_str(*task, "branch"), error))
        return false;

    int count = json_len(launchers, ""), allowed = count;
    for (int tries = 1;; tries++) {
        g_autoptr(GError) cause = nullptr;
        VisitReach reach;
        if (try_once(dispatch, repo, launchers, task, born, &reach, &cause))
            return true;
        if (reach == VISIT_BEGUN)
            allowed = count + TRIES_AFTER_A_LOSS;
        if (error_code(cause) != OV_LATER || tries >= allowed)
            return fail_as(error, error_code(cause), "%s", cause->message);
        event_log(project, EVENT_WARN, *task, "node-lost", "%s; trying again", cause->message);
        if (!pulse_sleep(MAX(tries - count, 0) * SECOND, error))
            return false;
    }
}
