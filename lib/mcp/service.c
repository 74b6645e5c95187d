/* The queue as an MCP server: the protocol's side. mcp/desk.c has the tools. */
#include "mcp/service.h"

#include "base/file.h"
#include "base/jsonl.h"
#include "mcp/desk.h"
#include "mcp/wire.h"

#define NAMELESS "unknown"

constexpr int LIST_TTL_MS = 60 * 60 * 1000;
constexpr int MAX_BATCH = 100;

bool service_open(Service *service, GError **error)
{
    g_autofree char *path = path_of_shared("mcp/queue.json");
    g_autoptr(GString) text = file_read(path, MIB, error);
    *service = (Service){text ? json_parse(text->str, text->len, error) : jv_invalid(), NAMELESS};
    return json_ok(service->tools);
}

void service_clear(Service *service)
{
    json_clear(&service->tools);
}

static jv meta_of(jv request, const char *key)
{
    return json_peek_member(json_peek(request, "params._meta"), key);
}

static jv with_capabilities()
{
    jv result = jv_object();
    json_set(&result, "capabilities.tools", jv_object());
    return result;
}

/* A client says who it is once, or with each request. */
static void note_client(Service *service, jv identity)
{
    const char *name = json_str(identity, "name");
    g_strlcpy(service->client, *name ? name : NAMELESS, sizeof service->client);
}

static jv initialize(Service *service, jv request)
{
    const char *asked = json_str(request, "params.protocolVersion");
    note_client(service, json_peek(request, "params.clientInfo"));
    jv result = with_capabilities();
    json_set_str(&result, "protocolVersion", wire_has_handshake(asked) ? asked : MCP_HANDSHAKE);
    json_set(&result, "serverInfo", wire_identity());
    return wire_result(request, result);
}

static jv discover(Service *, jv request)
{
    jv result = with_capabilities();
    json_set(&result, "supportedVersions", wire_versions());
    return wire_result(request, result);
}

static jv ping(Service *, jv request)
{
    return wire_result(request, jv_object());
}

static jv list_tools(Service *service, jv request)
{
    if (json_has(request, "params.cursor"))
        return wire_error(request, RPC_BAD_PARAMS, "there is no such cursor");
    return wire_result(request, JV_OBJECT(jv_string("tools"), jv_copy(service->tools)));
}

static jv call_tool(Service *service, jv request)
{
    const char *name = json_str(request, "params.name");
    json_each(service->tools, tool)
        if (json_is(tool, "name", name))
            return wire_result(
                request, desk_call(tool, json_peek(request, "params.arguments"), service->client));
    return wire_error(request, RPC_BAD_PARAMS, "no tool is called '%s'", name);
}

typedef struct {
    const char *name;
    jv (*respond)(Service *service, jv request);
    bool cacheable;
} Method;

static const Method methods[] = {
    {"initialize", initialize, false}, {"server/discover", discover, true}, {"ping", ping, false},
    {"tools/list", list_tools, true},  {"tools/call", call_tool, false},
};

static jv respond_statelessly(const Method *method, Service *service, jv request)
{
    jv version = meta_of(request, MCP_META("protocolVersion"));
    if (!json_has(version, "") || !json_has(meta_of(request, MCP_META("clientCapabilities")), ""))
        return wire_error(request, RPC_BAD_PARAMS, "_meta lacks the version or the capabilities");
    if (!json_is(version, "", MCP_STATELESS)) {
        jv refusal = wire_error(request, RPC_BAD_VERSION, "unsupported protocol version");
        json_set(&refusal, "error.data.supported", wire_versions());
        json_set(&refusal, "error.data.requested", jv_copy(version));
        return refusal;
    }
    note_client(service, meta_of(request, MCP_META("clientInfo")));
    jv response = method->respond(service, request);
    if (json_has(response, "error"))
        return response;
    json_set_str(&response, "result.resultType", "complete");
    json_set(&response, "result._meta",
             JV_OBJECT(jv_string(MCP_META("serverInfo")), wire_identity()));
    if (method->cacheable) {
        json_set_num(&response, "result.ttlMs", LIST_TTL_MS);
        json_set_str(&response, "result.cacheScope", "public");
    }
    return response;
}

static jv respond(Service *service, jv request)
{
    const char *name = json_str(request, "method");
    bool is_response = json_has(request, "result") || json_has(request, "error");
    if (!json_is(request, "jsonrpc", "2.0") || (!*name && !is_response))
        return wire_error(request, RPC_BAD_REQUEST, "not a JSON-RPC 2.0 request");
    if (!*name || !jv_object_has(jv_copy(request), jv_string("id")))
        return jv_null();
    if (!wire_has_id(request))
        return wire_error(request, RPC_BAD_REQUEST, "an id is a string or a number");

    bool stateless = json_has(meta_of(request, MCP_META("protocolVersion")), "");
    for (const Method *method = methods; method < methods + G_N_ELEMENTS(methods); method++)
        if (g_str_equal(method->name, name))
            return stateless || method->respond == discover
                       ? respond_statelessly(method, service, request)
                       : method->respond(service, request);
    return wire_error(request, RPC_NO_METHOD, "there is no method '%s'", name);
}

jv service_respond(Service *service, const char *line, size_t length)
{
    if (length > JSONL_LINE_LIMIT)
        return wire_error(jv_null(), RPC_BAD_REQUEST, "the message is over %zu MiB",
                          JSONL_LINE_LIMIT / MIB);
    g_autoptr(GError) error = nullptr;
    auto_jv message = wire_parse(line, length, &error);
    if (!json_ok(message))
        return wire_error(jv_null(), RPC_NOT_JSON, "%s", error->message);
    if (jv_get_kind(message) != JV_KIND_ARRAY || json_len(message, "") == 0)
        return respond(service, message);
    if (json_len(message, "") > MAX_BATCH)
        return wire_error(jv_null(), RPC_BAD_REQUEST, "a batch may have %d messages", MAX_BATCH);

    jv responses = jv_null();
    json_each(message, request) {
        jv response = respond(service, request);
        if (json_has(response, ""))
            json_append(&responses, "", response);
    }
    return responses;
}
