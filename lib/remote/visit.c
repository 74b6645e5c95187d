/* A visit: one stay of a task on a node, as home sees it. node.c lists the messages. */
#include "remote/visit.h"

#include "base/pulse.h"
#include "model/ration.h"
#include "remote/customs.h"
#include "remote/luggage.h"
#include "remote/mirror.h"
#include "remote/pack.h"
#include "remote/relay.h"
#include "task/event.h"
#include "task/record.h"

typedef struct {
    Job *job;
    Repo *repo;
    jv task;
    char *tip; /* of the task's branch, as the node knows it; nullptr if there is none */
} Visit;

static bool take_pack(Visit *visit, jv, GError **error)
{
    return pack_store(visit->repo, wire_body(visit->job->wire), true, error);
}

/* Whatever the message calls it, the only branch that moves is the task's. */
static bool take_branch(Visit *visit, jv message, GError **error)
{
    const char *branch = json_str(visit->task, "branch");
    g_autofree char *tip = repo_resolve(visit->repo, json_str(message, "tip"), error);
    g_autofree char *now = repo_branch(visit->repo, branch);
    if (json_is(visit->repo->project->config, "git.merge_target", branch))
        return tip && fail(error, "the task needs a 'branch' of its own");
    if (tip && g_strcmp0(now, visit->tip) != 0)
        return fail_as(error, OV_LATER, "the branch '%s' was moved at home meanwhile", branch);
    if (!tip || !repo_branch_is_free(visit->repo, branch, error) ||
        !repo_move_branch(visit->repo, branch, now, tip, error))
        return false;
    g_free(visit->tip);
    visit->tip = g_steal_pointer(&tip);
    return true;
}

static bool take_workspace(Visit *visit, jv message, GError **error)
{
    return mirror_apply(visit->repo->project, visit->task, message, wire_body(visit->job->wire),
                        error);
}

/* The component names a log file. */
static bool take_event(Visit *visit, jv message, GError **)
{
    if (customs_doubts(visit->repo->project, json_peek(message, "event.verdict")))
        return true; /* home will log its own */
    auto_jv event = jv_copy(json_peek(message, "event"));
    g_autofree char *component = g_strdup(json_str(event, "component"));
    json_set_str(&event, "component", g_strcanon(component, G_CSET_a_2_z "-", '_'));
    json_set_str(&event, "node", visit->job->node);
    if (json_has(event, "task"))
        json_set_str(&event, "task", task_id(visit->task));
    event_write(visit->repo->project, event);
    return true;
}

static bool take_usage(Visit *visit, jv message, GError **error)
{
    return ration_charge(visit->repo->project, json_peek(message, "spent"), error);
}

/* The watchdog ends the process that a status names, so that has to stay ours. */
static bool take_status(Visit *visit, jv message, GError **)
{
    auto_jv status = JV_OBJECT(jv_string("tool"), jv_string(""));
    json_update(&status, json_peek(message, "status"));
    json_del(&status, "pid");
    json_set_str(&status, "node", visit->job->node);
    pulse_report(status);
    return true;
}

static const struct {
    const char *type;
    bool (*take)(Visit *visit, jv message, GError **error);
} messages[] = {
    {"pack", take_pack},   {"branch", take_branch}, {"workspace", take_workspace},
    {"event", take_event}, {"usage", take_usage},   {"status", take_status},
};

/* Gives the message "done". A node that lives but has no news is left to the watchdog; one that is
 * silent has a deadline of its own, and is no fault of the task's. */
static jv follow(Visit *visit, GError **error)
{
    auto_jv message = jv_null();
    while (json_assign(&message, launcher_receive(visit->job, error)) &&
           pulse(json_has(message, "") || wire_is_quiet(visit->job->wire), error)) {
        if (json_is(message, "type", "done"))
            return jv_copy(message);
        for (size_t i = 0; i < G_N_ELEMENTS(messages); i++)
            if (json_is(message, "type", messages[i].type) &&
                !messages[i].take(visit, message, error))
                return jv_invalid();
    }
    return jv_invalid();
}

/* Gives the message "held". */
static jv begin(Job *job, Repo *repo, jv task, GError **error)
{
    auto_jv papers = luggage_papers(repo);
    json_set_str(&papers, "id", task_id(task));
    wire_set_patience(job->wire, relay_patience(repo->project));
    return wire_send(job->wire, "begin", papers, nullptr, error)
               ? launcher_await(job, "held", error)
               : jv_invalid();
}

static bool hand_over(Visit *visit, const char *pipeline, jv held, GError **error)
{
    Wire *wire = visit->job->wire;
    size_t before = wire_sent(wire);
    gint64 objects = luggage_send(wire, visit->repo, visit->task, pipeline, held, error);
    if (objects < 0)
        return false;
    g_autofree char *size = g_format_size(wire_sent(wire) - before);
    g_autofree char *text = g_strdup_printf("sent to %s: %s, with %" G_GINT64_FORMAT " git objects",
                                            visit->job->node, size, objects);
    auto_jv event = event_new(EVENT_INFO, visit->task, "sent", text);
    json_set_str(&event, "node", visit->job->node);
    json_set_num(&event, "objects", (double)objects);
    json_set_num(&event, "bytes", (double)(wire_sent(wire) - before));
    event_write(visit->repo->project, event);
    return true;
}

bool visit_run(Job *job, Repo *repo, const char *pipeline, jv *task, jv *born, VisitReach *reach,
               GError **error)
{
    auto_jv held = begin(job, repo, *task, error), done = jv_invalid();
    Visit visit = {job, repo, *task, repo_branch(repo, json_str(*task, "branch"))};
    if (json_ok(held) && hand_over(&visit, pipeline, json_peek(held, "commits"), error))
        done = follow(&visit, error);
    g_free(visit.tip);
    *reach = json_ok(done) ? VISIT_OVER : json_ok(held) ? VISIT_BEGUN : VISIT_UNANSWERED;
    return (json_ok(done) && customs_admit(repo, task, born, json_peek(done, "records"), error)) ||
           fail_within(error, "node %s", job->node);
}

bool visit_check(Job *job, Repo *repo, GError **error)
{
    auto_jv reply = begin(job, repo, jv_null(), error);
    return (json_ok(reply) && wire_send(job->wire, "check", jv_null(), nullptr, error) &&
            json_assign(&reply, launcher_await(job, "done", error))) ||
           fail_within(error, "node %s", job->node);
}
