/* The sandbox: bubblewrap, or a container, around whatever the model wrote or a teammate typed.
 *
 * Inside are one tree, the system and the user's toolchains. The rest of home, the user's
 * checkout, .overseer/, the network and all but a few harmless variables are not. /tmp and home
 * begin empty for each command, but for the tree's own caches. overseer-sandbox(7) has the rest. */
#pragma once

#include "base/process.h"
#include "task/project.h"

/* Where the tree is inside, and where commands start. */
#define SANDBOX_TREE "/worktree"

typedef struct {
    const Project *project;
    /* The `path` of a leased Tree (repo/tree.h). nullptr: the project itself, read-only. */
    const char *tree;
    bool read_only;
    bool empty;       /* an empty folder stands for the tree, and no project is there */
    bool scratch_git; /* git may write, to the copy that tree_stage_on made */
    bool own_tools;   /* the programs that test.setup put in the tree come first in PATH */

    /* Grants, which only the user's configuration may ask for. Lists end with nullptr. */
    bool network;
    bool installing;              /* the package managers' settings, and caches to fill */
    const char *const *variables; /* "KEY" passes ours on; "KEY=value" sets */
    const char *const *readable;  /* paths, each shown where it is; "~/x", or from the root */
    const char *const *writable;
    const char *const *mapped; /* pairs: a path of ours, and where it is shown, read-only */
} Sandbox;

/* As process_run and process_start. `process->folder` is a path inside, and `process->env` is
 * added to the sandbox's own environment. Nothing that the command starts outlives it, or us.
 * sandbox_run also ends a command that takes too much of the machine, and its output says so.
 * With no sandbox to be had, the error is OV_LATER and says how to get one. */
bool sandbox_run(const Sandbox *sandbox, const Process *process, Outcome *outcome, GError **error);
pid_t sandbox_start(const Sandbox *sandbox, const Process *process, const int streams[3],
                    GError **error);

/* Whether there is a sandbox to be had. It costs a process; the two above need no such call. */
bool sandbox_check(const Project *project, GError **error);
