/* The client of one MCP server, in whichever revision of the protocol the server speaks. */
#include "mcp/client.h"

#include "base/pulse.h"
#include "base/text.h"
#include "mcp/wire.h"

constexpr int PROBE_SECS = 3;
constexpr int MAX_PAGES = 200;
constexpr int MAX_TOOLS = 2000;
constexpr int MAX_ROUNDS = 10;
constexpr int QUOTED_COLUMNS = 2000;

void client_disconnect(Client *client)
{
    if (client->link)
        client->link->close(client->link);
    client->link = nullptr;
}

static bool is_stateless(const Link *link)
{
    return g_str_equal(link->version, MCP_STATELESS);
}

static gint64 start_secs(const Client *client)
{
    return MAX(json_int(client->site->project->config, "mcp.start_secs"), 1);
}

static jv exchange(Client *client, const char *method, jv params, jv schema, gint64 secs,
                   GError **error)
{
    auto_jv request = wire_request(++client->last_id, method, params);
    if (is_stateless(client->link)) {
        jv meta = jv_object();
        json_set_member(&meta, MCP_META("protocolVersion"), jv_string(MCP_STATELESS));
        json_set_member(&meta, MCP_META("clientCapabilities"), link_capabilities(client->link));
        json_set_member(&meta, MCP_META("clientInfo"), wire_identity());
        json_set(&request, "params._meta", meta);
    }
    return link_exchange(client->link, request, schema, secs, error);
}

static void notify(Client *client, const char *method, jv params)
{
    auto_jv notification = wire_request(0, method, params);
    client->link->tell(client->link, notification);
}

/* Whether there is a response, and it is no error. */
static bool is_result(jv response, GError **error)
{
    if (!json_ok(response))
        return false;
    if (!json_has(response, "error"))
        return json_kind(response, "result") == JV_KIND_OBJECT ||
               fail(error, "its response has neither a result nor an error");
    jv cause = json_peek(response, json_has(response, "error.message") ? "error.message" : "error");
    g_autofree char *text = json_to_text(cause), *quoted = text_line(text, QUOTED_COLUMNS);
    return fail(error, "%s", quoted);
}

