/* MCP's messages: JSON-RPC 2.0, and the revisions of the protocol that we speak. */
#include "mcp/wire.h"

#include "base/cli.h"

#include <math.h>
#include <string.h>

/* U+FDD0, which Unicode sets aside for a program's own use. */
#define LONG_MARK "\"\xEF\xB7\x90"
#define DIGITS "0123456789"

constexpr int EXACT_DIGITS = 15;

static const char *const handshakes[] = {MCP_HANDSHAKE, "2025-06-18", "2025-03-26", "2024-11-05",
                                         nullptr};

jv wire_versions()
{
    jv versions = JV_ARRAY(jv_string(MCP_STATELESS));
    for (const char *const *version = handshakes; *version; version++)
        json_append(&versions, "", jv_string(*version));
    return versions;
}

bool wire_has_handshake(const char *version)
{
    return g_strv_contains(handshakes, version);
}

jv wire_identity()
{
    return JV_OBJECT(jv_string("name"), jv_string("overseer"), jv_string("version"),
                     jv_string(OV_VERSION));
}

/* The length of the string or number that `text` begins with; else 1. */
static size_t token_length(const char *text)
{
    if (*text != '"')
        return MAX(strspn(text, DIGITS "+-.eE"), 1);
    const char *p = text + 1;
    while (*p && *p != '"')
        p += *p == '\\' && p[1] ? 2 : 1;
    return p - text + (*p == '"');
}

static bool is_long_integer(const char *token, size_t length)
{
    size_t sign = *token == '-';
    return length > sign + EXACT_DIGITS && token[sign] != '0' &&
           strspn(token + sign, DIGITS) == length - sign;
}

/* JSON has no numbers as keys, and the mark must not make or excuse one. */
static bool ends_key(const char *rest)
{
    return rest[strspn(rest, " \t\r\n")] == ':';
}

jv wire_parse(const char *text, size_t length, GError **error)
{
    g_autoptr(GString) marked = g_string_sized_new(length);
    for (const char *p = text; p < text + length;) {
        size_t size = token_length(p);
        if (is_long_integer(p, size) && !ends_key(p + size))
            g_string_append_printf(marked, LONG_MARK "%.*s\"", (int)size, p);
        else
            g_string_append_len(marked, p, size);
        p += size;
    }
    return json_parse(marked->str, marked->len, error);
}

char *wire_dump(jv value)
{
    char *text = json_dump(value), *out = text;
    for (const char *p = text; *p;) {
        size_t size = token_length(p), mark = strlen(LONG_MARK);
        bool marked = strncmp(p, LONG_MARK, mark) == 0 &&
                      is_long_integer(p + mark, size - mark - 1) && !ends_key(p + size);
        size_t kept = marked ? size - mark - 1 : size;
        memmove(out, marked ? p + mark : p, kept);
        out += kept;
        p += size;
    }
    *out = '\0';
    return text;
}

bool wire_has_rounded(jv value)
{
    json_each(value, item)
        if (wire_has_rounded(item))
            return true;
    json_each_member(value, key, member)
        if (wire_has_rounded(member))
            return true;
    double size = fabs(json_num(value, ""));
    return size >= 0x1p53 && size <= 0x1p64;
}

static jv envelope()
{
    return JV_OBJECT(jv_string("jsonrpc"), jv_string("2.0"));
}

jv wire_request(int id, const char *method, jv params)
{
    jv request = envelope();
    if (id)
        json_set_num(&request, "id", id);
    json_set_str(&request, "method", method);
    if (json_has(params, ""))
        json_set(&request, "params", jv_copy(params));
    return request;
}

bool wire_has_id(jv message)
{
    return json_kind(message, "id") == JV_KIND_STRING || json_kind(message, "id") == JV_KIND_NUMBER;
}

static jv response_to(jv request)
{
    jv response = envelope();
    json_set(&response, "id", wire_has_id(request) ? jv_copy(json_peek(request, "id")) : jv_null());
    return response;
}

jv wire_result(jv request, jv result)
{
    jv response = response_to(request);
    json_set(&response, "result", result);
    return response;
}

jv wire_error(jv request, RpcCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    jv response = response_to(request);
    json_set_num(&response, "error.code", code);
    json_set_str(&response, "error.message", message);
    return response;
}

jv wire_text_result(const char *text, bool failed)
{
    jv part = jv_object(), result = jv_object();
    json_set_str(&part, "type", "text");
    json_set_str(&part, "text", text);
    json_append(&result, "content", part);
    json_set_bool(&result, "isError", failed);
    return result;
}

static void add_part(GString *text, jv part)
{
    jv body = json_is(part, "type", "resource") ? json_peek(part, "resource") : part;
    jv words = json_peek(body, "text");
    if (jv_get_kind(words) == JV_KIND_STRING) {
        int length = jv_string_length_bytes(jv_copy(words));
        g_autofree char *valid = g_utf8_make_valid(jv_string_value(words), length); /* no NULs */
        g_string_append(text, valid);
    } else if (json_is(part, "type", "resource_link")) {
        g_string_append_printf(text, "[link: %s]", json_str(part, "uri"));
    } else {
        const char *kind = json_has(body, "mimeType") ? "mimeType" : "type";
        g_string_append_printf(text, "[%s, not shown]", json_str(body, kind));
    }
}

char *wire_result_text(jv result)
{
    if (!json_len(result, "content") && json_has(result, "structuredContent"))
        return wire_dump(json_peek(result, "structuredContent"));
    GString *text = g_string_new(nullptr);
    json_each(json_peek(result, "content"), part) {
        if (text->len && text->str[text->len - 1] != '\n')
            g_string_append_c(text, '\n');
        add_part(text, part);
    }
    return g_string_free(text, false);
}
