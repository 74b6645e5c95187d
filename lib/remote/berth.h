/* A berth: the place on a node that stands for the project while one job works there.
 *
 * ~/.cache/overseer/nodes/NAME/ has store.git, with all the objects that this node has seen of one
 * project, and berth-1, berth-2 and so on. Each of those is a project with no checkout, leased by
 * flock, which borrows the store's objects and keeps its trees warm for the next job. */
#pragma once

#include "remote/wire.h"
#include "repo/repo.h"

typedef struct {
    char *root;
    int number;
    int lock;
    Project *project;
    Repo *repo;
    Repo *store;
} Berth;

/* This machine, as people and Slurm call it. */
const char *berth_node_name();

/* A free berth with nothing of an earlier task in it, set up as the message "begin" says. */
Berth *berth_take(jv papers, GError **error);
/* Removes all that travelled but git's objects. */
void berth_leave(Berth *berth);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Berth, berth_leave)

/* An array of commits of which the node has everything. */
jv berth_held(Berth *berth);
/* Counts the array `commits` among those from now on, in place of this berth's last. */
void berth_hold(Berth *berth, jv commits);

/* Carries out a message "file". */
bool berth_put_file(Berth *berth, jv message, const GString *body, GError **error);
/* Makes the branches and submodules of a message "task". */
bool berth_arrange(Berth *berth, jv order, GError **error);