/* Asks whether the server is stateless. False only if the link is no longer of use. */
static bool discover(Client *client, gint64 secs, bool *stateless, GError **error)
{
    g_strlcpy(client->link->version, MCP_STATELESS, sizeof client->link->version);
    g_autoptr(GError) cause = nullptr;
    auto_jv response = exchange(client, "server/discover", jv_null(), jv_null(), secs, &cause);
    *stateless = json_lists(response, "result.supportedVersions", MCP_STATELESS) ||
                 json_lists(response, "error.data.supported", MCP_STATELESS);
    if (!cause || client->link->fault == LINK_SILENT)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool shake_hands(Client *client, GError **error)
{
    Link *link = client->link;
    *link->version = '\0';
    auto_jv params = jv_object();
    json_set_str(&params, "protocolVersion", MCP_HANDSHAKE);
    json_set(&params, "capabilities", link_capabilities(link));
    json_set(&params, "clientInfo", wire_identity());
    auto_jv response = exchange(client, "initialize", params, jv_null(), start_secs(client), error);

    /* It was too slow for the probe, or has changed since we last knew it. */
    bool stateless = false;
    if (json_has(response, "error") && discover(client, PROBE_SECS, &stateless, nullptr) &&
        stateless)
        return true;
    if (!is_result(response, error))
        return false;
    const char *version = json_str(response, "result.protocolVersion");
    if (!wire_has_handshake(version))
        return fail(error, "it speaks revision '%.20s' of MCP, and we do not", version);
    g_strlcpy(link->version, version, sizeof link->version);
    if (link->greeted)
        link->greeted(link);
    notify(client, "notifications/initialized", jv_null());
    return true;
}

static bool open_link(Client *client, GError **error)
{
    client_disconnect(client);
    client->link = (json_has(client->entry, "url") ? link_open_http : link_open_stdio)(
        client->site, client->entry, error);
    return client->link;
}

static bool negotiate(Client *client, GError **error)
{
    if (!open_link(client, error))
        return false;
    if (!client->wants_handshake) {
        bool stateless;
        if (discover(client, PROBE_SECS, &stateless, nullptr)) {
            if (stateless)
                return true;
        } else if (!pulse(true, error) || !open_link(client, error)) {
            return false; /* some older servers die of the question, and get a second life */
        }
    }
    return shake_hands(client, error);
}

static bool connect_once(Client *client, GError **error)
{
    if (client->link)
        return true;
    if (negotiate(client, error))
        client->wants_handshake = !is_stateless(client->link);
    else
        client_disconnect(client);
    return client->link;
}

/* A server that has run out of time may never be free again, and so it goes too. */
static void give_up(Client *client)
{
    Link *link = client->link;
    if (link->fault == LINK_SILENT && !(is_stateless(link) && json_has(client->entry, "url"))) {
        auto_jv params = JV_OBJECT(jv_string("requestId"), jv_number(client->last_id));
        notify(client, "notifications/cancelled", params);
    }
    client_disconnect(client);
}

/* The result of a request, which is made twice only if the server surely did not get it. */
static jv request(Client *client, const char *method, jv params, jv schema, gint64 secs,
                  GError **error)
{
    for (bool first = true; connect_once(client, error); first = false) {
        auto_jv response = exchange(client, method, params, schema, secs, error);
        if (json_ok(response))
            return is_result(response, error) ? jv_copy(json_peek(response, "result"))
                                              : jv_invalid();
        bool again = first && client->link->fault == LINK_UNHEARD;
        give_up(client);
        if (!again)
            break;
        g_clear_error(error);
    }
    return jv_invalid();
}

jv client_list(Client *client, GError **error)
{
    auto_jv tools = jv_array(), params = jv_object();
    for (int page = 0; page < MAX_PAGES; page++) {
        auto_jv result =
            request(client, "tools/list", params, jv_null(), start_secs(client), error);
        if (!json_ok(result))
            return jv_invalid();
        json_each(json_peek(result, "tools"), tool)
            json_append(&tools, "", jv_copy(tool));
        if (json_len(tools, "") > MAX_TOOLS) {
            fail(error, "it has over %d tools", MAX_TOOLS);
            return jv_invalid();
        }
        jv cursor = json_peek(result, "nextCursor");
        if (!json_has(cursor, "") || json_equal(cursor, json_peek(params, "cursor")))
            return jv_copy(tools);
        json_set(&params, "cursor", jv_copy(cursor));
    }
    fail(error, "its list of tools has over %d pages", MAX_PAGES);
    return jv_invalid();
}

/* Puts in `params` what a stateless server asks for before it will finish a call. */
static bool supply_input(const Client *client, jv *params, jv result, GError **error)
{
    if (!json_is(result, "resultType", "input_required"))
        return fail(error, "its result is of the unknown type '%.40s'",
                    json_str(result, "resultType"));
    jv responses = jv_object();
    bool answered = true;
    json_each_member(json_peek(result, "inputRequests"), key, wish) {
        auto_jv answer = link_answer(client->link, wish);
        answered = answered && is_result(answer, error);
        json_set_member(&responses, key, jv_copy(json_peek(answer, "result")));
    }
    json_set(params, "inputResponses", responses);
    json_del(params, "requestState");
    if (json_has(result, "requestState"))
        json_set(params, "requestState", jv_copy(json_peek(result, "requestState")));
    return answered;
}

jv client_call(Client *client, jv definition, jv arguments, GError **error)
{
    auto_jv params = jv_object();
    json_set_str(&params, "name", json_str(definition, "name"));
    json_set(&params, "arguments", jv_copy(arguments));
    for (int round = 0; round < MAX_ROUNDS; round++) {
        auto_jv result = request(client, "tools/call", params, json_peek(definition, "inputSchema"),
                                 json_int(client->entry, "timeout_secs"), error);
        if (!json_has(result, "resultType") || json_is(result, "resultType", "complete"))
            return jv_copy(result);
        if (!supply_input(client, &params, result, error))
            return jv_invalid();
    }
    fail(error, "it keeps asking for input that only a person could give");
    return jv_invalid();
}
