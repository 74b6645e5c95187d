/* overseer agents: the workers, and what each is doing. */
#include "commands.h"
#include "show.h"

#include "base/process.h"
#include "task/lease.h"

char *describe_live(jv status)
{
    const char *stage = json_str(status, json_has(status, "phase") ? "phase" : "stage");
    GString *text = g_string_new(*stage ? stage : "starting");
    if (*json_str(status, "node"))
        g_string_append_printf(text, " on %s", json_str(status, "node"));
    if (*json_str(status, "tool"))
        g_string_append_printf(text, ": %s", json_str(status, "tool"));
    if (json_num(status, "prompt_read") > 0)
        g_string_append_printf(text, ", prompt %.0f%% read", 100 * json_num(status, "prompt_read"));
    else if (json_has(status, "prompt_read"))
        g_string_append(text, ", the model reads the prompt");
    else if (json_num(status, "tokens_per_sec") > 0)
        g_string_append_printf(text, ", %.1f tok/s", json_num(status, "tokens_per_sec"));
    if (json_int(status, "context_size") > 0)
        g_string_append_printf(text, ", context %d of %d", (int)json_int(status, "context_used"),
                               (int)json_int(status, "context_size"));
    return g_string_free(text, false);
}

static jv describe_worker(jv task, ClaimHealth health)
{
    g_auto(LeaseView) lease = lease_look(project, json_str(task, "claim.token"));
    jv worker = jv_object();
    json_set_str(&worker, "id", json_str(task, "claim.worker"));
    json_update(&worker, lease.status);
    if (!json_has(worker, "pid"))
        json_set_num(&worker, "pid", ABS(json_int(task, "claim.run")));
    json_set_str(&worker, "task_id", task_id(task));
    json_set_str(&worker, "state", health == CLAIM_STUCK ? "stuck" : "working");
    json_set_time(&worker, "last_heartbeat", time_now() - lease.idle);
    json_set_str(&worker, "started_at", json_str(task, "claim.at"));
    return worker;
}

/* A daemon's idle workers are only seats: it starts their processes when there is work. */
static void add_idle_workers(jv *workers, jv busy)
{
    pid_t daemon = daemon_pid();
    for (int seat = 0; daemon && seat < MAX(json_int(project->config, "workers.count"), 1);
         seat++) {
        auto_jv worker = jv_object();
        json_set_printf(&worker, "id", "worker-%d", seat);
        json_set_num(&worker, "pid", daemon);
        json_set_str(&worker, "state", "idle");
        json_set_time(&worker, "last_heartbeat", time_now());
        json_set_time(&worker, "started_at", daemon_started());
        if (!json_lists(busy, "", json_str(worker, "id")))
            json_append(workers, "", jv_copy(worker));
    }
}

static bool agents(char **, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_READ, error);
    auto_jv claimed = store ? schedule_claimed(store) : jv_invalid(), workers = jv_array(),
            busy = jv_array();
    if (!store || !store_close(store, error))
        return false;
    json_each(claimed, task) {
        ClaimHealth health = schedule_health(project, task);
        if (health == CLAIM_ABANDONED)
            continue;
        json_append(&workers, "", describe_worker(task, health));
        json_append(&busy, "", jv_string(json_str(task, "claim.worker")));
    }
    add_idle_workers(&workers, busy);
    if (jq_program || as_json)
        return jq_program ? show_through_jq(workers, error) : show_json(workers);

    Table *table = table_new(ARGV("ID", "STATE", "PID", "TASK", "QUIET", ""));
    json_each(workers, worker) {
        bool has_task = json_has(worker, "task_id");
        g_autofree char *pid = json_to_text(json_peek(worker, "pid")), *now = describe_live(worker);
        g_autofree char *quiet = span_show(time_now() - json_time(worker, "last_heartbeat"));
        table_add(table,
                  json_is(worker, "state", "stuck") ? RED
                  : has_task                        ? CYAN
                                                    : PLAIN,
                  ARGV(json_str(worker, "id"), json_str(worker, "state"), pid,
                       json_str(worker, "task_id"), has_task ? quiet : "", has_task ? now : ""));
    }
    table_finish(table, nullptr);
    return json_len(workers, "") || puts("No workers.");
}

const Command agents_command = {
    .name = "agents",
    .summary = "List the workers, and what each is doing",
    .options = OPTIONS(JQ_OPTION),
    .run = agents,
};
