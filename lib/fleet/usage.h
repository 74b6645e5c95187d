/* The command line that `ov-fleet` and `overseer fleet` share. */
#pragma once

#include "base/cli.h"

typedef struct {
    char *config, *by;
    gboolean dry_run, test, propose, push, dependents, all, watch;
    int jobs;
} FleetOptions;

extern FleetOptions fleet_options;

#define FLEET_FLAG(name, letter, member, help)                                                     \
    OPTION_FLAG(name, letter, &fleet_options.member, help)
#define FLEET_CONFIG                                                                               \
    OPTION_TEXT("config", 'c', "FILE", &fleet_options.config, "The fleet's overlord.yml")
#define FLEET_JOBS OPTION_INT("jobs", 'j', "N", &fleet_options.jobs, "How many projects at once")
#define FLEET_DRY_RUN                                                                              \
    FLEET_FLAG("dry-run", 'n', dry_run, "Say what would be done, and change nothing")
#define FLEET_ACTING                                                                               \
    FLEET_DRY_RUN, FLEET_FLAG("push", 0, push, "Push what changes, never by force"),               \
        FLEET_FLAG("dependents", 0, dependents, "Merge only if that breaks no dependent's tests")

/* COMMAND(name, arguments, summary, options) for each. */
// clang-format off
#define FLEET_COMMANDS(COMMAND)                                                                    \
    COMMAND(discover, "[FOLDER]", "Find the projects in a folder; write overlord.yml if it is absent", \
            OPTIONS(FLEET_DRY_RUN))                                                                \
    COMMAND(list, nullptr, "List the projects", nullptr)                                                 \
    COMMAND(order, nullptr, "List them with dependencies first", nullptr)                                \
    COMMAND(upstream, "NAME", "List all that a project depends on", nullptr)                          \
    COMMAND(downstream, "NAME", "List all that depends on a project", nullptr)                        \
    COMMAND(affected, "NAME...", "List these projects, and all that depends on them", nullptr)        \
    COMMAND(subgraph, "NAME...", "List these projects, and all upstream and downstream", nullptr)     \
    COMMAND(tree, "[NAME...]", "Draw each project above its dependents", nullptr)                     \
    COMMAND(dot, "[NAME...]", "Print the graph, or a subgraph, for Graphviz", nullptr)                \
    COMMAND(scope, "NAME...", "Say how far a change to these projects goes", nullptr)                 \
    COMMAND(scan, "[NAME...]", "Show the state of each repository, and what needs doing",          \
            OPTIONS(FLEET_FLAG("test", 't', test, "Run the tests"),                                \
                    FLEET_FLAG("propose", 'p', propose, "Propose an action for each new finding"), \
                    FLEET_JOBS))                                                                   \
    COMMAND(dependents, "NAME [COMMIT]", "Run the tests of a project's dependents against a commit", nullptr) \
    COMMAND(merge, "NAME SRC DST", "Merge one branch into another, if the result passes its tests", \
            OPTIONS(FLEET_ACTING))                                                                 \
    COMMAND(release, "NAME VERSION", "Test, merge and tag; then update and test each dependent",   \
            OPTIONS(FLEET_ACTING))                                                                 \
    COMMAND(propose, "NAME ACTION [ARGUMENT...]", "Dispatch or propose an action, as autonomy decides", \
            OPTIONS(FLEET_ACTING, OPTION_TEXT("by", 0, "WHO", &fleet_options.by, "Who asks")))     \
    COMMAND(proposals, "[NAME...]", "List the proposals that have not ended",                      \
            OPTIONS(FLEET_FLAG("all", 'a', all, "And those that have")))                           \
    COMMAND(autonomy, "[NAME...]", "Show each project's level and pre-approvals", nullptr)            \
    COMMAND(schedule, nullptr, "Show when each sweep last ran, and when it will", nullptr)               \
    COMMAND(sweep, "SWEEP [NAME...]", "Run a sweep of the schedule now", OPTIONS(FLEET_JOBS))      \
    COMMAND(run, nullptr, "Work on every project's queue until nothing can move",                     \
            OPTIONS(FLEET_FLAG("watch", 'w', watch, "Stay, and run the schedule too")))
// clang-format on
