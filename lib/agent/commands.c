/* The tools that run in the sandbox: search and run. */
#include "agent/tools.h"
#include "base/text.h"

#include <string.h>

enum { RUN_SECS = 120, MATCH_BYTES = 240, STATUS_BYTES = 160 };

/* A pattern that is no regular expression, such as "main(", is looked for as it is. */
static const char search_script[] =
    "find() { git -c core.quotePath=off grep --untracked -nI \"$1\" -e \"$2\" -- \"$3\"; }; "
    "{ find -P \"$@\" 2>/dev/null || find -F \"$@\"; } | cut -b-$0 | head -n 2000";

static int seconds_for(const Pass *pass, const char *command)
{
    jv config = pass->project->config;
    gint64 tests = json_int(config, "test.timeout_secs");
    gint64 usual = json_int(config, "agent.run_timeout_secs") ?: MIN(RUN_SECS, tests ?: RUN_SECS);
    const char *test = json_str(config, "test.command");
    return (int)(*test && strstr(command, test) ? MAX(usual, tests) : usual);
}

/* Colours and the like cost tokens, and say nothing. */
static void append_output(GString *result, const GString *output)
{
    g_autoptr(GRegex) escapes = g_regex_new("\\e\\[[0-9;?]*[A-Za-z]", 0, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(output->str, output->len);
    g_autofree char *plain = g_regex_replace_literal(escapes, valid, -1, 0, "", 0, NULL);
    g_autofree char *text = text_printable(plain ?: valid);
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
    g_auto(Outcome) outcome = {0};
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
    Sandbox sandbox = pass_sandbox(call->pass);
    sandbox.read_only = true;
    g_autofree char *width = g_strdup_printf("%d", MATCH_BYTES);
    Process process = {.argv = ARGV("sh", "-c", search_script, width,
                                    json_str(call->arguments, "pattern"), call_path(call)),
                       .timeout_secs = seconds_for(call->pass, "")};
    g_auto(Outcome) outcome = {0};
    if (!sandbox_run(&sandbox, &process, &outcome, error))
        return false;
    GString *out = outcome.out;
    if (!out->len && (outcome.timed_out || outcome.err->len))
        return fail(error, "%s", outcome.timed_out ? "the search took too long" : outcome.err->str);
    size_t room = call->limit - STATUS_BYTES;
    bool more = out->len > room;
    const char *end = more ? memrchr(out->str, '\n', room) : NULL;
    append_output(call->result, g_string_truncate(out, end ? (size_t)(end - out->str) : room));
    if (more || !out->len)
        g_string_append(call->result, more ? "[More lines match. Narrow the pattern or the path.]"
                                           : "No line matches.");
    return true;
}
