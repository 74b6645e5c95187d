/* The door: the socket, libmicrohttpd, and each call's way from its first byte to its route. */
#include "serve/door.h"

#include "base/file.h"
#include "net/loopback.h"
#include "serve/access.h"
#include "serve/address.h"
#include "serve/routes.h"
#include "serve/stream.h"
#include "task/request.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/resource.h>

constexpr size_t MEMBER_BODY_LIMIT = 64 * KIB;
constexpr size_t CONNECTION_MEMORY = 24 * KIB;

/* Past the limit there is room to tell this many more so; the rest are hung up on. */
constexpr int SPARE_CONNECTIONS = 32;
constexpr int SILENCE_SECS = 30;

static int connection_limit(const Server *server)
{
    return (int)CLAMP(json_int(server->project->config, "serve.max_connections"), 1, 100000);
}

static size_t body_limit(const Call *call)
{
    return call->caller.role == ROLE_HOST ? REQUEST_LIMIT : MEMBER_BODY_LIMIT;
}

static bool check_length(const Call *call, guint64 length, GError **error)
{
    return length <= body_limit(call) || refuse(error, MHD_HTTP_CONTENT_TOO_LARGE,
                                                "the body is over %zu KiB", body_limit(call) / KIB);
}

/* All that the headers can decide, so that a call that is refused sends no body. */
static bool receive(Call *call, const char *method, const char *path, GError **error)
{
    if (call->server->connections > connection_limit(call->server))
        return refuse(error, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the server has all the connections that serve.max_connections allows");
    return access_check_origin(call, error) && route_find(call, method, path, error) &&
           access_check_caller(call, error) &&
           check_length(call, strtoull(call_header(call, "Content-Length"), nullptr, 10), error);
}

/* No answer can be given in the middle of a body, so one with no end in sight is hung up on. */
static bool take_body(Call *call, const char *bytes, size_t length)
{
    if ((call->body_length += length) <= body_limit(call))
        g_string_append_len(call->body, bytes, (gssize)length);
    return call->body_length <= 4 * body_limit(call);
}

static bool answer(Call *call, GError **error)
{
    if (!access_stands(call->server, &call->caller))
        return refuse(error, MHD_HTTP_UNAUTHORIZED, "you are no longer in the party");
    return check_length(call, call->body_length, error) && route_run(call, error);
}

/* Called for the headers, for each piece of the body, and at its end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *, const char *bytes,
                                  size_t *length, void **state)
{
    Call *call = *state;
    g_autoptr(GError) error = nullptr;
    if (!call) {
        *state = call = g_new(Call, 1);
        *call =
            (Call){server, connection, .caller.role = ROLE_NOBODY, .body = g_string_new(nullptr),
                   .items = g_ptr_array_new_with_free_func(g_free)};
        receive(call, method, path, &error);
    } else if (*length) {
        if (!take_body(call, bytes, *length))
            return MHD_NO;
        *length = 0;
    } else if (!call->answered && answer(call, &error) && !call->answered) {
        call_put_off(call);
    }
    if (error)
        call_send_error(call, error);
    return MHD_YES;
}

static void on_end(void *, struct MHD_Connection *, void **state, enum MHD_RequestTerminationCode)
{
    g_clear_pointer((Call **)state, call_free);
}

static void on_connection(void *data, struct MHD_Connection *, void **,
                          enum MHD_ConnectionNotificationCode what)
{
    Server *server = data;
    server->connections += what == MHD_CONNECTION_NOTIFY_STARTED ? 1 : -1;
}

/* At a limit of its own, libmicrohttpd would leave callers waiting. */
static enum MHD_Result on_accept(void *data, const struct sockaddr *, socklen_t)
{
    const Server *server = data;
    return server->connections < connection_limit(server) + SPARE_CONNECTIONS ? MHD_YES : MHD_NO;
}

typedef struct addrinfo AddressInfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressInfo, freeaddrinfo)

