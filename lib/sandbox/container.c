/* A plan carried out by podman or docker. A plan is in bubblewrap's words, which this translates,
 * so that what a command may reach is decided in one place. */
#include "sandbox/container.h"

#include "base/file.h"
#include "base/text.h"
#include "sandbox/tether.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define CONTAINER_HOME "/overseer/home"

constexpr int ENGINE_FAILED = 125;
constexpr int CANNOT_START = 127;
constexpr int CHECK_SECS = 60;

typedef struct {
    const char *name;
    const char *const *options;
    const char *const *offline_options;
    const char *empty_tmpfs; /* what keeps it from filling a tmpfs with what that should hide */
    bool has_daemon;
} Engine;

/* Docker gives each container the proxies of ~/.docker/config.json, passwords and all. */
static const char *const no_proxies[] = {
    "--env=ALL_PROXY=",
    "--env=all_proxy=",
    "--env=FTP_PROXY=",
    "--env=ftp_proxy=",
    "--env=HTTPS_PROXY=",
    "--env=https_proxy=",
    "--env=HTTP_PROXY=",
    "--env=http_proxy=",
    "--env=NO_PROXY=",
    "--env=no_proxy=",
    nullptr,
};

/* Under docker's userns-remap, no user in a container could write to the tree. */
static const Engine engines[] = {
    {"podman", ARGV("--http-proxy=false", "--image-volume=ignore"), ARGV(nullptr), ",notmpcopyup",
     false},
    {"docker", ARGV("--userns=host"), no_proxies, "", true},
};

static const char *const confinement[] = {
    "--rm",
    "--interactive",
    "--pull=never",
    "--read-only",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable", /* or SELinux would have the user's files labelled anew */
    "--log-driver=none",
    "--no-healthcheck",
    "--stop-timeout=0",
    "--entrypoint=/bin/sh",
    nullptr,
};

/* The engine reads these itself, so they cannot reach the container through its environment. */
static const char *const engine_variables[] = {
    "HOME", "PATH", "TMPDIR", "USER", "CONTAINER*", "DOCKER_*", "LD_*", "XDG_*", nullptr,
};

void container_plan(Plan *plan)
{
    plan_add(plan, "--tmpfs", "/tmp", "--tmpfs", "/var/tmp");
    g_autofree char *home = plan->sandbox->tree
                                ? g_strconcat(plan->sandbox->tree, ".home/container", nullptr)
                                : nullptr;
    if (home && folder_make(home, nullptr))
        plan_add(plan, "--bind", home, CONTAINER_HOME);
    else
        plan_add(plan, "--tmpfs", CONTAINER_HOME);
    plan_set(plan, "HOME", CONTAINER_HOME);
    plan_set(plan, "LANG", "C.UTF-8");
    plan_pass(plan, ARGV("TZ"));
    plan_unattended(plan);
}

/* Mounts. */

typedef struct {
    const char *source; /* nullptr: an empty folder */
    const char *target;
    bool read_only;
} Mount;

static const struct {
    const char *word;
    bool has_source, read_only, optional;
} mounting_words[] = {
    {"--bind", true, false, false},   {"--bind-try", true, false, true},
    {"--ro-bind", true, true, false}, {"--ro-bind-try", true, true, true},
    {"--tmpfs", false, false, false}, {"--dir", false, false, false},
};

/* In a plan a later mount covers an earlier one, whereas engines put the deeper one on top. */
static void add_mount(GArray *mounts, Mount mount)
{
    for (guint i = mounts->len; i-- > 0;)
        if (path_is_within(g_array_index(mounts, Mount, i).target, mount.target))
            g_array_remove_index(mounts, i);
    g_array_append_val(mounts, mount);
}

/* An engine cannot make mount points in what is read-only already. */
static void make_read_only(GArray *mounts, const char *target)
{
    Mount *outer = nullptr;
    for (guint i = 0; i < mounts->len; i++) {
        Mount *mount = &g_array_index(mounts, Mount, i);
        if (g_str_equal(mount->target, target)) {
            (outer = mount)->read_only = true;
        } else if (outer && path_is_within(mount->target, target) &&
                   g_file_test(mount->source, G_FILE_TEST_IS_REGULAR)) {
            g_autofree char *point =
                g_build_filename(outer->source, mount->target + strlen(target), nullptr);
            auto_fd made = file_open(point, O_RDONLY | O_CREAT | O_NOFOLLOW, nullptr);
        }
    }
}

/* Takes the option at `words` into `mounts`, and gives how many words it has; 0 if it is unknown.
 */
static guint read_option(GArray *mounts, char **words)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mounting_words); i++) {
        if (!g_str_equal(*words, mounting_words[i].word))
            continue;
        bool has_source = mounting_words[i].has_source;
        if (!mounting_words[i].optional || file_exists(words[1]))
            add_mount(mounts, (Mount){has_source ? words[1] : nullptr, words[1 + has_source],
                                      mounting_words[i].read_only});
        return 2 + has_source;
    }
    if (!g_str_equal(*words, "--remount-ro"))
        return g_str_equal(*words, "--share-net");
    make_read_only(mounts, words[1]);
    return 2;
}

