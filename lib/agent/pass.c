/* A pass: one stay of a task in ov-agent, and what its parts share. */
#include "agent/pass.h"

#include "agent/prompt.h"
#include "base/file.h"
#include "base/pulse.h"
#include "verify/paths.h"
#include "verify/setup.h"

#include <string.h>

bool pass_begin(Pass *pass, const Project *project, jv *task, GError **error)
{
    State state = task_state(*task);
    const char *phase = state == TASK_PENDING ? "plan" : states[state].phase;
    *pass =
        (Pass){.project = project, .task = task, .stored = jv_copy(*task), .phase = phase ?: ""};
    return json_assign(&pass->prompts, prompts_load(project, error)) &&
           transcript_load(&pass->transcript, project, *task, error);
}

void pass_clear(Pass *pass)
{
    g_clear_pointer(&pass->tree, tree_release);
    g_clear_pointer(&pass->repo, repo_free);
    g_clear_pointer(&pass->model, model_free);
    g_clear_pointer(&pass->snapshot, g_free);
    g_clear_pointer(&pass->stuck, g_free);
    transcript_clear(&pass->transcript);
    json_clear(&pass->prompts);
    json_clear(&pass->stored);
}

bool pass_is_planning(const Pass *pass)
{
    return g_str_equal(pass->phase, states[TASK_PLANNING].phase);
}

gint64 pass_setting(const Pass *pass, const char *key)
{
    return json_int(pass->project->config, key);
}

Sandbox pass_sandbox(const Pass *pass)
{
    return (Sandbox){pass->project, pass->tree->path, .own_tools = true};
}

size_t pass_share(const Pass *pass, int parts, size_t cap)
{
    return pass->model ? MIN((size_t)pass->model->window * BYTES_PER_TOKEN / parts, cap) : cap;
}

int pass_tokens(const Pass *pass, jv messages, jv tools)
{
    return model_estimate(pass->model, &(Chat){.messages = messages, .tools = tools});
}

int pass_threshold(const Pass *pass)
{
    return (int)(pass->model->window * json_num(pass->project->config, "llama.handoff_threshold"));
}

int pass_seed(const Pass *pass)
{
    jv standing = pass->transcript.standing;
    if (!json_int(standing, "tries") && !json_int(standing, "samples"))
        return 0;
    return (int)(g_str_hash(task_id(*pass->task)) % 1000000) + pass->transcript.length;
}

char *pass_plan(const Pass *pass)
{
    g_autofree char *path = project_workspace(pass->project, *pass->task, "plan.md");
    g_autoptr(GString) plan = pass_is_planning(pass) ? nullptr : file_read(path, MIB, nullptr);
    return g_utf8_make_valid(plan ? plan->str : "", -1);
}

bool pass_is_test(const Pass *pass, const char *path)
{
    g_autofree char *word = g_strconcat(" ", path, " ", nullptr);
    g_autofree char *command =
        g_strconcat(" ", json_str(pass->project->config, "test.command"), " ", nullptr);
    return path_is(path, PATH_TEST) || strstr(command, word);
}

jv pass_changed(const Pass *pass, const char *from, const char *to, GError **error)
{
    g_autoptr(git_diff) diff = repo_diff(pass->repo, from, to, error);
    jv paths = diff ? jv_array() : jv_invalid();
    for (size_t i = 0; diff && i < git_diff_num_deltas(diff); i++)
        json_append(&paths, "", jv_string(git_diff_get_delta(diff, i)->new_file.path));
    return paths;
}

/* The members in which the record differs from the stored one; null for one that is gone. */
static jv changes_of(const Pass *pass)
{
    jv changes = jv_object();
    json_each_member(*pass->task, key, value)
        if (!json_equal(value, json_peek_member(pass->stored, key)))
            json_set_member(&changes, key, jv_copy(value));
    json_each_member(pass->stored, key, value)
        if (json_has(value, "") && !json_has(json_peek_member(*pass->task, key), ""))
            json_set_member(&changes, key, jv_null());
    return changes;
}

/* Records with the same name are at the same point of the same work. */
static char *name_of(const Pass *pass)
{
    return g_strdup_printf("%d.%d.%s", (int)json_int(pass->stored, "round"),
                           (int)json_int(pass->stored, "passes") + 1, pass->phase);
}

bool pass_log(Pass *pass, const char *type, jv members, GError **error)
{
    g_autofree char *name = name_of(pass);
    auto_jv entry = jv_copy(members);
    json_set_str(&entry, "pass", name);
    json_set(&entry, "changes", changes_of(pass));
    return transcript_append(&pass->transcript, type, entry, error);
}

