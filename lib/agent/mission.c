/* Another agent in the model's place: agent.command, run in the sandbox on a mission brief. */
#include "agent/mission.h"

#include "agent/beneath.h"
#include "agent/briefing.h"
#include "agent/notes.h"
#include "agent/output.h"
#include "agent/progress.h"
#include "agent/prompt.h"
#include "base/pulse.h"
#include "base/text.h"
#include "task/event.h"

#include <string.h>

#define BRIEF "MISSION_BRIEF.md"
constexpr int KEPT_OUTPUT = 2000;
constexpr int REASON_COLUMNS = 600;
constexpr int SHORTEST_SECRET = 8;

static GStrv grants(const Pass *pass, const char *key)
{
    g_autofree char *lines = json_join(pass->project->config, key, "\n");
    return g_strsplit(lines, "\n", -1);
}

/* The output, which is kept and shown, without the values of the variables that were passed on.
 * The streams are read apart, so that no log can break into the return block or crowd it out. The
 * one that says most about the end comes last. */
static char *output_of(const Outcome *outcome, char **variables)
{
    g_autofree char *out = output_plain(outcome->out), *err = output_plain(outcome->err);
    GString *text = g_string_new(outcome->status ? out : err);
    g_string_append(text, *out && *err ? "\n\n" : "");
    g_string_append(text, outcome->status ? err : out);
    for (; *variables; variables++) {
        const char *value = g_getenv(*variables);
        if (value && strlen(value) >= SHORTEST_SECRET)
            g_string_replace(text, value, "[hidden]", 0);
    }
    return g_string_free(text, false);
}

/* Puts `text` where the brief goes; with nullptr, nothing. */
static bool place_brief(const Pass *pass, const GString *text, GError **error)
{
    g_autofree char *path = g_build_filename(pass->tree->path, BRIEF, nullptr);
    return path_remove(path, error) &&
           (!text || beneath_write(pass->tree->path, BRIEF, text, error));
}

static char *run_command(Pass *pass, const char *brief, Outcome *outcome, GError **error)
{
    g_auto(GStrv) variables = grants(pass, "agent.env"), readable = grants(pass, "agent.readable");
    Sandbox sandbox = pass_sandbox(pass);
    sandbox.network = json_bool(pass->project->config, "agent.network");
    sandbox.variables = (const char **)variables;
    sandbox.readable = (const char **)readable;
    Process process = {.argv = ARGV("sh", "-c", json_str(pass->project->config, "agent.command")),
                       .input = brief,
                       .output_limit = 256 * KIB,
                       .timeout_secs = progress_secs_left(pass)};
    g_autoptr(GString) text = g_string_new(brief);
    g_autoptr(GString) own = repo_read(pass->repo, json_str(*pass->task, "base"), BRIEF);
    Time began = time_steady();
    pass_touch(pass);
    bool ran = place_brief(pass, text, error) && sandbox_run(&sandbox, &process, outcome, error);
    if (!place_brief(pass, own, ran ? error : nullptr) || !ran)
        return nullptr;
    json_add(pass->task, "usage.requests", 1);
    json_add(pass->task, "usage.tool_secs", (double)(time_steady() - began) / SECOND);
    return output_of(outcome, variables);
}

static char *end_of(const char *text, size_t bytes)
{
    size_t length = strlen(text);
    return g_strstrip(g_utf8_make_valid(text + length - MIN(length, bytes), -1));
}

/* None of these is the kind of fault that another try would mend. */
static bool fail_if_unfinished(Pass *pass, const Outcome *outcome, jv returned, const char *output)
{
    g_autoptr(GString) reasons = g_string_new(nullptr);
    for (const char *const *key = ARGV("summary", "blockers", "next_action"); *key; key++)
        if (*json_str(returned, *key))
            g_string_append_printf(reasons, "; %s: %s", *key, json_str(returned, *key));
    g_autofree char *why = text_line(reasons->str, REASON_COLUMNS),
                    *tail = end_of(output, REASON_COLUMNS);
    const char *status = json_str(returned, "status");
    if (g_regex_match_simple("^\\W*(blocked|error|fail)", status, G_REGEX_CASELESS, 0))
        task_fail(pass->task, "agent.command reports %s%s", status, why);
    else if (outcome->timed_out)
        task_fail(pass->task, "agent.command ran out of time (raise agent.max_secs): %s", tail);
    else if (outcome->status)
        task_fail(pass->task, "agent.command exited with status %d: %s", outcome->status, tail);
    return task_state(*pass->task) == TASK_FAILED;
}

bool mission_run(Pass *pass, GError **error)
{
    auto_jv values = briefing_gather(pass, error), entry = jv_object();
    if (!json_ok(values))
        return false;
    json_set_num(&values, "attempt",
                 json_num(*pass->task, "attempts") + json_num(*pass->task, "retries") + 1);
    json_set_str(&values, "output", json_str(pass->transcript.standing, "output"));
    g_autofree char *brief = prompt_fill(pass->prompts, "mission.md", values);
    auto_jv news = JV_OBJECT(jv_string("tool"), jv_string("agent.command"));
    pulse_report(news);
    event_log(pass->project, EVENT_INFO, *pass->task, "tool", "agent.command");

    g_auto(Outcome) outcome = {};
    g_autofree char *output = run_command(pass, brief, &outcome, error);
    if (!output)
        return false;
    g_autofree char *tail = end_of(output, KEPT_OUTPUT);
    json_set_str(&entry, "brief", brief);
    json_set_str(&entry, "text", output);
    json_set_str(&entry, "set.output", tail);
    if (!pass_log(pass, "mission", entry, error))
        return false;
    auto_jv returned = notes_read_return(output);
    return (pass->over = fail_if_unfinished(pass, &outcome, returned, output)) ||
           pass_finish(pass, json_str(returned, "summary"), error);
}
