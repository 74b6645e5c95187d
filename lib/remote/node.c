/* The far end of a launcher. A task's stay there goes like this:
 *
 *   home                              node
 *                                     hello, once
 *   begin                             held
 *   file, workspace, pack ... task    pack, branch, workspace, event, usage, status ... done
 *
 * In place of "task", "check" asks only for a sandbox and the model. "error" may come at any time.
 */
#include "remote/node.h"

#include "base/cli.h"
#include "base/pulse.h"
#include "remote/mirror.h"
#include "remote/pack.h"
#include "remote/relay.h"
#include "sandbox/sandbox.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

/* A task that has only changed phase comes straight back, and need not queue for a node again. */
constexpr Time LINGER = 5 * SECOND;
/* Home says nothing while it packs a large repository. */
constexpr Time PACKING = HOUR;

typedef struct {
    Wire *wire;
    jv papers; /* the last message "begin" */
    Berth *berth;
    Relay *relay; /* while the stages run */
    GError *fault;
} Node;

static volatile sig_atomic_t told_to_end;

static void note_signal(int)
{
    told_to_end = true;
}

/* The relay has waits of its own, in which this is called again. */
static bool beat(void *data, bool)
{
    Node *node = data;
    Relay *relay = g_steal_pointer(&node->relay);
    g_autoptr(GError) cause = nullptr;
    bool wanted =
        !told_to_end && wire_tend(node->wire, nullptr) && (!relay || relay_catch_up(relay, &cause));
    if (cause && !node->fault)
        node->fault = g_steal_pointer(&cause);
    node->relay = relay;
    return wanted;
}

static void ignore_news(void *, jv)
{
}

static bool begin(Node *node, jv papers, GError **error)
{
    json_assign(&node->papers, jv_copy(papers));
    g_clear_pointer(&node->berth, berth_leave);
    wire_set_patience(node->wire, PACKING);
    if (!(node->berth = berth_take(papers, error)))
        return false;
    auto_jv reply = JV_OBJECT(jv_string("commits"), berth_held(node->berth));
    return wire_send(node->wire, "held", reply, nullptr, error);
}

static bool take_file(Node *node, jv message, GError **error)
{
    return berth_put_file(node->berth, message, wire_body(node->wire), error);
}

static bool take_workspace(Node *node, jv message, GError **error)
{
    return mirror_apply(node->berth->project, node->papers, message, wire_body(node->wire), error);
}

static bool take_pack(Node *node, jv, GError **error)
{
    return pack_store(node->berth->repo, wire_body(node->wire), false, error);
}

static bool finish(Node *node, jv records, GError **error)
{
    g_clear_pointer(&node->berth, berth_leave);
    auto_jv reply = JV_OBJECT(jv_string("records"), jv_copy(records));
    bool sent = wire_send(node->wire, "done", reply, nullptr, error);
    wire_set_patience(node->wire, LINGER);
    return sent;
}

/* The variables that home has named, and our own programs first in PATH. */
static GStrv environment_for(const Node *node)
{
    GStrv env = g_get_environ();
    jv variables = json_peek(node->papers, "variables");
    json_each_member(variables, name, value)
        env = g_environ_setenv(env, name, json_str(value, ""), true);
    g_autofree char *ours = path_of_program(".");
    g_autofree char *path = g_strjoin(":", ours, g_environ_getenv(env, "PATH"), nullptr);
    return g_environ_setenv(env, "PATH", path, true);
}

static jv read_records(const Outcome *outcome, GError **error)
{
    auto_jv records = jv_array();
    g_auto(GStrv) lines = g_strsplit(outcome->out->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        auto_jv record = json_parse(*line, -1, nullptr);
        if (json_has(record, "id"))
            json_append(&records, "", jv_copy(record));
    }
    if (json_len(records, ""))
        return jv_copy(records);
    fail(error, "the stages ended with status %d and no result: %s", outcome->status,
         g_strstrip(outcome->err->str));
    return jv_invalid();
}

