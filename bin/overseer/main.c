/* overseer: the front door for people. */
#include "commands.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "queue/sync.h"

#include <string.h>
#include <unistd.h>

gboolean as_json;
char *jq_program;
Project *project;
volatile sig_atomic_t stop_signal;

bool open_project(GError **error)
{
    return project || (project = sync_open_project(error));
}

Store *open_store(StoreMode mode, GError **error)
{
    return open_project(error) ? store_open(project, mode, error) : nullptr;
}

jv open_task(const char *id, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_READ, error);
    return store ? store_resolve(store, id, error) : jv_invalid();
}

char *run_git(const char *const *argv, GError **error)
{
    Process git = {argv, project ? project->root : nullptr, .env = ARGV("GIT_OPTIONAL_LOCKS=0")};
    return process_output(&git, error);
}

static void note_signal(int number)
{
    stop_signal = number;
}

void catch_signals()
{
    signal(SIGINT, note_signal);
    signal(SIGTERM, note_signal);
}

/* `overseer NAME` is ov-NAME, from beside us or from PATH. */
static void run_plug_in(char **args)
{
    g_autofree char *name = g_strconcat("ov-", args[0], nullptr);
    g_autofree char *ours = path_of_program(name);
    g_autofree char *path = file_exists(ours) ? g_strdup(ours) : g_find_program_in_path(name);
    g_auto(GStrv) argv = g_strdupv(args);
    if (!path || strchr(name, '/'))
        return;
    g_free(argv[0]);
    argv[0] = g_strdup(path);
    signal(SIGPIPE, SIG_DFL);
    execv(path, argv);
}

static const Command program = {
    .name = "overseer",
    .summary = "Turn requests into tested, merged commits, with a model on your own hardware",
    .options = OPTIONS(OPTION_FLAG("json", 0, &as_json, "Print JSON in place of text")),
    .commands =
        COMMANDS(&init_command, &do_command, &add_command, &daemon_command, &list_command,
                 &status_command, &history_command, &logs_command, &diff_command, &agents_command,
                 &approve_command, &deny_command, &answer_command, &cancel_command, &retry_command,
                 &undo_command, &pause_command, &resume_command, &adopt_command, &gate_command,
                 &host_command, &join_command, &fleet_command, &clean_command, &doctor_command,
                 &config_command, &completion_command),
    .unknown = run_plug_in,
};

/* The latest tasks, with their titles. Pressing Tab must not make a project of a folder. */
static void complete_id(const char *typed)
{
    g_autoptr(Project) here = project_open(nullptr);
    g_autoptr(Store) store =
        here && file_exists(here->tasks) ? store_open(here, STORE_READ, nullptr) : nullptr;
    if (!store)
        return;
    auto_jv tasks = store_select(
        store, "instr(id, %Q) = 1 AND NOT deleted ORDER BY rowid DESC LIMIT 200", typed);
    json_each(tasks, task) {
        g_autofree char *title = text_line(json_str(task, "title"), 60);
        printf("%s\t%s\n", task_id(task), title);
    }
}

int main(int argc, char **argv)
{
    if (argc == 3 && g_str_equal(argv[1], "--complete-id")) {
        complete_id(argv[2]);
        return 0;
    }
    return cli_main(&program, argv);
}