/* The value of --mount is a line of CSV. */
static void append_field(GString *option, const char *key, const char *value)
{
    g_autoptr(GString) quoted = g_string_new(value);
    g_string_replace(quoted, "\"", "\"\"", 0);
    g_string_append_printf(option, ",\"%s=%s\"", key, quoted->str);
}

static bool add_mounts(GStrvBuilder *argv, const Plan *plan, const Engine *engine, GError **error)
{
    g_autoptr(GArray) mounts = g_array_new(false, false, sizeof(Mount));
    char **words = (char **)plan->argv->pdata;
    for (guint i = 0, count; i < plan->argv->len; i += count)
        if (!(count = read_option(mounts, words + i)))
            return fail(error, "%s has nothing like bubblewrap's %s", engine->name, words[i]);

    for (guint i = 0; i < mounts->len; i++) {
        Mount mount = g_array_index(mounts, Mount, i);
        g_autoptr(GString) option = g_string_new(nullptr);
        if (mount.source) {
            g_string_printf(option, "--mount=type=bind%s", mount.read_only ? ",readonly" : "");
            append_field(option, "source", mount.source);
            append_field(option, "target", mount.target);
        } else {
            g_string_printf(option, "--tmpfs=%s:exec,mode=1777%s", mount.target,
                            engine->empty_tmpfs);
        }
        g_strv_builder_add(argv, option->str);
    }
    return true;
}

/* The rest of the command line. */

G_GNUC_PRINTF(2, 3)
static void add_printf(GStrvBuilder *argv, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *word = g_strdup_vprintf(format, args);
    va_end(args);
    g_strv_builder_add(argv, word);
}

static void add_limits(GStrvBuilder *argv, const Limits *limits, jv config)
{
    if (limits->memory) {
        add_printf(argv, "--memory=%" G_GUINT64_FORMAT, limits->memory);
        add_printf(argv, "--memory-swap=%" G_GUINT64_FORMAT, limits->memory);
    }
    if (json_num(config, "sandbox.cpus"))
        add_printf(argv, "--cpus=%g", json_num(config, "sandbox.cpus"));
    add_printf(argv, "--pids-limit=%d", (int)limits->processes ?: -1);
}

/* Values go by the engine's environment where they can, as other users can see arguments. */
static GStrv add_variables(GStrvBuilder *argv, const Plan *plan)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    for (char **entry = plan->env; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        bool is_theirs = false;
        for (const char *const *pattern = engine_variables; *pattern; pattern++)
            is_theirs |= g_pattern_match_simple(*pattern, name);
        add_printf(argv, "--env=%s", is_theirs ? *entry : name);
        if (!is_theirs)
            g_strv_builder_add(env, *entry);
    }
    return g_strv_builder_end(env);
}

static const Engine *engine_of(jv config, GError **error)
{
    const char *name = json_str(config, "sandbox.engine");
    const Engine *engine = nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(engines); i++)
        engine = g_str_equal(name, engines[i].name) ? &engines[i] : engine;
    g_autofree char *program = engine ? g_find_program_in_path(name) : nullptr;
    if (!engine)
        fail_as(error, OV_LATER, "sandbox.engine is bubblewrap, podman or docker, not '%s'", name);
    else if (!program)
        fail_as(error, OV_LATER, "nothing runs without a sandbox, and %s is not installed", name);
    else if (!*json_str(config, "sandbox.image"))
        fail_as(error, OV_LATER, "%s needs an image with your tools (set sandbox.image)", name);
    else
        return engine;
    return nullptr;
}

/* Asked before each command, because Docker 29's `docker run` exits 1 when its daemon is away, just
 * as failing tests do. */
static jv ask_daemon(const Engine *engine, GError **error)
{
    Process ask = {ARGV(engine->name, "info", "--format={{json .}}"), .folder = "/",
                   .timeout_secs = CHECK_SECS};
    g_auto(Outcome) outcome = {};
    if (!process_run(&ask, &outcome, error))
        return jv_invalid();
    auto_jv info = json_parse(outcome.out->str, -1, nullptr);
    if (json_ok(info) && !outcome.status && !json_len(info, "ServerErrors"))
        return jv_copy(info);
    g_autofree char *errors = json_join(info, "ServerErrors", " ");
    g_autofree char *said = text_line(*errors ? errors : g_strstrip(outcome.err->str), 400);
    fail_as(error, OV_LATER, "nothing runs without a sandbox, and %s's daemon does not answer: %s",
            engine->name, said);
    return jv_invalid();
}

