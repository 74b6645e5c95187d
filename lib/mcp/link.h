/* A link: the way to one server, over its stdio or Streamable HTTP, for one request at a time. */
#pragma once

#include "mcp/launch.h"

typedef enum {
    LINK_BROKEN,  /* the request may have been carried out */
    LINK_SILENT,  /* its time ran out */
    LINK_UNHEARD, /* it surely was not, and so can be made again on a new link */
} LinkFault;

typedef struct Link Link;
struct Link {
    /* Sends `request`, and gives what comes to link_receive until there is a `response`. */
    bool (*ask)(Link *link, GError **error);
    /* Sends a notification or a response. If that fails, so will the next request. */
    void (*tell)(Link *link, jv message);
    /* Called once a handshake has been made. May be nullptr. */
    void (*greeted)(Link *link);
    void (*close)(Link *link);

    const Site *site;
    jv entry;
    char version[sizeof "2025-11-25"]; /* of the protocol, once it is known */

    /* Of the exchange in hand. */
    jv request, response;
    jv schema; /* of the tool that is called, or null */
    gint64 deadline;
    LinkFault fault;
};

/* `entry` must outlive the link. */
Link *link_open_stdio(const Site *site, jv entry, GError **error);
Link *link_open_http(const Site *site, jv entry, GError **error);

/* The response, be it a result or an error. On failure, `fault` says what kind it was. */
jv link_exchange(Link *link, jv request, jv schema, gint64 secs, GError **error);

/* For the two kinds of link: takes a message or a batch from the server, and answers its requests.
 * False if the text is not JSON-RPC. */
bool link_receive(Link *link, const char *text, size_t length);
/* Whether the request in hand still lacks its response. */
bool link_awaits(const Link *link);

/* What we can do for the server, as MCP's capabilities, and our response to one of its requests. */
jv link_capabilities(const Link *link);
jv link_answer(const Link *link, jv request);
