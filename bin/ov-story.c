/* ov-story: group the tasks that have landed into features. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "memory/story.h"
#include "task/event.h"

#include <unistd.h>

static gboolean as_json, quiet, afresh;

static bool run(char **, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    g_autoptr(Repo) repo = project ? repo_open(project, error) : nullptr;
    g_autoptr(GError) warning = nullptr;
    auto_jv features = repo ? story_update(repo, afresh, &warning, error) : jv_invalid();
    if (warning && quiet)
        event_log(project, EVENT_WARN, jv_null(), "memory", "%s", warning->message);
    else if (warning)
        cli_warn("%s", warning->message);
    if (!json_ok(features) || quiet)
        return json_ok(features);
    if (as_json) {
        json_each(features, feature)
            if (!jsonl_print(feature, error))
                return false;
        return true;
    }
    g_autofree char *path = story_path(project);
    g_autoptr(GString) story = file_read(path, 16 * MIB, error);
    return story && fd_write(STDOUT_FILENO, story->str, story->len, "stdout", error);
}

int main(int, char **argv)
{
    const Command program = {
        .name = "ov-story",
        .summary = "Group the tasks that have landed into features, and print STORY.md",
        .options = OPTIONS(
            OPTION_FLAG("json", 0, &as_json, "Print a line for each feature instead"),
            OPTION_FLAG("quiet", 'q', &quiet, "Only update the file, and log any warning"),
            OPTION_FLAG("afresh", 0, &afresh, "Forget the groups, and work them out again")),
        .run = run,
    };
    return cli_main(&program, argv);
}
