/* The plan of one sandbox, as its parts build it up: bubblewrap's arguments and the environment. */
#pragma once

#include "sandbox/limits.h"
#include "sandbox/sandbox.h"

typedef struct {
    const Sandbox *sandbox;
    const char *home;
    char *checkout;   /* the project's root, with links resolved */
    GPtrArray *argv;  /* of strings that it owns */
    GPtrArray *shown; /* the paths of ours that are visible where they are */
    GStrv env;
    const char *own_tools; /* to go before PATH: "", or folders that each end in ":" */
    Limits limits;
} Plan;

void plan_clear(Plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

#define plan_add(plan, ...) plan_add_all(plan, ARGV(__VA_ARGS__))
void plan_add_all(Plan *plan, const char *const *words);
/* Shows a path read-only where it is, if it exists and is not visible yet. */
void plan_show(Plan *plan, const char *path);
bool plan_shows(const Plan *plan, const char *path);
/* Covers a file or a folder with an empty one. */
void plan_hide(Plan *plan, const char *path);
void plan_set(Plan *plan, const char *name, const char *value);
/* Sets each "KEY=value". A bare "KEY" is passed on if `granted`, and else unset. */
void plan_set_all(Plan *plan, const char *const *entries, bool granted);
/* Passes on those of our variables whose names match one of these patterns. */
void plan_pass(Plan *plan, const char *const *patterns);
/* A list from the user's configuration. */
GStrv plan_setting(const Plan *plan, const char *key);

/* Whether `path` is `folder` or lies below it. */
bool path_is_within(const char *path, const char *folder);

/* The parts, in the order in which they are added. */
void plan_system(Plan *plan);
void plan_toolchains(Plan *plan);
void plan_network(Plan *plan);
void plan_checkout_and_grants(Plan *plan);
void plan_tree(Plan *plan);

/* Of plan_system, the variables that keep a command from waiting: all that a container takes. */
void plan_unattended(Plan *plan);
