/* Launchers: starting a job, hearing from it, and ending it. */
#include "remote/launcher.h"

#include "base/cli.h"
#include "base/process.h"
#include "base/pulse.h"
#include "base/text.h"
#include "remote/luggage.h"
#include "remote/relay.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int COMPLAINT_BYTES = 600;
constexpr int NAME_COLUMNS = 64;
constexpr int FAREWELL_MS = 1000;

/* srun hands its whole environment to the node, so a launcher gets only what launchers need. */
static const char *const launcher_variables[] = {
    "HOME",    "KRB5CCNAME", "KUBECONFIG",    "LANG", "LC_*", "LOGNAME",         "PATH",
    "SLURM_*", "SRUN_*",     "SSH_AUTH_SOCK", "TZ",   "USER", "XDG_RUNTIME_DIR", nullptr,
};

/* A token; what would have srun take the wire elsewhere, or garble it; and our own rank. */
static const char *const withheld_variables[] = {
    "SLURM_JWT",  "SLURM_LABELIO", "SLURM_UNBUFFEREDIO", "SRUN_ERROR",
    "SRUN_INPUT", "SRUN_OUTPUT",   "SLURM_PROCID",       nullptr,
};

/* One line, however it was wrapped in YAML. The words that we add need no quotes, so they suit ssh,
 * which has a shell read them, and srun alike. `env` lets it begin with NAME=VALUE. */
static char *command_for(const char *launcher)
{
    GString *command = g_string_new(nullptr);
    g_string_printf(command, "exec env %s ov-remote --serve", launcher);
    g_string_replace(command, "\\\n", " ", 0);
    return g_strdelimit(g_string_free(command, false), "\n", ' ');
}

/* A comment would swallow our words, and `ssh box` alone would wait for ever. */
static bool is_prefix(const char *launcher)
{
    g_autofree char *command = command_for(launcher);
    g_auto(GStrv) words = nullptr;
    int count;
    return g_shell_parse_argv(launcher, nullptr, nullptr, nullptr) &&
           g_shell_parse_argv(command, &count, &words, nullptr) &&
           g_str_equal(words[count - 1], "--serve");
}

jv launcher_list(const Project *project, GError **error)
{
    jv typed = json_peek(project->config, "workers.launcher");
    auto_jv launchers =
        jv_get_kind(typed) == JV_KIND_ARRAY ? jv_copy(typed) : JV_ARRAY(jv_copy(typed));
    bool sound = json_len(launchers, "");
    json_each(launchers, launcher)
        sound &= is_prefix(json_str(launcher, ""));
    if (sound)
        return jv_copy(launchers);
    fail_as(error, OV_LATER,
            "workers.launcher must be a command, such as 'ssh box', or a list of them (see "
            "ov-remote(1))");
    return jv_invalid();
}

static GStrv environment_for(const Project *project)
{
    GStrv env = g_new0(char *, 1);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        for (const char *const *pattern = launcher_variables; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, *name) &&
                !g_strv_contains(withheld_variables, *name))
                env = g_environ_setenv(env, *name, g_getenv(*name), true);
    auto_jv named = luggage_variables(project);
    json_each_member(named, name, value)
        env = g_environ_setenv(env, name, json_str(value, ""), true);
    return env;
}

/* The end of what the launcher has said. */
static char *last_words(const Job *job)
{
    char text[COMPLAINT_BYTES + 1] = "";
    struct stat status;
    if (fstat(job->complaints, &status) < 0 ||
        pread(job->complaints, text, COMPLAINT_BYTES, MAX(status.st_size - COMPLAINT_BYTES, 0)) < 0)
        return g_strdup("");
    return text_line(g_strstrip(g_strdelimit(text, "\r\n", ' ')), COMPLAINT_BYTES);
}

static void await_exit(const Job *job)
{
    auto_fd handle = process_handle(job->pid);
    poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, FAREWELL_MS);
    pulse(true, nullptr);
}

jv launcher_receive(Job *job, GError **error)
{
    g_autoptr(GError) cause = nullptr;
    auto_jv message = wire_receive(job->wire, &cause);
    if (json_is(message, "type", "error")) {
        fail_as(error, OV_LATER, "%s", json_str(message, "message"));
        return jv_invalid();
    }
    if (cause) {
        if (!wire_is_quiet(job->wire)) /* it may be about to say why */
            await_exit(job);
        g_autofree char *words = last_words(job);
        if (*words && !job->node)
            fail_as(error, OV_LATER, "%s", words);
        else
            fail_as(error, error_code(cause), *words ? "%s (%s)" : "%s", cause->message, words);
    }
    return jv_copy(message);
}

jv launcher_await(Job *job, const char *type, GError **error)
{
    auto_jv message = jv_null();
    while (pulse(true, error) && json_assign(&message, launcher_receive(job, error)))
        if (json_is(message, "type", type))
            return jv_copy(message);
    return jv_invalid();
}

static bool launch(Job *job, const Project *project, GError **error)
{
    auto_fd theirs_in = -1, ours_out = -1, ours_in = -1, theirs_out = -1;
    if (!pipe_open(&theirs_in, &ours_out, error) || !pipe_open(&ours_in, &theirs_out, error))
        return false;
    g_autofree char *command = command_for(job->launcher);
    g_auto(GStrv) env = environment_for(project);
    Process launcher = {ARGV("sh", "-c", command), project->root, (const char *const *)env,
                        .bare_env = true};
    job->pid = process_start(&launcher, (int[]){theirs_in, theirs_out, job->complaints}, error);
    job->wire = wire_new(g_steal_fd(&ours_in), g_steal_fd(&ours_out));
    return job->pid > 0;
}

static bool greet(Job *job, GError **error)
{
    auto_jv hello = launcher_await(job, "hello", error);
    g_autofree char *ours = g_strdup_printf("%s/%d", OV_VERSION, WIRE_VERSION);
    if (!json_ok(hello))
        return false;
    job->node = text_line(json_str(hello, "node"), NAME_COLUMNS);
    return json_is(hello, "version", ours) ||
           fail_as(error, OV_LATER,
                   "%s has version %s of ov-remote, and this is %s (install the same)", job->node,
                   json_str(hello, "version"), ours);
}

Job *launcher_start(const Project *project, const char *launcher, GTimeSpan patience,
                    GError **error)
{
    g_autoptr(Job) job = g_new(Job, 1);
    *job = (Job){g_strdup(launcher), .complaints = memfd_create("stderr", MFD_CLOEXEC)};
    if (!launch(job, project, error))
        return nullptr;
    wire_set_patience(job->wire, patience);
    if (!greet(job, error)) {
        fail_within(error, "no node through '%s'", launcher);
        return nullptr;
    }
    wire_set_patience(job->wire, relay_patience(project));
    return g_steal_pointer(&job);
}

void launcher_end(Job *job)
{
    bool is_listening = job->node && !wire_is_quiet(job->wire);
    g_clear_pointer(&job->wire, wire_free);
    if (is_listening) /* it will clear its berth, and Slurm will count the job as completed */
        await_exit(job);
    if (job->pid > 0)
        process_end(job->pid);
    fd_close(&job->complaints);
    g_free(job->launcher);
    g_free(job->node);
    g_free(job);
}