static bool work(Node *node, jv order, GError **error)
{
    const Project *project = node->berth->project;
    auto_jv task = jv_copy(json_peek(order, "task"));
    g_autoptr(Relay) relay = berth_arrange(node->berth, order, error)
                                 ? relay_new(node->wire, node->berth, order, &task, error)
                                 : nullptr;
    if (!relay)
        return false;
    g_autofree char *record = json_dump(task), *line = g_strconcat(record, "\n", nullptr);
    g_auto(GStrv) env = environment_for(node);
    Process stages = {ARGV("sh", "-c", json_str(order, "pipeline")), project->root,
                      (const char *const *)env, .input = line};
    g_auto(Outcome) outcome = {};
    wire_set_patience(node->wire, relay_patience(project));
    node->relay = relay;
    bool ran = process_run(&stages, &outcome, error);
    node->relay = nullptr;
    auto_jv records = ran ? read_records(&outcome, error) : jv_invalid();
    return json_ok(records) && relay_finish(relay, records, error) && finish(node, records, error);
}

static bool reaches_model(const Node *node, GError **error)
{
    const Project *project = node->berth->project;
    g_autofree char *program = path_of_program("ov-model");
    g_auto(GStrv) env = environment_for(node);
    Process find = {ARGV(program, "find"), project->root, .env = (const char *const *)env};
    g_auto(Outcome) outcome = {};
    return json_has(project->config, "agent.command") ||
           (process_run(&find, &outcome, error) &&
            (!outcome.status || fail(error, "%s", g_strstrip(outcome.err->str))));
}

static bool check(Node *node, jv, GError **error)
{
    return sandbox_check(node->berth->project, error) && reaches_model(node, error) &&
           finish(node, jv_null(), error);
}

static const struct {
    const char *type;
    bool (*take)(Node *node, jv message, GError **error);
} messages[] = {
    {"begin", begin},    {"file", take_file}, {"workspace", take_workspace},
    {"pack", take_pack}, {"task", work},      {"check", check},
};

static bool take(Node *node, jv message, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++)
        if (json_is(message, "type", messages[i].type) &&
            (node->berth || messages[i].take == begin))
            return messages[i].take(node, message, error);
    return !json_has(message, "") ||
           fail(error, "unexpected message '%s'", json_str(message, "type"));
}

static bool converse(Node *node, GError **error)
{
    auto_jv message = JV_OBJECT(jv_string("node"), jv_string(berth_node_name()));
    json_set_printf(&message, "version", "%s/%d", OV_VERSION, WIRE_VERSION);
    wire_set_patience(node->wire, MINUTE);
    if (isatty(STDIN_FILENO))
        return fail(error, "a terminal would cut long lines (use a launcher that makes none)");
    if (!wire_send(node->wire, "hello", message, nullptr, error))
        return false;
    while (!told_to_end && json_assign(&message, wire_receive(node->wire, nullptr)))
        if (!take(node, message, error))
            return false;
    return true;
}

bool node_serve(GError **)
{
    /* srun may start several tasks, as it does in a wider allocation, and all get the same stdin.
     */
    if (!g_str_equal(g_getenv("SLURM_PROCID") ?: "0", "0"))
        return true;
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        signal(numbers[i], note_signal);
    g_autoptr(Wire) wire = wire_new(STDIN_FILENO, STDOUT_FILENO);
    Node node = {wire, .papers = jv_null()};
    g_autoptr(GError) cause = nullptr;
    pulse_listen(&(PulseListener){beat, ignore_news, &node});
    bool served = converse(&node, &cause);
    g_clear_pointer(&node.berth, berth_leave);
    json_clear(&node.papers);
    g_autoptr(GError) fault = node.fault;
    if (!served && (fault || error_code(cause) != OV_STOPPED)) {
        auto_jv complaint = JV_OBJECT(jv_string("message"), jv_string((fault ?: cause)->message));
        wire_send(wire, "error", complaint, nullptr, nullptr);
    }
    pulse_listen(nullptr);
    return served;
}
