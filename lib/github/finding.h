/* What GitHub says of a commit: the runs of its workflows, and the reviews of its pull request. */
#pragma once

#include "github/api.h"

typedef struct {
    bool clear;
    char *result;   /* one line, on what is lacking */
    char *feedback; /* for Debug, if the change is at fault; else nullptr */
    bool unseen;    /* no run has been asked for */
} Finding;

void finding_clear(Finding *finding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finding, finding_clear)

/* `ref` is a run's id, or a whole commit id. Logs are fetched only `for_debug`. */
bool finding_of_runs(Github *github, const char *ref, bool for_debug, Finding *finding,
                     GError **error);
/* The lines of a job's log that lead up to its last error. Those after it only tidy up. */
char *runs_excerpt(const GString *log);

/* The latest verdict of each reviewer who can push: an array of reviews. */
jv reviews_standing(Github *github, jv pull, GError **error);
/* The logins of those who ask for changes, with commas between. */
char *reviews_objectors(jv reviews);
Finding finding_of_reviews(jv pull, jv reviews);
/* Appends to `feedback` each request for changes whose id is not in the array `answered`, with its
 * comments, and adds its id. */
bool reviews_take_requests(Github *github, jv pull, jv reviews, jv *answered, GString *feedback,
                           GError **error);
