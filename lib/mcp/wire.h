/* MCP's messages: JSON-RPC 2.0, and the revisions of the protocol that we speak. */
#pragma once

#include "base/json.h"

/* The revision with no handshake, and the newest that has one. */
#define MCP_STATELESS "2026-07-28"
#define MCP_HANDSHAKE "2025-11-25"
#define MCP_META(name) "io.modelcontextprotocol/" name

typedef enum {
    RPC_NOT_JSON = -32700,
    RPC_BAD_REQUEST = -32600,
    RPC_NO_METHOD = -32601,
    RPC_BAD_PARAMS = -32602,
    RPC_BAD_VERSION = -32022,
} RpcCode;

/* Every revision, newest first, as an array. */
jv wire_versions();
bool wire_has_handshake(const char *version);
/* {name, version} */
jv wire_identity();

/* As json_parse and json_dump, but an integer too long for a double keeps its digits, as a
 * marked string while it is with us. Tools use such numbers as ids. */
jv wire_parse(const char *text, size_t length, GError **error);
char *wire_dump(jv value);
/* Whether some other parser has already rounded such an integer. */
bool wire_has_rounded(jv value);

/* With an `id` of 0, a notification. `params` may be jv_null(). */
jv wire_request(int id, const char *method, jv params);
/* Whether it has an id, and of a kind that MCP allows. */
bool wire_has_id(jv message);
/* Responses to `request`. wire_result takes over `result`. */
jv wire_result(jv request, jv result);
jv wire_error(jv request, RpcCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The result of a tool that has only this to say. */
jv wire_text_result(const char *text, bool failed);
/* What a model can read of a tool's result. */
char *wire_result_text(jv result);
