/* The plan of one sandbox, as its parts build it up: bubblewrap's arguments and the environment. */
#pragma once

#include "sandbox/sandbox.h"

typedef struct {
    const Sandbox *sandbox;
    const char *home;
    char *checkout;   /* the project's root, with links resolved */
    GPtrArray *argv;  /* of strings that it owns */
    GPtrArray *shown; /* the paths of ours that are visible where they are */
    GStrv env;
} Plan;

#define plan_add(plan, ...) plan_add_all(plan, ARGV(__VA_ARGS__))
void plan_add_all(Plan *plan, const char *const *words);
/* Shows a path read-only where it is, if it exists and is not visible yet. */
void plan_show(Plan *plan, const char *path);
void plan_set(Plan *plan, const char *name, const char *value);
/* Passes on those of our variables whose names match one of these patterns. */
void plan_pass(Plan *plan, const char *const *patterns);

/* Whether `path` is `folder` or lies below it. */
bool path_is_within(const char *path, const char *folder);

/* Adds an empty home, the user's toolchains and the tree's caches. */
void plan_toolchains(Plan *plan);
