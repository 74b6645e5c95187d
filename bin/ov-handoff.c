/* ov-handoff: distil a full context for the next generation. */
#include "agent/handoff.h"
#include "base/cli.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

static bool by_hand(const char *id, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    g_autofree char *queue = path_of_program("ov-queue");
    g_autofree char *line =
        project ? process_output(&(Process){.argv = ARGV(queue, "show", id)}, error) : nullptr;
    auto_jv task = line ? json_parse(line, -1, error) : jv_invalid();
    g_autofree char *yaml = json_ok(task) ? handoff_by_hand(project, task, error) : nullptr;
    return yaml && fd_write(STDOUT_FILENO, yaml, strlen(yaml), "stdout", error);
}

static bool run(char **args, GError **error)
{
    return *args ? by_hand(*args, error) : stage_run(&handoff_stage, error);
}

static const Command program = {
    .name = "ov-handoff",
    .arguments = "[ID]",
    .summary = "Write handoff.yaml for each task on stdin that is due one, or for task ID",
    .run = run,
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
