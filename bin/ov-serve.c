/* ov-serve: serve the queue over HTTP. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "queue/sync.h"
#include "serve/address.h"
#include "serve/server.h"

#include <string.h>

constexpr int SHORTEST_TOKEN = 16;

static ServerOptions options = {.listen = "127.0.0.1", .port = G_MININT};
static gboolean is_party, anew, tied, is_private;
static int seats;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Party, party_free)

static bool complete_options(jv config, GError **error)
{
    if (options.port == G_MININT)
        options.port = (int)MIN(json_int(config, "serve.port"), G_MAXINT);
    seats = seats ?: (int)MIN(json_int(config, "party.seats"), G_MAXINT);
    options.token = g_getenv("OVERSEER_SERVE_TOKEN");
    if (options.token && strlen(options.token) < SHORTEST_TOKEN)
        return fail_as(error, OV_MISUSE, "OVERSEER_SERVE_TOKEN needs at least %d characters",
                       SHORTEST_TOKEN);
    if (anew && !is_party)
        return fail_as(error, OV_MISUSE, "--new goes with --party");
    if (is_party && is_private)
        return fail_as(error, OV_MISUSE, "a party cannot be --private");
    return seats > 0 || fail_as(error, OV_MISUSE, "a party needs at least one seat");
}

static bool serve(char **, GError **error)
{
    g_autoptr(Project) project = sync_open_project(error);
    if (!project || !complete_options(project->config, error) || !project_prepare(project, error))
        return false;
    auto_fd reserved = is_private ? -1 : address_reserve(project, nullptr);
    if (is_party && reserved < 0) {
        auto_jv other = address_published(project);
        return fail(error, "this project is served already, at %s (stop that server first)",
                    json_str(other, "url"));
    }
    g_autoptr(Party) party = is_party ? party_open(project, seats, anew, error) : nullptr;
    options.party = party;
    g_autoptr(Server) server = is_party && !party ? nullptr : server_open(project, &options, error);
    if (!server)
        return false;

    auto_jv address = server_address(server);
    bool served = (reserved < 0 || address_publish(project, address, error)) &&
                  jsonl_print(address, error) && server_run(server, tied || is_private, error);
    if (reserved >= 0)
        address_publish(project, jv_null(), nullptr);
    return served;
}

int main(int, char **argv)
{
    const Command program = {
        .name = "ov-serve",
        .summary = "Serve the queue over HTTP: a JSON API, an event stream and the dashboard",
        .options = OPTIONS(
            OPTION_INT("port", 'p', "N", &options.port, "The port, for serve.port; 0 picks one"),
            OPTION_TEXT("listen", 0, "ADDRESS", &options.listen, "The address, for 127.0.0.1"),
            OPTION_TEXT("cert", 0, "FILE", &options.cert, "Speak TLS, with this PEM certificate"),
            OPTION_TEXT("key", 0, "FILE", &options.key, "The certificate's key"),
            OPTION_TEXT("url", 0, "URL", &options.url, "The address by which others reach us"),
            OPTION_FLAG("party", 0, &is_party, "Let members join and submit prompts"),
            OPTION_INT("seats", 0, "N", &seats, "Room for N members, for party.seats"),
            OPTION_FLAG("new", 0, &anew, "Begin a new party: a new code and invite, no members"),
            OPTION_FLAG("tied", 0, &tied, "Stop when the reader of stdout goes"),
            OPTION_FLAG("private", 0, &is_private, "The same, and leave serve.json alone")),
        .run = serve,
    };
    return cli_main(&program, argv);
}
