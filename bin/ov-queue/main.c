/* ov-queue: the task store, and the only stage that opens it. */
#include "commands.h"

#include "base/jsonl.h"
#include "queue/sync.h"

Project *project;

bool open_project(GError **error)
{
    return project || (project = sync_open_project(error));
}

Store *open_store(StoreMode mode, GError **error)
{
    return open_project(error) ? store_open(project, mode, error) : nullptr;
}

bool print_stored(jv task, GError **error)
{
    auto_jv stored = jv_copy(task);
    json_del(&stored, "context");
    return jsonl_print(stored, error);
}

bool complain(GError **error)
{
    cli_warn("%s", (*error)->message);
    g_clear_error(error);
    return false;
}

static const Command program = {
    .name = "ov-queue",
    .summary = "Keep the tasks, and hand them to workers",
    .commands =
        COMMANDS(&add_command, &intake_command, &list_command, &ready_command, &show_command,
                 &claim_command, &put_command, &recheck_command, &sync_command, &compact_command),
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
