/* Companions: the adapters that a daemon keeps running beside its work. */
#include "queue/companion.h"

#include "base/file.h"
#include "base/process.h"
#include "task/event.h"

#include <sys/wait.h>
#include <unistd.h>

constexpr Time NEVER = G_MAXINT64;
constexpr Time RESTART_PAUSE = 5 * SECOND;

pid_t companion_start(const char *const *argv, const char *folder, int output, GError **error)
{
    g_autofree char *program = path_of_program(argv[0]);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "setpriv", "--pdeathsig", "TERM", program, nullptr);
    g_strv_builder_addv(words, (const char **)argv + 1);
    g_auto(GStrv) whole = g_strv_builder_end(words);
    Process process = {(const char *const *)whole, .folder = folder};
    return process_start(&process, (int[]){-1, output, STDERR_FILENO}, error);
}

bool companion_reap(pid_t *pid, int *status)
{
    siginfo_t ended = {};
    if (*pid <= 0 || waitid(P_PID, *pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || !ended.si_pid)
        return false;
    *status = process_end(*pid);
    *pid = 0;
    return true;
}

static Time keep(Companion *companion, const char *const *argv, const char *folder)
{
    int status;
    if (companion_reap(&companion->pid, &status))
        companion->not_before =
            status > 128 || status == OV_LATER ? time_steady() + RESTART_PAUSE : NEVER;
    if (companion->pid <= 0 && companion->not_before <= time_steady()) {
        companion->pid = companion_start(argv, folder, -1, nullptr);
        companion->not_before = time_steady() + RESTART_PAUSE;
    }
    return companion->pid > 0 ? NEVER : companion->not_before;
}

static bool has_slack_tokens()
{
    return *(g_getenv("SLACK_BOT_TOKEN") ?: "") && *(g_getenv("SLACK_APP_TOKEN") ?: "");
}

/* These end a command line. */
#define SLACK_OPTIONS(fleet) (fleet) ? "--fleet" : nullptr, "--config", (fleet)

Time companion_keep_slack(Companion *companion, const char *folder, const char *fleet)
{
    return has_slack_tokens() ? keep(companion, ARGV("ov-slack", SLACK_OPTIONS(fleet)), folder)
                              : NEVER;
}

bool companion_check_slack(const char *folder, const char *fleet, GError **error)
{
    if (!has_slack_tokens())
        return true;
    g_autofree char *program = path_of_program("ov-slack");
    g_autofree char *output = process_output(
        &(Process){ARGV(program, "check", SLACK_OPTIONS(fleet)), .folder = folder}, error);
    return output;
}

bool companion_github_is_wanted(const Project *project)
{
    jv github = json_peek(project->config, "github");
    return json_has(github, "sweep_secs") || json_has(github, "repo") ||
           json_bool(github, "pull_requests") || !json_is(github, "api_url", GITHUB_API);
}

bool companion_github_is_at_hand(const Project *project)
{
    return companion_github_is_wanted(project) || companion_github_advice(project);
}

const char *companion_github_advice(const Project *project)
{
    if (companion_github_is_wanted(project) || !*(g_getenv("GITHUB_TOKEN") ?: ""))
        return nullptr;
    g_autofree char *remotes =
        process_output(&(Process){ARGV("git", "remote", "-v"), .folder = project->root}, nullptr);
    return remotes && g_regex_match_simple(GITHUB_REMOTE, remotes, G_REGEX_RAW, 0)
               ? "the daemon takes no GitHub issues until .overseer/config.yaml has "
                 "'github: {sweep_secs: 300}' (see ov-github(1))"
               : nullptr;
}

Time companion_keep_github(Companion *companion, const Project *project)
{
    const char *advice = companion->advised ? nullptr : companion_github_advice(project);
    companion->advised = true;
    if (advice)
        event_log(project, EVENT_INFO, jv_null(), "github", "%s", advice);
    return companion_github_is_wanted(project)
               ? keep(companion, ARGV("ov-github", "follow", "--watch"), project->root)
               : NEVER;
}

void companion_end(Companion *companion)
{
    if (companion->pid > 0)
        process_end(companion->pid);
    *companion = (Companion){};
}
