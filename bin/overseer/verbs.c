/* overseer approve, deny, answer, cancel, retry, pause, resume, adopt and gate: steering tasks. */
#include "commands.h"
#include "show.h"

#include "base/process.h"
#include "queue/sync.h"
#include "queue/verbs.h"
#include "task/gate.h"

static char *seen_commit, *message, *timeout, *when;

static char *who_is_speaking()
{
    g_autofree char *name = GIT(nullptr, "config", "user.name"),
                    *mail = GIT(nullptr, "config", "user.email");
    return name && mail ? g_strdup_printf("%s <%s>", name, mail) : g_strdup(g_get_user_name());
}

static bool say(Verb *verb, const char *done, const char *id, Saying saying, GError **error)
{
    if (!open_project(error))
        return false;
    g_autofree char *by = who_is_speaking();
    saying.by = by;
    auto_jv task = verb_apply(project, verb, id, &saying, error);
    if (!json_ok(task))
        return false;
    jv reply = jv_object();
    json_set_str(&reply, "task_id", task_id(task));
    json_set_str(&reply, "title", json_str(task, "title"));
    json_set_str(&reply, "new_state", json_str(task, "state"));
    return show_reply(reply, "%s %s, which is %s: %s", done, task_id(task), json_str(task, "state"),
                      json_str(task, "title"));
}

/* The words after the id are what the person has to say. */
static bool say_words(Verb *verb, const char *done, char **args, GError **error)
{
    g_autofree char *text = args[1] ? g_strjoinv(" ", args + 1) : g_strdup(message);
    return say(verb, done, args[0], (Saying){.text = text}, error);
}

static bool approve(char **args, GError **error)
{
    return say(verb_approve, "Approved", args[0], (Saying){.text = seen_commit}, error);
}

static bool deny(char **args, GError **error)
{
    return say_words(verb_deny, "Denied", args, error);
}

static bool answer(char **args, GError **error)
{
    return say_words(verb_answer, "Answered", args, error);
}

static bool cancel(char **args, GError **error)
{
    return say_words(verb_cancel, "Stopped", args, error);
}

static bool retry(char **args, GError **error)
{
    return say_words(verb_retry, "Retrying", args, error);
}

static bool adopt(char **args, GError **error)
{
    if (!say_words(verb_adopt, "Adopted", args, error))
        return false;
    if (!json_has(project->config, "sync.remote")) {
        cli_warn("its old owner goes on with it until both clones have run 'ov-queue sync'");
        return true;
    }
    auto_jv shared = sync_run(project, json_str(project->config, "sync.remote"), error);
    return json_ok(shared);
}

static bool set_paused(bool paused, GError **error)
{
    if (!open_project(error) || !verb_pause_queue(project, paused, error))
        return false;
    jv reply = jv_object();
    json_set_bool(&reply, "paused", paused);
    return show_reply(reply, paused ? "The queue is paused" : "The queue is running");
}

static bool pause_work(char **args, GError **error)
{
    /* Only the configuration says where the queue is. */
    if (!open_project(error))
        return fail_within(error, "cannot pause, though 'overseer daemon stop' still works");
    return *args ? say_words(verb_pause, "Paused", args, error) : set_paused(true, error);
}

static bool resume(char **args, GError **error)
{
    return *args ? say_words(verb_resume, "Resumed", args, error) : set_paused(false, error);
}

const Command approve_command = {
    "approve", "ID", "Let a task in review land, or a member's prompt start",
    OPTIONS(OPTION_TEXT("commit", 0, "HASH", &seen_commit, "Only if it is still at this commit")),
    .run = approve};
const Command deny_command = {
    "deny", "ID [FEEDBACK...]", "Refuse a task in review; feedback starts a fix pass",
    OPTIONS(OPTION_TEXT("message", 'm', "TEXT", &message, "The feedback")), .run = deny};
const Command answer_command = {"answer", "ID TEXT...", "Answer the question that a task waits on",
                                .run = answer};
const Command cancel_command = {"cancel", "ID [REASON...]",
                                "Stop a task for good; its branch stays", .run = cancel};
const Command retry_command = {"retry", "ID", "Start a failed or cancelled task again",
                               .run = retry};
const Command pause_command = {"pause", "[ID]", "Stop work on one task, or on all, until resume",
                               .run = pause_work};
const Command resume_command = {"resume", "[ID]", "Go on from where pause stopped", .run = resume};
const Command adopt_command = {"adopt", "ID", "Take over a task that belongs to another clone",
                               .run = adopt};

static bool add_gate(char **args, GError **error)
{
    auto_jv typed = jv_object();
    const char *const texts[][2] = {{"type", args[1]},
                                    {"ref", args[2]},
                                    {"message", message},
                                    {"timeout", timeout},
                                    {"when", when}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i][1])
            json_set_str(&typed, texts[i][0], texts[i][1]);
    return say(verb_gate, "Set a gate on", args[0], (Saying){.gate = typed}, error);
}

static bool clear_gate(char **args, GError **error)
{
    return say_words(verb_clear, "Cleared the gate of", args, error);
}

static bool list_gates(char **, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_READ, error);
    auto_jv tasks =
        store ? store_select(store, "state IN ('blocked', 'review') AND open ORDER BY rowid")
              : jv_invalid();
    auto_jv gates = jv_array();
    if (!store || !store_close(store, error))
        return false;
    json_each(tasks, task) {
        auto_jv gate = jv_copy(json_peek(task, "gate"));
        json_set_str(&gate, "task_id", task_id(task));
        if (gate_holds(task))
            json_append(&gates, "", jv_copy(gate));
    }
    if (jq_program)
        return show_through_jq(gates, error);
    g_autofree char *line = json_dump(gates);
    if (as_json || !json_len(gates, ""))
        return puts(as_json ? line : "No gates.");

    Table *table = table_new(ARGV("TASK", "TYPE", "STATUS", "TIMEOUT", "REFERENCE", "MESSAGE"));
    json_each(gates, gate) {
        Time deadline = json_time(gate, "timeout");
        g_autofree char *until = deadline ? time_show(deadline, TIME_TO_THE_MINUTE) : g_strdup("-");
        table_add(table, YELLOW,
                  ARGV(json_str(gate, "task_id"), json_str(gate, "type"), json_str(gate, "status"),
                       until, json_str(gate, "ref"), json_str(gate, "message")));
    }
    table_finish(table, nullptr);
    return true;
}

const Command gate_command = {
    .name = "gate",
    .summary = "List, set and clear what tasks wait for",
    .commands = COMMANDS(
        &(Command){"list", .summary = "List the gates that hold a task now",
                   .options = OPTIONS(JQ_OPTION), .run = list_gates},
        &(Command){
            "add", "ID TYPE [REF]",
            "Make a task wait: timer, human-input, approval, command, github-run or pr-approval",
            OPTIONS(
                OPTION_TEXT("message", 'm', "TEXT", &message, "What it waits for"),
                OPTION_TEXT("timeout", 0, "WHEN", &timeout, "When the gate expires"),
                OPTION_TEXT("when", 0, "MOMENT", &when, "Wait before planning, or before landing")),
            .run = add_gate},
        &(Command){"clear", "ID", "Let a blocked task go on", .run = clear_gate}),
};
