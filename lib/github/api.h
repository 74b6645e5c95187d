/* GitHub's REST API: requests, with their pages, ETags, redirects and rate limits.
 *
 * A path is below the repository ("pulls/7"), unless it begins with a slash. An outage, or a rate
 * limit that is too long to sit out, is OV_LATER. No message holds the token. */
#pragma once

#include "base/time.h"
#include "task/project.h"

typedef struct {
    const Project *project; /* must outlive it */
    char *url;
    char *repo; /* "owner/name" */
    char *token;
    char *folder;   /* of what every program with this token shares */
    gint64 reserve; /* how much of the quota the caller leaves to others */

    int status;    /* of the last answer */
    Time retry_at; /* when a rate limit that was met ends */
} Github;

/* `listed` is the repository that a fleet names for the project, or nullptr. */
Github *github_open(const Project *project, const char *listed, GError **error);
void github_free(Github *github);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Github, github_free)

jv github_get(Github *github, GError **error, const char *path, ...) G_GNUC_PRINTF(3, 4);
/* The items of every page. `member` names the array in each, or is "". */
jv github_list(Github *github, const char *member, GError **error, const char *path, ...)
    G_GNUC_PRINTF(4, 5);
/* `body` may be null. It is never sent twice, unless a rate limit refused it. */
bool github_write(Github *github, const char *method, jv body, jv *answer, GError **error,
                  const char *path, ...) G_GNUC_PRINTF(6, 7);
/* Text that is not JSON, and is not kept. */
GString *github_download(Github *github, GError **error, const char *path, ...) G_GNUC_PRINTF(3, 4);

/* Sets `may` to whether this user, as an answer names one, can push to the repository. */
bool github_may_push(Github *github, jv user, bool *may, GError **error);
