/* Who is calling, and whether they may. */
#include "serve/access.h"

#include "net/loopback.h"
#include "serve/secret.h"

#include <netdb.h>

constexpr int MAX_ALLOWANCES = 4096;

typedef struct {
    double burst, per_second;
} Rate;

static const Rate bad_tokens = {20, 1}, member_calls = {100, 20};

typedef struct {
    double left;
    Time counted;
} Allowance;

static Allowance *allowance_of(Server *server, const char *key, Rate rate)
{
    Allowance *allowance = g_hash_table_lookup(server->allowances, key);
    if (!allowance) {
        if (g_hash_table_size(server->allowances) >= MAX_ALLOWANCES)
            g_hash_table_remove_all(server->allowances);
        g_hash_table_insert(server->allowances, g_strdup(key), allowance = g_new0(Allowance, 1));
        allowance->left = rate.burst;
    }
    Time now = time_steady();
    allowance->left =
        MIN(allowance->left + rate.per_second * (now - allowance->counted) / SECOND, rate.burst);
    allowance->counted = now;
    return allowance;
}

static bool spend(Server *server, const char *key, Rate rate, GError **error)
{
    Allowance *allowance = allowance_of(server, key, rate);
    if (allowance->left < 1)
        return refuse(error, MHD_HTTP_TOO_MANY_REQUESTS, "too many requests (wait a second)");
    allowance->left--;
    return true;
}

static char *host_of(const char *url)
{
    char *host = nullptr;
    g_uri_split(url, G_URI_FLAGS_ENCODED, nullptr, nullptr, &host, nullptr, nullptr, nullptr,
                nullptr, nullptr);
    return host ?: g_strdup("");
}

static bool names(const char *url, const char *host)
{
    g_autofree char *ours = host_of(url);
    return g_ascii_strcasecmp(ours, host) == 0;
}

bool access_check_origin(const Call *call, GError **error)
{
    const Server *server = call->server;
    const char *origin = call_header(call, "Origin");
    g_autofree char *asked =
        g_strconcat(g_uri_peek_scheme(server->url), "://", call_header(call, "Host"), nullptr);
    g_autofree char *host = host_of(asked);
    if (!loopback_has(host) && !names(server->url, host) && !names(server->public_url, host))
        return refuse(error, MHD_HTTP_FORBIDDEN,
                      "this server does not go by that name (its host can give it --url)");
    return !*origin || g_ascii_strcasecmp(origin, asked) == 0 ||
           g_str_equal(origin, server->public_url) ||
           refuse(error, MHD_HTTP_FORBIDDEN, "pages from other origins may not call this server");
}

/* A question ends the claim, and its worker may still come for the answer. */
static bool is_worker(const Call *call, const char *token)
{
    g_autoptr(Store) store = store_open(call->server->project, STORE_READ, nullptr);
    auto_jv task = store ? store_resolve(store, call->segment, nullptr) : jv_null();
    return secret_is(token, json_str(task, "claim.token")) ||
           secret_has_digest(token, json_str(task, "gate.asker"));
}

/* By the tokens that are too long to guess. */
static Caller identify(const Call *call, const char *token)
{
    const Party *party = call->server->party;
    jv person = party ? party_bearer(party, token) : jv_null();
    if (secret_is(token, call->server->token))
        return (Caller){ROLE_HOST, jv_null()};
    if (json_has(person, ""))
        return (Caller){json_is(person, "role", "member") ? ROLE_MEMBER : ROLE_GUEST,
                        jv_copy(person)};
    if (party && secret_is(token, party_secret(party)))
        return (Caller){ROLE_INVITED, jv_null()};
    bool works = call->route->roles & ROLE_WORKER && is_worker(call, token);
    return (Caller){works ? ROLE_WORKER : ROLE_NOBODY, jv_null()};
}

/* The code is short, so each try of it counts as a bad token, right or wrong. */
static bool check_stranger(Call *call, const char *token, GError **error)
{
    const struct sockaddr *peer =
        MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char address[NI_MAXHOST] = "";
    getnameinfo(peer, sizeof(struct sockaddr_in6), address, sizeof address, nullptr, 0,
                NI_NUMERICHOST);
    if (!spend(call->server, address, bad_tokens, error))
        return false;
    g_autofree char *code = g_ascii_strup(token, -1);
    bool is_joining = call->route->roles & ROLE_KNOCKER;
    if (is_joining && call->server->party && secret_is(code, party_code(call->server->party))) {
        call->caller.role = ROLE_KNOCKER;
        return true;
    }
    return refuse(error, MHD_HTTP_UNAUTHORIZED,
                  !*token ? "this route needs the header 'Authorization: Bearer TOKEN'"
                  : is_joining
                      ? "no party here has that code or invite (ask the host for a new one)"
                      : "the token is not, or no longer, good for this server");
}

bool access_check_caller(Call *call, GError **error)
{
    const char *token = call_token(call);
    Caller *caller = &call->caller;
    if (!call->route->roles)
        return true;
    *caller = identify(call, token);
    if (caller->role == ROLE_NOBODY && !check_stranger(call, token, error))
        return false;
    if (caller->role != ROLE_HOST) {
        g_autofree char *key = secret_digest(token);
        if (!spend(call->server, key, member_calls, error))
            return false;
    }
    return caller->role & call->route->roles ||
           refuse(error, MHD_HTTP_FORBIDDEN,
                  caller->role == ROLE_GUEST        ? "the host has not let you in yet"
                  : call->route->roles == ROLE_HOST ? "only the host may do that"
                                                    : "this token is not for that route");
}

bool access_stands(const Server *server, const Caller *caller)
{
    return !json_has(caller->person, "") ||
           json_has(party_person(server->party, "id", caller_id(caller)), "");
}
