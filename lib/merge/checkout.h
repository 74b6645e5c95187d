/* The user's checkout of the target: what is in the way of a landing, and the move itself.
 * Each error here is a reason to wait, and names what a person would have to put right. */
#pragma once

#include "merge/edits.h"

typedef struct {
    Repo *repo;
    char *folder; /* nullptr if the target is checked out nowhere */
    Edits *edits;
} Checkout;

void checkout_clear(Checkout *checkout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Checkout, checkout_clear)

/* Fails while git is in the middle of something there. */
bool checkout_open(Repo *repo, Checkout *checkout, GError **error);
/* Whether the change between two commits or trees leaves alone all that the user has not committed.
 */
bool checkout_admits(const Checkout *checkout, const char *from, const char *to, GError **error);

/* Makes the task wait for one of those reasons. False if `obstacle` is only that we were stopped.
 */
bool checkout_wait(Repo *repo, jv *task, const GError *obstacle, GError **error);

/* Whether the target is still at `from`, and git is in the middle of nothing there. */
bool checkout_is_ready(Repo *repo, const char *from, GError **error);
/* Fast-forwards the target, which must be at `from`, and its checkout with it. Once begun, that
 * goes on even if we are killed; once done, it is on the disk. The caller holds the landing lock,
 * which lasts as long. */
bool checkout_move(Repo *repo, const char *from, const char *to, GError **error);
/* Finishes a move that was cut short all the same, as by a power cut or a full disk. */
bool checkout_recover(Repo *repo, GError **error);
