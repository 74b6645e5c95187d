/* The link to ov-serve: its address, and a child that follows the stream until it breaks. */
#pragma once

#include "scene.h"

#include "base/jsonl.h"

#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0: there is none */
    int out, err;
    JsonlReader *lines;
} Child;

typedef struct {
    jv server; /* {url, token} */
    Child follower, own_server;
    char *last_id; /* of the stream */
    char *trouble; /* why the stream last ended */
    Time next_try;
} ServerLink;

/* Finds the server or, for a project that has none, starts one. `link` starts as {}. */
bool link_open(ServerLink *link, GError **error);
void link_close(ServerLink *link);

/* Gives the scene what has come, and never waits. False once the server refuses us for good. */
bool link_tend(ServerLink *link, Scene *scene, GError **error);
bool link_has_news(const ServerLink *link);
/* Prints the stream as lines of {event, id, data}. It ends only with an error. */
bool link_print_events(const ServerLink *link, GError **error);
