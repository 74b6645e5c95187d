/* A stack: one commit for each task, each on the last, that could become the target's new tip. */
#pragma once

#include "merge/checkout.h"
#include "verify/verdict.h"

typedef struct {
    jv *task;
    char *commit; /* that has its change */
    char *top;    /* of the stack so far; the same, unless the change was there before */
    jv promises;  /* the tests of other tasks that it must not break */
} Layer;

typedef struct {
    Repo *repo;
    char *floor; /* what the first layer lies on */
    GArray *layers;
} Stack;

Stack stack_new(Repo *repo, const char *floor);
void stack_clear(Stack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stack, stack_clear)

Layer *stack_layer(const Stack *stack, guint index);
/* The commit that holds the first `height` layers. */
const char *stack_top(const Stack *stack, guint height);

/* Adds a layer for an admitted task, if it merges, the checkout allows it and the hooks agree.
 * If not, the task is sent where it belongs; but it is left as it is for another stack if the
 * layers below, which may never land, could be the cause. */
bool stack_add(Stack *stack, jv *task, const Checkout *checkout, jv *born, GError **error);

/* Sets `height` to the number of layers that pass together. If the next is to blame for there
 * being no more, `blame` is its failed verdict. It takes one run of the tests if all is well,
 * and else a bisection. */
bool stack_judge(const Stack *stack, guint *height, Verdict *blame, GError **error);
/* Sends the task of this layer to Debug, once the layers below it have landed. It waits instead if
 * someone else has broken the target. */
bool stack_send_back(const Stack *stack, guint index, const Verdict *blame, GError **error);
