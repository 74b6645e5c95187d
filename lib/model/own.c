/* The llama-server that we run ourselves. */
#include "model/own.h"

#include "base/file.h"
#include "base/process.h"
#include "base/pulse.h"
#include "base/text.h"
#include "base/time.h"
#include "model/cache.h"
#include "model/catalogue.h"
#include "model/server.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int WINDOW = 32768;
constexpr int REASONING_BUDGET = 2048;
constexpr int START_POLL_MS = 50;
constexpr int KEEP_POLL_MS = 500;

/* Of memory, for the prompts of tasks that wait. The server's own 8 GiB is more than some have. */
constexpr double PROMPT_CACHE_SHARE = 0.125;
constexpr size_t MOST_LOG = 8 * MIB;

static char *path_in(const char *folder, const char *name)
{
    return g_build_filename(folder, name, nullptr);
}

static int lock_in(const char *folder, const char *name, int operation, GError **error)
{
    g_autofree char *path = path_in(folder, name);
    return operation == LOCK_EX ? pulse_lock(path, error) : file_lock(path, operation, error);
}

char *own_server_program(GError **error)
{
    g_autofree char *cached = cache_path("tools/bin/llama-server");
    char *program = g_find_program_in_path("llama-server") ?: g_find_program_in_path(cached);
    if (!program)
        fail_as(error, OV_LATER,
                "no model server is running, and llama-server is not in PATH; install llama.cpp "
                "(Homebrew, conda-forge and Nix have it), start Ollama or LM Studio, or set "
                "llama.server_url in .overseer/config.yaml");
    return program;
}

static int free_port()
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto_fd probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool bound = probe >= 0 && bind(probe, (struct sockaddr *)&address, size) == 0 &&
                 getsockname(probe, (struct sockaddr *)&address, &size) == 0;
    return bound ? ntohs(address.sin_port) : 0;
}

/* What the settings decide. With -np, each slot owns its part of -c, and so no request can crowd
 * out another. */
static char *tuning_of(const Model *model)
{
    gint64 slots = MAX(json_int(model->settings, "slots"), 1);
    gint64 window = json_int(model->settings, "context_size") ?: WINDOW;
    return g_strdup_printf("-np %" G_GINT64_FORMAT " -c %" G_GINT64_FORMAT " %s", slots,
                           slots * window, json_str(model->settings, "arguments"));
}

static jv plan_server(const Model *model, const char *file, const char *key_path, GError **error)
{
    g_autofree char *program = own_server_program(error);
    if (!program)
        return jv_invalid();
    int port = free_port();
    g_autofree char *tuning = tuning_of(model);
    g_autofree char *options = g_strdup_printf(
        "--host 127.0.0.1 --port %d --offline --no-webui --jinja --spec-default"
        " --reasoning-budget %d --cache-ram %.0f %s",
        port, REASONING_BUDGET, catalogue_memory_gib() * PROMPT_CACHE_SHARE * 1024, tuning);
    g_auto(GStrv) words = nullptr;
    if (!g_shell_parse_argv(options, nullptr, &words, error)) {
        fail_within(error, "llama.arguments");
        return jv_invalid();
    }

    jv plan = jv_object();
    json_set_printf(&plan, "url", "http://127.0.0.1:%d", port);
    json_set_str(&plan, "file", file);
    json_set_str(&plan, "tuning", tuning);
    json_set_num(&plan, "keep_secs", json_num(model->settings, "keep_secs"));
    for (const char *const *word = ARGV(program, "-m", file, "--api-key-file", key_path); *word;
         word++)
        json_append(&plan, "command", jv_string(*word));
    for (char **word = words; *word; word++)
        json_append(&plan, "command", jv_string(*word));
    return plan;
}

static bool launch(const Model *model, const char *file, const char *folder, GError **error)
{
    g_autofree char *state = path_in(folder, "server.json");
    g_autofree char *key_path = path_in(folder, "key"), *key = text_random_hex(32);
    g_autofree char *keeper = path_of_program("ov-model");
    auto_jv plan = plan_server(model, file, key_path, error);
    if (!json_ok(plan) ||
        !g_file_set_contents_full(key_path, key, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error) ||
        !path_remove(model->log, error) || !cache_store(state, plan, error) ||
        !process_detach(&(Process){.argv = ARGV(keeper, "keep", folder), .folder = "/"}, model->log,
                        error))
        return false;

    Time deadline =
        time_steady() + (json_int(model->settings, "first_token_secs") ?: G_MAXINT) * SECOND;
    g_autofree char *health = g_strconcat(json_str(plan, "url"), "/health", nullptr);
    while (file_exists(state) && time_steady() < deadline) {
        auto_jv answer = http_json(&(HttpRequest){.url = health}, nullptr);
        if (json_ok(answer))
            return true;
        if (!pulse_sleep(START_POLL_MS * G_TIME_SPAN_MILLISECOND, error))
            return false;
    }
    return fail_as(error, OV_LATER, "llama-server did not come up on %s; see %s", file, model->log);
}