/* Sets `port` to the one that we got. */
static int listen_on(const char *host, char port[NI_MAXSERV], GError **error)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    g_autoptr(AddressInfo) found = nullptr;
    if (getaddrinfo(host, port, &hints, &found) != 0) {
        fail_as(error, OV_MISUSE, "cannot listen on '%s', which is not an IP address", host);
        return -1;
    }
    auto_fd door = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (door >= 0 && setsockopt(door, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(door, found->ai_addr, found->ai_addrlen) == 0 && listen(door, SOMAXCONN) == 0 &&
        getsockname(door, found->ai_addr, &found->ai_addrlen) == 0) {
        getnameinfo(found->ai_addr, found->ai_addrlen, nullptr, 0, port, NI_MAXSERV,
                    NI_NUMERICSERV);
        return g_steal_fd(&door);
    }
    if (errno == EADDRINUSE)
        fail(error, "port %s is taken (give --port another, or 0 for any)", port);
    else
        fail_errno(error, "cannot listen on port %s of %s", port, host);
    return -1;
}

static bool listens_everywhere(const ServerOptions *options)
{
    return g_str_equal(options->listen, "0.0.0.0") || g_str_equal(options->listen, "::");
}

static bool check_options(const ServerOptions *options, GError **error)
{
    if (options->port < 0 || options->port > G_MAXUINT16)
        return fail_as(error, OV_MISUSE, "a port is from 0 to 65535");
    if (!options->cert != !options->key)
        return fail_as(error, OV_MISUSE, "--cert and --key go together");
    if (!options->cert && !loopback_has(options->listen))
        return fail_as(error, OV_MISUSE,
                       "beyond loopback, tokens need TLS: give --cert and --key, or stay on "
                       "loopback behind a tunnel and give its address as --url");
    return options->url || !listens_everywhere(options) ||
           fail_as(error, OV_MISUSE, "with --listen %s, give --url the address that others use",
                   options->listen);
}

/* The usual soft limit of 1024 could leave the store none, while connections are still let in. */
static void allow_descriptors()
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static bool start_daemon(Server *server, const ServerOptions *options, int door, GError **error)
{
    g_autoptr(GString) cert = options->cert ? file_read(options->cert, MIB, error) : nullptr;
    g_autoptr(GString) key = cert ? file_read(options->key, MIB, error) : nullptr;
    if (options->cert && !key)
        return false;
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, key ? cert->str : nullptr},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, key ? key->str : nullptr},
                                   {.option = MHD_OPTION_END}};
    /* Behind a tunnel, everyone has one address. */
    unsigned limit = connection_limit(server);
    unsigned each = loopback_has(options->listen) ? 0 : MAX(limit / 4, 1);
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (key ? MHD_USE_TLS : 0), 0, on_accept, server,
        on_request, server, MHD_OPTION_LISTEN_SOCKET, door, MHD_OPTION_CONNECTION_LIMIT,
        limit + 2 * SPARE_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT, each,
        MHD_OPTION_CONNECTION_TIMEOUT, SILENCE_SECS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        CONNECTION_MEMORY, MHD_OPTION_NOTIFY_COMPLETED, on_end, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, key ? tls : tls + 2, MHD_OPTION_END);
    return server->daemon ||
           fail(error, key ? "cannot start TLS (are --cert and --key a pair, in PEM?)"
                           : "cannot start the HTTP server");
}

bool door_open(Server *server, const ServerOptions *options, GError **error)
{
    if (!check_options(options, error) ||
        (options->url && !(server->public_url = address_read(options->url, error))))
        return false;
    char port[NI_MAXSERV];
    g_snprintf(port, sizeof port, "%d", options->port);
    int door = listen_on(options->listen, port, error);
    if (door < 0)
        return false;
    /* A certificate is for the public name, so local programs have to use that too. */
    server->url = options->cert && options->url
                      ? g_strdup(server->public_url)
                      : g_uri_join(0, options->cert ? "https" : "http", nullptr, options->listen,
                                   (int)strtol(port, nullptr, 10), "", nullptr, nullptr);
    server->public_url = server->public_url ?: g_strdup(server->url);
    allow_descriptors();
    return start_daemon(server, options, door, error);
}

void door_close(Server *server)
{
    /* libmicrohttpd stops only when no connection is suspended. */
    for (GList *link = server->streams.head; link; link = link->next)
        stream_end(link->data);
    for (Call *call; (call = g_queue_pop_head(&server->waiting));) {
        call->answered = true;
        MHD_resume_connection(call->connection);
    }
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
}
