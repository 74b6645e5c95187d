/* A member of a fleet, opened as a project and a repository. */
#pragma once

#include "fleet/fleet.h"
#include "repo/repo.h"

typedef struct {
    const Fleet *fleet;
    const char *name;
    jv entry; /* a part of the fleet */
    /* Its configuration has the fleet's test command, and a target even with no config.yaml. */
    Project *project;
    Repo *repo;
    char *main;        /* the branch that releases are on */
    char *development; /* the one that they come from; nullptr if there is just the one */
} Member;

/* Fails for one that is broken. It writes nothing. */
Member *member_open(const Fleet *fleet, const char *name, GError **error);
void member_free(Member *member);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Member, member_free)

const char *member_target(const Member *member);
/* "" if there is none. */
const char *member_test_command(const Member *member);
/* The repository on GitHub that a fleet's entry names for this project, as a part of the entry.
 * nullptr if config.yaml names one, or if it only repeats git's remote, which may be on another
 * host.
 */
const char *member_remote(jv entry, const Project *project);
/* The tip of a local branch, whose absence is an error. */
char *member_tip(const Member *member, const char *branch, GError **error);
/* Whether the main or the development branch has this commit. */
bool member_has_merged(const Member *member, const char *commit);
/* Whether the branch is one that stays: a main one, the target, a task's, or checked out. */
bool member_keeps(const Member *member, const char *branch);

/* Readies it for tasks: one with no config.yaml gets what the fleet knows of it, and that is kept
 * up to date until someone edits the file. */
bool member_enrol(const Member *member, GError **error);
