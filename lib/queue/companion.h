/* Companions: the adapters that a daemon keeps running beside its work. One that dies is started
 * again; one that exits by itself has said why on stderr, and is not. None outlives us. */
#pragma once

#include "base/time.h"
#include "task/project.h"

#include <sys/types.h>

/* Begin with zeros. */
typedef struct {
    pid_t pid;
    Time not_before;
    bool advised;
} Companion;

/* Call these at first, on SIGCHLD, and at the time_steady that they gave: G_MAXINT64 for never.
 * Each does nothing unless its adapter has been set up. `fleet` is an overlord.yml, or nullptr. */
Time companion_keep_slack(Companion *companion, const char *folder, const char *fleet);
Time companion_keep_github(Companion *companion, const Project *project);
void companion_end(Companion *companion);
/* False if Slack has been set up, and ov-slack would refuse its settings. */
bool companion_check_slack(const char *folder, const char *fleet, GError **error);

/* Starts one of our programs in `folder`, with our stderr. It gets SIGTERM when we die. */
pid_t companion_start(const char *const *argv, const char *folder, int output, GError **error);
/* Whether the child has ended. If so, gives its status, as a shell would, and zeroes `pid`. */
bool companion_reap(pid_t *pid, int *status);

#define GITHUB_API "https://api.github.com"
#define GITHUB_REMOTE "[@/]github\\.com[:/]"

/* Whether the config asks for GitHub, so that a daemon may call it. A token alone does not. */
bool companion_github_is_wanted(const Project *project);
/* What is left to set if it does not, but there is a token and a github.com remote; else nullptr.
 */
const char *companion_github_advice(const Project *project);
/* Either of the two: whether a sweep of the whole fleet takes in this project. */
bool companion_github_is_at_hand(const Project *project);