void pass_recover(Pass *pass)
{
    g_autofree char *name = name_of(pass);
    jv latest = pass->transcript.latest, changes = json_peek(latest, "changes");
    if (!json_is(latest, "pass", name))
        return;
    json_each_member(changes, key, value)
        json_has(value, "") ? json_set_member(pass->task, key, jv_copy(value))
                            : json_del_member(pass->task, key);
    pass->over = json_is(latest, "type", "end");
}

bool pass_nudge(Pass *pass, const char *name, GError **error)
{
    g_autofree char *text = prompt_fill(pass->prompts, name, jv_null());
    auto_jv entry = JV_OBJECT(jv_string("text"), jv_string(text));
    return pass_log(pass, "tell", entry, error);
}

void pass_touch(Pass *pass)
{
    g_clear_pointer(&pass->snapshot, g_free);
}

const char *pass_snapshot(Pass *pass, GError **error)
{
    g_autofree char *message = g_strdup_printf("Checkpoint %s", task_id(*pass->task));
    if (!pass->snapshot)
        pass->snapshot = tree_snapshot(pass->tree, message, error);
    return pass->snapshot;
}

static void note_saved(Pass *pass)
{
    json_set_str(pass->task, "head", pass->tree->commit);
    pass->checkpointed = time_steady();
    g_free(pass->snapshot);
    pass->snapshot = g_strdup(pass->tree->commit);
}

static bool is_saved(const Pass *pass)
{
    return g_strcmp0(pass->snapshot, pass->tree->commit) == 0;
}

bool pass_take_tree(Pass *pass, GError **error)
{
    if (!(pass->repo = repo_open(pass->project, error)) ||
        !(pass->tree = setup_work_tree(pass->repo, pass->task, error)))
        return false;
    note_saved(pass);
    return true;
}

static bool save_tree(Pass *pass, GError **error)
{
    pass->checkpointed = time_steady();
    return pass_snapshot(pass, error) && tree_adopt(pass->tree, pass->snapshot, error);
}

static bool checkpoint_is_due(const Pass *pass)
{
    return !is_saved(pass) &&
           time_steady() >= pass->checkpointed + pass_setting(pass, "git.debounce_secs") * SECOND;
}

bool pass_checkpoint(Pass *pass, GError **error)
{
    if (!save_tree(pass, error))
        return false;
    note_saved(pass);
    return true;
}

bool pass_checkpoint_in_time(Pass *pass, GError **error)
{
    return !checkpoint_is_due(pass) || pass_checkpoint(pass, error);
}

/* Listens to the pulse ahead of the stage, while the model writes. */
typedef struct {
    Pass *pass;
    const PulseListener *stage;
} Vigil;

/* The record is lent to the request, and must not change. A fault shows at the next checkpoint. */
static bool save_on_beat(void *data, bool progress)
{
    Vigil *vigil = data;
    const PulseListener *ours = pulse_listen(vigil->stage);
    if (checkpoint_is_due(vigil->pass))
        save_tree(vigil->pass, nullptr);
    bool wanted = pulse(progress, nullptr);
    pulse_listen(ours);
    return wanted;
}

static void pass_on_news(void *data, jv news)
{
    const PulseListener *stage = ((Vigil *)data)->stage;
    if (stage)
        stage->report(stage->data, news);
}

bool pass_chat(Pass *pass, const Chat *chat, Reply *reply, GError **error)
{
    Vigil vigil = {.pass = pass};
    PulseListener listener = {save_on_beat, pass_on_news, &vigil};
    vigil.stage = pulse_listen(&listener);
    bool answered = model_chat(pass->model, pass->task, chat, reply, error);
    pulse_listen(vigil.stage);
    json_set_str(pass->task, "head", pass->tree->commit);
    return answered;
}

bool pass_reset(Pass *pass, const char *commit, GError **error)
{
    g_autofree char *target = g_strdup(commit); /* it may be the tree's own, or the record's */
    bool there = is_saved(pass) && g_str_equal(target, pass->tree->commit);
    if (!there && !tree_reset(pass->tree, target, error))
        return false;
    note_saved(pass);
    return true;
}

bool pass_has_objection(const Pass *pass)
{
    return *json_str(pass->transcript.standing, "objection");
}

bool pass_finish(Pass *pass, const char *summary, GError **error)
{
    g_autofree char *path = project_workspace(pass->project, *pass->task, "plan.md");
    g_autofree char *text = g_strstrip(g_strdup(summary)), *plan = g_strconcat(text, "\n", nullptr);
    if (pass_is_planning(pass) &&
        !(*text ? file_write(path, plan, -1, error) : path_remove(path, error)))
        return false;
    if (*text && !pass_is_planning(pass))
        json_set_str(pass->task, "summary", text);
    task_move(pass->task, pass_is_planning(pass) ? TASK_IMPLEMENTING : TASK_TESTING);
    pass->over = true;
    return true;
}

void pass_give_up(Pass *pass, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_free(pass->stuck);
    pass->stuck = g_strdup_vprintf(format, args);
    va_end(args);
}