/* Root inside is the user outside, unless a daemon runs as root. */
static bool add_user(GStrvBuilder *argv, const Engine *engine, GError **error)
{
    auto_jv info = engine->has_daemon ? ask_daemon(engine, error) : jv_null();
    bool maps_root = !engine->has_daemon || json_lists(info, "SecurityOptions", "name=rootless");
    add_printf(argv, "--user=%u:%u", maps_root ? 0 : getuid(), maps_root ? 0 : getgid());
    return json_ok(info);
}

/* One container, and the process that runs it. */
typedef struct {
    Tether *tether;
    GStrv argv, env;
    Process process;
} Run;

static void run_clear(Run *run)
{
    g_clear_pointer(&run->tether, tether_free);
    g_strfreev(run->argv);
    g_strfreev(run->env);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static bool prepare(Run *run, Plan *plan, const Process *asked, GError **error)
{
    const Project *project = plan->sandbox->project;
    const char *more = json_str(project->config, "sandbox.arguments");
    const Engine *engine = engine_of(project->config, error);
    g_auto(GStrv) extra = nullptr;
    if (!engine)
        return false;
    if (*more && !g_shell_parse_argv(more, nullptr, &extra, nullptr))
        return fail_as(error, OV_LATER, "sandbox.arguments has a quote that is not closed");
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, engine->name, "run", nullptr);
    if (!add_user(argv, engine, error) || !add_mounts(argv, plan, engine, error) ||
        !(run->tether = tether_new(engine->name, error)))
        return false;

    g_strv_builder_addv(argv, (const char **)confinement);
    g_strv_builder_addv(argv, (const char **)engine->options);
    if (!plan->sandbox->network)
        g_strv_builder_addv(argv, (const char **)engine->offline_options);
    add_printf(argv, "--name=%s", tether_name(run->tether));
    add_printf(argv, "--label=overseer.project=%s", project->root);
    add_printf(argv, "--label=overseer.stage=%s", g_get_prgname());
    add_printf(argv, "--network=%s", plan->sandbox->network ? "host" : "none");
    add_printf(argv, "--workdir=%s", asked->folder ?: SANDBOX_TREE);
    add_limits(argv, &plan->limits, project->config);
    run->env = add_variables(argv, plan);
    if (extra)
        g_strv_builder_addv(argv, (const char **)extra);
    /* The shell stays as process 1, to reap orphans and so that the command can be signalled. */
    g_strv_builder_add_many(argv, "--", json_str(project->config, "sandbox.image"), "-c", nullptr);
    add_printf(argv, "PATH=%s$PATH; \"$@\"; exit", plan->own_tools);
    g_strv_builder_add(argv, "sh");
    g_strv_builder_addv(argv, (const char **)asked->argv);
    run->argv = g_strv_builder_end(argv);

    run->process = *asked;
    run->process.argv = (const char *const *)run->argv;
    run->process.env = (const char *const *)run->env;
    run->process.bare_env = false;
    run->process.folder = "/";
    run->process.object = limits_object;
    run->process.object_data = &plan->limits;
    return true;
}

bool container_run(Plan *plan, const Process *process, Outcome *outcome, GError **error)
{
    g_auto(Run) run = {};
    if (!prepare(&run, plan, process, error) || !process_run(&run.process, outcome, error))
        return false;
    if (outcome->timed_out)
        return true;
    g_autofree char *memory = limits_show(plan->limits.memory);
    if (outcome->status < ENGINE_FAILED)
        tether_note_gone(run.tether);
    else if (outcome->status == 128 + SIGKILL && plan->limits.memory)
        g_string_append_printf(process->merge_stderr ? outcome->out : outcome->err,
                               "\n[Killed, perhaps for using over %s of memory.]\n", memory);
    return true;
}

pid_t container_start(Plan *plan, const Process *process, const int streams[3], GError **error)
{
    g_auto(Run) run = {};
    pid_t pid =
        prepare(&run, plan, process, error) ? process_start(&run.process, streams, error) : -1;
    if (pid > 0)
        tether_tie(g_steal_pointer(&run.tether), pid);
    return pid;
}

bool container_is_suspect(const Outcome *outcome)
{
    return outcome->status >= ENGINE_FAILED && outcome->status <= CANNOT_START;
}

bool container_check(Plan *plan, GError **error)
{
    jv config = plan->sandbox->project->config;
    Process probe = {ARGV("sh", "-c",
                          "for tool in bash git awk head; do command -v $tool >/dev/null || "
                          "{ echo \"the image lacks $tool\"; exit 1; }; done"),
                     .merge_stderr = true, .timeout_secs = CHECK_SECS};
    g_auto(Outcome) outcome = {};
    if (!container_run(plan, &probe, &outcome, error))
        return false;
    g_autofree char *said = text_line(g_strstrip(outcome.out->str), 400);
    return outcome.status == 0 ||
           fail_as(error, OV_LATER,
                   "nothing runs without a sandbox, and %s cannot run commands in '%s': %s (see "
                   "CONTAINERS in `man overseer-sandbox`)",
                   json_str(config, "sandbox.engine"), json_str(config, "sandbox.image"), said);
}