/* Removes server.json, if the server was started with other settings and nobody is using it. */
static void retire_if_outdated(const Model *model, const char *folder, const char *state)
{
    auto_jv plan = cache_load(state);
    g_autofree char *tuning = tuning_of(model);
    auto_fd unused = lock_in(folder, "use.lock", LOCK_EX | LOCK_NB, nullptr);
    if (unused >= 0 && !json_is(plan, "tuning", tuning))
        unlink(state);
}

bool own_server_join(Model *model, const char *file, GError **error)
{
    g_autofree char *name = cache_name(file), *folder = cache_path("servers/%s", name);
    g_autofree char *state = path_in(folder, "server.json"), *key_path = path_in(folder, "key");
    auto_fd starting = lock_in(folder, "start.lock", LOCK_EX, error);
    if (starting < 0)
        return false;
    retire_if_outdated(model, folder, state);
    model->log = path_in(folder, "log");
    if ((model->in_use = lock_in(folder, "use.lock", LOCK_SH, error)) < 0)
        return false;

    /* With no server.json, a keeper that is still there is on its way out. */
    auto_fd vacant =
        lock_in(folder, "keeper.lock", LOCK_EX | (file_exists(state) ? LOCK_NB : 0), nullptr);
    if (vacant >= 0) {
        fd_close(&vacant);
        if (!launch(model, file, folder, error))
            return false;
    }
    auto_jv plan = cache_load(state);
    model->url = g_strdup(json_str(plan, "url"));
    return pulse(true, error) && g_file_get_contents(key_path, &model->key, nullptr, error);
}

void own_server_leave(Model *model)
{
    if (model->in_use >= 0)
        futimens(model->in_use, nullptr);
    fd_close(&model->in_use);
}

/* Removes server.json, if nobody has used the server for long enough. */
static void retire_if_idle(const char *folder, const char *state, GTimeSpan keep)
{
    auto_fd starting = lock_in(folder, "start.lock", LOCK_EX | LOCK_NB, nullptr);
    auto_fd unused = starting < 0 ? -1 : lock_in(folder, "use.lock", LOCK_EX | LOCK_NB, nullptr);
    struct stat status;
    if (unused >= 0 && fstat(unused, &status) == 0 &&
        ABS(time_now() - status.st_mtim.tv_sec * SECOND - status.st_mtim.tv_nsec / 1000) >= keep)
        unlink(state);
}

/* The server holds its log open for appending, and so the older part is a copy. Of a flood,
 * that is the end. */
static void rotate_log(const char *folder)
{
    g_autofree char *log = path_in(folder, "log"), *older = path_in(folder, "log.1");
    struct stat status;
    if (stat(log, &status) < 0 || (size_t)status.st_size < MOST_LOG)
        return;
    auto_fd file = file_open(log, O_RDONLY, nullptr);
    lseek(file, MAX(status.st_size - 2 * (off_t)MOST_LOG, 0), SEEK_SET);
    g_autoptr(GString) text = fd_read(file, log, 4 * MOST_LOG, nullptr);
    if (truncate(log, 0) == 0 && text)
        file_write(older, text->str, (gssize)text->len, nullptr);
}

/* However the keeper ends, gigabytes of memory must not be left behind. */
static void tie_to_keeper(void *)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

bool own_server_keep(const char *folder, GError **error)
{
    g_autofree char *state = path_in(folder, "server.json");
    auto_jv plan = cache_load(state);
    if (!json_len(plan, "command"))
        return fail(error, "no server is described in '%s'", state);
    auto_fd keeping = lock_in(folder, "keeper.lock", LOCK_EX | LOCK_NB, error);
    if (keeping < 0)
        return false;
    g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(0, nullptr, true);
    json_each(json_peek(plan, "command"), word)
        g_ptr_array_add(argv, (char *)json_str(word, ""));

    GPid pid;
    bool started = g_spawn_async(nullptr, (char **)argv->pdata, nullptr, G_SPAWN_DO_NOT_REAP_CHILD,
                                 tie_to_keeper, nullptr, &pid, error);
    auto_fd handle = started ? process_handle(pid) : -1;
    struct pollfd ended = {handle, POLLIN, 0};
    while (started && file_exists(state) && poll(&ended, 1, KEEP_POLL_MS) <= 0) {
        retire_if_idle(folder, state, json_int(plan, "keep_secs") * SECOND);
        rotate_log(folder);
    }
    unlink(state);
    int status = started ? process_end(pid) : 0;
    return started && (!ended.revents || fail(error, "llama-server exited with status %d", status));
}

jv own_servers_stop(GError **error)
{
    g_autofree char *all = cache_path("servers");
    g_auto(GStrv) names = folder_list(all);
    auto_jv stopped = jv_array();
    for (char **name = names; *name; name++) {
        g_autofree char *folder = path_in(all, *name), *state = path_in(folder, "server.json");
        auto_jv plan = cache_load(state);
        auto_fd gone =
            path_remove(state, error) ? lock_in(folder, "keeper.lock", LOCK_EX, error) : -1;
        if (gone < 0)
            return jv_invalid();
        if (json_has(plan, ""))
            json_append(&stopped, "", jv_copy(plan));
    }
    return jv_copy(stopped);
}
