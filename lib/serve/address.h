/* Where a server is: its URL, its invites, and the file in which it tells local programs. */
#pragma once

#include "task/project.h"

/* `url` as "SCHEME://HOST[:PORT]". nullptr if a token would cross a network to it in the clear. */
char *address_read(const char *url, GError **error);

char *address_invite(const char *url, const char *secret);
/* {url, token}; null if `text` is no invite. */
jv address_of_invite(const char *text);

/* The right to be the project's one published server: a descriptor to keep, or -1. */
int address_reserve(const Project *project, GError **error);
/* With null, withdraws it. */
bool address_publish(const Project *project, jv address, GError **error);
/* {url, token} of the project's published server; null if none is running. */
jv address_published(const Project *project);
