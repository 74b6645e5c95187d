/* Running a server or an executable tool in the sandbox, with what its entry grants. */
#pragma once

#include "sandbox/sandbox.h"

/* Where a toolbox works. */
typedef struct {
    const Project *project;
    const char *tree; /* nullptr: the project itself */
    bool writable;
    size_t message_limit; /* on what a tool may give back, in bytes */
} Site;

typedef struct {
    Sandbox sandbox;
    GStrv argv;
    GStrv variables, readable, writable;
} Launch;

void launch_clear(Launch *launch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_clear)

/* Works out how to run the entry's `argv`, first installing a package that it names. The program
 * and its script are the user's own copies, never those in a worktree, where a model writes. */
bool launch_prepare(Launch *launch, const Site *site, jv entry, GError **error);

/* Text that changes when the entry, its program or its script does. */
char *launch_stamp(const Site *site, jv entry);
/* The folders that the entry is to work in, as MCP's list of roots. */
jv launch_roots(const Site *site, jv entry);

/* If what a failing program said points at its confinement: what to grant it. Else nullptr. */
char *launch_advice(const Site *site, jv entry, const char *said);
/* The same for a server that would not start, which always gets some advice. */
char *launch_start_advice(const Site *site, jv entry, const char *said);
