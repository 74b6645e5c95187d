/* What the two kinds of link share: matching responses, and answering a server's requests. */
#include "mcp/link.h"

#include "base/time.h"
#include "mcp/wire.h"

jv link_capabilities(const Link *link)
{
    jv capabilities = jv_object();
    json_set(&capabilities, "roots", jv_object());
    if (json_bool(link->entry, "accept_defaults"))
        json_set(&capabilities, "elicitation", jv_object());
    return capabilities;
}

/* Nobody is there to fill in a form, and to accept one can be to confirm a deed. */
static jv fill_form(const Link *link, jv form)
{
    auto_jv content = jv_object();
    json_each_member(json_peek(form, "properties"), name, field)
        if (json_has(field, "default"))
            json_set_member(&content, name, jv_copy(json_peek(field, "default")));
    bool complete = json_bool(link->entry, "accept_defaults") && json_has(form, "");
    json_each(json_peek(form, "required"), name)
        complete &= json_has(json_peek_member(content, json_str(name, "")), "");

    jv result = jv_object();
    json_set_str(&result, "action", complete ? "accept" : "decline");
    if (complete)
        json_set(&result, "content", jv_copy(content));
    return result;
}

jv link_answer(const Link *link, jv request)
{
    if (json_is(request, "method", "ping"))
        return wire_result(request, jv_object());
    if (json_is(request, "method", "roots/list"))
        return wire_result(request,
                           JV_OBJECT(jv_string("roots"), launch_roots(link->site, link->entry)));
    if (json_is(request, "method", "elicitation/create"))
        return wire_result(request, fill_form(link, json_peek(request, "params.requestedSchema")));
    return wire_error(request, RPC_NO_METHOD, "this client does not offer %s",
                      json_str(request, "method"));
}

bool link_awaits(const Link *link)
{
    return json_ok(link->request) && !json_ok(link->response);
}

static bool take_message(Link *link, jv message)
{
    if (!json_is(message, "jsonrpc", "2.0"))
        return false;
    if (json_has(message, "method") && wire_has_id(message)) {
        auto_jv answer = link_answer(link, message);
        link->tell(link, answer);
    } else if (!json_has(message, "method") && link_awaits(link) &&
               json_equal(json_peek(message, "id"), json_peek(link->request, "id"))) {
        link->response = jv_copy(message);
    }
    return true;
}

bool link_receive(Link *link, const char *text, size_t length)
{
    auto_jv message = wire_parse(text, length, nullptr);
    bool understood = take_message(link, message);
    json_each(message, item) /* each answer can take a while */
        understood |= time_steady() < link->deadline && take_message(link, item);
    return understood;
}

jv link_exchange(Link *link, jv request, jv schema, gint64 secs, GError **error)
{
    link->request = request;
    link->response = jv_invalid();
    link->schema = schema;
    link->deadline = time_steady() + secs * SECOND;
    link->fault = LINK_BROKEN;
    if (!link->ask(link, error))
        json_clear(&link->response);
    if (link->fault == LINK_SILENT) {
        g_clear_error(error);
        fail(error, "no answer to %s in %d seconds", json_str(request, "method"), (int)secs);
    }
    link->request = jv_invalid();
    return link->response;
}
