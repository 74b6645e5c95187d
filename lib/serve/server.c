/* The server: one thread, and one loop that never waits for a client or for a model. */
#include "serve/server.h"

#include "base/file.h"
#include "base/watch.h"
#include "serve/address.h"
#include "serve/door.h"
#include "serve/secret.h"
#include "serve/stream.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The first entries of what the loop polls. */
enum { STOP_SIGNAL, READER, FILES, SOCKETS };

static bool load_schemas(Server *server, GError **error)
{
    g_autofree char *folder = path_of_shared("schemas");
    g_auto(GStrv) names = folder_list(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, nullptr);
        g_autoptr(GString) text = file_read(path, MIB, error);
        jv schema = text ? json_parse(text->str, (gssize)text->len, error) : jv_invalid();
        if (!json_ok(schema))
            return fail_within(error, "%s", path);
        json_set_member(&server->schemas, *name, schema);
    }
    return *names || fail(error, "'%s' has no schemas (install Overseer again)", folder);
}

Server *server_open(const Project *project, const ServerOptions *options, GError **error)
{
    g_autoptr(Server) server = g_new(Server, 1);
    *server = (Server){
        project,
        .token = options->token ? g_strdup(options->token) : secret_new(),
        .party = options->party,
        .board = board_new(),
        .feed = feed_new(project, options->party),
        .screening = {project},
        .allowances = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    server->lookout = lookout_new(project, server->board);
    return load_schemas(server, error) && door_open(server, options, error)
               ? g_steal_pointer(&server)
               : nullptr;
}

void server_free(Server *server)
{
    door_close(server);
    screening_clear(&server->screening);
    lookout_free(server->lookout);
    feed_free(server->feed);
    board_free(server->board);
    g_hash_table_unref(server->allowances);
    json_clear(&server->schemas);
    g_free(server->url);
    g_free(server->public_url);
    g_free(server->token);
    g_free(server);
}

static void add_invite(const Server *server, jv *told)
{
    g_autofree char *invite = address_invite(server->public_url, party_secret(server->party));
    json_set_str(told, "code", party_code(server->party));
    json_set_str(told, "invite", invite);
}

jv server_address(const Server *server)
{
    jv address = JV_OBJECT(jv_string("url"), jv_string(server->url), jv_string("token"),
                           jv_string(server->token));
    if (server->party)
        add_invite(server, &address);
    return address;
}

jv server_party(const Server *server, bool for_host)
{
    jv party = party_describe(server->party, for_host);
    if (for_host)
        add_invite(server, &party);
    return party;
}

static void tend_party(Server *server)
{
    if (party_has_changed(server->party)) {
        g_auto(View) view = {server_party(server, true), server_party(server, false), g_strdup("")};
        board_post(server->board, "party", "party", &view);
    }
    screening_tend(&server->screening);
}

/* Events go out first, since a look at the store may have to wait for its lock. */
static void take_turn(Server *server)
{
    feed_advance(server->feed);
    streams_wake(server);
    calls_tend(server);
    MHD_run(server->daemon);
    if (lookout_look(server->lookout))
        server->screening.idle = false;
    if (server->party)
        tend_party(server);
}

static void add_watched(GArray *watched, int fd, short events)
{
    struct pollfd entry = {fd, events, 0};
    g_array_append_val(watched, entry);
}

static int patience_ms(Server *server)
{
    MHD_UNSIGNED_LONG_LONG limit = 1000;
    if (streams_wake(server))
        return 0;
    MHD_get_timeout(server->daemon, &limit);
    return (int)CLAMP((lookout_due(server->lookout) - time_steady() + 999) / 1000, 0,
                      (gint64)MIN(limit, 1000));
}

/* libmicrohttpd does not watch a connection that is suspended, so we look for its hanging up. */
static void wait_for_work(Server *server, GArray *watched)
{
    int patience = patience_ms(server);
    g_array_set_size(watched, SOCKETS + 1);
    for (GList *link = server->streams.head; link; link = link->next)
        add_watched(watched, stream_socket(link->data), POLLRDHUP);
    for (GList *link = server->waiting.head; link; link = link->next) {
        const Job *job = ((Call *)link->data)->job;
        add_watched(watched, job ? job->handle : -1, POLLIN);
        patience = job ? patience : 0;
    }
    if (server->screening.job)
        add_watched(watched, server->screening.job->handle, POLLIN);
    poll((struct pollfd *)watched->data, watched->len, patience);

    const struct pollfd *entry = &g_array_index(watched, struct pollfd, SOCKETS);
    for (GList *link = server->streams.head; link; link = link->next)
        if ((++entry)->revents)
            stream_end(link->data);
}

static int catch_stop_signals()
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&stops, SIGHUP);
    sigprocmask(SIG_BLOCK, &stops, nullptr);
    return signalfd(-1, &stops, SFD_CLOEXEC);
}

bool server_run(Server *server, bool tied, GError **error)
{
    auto_fd signals = catch_stop_signals(), watch = watch_new(error);
    g_autoptr(GArray) watched = g_array_new(false, false, sizeof(struct pollfd));
    add_watched(watched, signals, POLLIN);
    add_watched(watched, tied ? STDOUT_FILENO : -1, 0);
    add_watched(watched, watch, POLLIN);
    add_watched(watched, MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                POLLIN);
    if (tied && server->party) /* our reader is the host, who is then present */
        party_count_streams(server->party, "", 1);
    while (!lookout_look(server->lookout))
        continue; /* a client's first state is whole */
    while (watch >= 0 && watch_add(watch, server->project->logs, error) &&
           watch_add(watch, server->project->tasks, error)) {
        take_turn(server);
        wait_for_work(server, watched);
        const struct pollfd *fixed = (struct pollfd *)watched->data;
        if (fixed[STOP_SIGNAL].revents || fixed[READER].revents)
            return true;
        if (fixed[FILES].revents)
            watch_wait(watch, 0);
    }
    return false;
}
