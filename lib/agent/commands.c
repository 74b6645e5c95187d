/* The tools that run in the sandbox: search and run. */
#include "agent/beneath.h"
#include "agent/output.h"
#include "agent/progress.h"
#include "agent/tools.h"

#include <errno.h>
#include <string.h>

constexpr int RUN_SECS = 120;
constexpr int MATCH_BYTES = 240;
constexpr int STATUS_BYTES = 160;

/* A pattern that is no regular expression, such as "main(", is looked for as it is. An ignored path
 * is searched if it is asked for. Of a long line, the part around the match is shown. */
static const char search_script[] =
    "git check-ignore -q -- \"$2\" 2>/dev/null && all=--no-exclude-standard; "
    "find() { git -c core.quotePath=off grep --untracked $all -nI --column \"$@\"; }; "
    "{ find -P -e \"$1\" -- \"$2\" 2>/dev/null || find -F -e \"$1\" -- \"$2\"; } | head -n 2000 | "
    "LC_ALL=C awk -v width=$0 'match($0, /:[0-9]+:[0-9]+:/) {"
    "  split(substr($0, RSTART, RLENGTH), at, \":\");"
    "  skip = at[3] > width * 3 / 4 ? at[3] - width / 2 : 0;"
    "  print substr($0, 1, RSTART) at[2] (skip ? \":...\" : \":\")"
    "        substr($0, RSTART + RLENGTH + skip, width) }'";

static int seconds_for(const Pass *pass, const char *command)
{
    jv config = pass->project->config;
    gint64 tests = json_int(config, "test.timeout_secs");
    gint64 usual = json_int(config, "agent.run_timeout_secs") ?: MIN(RUN_SECS, tests ?: RUN_SECS);
    const char *test = json_str(config, "test.command");
    int most = (int)(*test && strstr(command, test) ? MAX(usual, tests) : usual);
    int left = progress_secs_left(pass);
    return left ? MIN(most, left) : most;
}

static void append_output(GString *result, const GString *output)
{
    g_autofree char *text = output_plain(output);
    g_string_append(result, text);
    if (*text && !g_str_has_suffix(text, "\n"))
        g_string_append_c(result, '\n');
}

bool tool_run(Call *call, GError **error)
{
    const char *command = json_str(call->arguments, "command");
    Sandbox sandbox = pass_sandbox(call->pass);
    Process process = {.argv = ARGV("bash", "-c", command),
                       .merge_stderr = true,
                       .output_limit = call->limit - STATUS_BYTES,
                       .timeout_secs = seconds_for(call->pass, command)};
    g_auto(Outcome) outcome = {};
    if (!sandbox_run(&sandbox, &process, &outcome, error))
        return false;
    append_output(call->result, outcome.out);
    if (outcome.timed_out)
        g_string_append_printf(call->result, "[Stopped: still running after %d seconds.]",
                               process.timeout_secs);
    else
        g_string_append_printf(call->result, "[Exit status %d.]", outcome.status);
    return true;
}

bool tool_search(Call *call, GError **error)
{
    auto_fd place = beneath_open(call->pass->tree->path, call_path(call), nullptr, nullptr);
    if (place < 0 && errno == ENOENT && !strpbrk(call_path(call), "*?["))
        return call_refuse_missing(call, error);
    Sandbox sandbox = pass_sandbox(call->pass);
    sandbox.read_only = true;
    g_autofree char *width = g_strdup_printf("%d", MATCH_BYTES);
    Process process = {.argv = ARGV("sh", "-c", search_script, width,
                                    json_str(call->arguments, "pattern"), call_path(call)),
                       .timeout_secs = seconds_for(call->pass, "")};
    g_auto(Outcome) outcome = {};
    if (!sandbox_run(&sandbox, &process, &outcome, error))
        return false;
    GString *out = outcome.out;
    if (!out->len && (outcome.timed_out || outcome.err->len))
        return fail(error, "%s", outcome.timed_out ? "the search took too long" : outcome.err->str);
    size_t room = call->limit - STATUS_BYTES;
    bool more = out->len > room;
    const char *end = more ? memrchr(out->str, '\n', room) : nullptr;
    append_output(call->result, g_string_truncate(out, end ? (size_t)(end - out->str) : room));
    if (more || !out->len)
        g_string_append(call->result, more ? "[More lines match. Narrow the pattern or the path.]"
                                           : "No line matches.");
    return true;
}
