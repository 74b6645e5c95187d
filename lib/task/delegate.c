/* Handing one task to a stage in another program. */
#include "task/delegate.h"

#include "base/file.h"
#include "base/process.h"

constexpr int STAGE_SECS = 900;

bool delegate(const Project *project, const char *program, const char *command, jv *task,
              GError **error)
{
    auto_jv bare = jv_copy(*task);
    json_del(&bare, "context");
    g_autofree char *path = path_of_program(program), *input = json_dump(bare);
    Process stage = {ARGV(path, command), project->root, .input = input,
                     .timeout_secs = STAGE_SECS};
    g_autoptr(GError) cause = nullptr;
    g_autofree char *output = process_output(&stage, &cause);
    jv worked = output ? json_parse(output, -1, &cause) : jv_invalid();
    if (!json_ok(worked))
        return fail_as(error, error_code(cause) == OV_STOPPED ? OV_STOPPED : OV_LATER, "%s",
                       cause->message);
    if (json_has(*task, "context"))
        json_set(&worked, "context", jv_copy(json_peek(*task, "context")));
    return json_assign(task, worked);
}
