/* The relay. The stages know nothing of it: they write to the berth, as they would at home. */
#include "remote/relay.h"

#include "model/ration.h"
#include "remote/mirror.h"
#include "remote/pack.h"
#include "task/event.h"
#include "task/lease.h"

#define TOKEN "node"

struct Relay {
    Wire *wire;
    Berth *berth;
    Mirror *workspace;
    EventTail *events;
    /* What home has been told. */
    jv commits;
    jv branch; /* {name, tip} */
    jv usage;
    jv status;
    Time progress;
};

GTimeSpan relay_patience(const Project *project)
{
    return MAX(json_int(project->config, "workers.silence_secs"), 3) * SECOND;
}

Relay *relay_new(Wire *wire, Berth *berth, jv order, jv *task, GError **error)
{
    const Project *project = berth->project;
    auto_fd lease = lease_create(project, TOKEN, error);
    if (lease < 0)
        return nullptr;
    json_set_str(task, "context.lease", TOKEN);
    const char *branch = json_str(*task, "branch");
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){
        .wire = wire,
        .berth = berth,
        .workspace = mirror_new(project, *task),
        .events = event_tail_new(project, true),
        .commits = jv_copy(json_peek(order, "commits")),
        .branch = JV_OBJECT(jv_string("name"), jv_string(branch), jv_string("tip"),
                            jv_copy(json_peek_member(json_peek(order, "branches"), branch))),
        .usage = ration_today(project),
        .status = jv_null(),
    };
    auto_jv named = jv_array();
    mirror_look(relay->workspace, berth->repo, &named);
    mirror_send(relay->workspace, nullptr, nullptr);
    return relay;
}

void relay_free(Relay *relay)
{
    mirror_free(relay->workspace);
    event_tail_free(relay->events);
    json_clear(&relay->commits);
    json_clear(&relay->branch);
    json_clear(&relay->usage);
    json_clear(&relay->status);
    g_free(relay);
}

/* The workspace is read before the branch and sent after it. So wherever the connection breaks,
 * the transcript at home tells of no work that the branch there lacks. */
static bool send_work(Relay *relay, const char *records, GError **error)
{
    Repo *repo = relay->berth->repo;
    auto_jv commits = jv_copy(relay->commits);
    mirror_look(relay->workspace, repo, &commits);
    g_autofree char *tip = repo_branch(repo, json_str(relay->branch, "name"));
    bool moved = tip && !json_is(relay->branch, "tip", tip);
    pack_note_commits(repo, moved ? tip : "", &commits);
    pack_note_commits(repo, records, &commits);
    bool more = json_len(commits, "") > json_len(relay->commits, "");
    if (more && pack_send(relay->wire, repo, commits, relay->commits, error) < 0)
        return false;
    json_assign(&relay->commits, jv_copy(commits));
    if (moved)
        json_set_str(&relay->branch, "tip", tip);
    return (!moved || wire_send(relay->wire, "branch", relay->branch, nullptr, error)) &&
           mirror_send(relay->workspace, relay->wire, error);
}

static bool send_events(Relay *relay, GError **error)
{
    auto_jv event = jv_null();
    while (event_tail_next(relay->events, &event)) {
        auto_jv message = JV_OBJECT(jv_string("event"), jv_copy(event));
        if (!wire_send(relay->wire, "event", message, nullptr, error))
            return false;
    }
    return true;
}

/* After midnight the counters begin again. */
static bool send_usage(Relay *relay, GError **error)
{
    auto_jv today = ration_today(relay->berth->project), message = jv_object();
    if (json_equal(today, relay->usage))
        return true;
    bool new_day = json_num(today, "requests") < json_num(relay->usage, "requests");
    jv spent = jv_object();
    json_each_member(today, key, amount)
        json_add(&spent, key, json_num(amount, "") - (new_day ? 0 : json_num(relay->usage, key)));
    json_set(&message, "spent", spent);
    json_assign(&relay->usage, jv_copy(today));
    return wire_send(relay->wire, "usage", message, nullptr, error);
}

static bool send_status(Relay *relay, GError **error)
{
    g_auto(LeaseView) lease = lease_look(relay->berth->project, TOKEN);
    if (!json_has(lease.status, "") ||
        (lease.progress == relay->progress && json_equal(lease.status, relay->status)))
        return true;
    relay->progress = lease.progress;
    json_assign(&relay->status, jv_copy(lease.status));
    auto_jv message = JV_OBJECT(jv_string("status"), jv_copy(lease.status));
    return wire_send(relay->wire, "status", message, nullptr, error);
}

bool relay_catch_up(Relay *relay, GError **error)
{
    return send_work(relay, "", error) && send_events(relay, error) && send_usage(relay, error) &&
           send_status(relay, error);
}

bool relay_finish(Relay *relay, jv records, GError **error)
{
    g_autofree char *text = json_dump(records);
    if (!send_work(relay, text, error) || !relay_catch_up(relay, error))
        return false;
    berth_hold(relay->berth, relay->commits);
    return true;
}
