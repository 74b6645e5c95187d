/* A stack: one commit for each task, each on the last, that could become the target's new tip. */
#include "merge/stack.h"

#include "merge/combine.h"
#include "merge/conflict.h"
#include "merge/history.h"
#include "merge/message.h"
#include "merge/rework.h"
#include "task/subtask.h"

static void layer_clear(void *data)
{
    Layer *layer = data;
    g_free(layer->commit);
    g_free(layer->top);
    json_clear(&layer->promises);
}

Stack stack_new(Repo *repo, const char *floor)
{
    Stack stack = {repo, g_strdup(floor), g_array_new(false, false, sizeof(Layer))};
    g_array_set_clear_func(stack.layers, layer_clear);
    return stack;
}

void stack_clear(Stack *stack)
{
    g_clear_pointer(&stack->floor, g_free);
    g_clear_pointer(&stack->layers, g_array_unref);
}

Layer *stack_layer(const Stack *stack, guint index)
{
    return &g_array_index(stack->layers, Layer, index);
}

const char *stack_top(const Stack *stack, guint height)
{
    return height ? stack_layer(stack, height - 1)->top : stack->floor;
}

static bool push_layer(Stack *stack, jv *task, const char *commit, const char *top, jv history)
{
    Layer layer = {task, g_strdup(commit), g_strdup(top), history_tests(history)};
    g_array_append_val(stack->layers, layer);
    return true;
}

static char *first_message(jv config, jv task)
{
    g_autofree char *text = message_text(task);
    g_autofree char *merge = g_strdup_printf("Merge %s: %s", json_str(task, "branch"), text);
    bool merges =
        json_bool(config, "git.merge_commits") && !json_bool(task, "landing.message_refused");
    return message_with_trailers(merges ? merge : text, task, config);
}

static bool add_commit(Stack *stack, jv *task, Sides sides, const char *tree, jv history,
                       GError **error)
{
    Repo *repo = stack->repo;
    jv config = repo->project->config;
    g_auto(Draft) draft = {.tree = g_strdup(tree), .message = first_message(config, *task)};
    bool final = !task_is_subtask(*task); /* else its commit never reaches the target as it is */
    if (final && !hooks_run(repo, sides.ours, &draft, error))
        return false;
    if (draft.obstacle)
        return checkout_wait(repo, task, draft.obstacle, error);
    /* Hooks may run the model's code, so their edits are tested and reviewed as its own are. That
     * happens once: a hook that stamps a file would never be done. */
    bool edited = !g_str_equal(draft.tree, tree) && !json_bool(*task, "landing.reformatted") &&
                  !json_has(*task, "revert");
    if (draft.complaint || edited)
        return stack->layers->len || rework_for_hooks(repo, task, sides.ours, &draft, error);

    if (!json_bool(config, "git.merge_commits"))
        sides.theirs = nullptr;
    g_autoptr(GError) obstacle = nullptr;
    g_autofree char *message = message_with_trailers(draft.message, *task, config);
    g_autofree char *commit = combine_commit(repo, tree, sides, message, final, &obstacle);
    return commit ? push_layer(stack, task, commit, commit, history)
                  : checkout_wait(repo, task, obstacle, error);
}

bool stack_add(Stack *stack, jv *task, const Checkout *checkout, jv *born, GError **error)
{
    Repo *repo = stack->repo;
    const char *top = stack_top(stack, stack->layers->len);
    g_autofree char *head = g_strdup(json_str(*task, "head"));
    g_autofree char *origin = combine_origin(repo, *task, top, error);
    auto_jv history =
        origin ? history_read(repo, json_str(*task, "landing.since"), stack->floor, error)
               : jv_invalid();
    if (!json_ok(history))
        return false;
    /* It was pushed, and then the checkout got in the way. */
    const char *pushed = history_commit_of(history, task_id(*task));
    if (pushed)
        return push_layer(stack, task, pushed, top, history);

    Sides sides = {origin, top, head};
    auto_jv conflicts = jv_array();
    g_autofree char *tree = combine_trees(repo, sides, &conflicts, error);
    if (!tree)
        return false;
    if (json_len(conflicts, ""))
        return stack->layers->len || conflict_open(repo, task, sides, tree, conflicts, born, error);
    if (combine_has_tree(repo, top, tree))
        return json_has(*task, "revert")
                   ? fail(error, "nothing to undo: the target no longer has that change")
                   : push_layer(stack, task, top, top, history);

    g_autoptr(GError) obstacle = nullptr;
    return checkout_admits(checkout, top, tree, &obstacle)
               ? add_commit(stack, task, sides, tree, history, error)
               : checkout_wait(repo, task, obstacle, error);
}

static bool judge(const Stack *stack, guint height, bool recheck, Verdict *verdict, GError **error)
{
    auto_jv tasks = jv_array(), promised = jv_object();
    for (guint i = 0; i < height; i++) {
        const Layer *layer = stack_layer(stack, i);
        json_append(&tasks, "", jv_copy(*layer->task));
        /* A resolution has to keep what its first task mended, and may lose the tests that it did.
         */
        if (json_has(*layer->task, "resolves.verdict"))
            json_append(&tasks, "",
                        JV_OBJECT(jv_string("verdict"),
                                  jv_copy(json_peek(*layer->task, "resolves.verdict"))));
        json_each(layer->promises, test)
            json_set_member(&promised, json_str(test, ""), jv_true());
    }
    json_each_member(promised, test, unused)
        json_append(&tasks, "", JV_OBJECT(jv_string("test"), jv_string(test)));
    verdict_clear(verdict);
    return verdict_judge_tip(stack->repo, tasks, stack->floor, stack_top(stack, height), recheck,
                             verdict, error);
}

/* A test that fails on the floor already binds nobody. */
static bool drop_broken_promises(const Stack *stack, GError **error)
{
    for (guint i = 0; i < stack->layers->len; i++) {
        jv *promises = &stack_layer(stack, i)->promises;
        if (!json_assign(promises,
                         history_still_passing(stack->repo, *promises, stack->floor, error)))
            return false;
    }
    return true;
}

bool stack_judge(const Stack *stack, guint *height, Verdict *blame, GError **error)
{
    *height = stack->layers->len;
    if (!judge(stack, *height, false, blame, error))
        return false;
    if (blame->kind == VERDICT_PASSED)
        return true;
    if (!drop_broken_promises(stack, error))
        return false;

    guint good = 0, bad = stack->layers->len + 1;
    for (guint next = stack->layers->len; next > good; next = (good + bad) / 2) {
        if (!judge(stack, next, false, blame, error))
            return false;
        *(blame->kind == VERDICT_PASSED ? &good : &bad) = next;
    }
    /* Only the failure that would cost a task its turn is worth a second run. */
    if (bad <= stack->layers->len && !judge(stack, bad, true, blame, error))
        return false;
    *height = bad <= stack->layers->len && blame->kind == VERDICT_PASSED ? bad : good;
    return true;
}

bool stack_send_back(const Stack *stack, guint index, const Verdict *blame, GError **error)
{
    const Layer *layer = stack_layer(stack, index);
    g_autofree char *fault = nullptr;
    if (!verdict_target_fault(stack->repo, *layer->task, stack_top(stack, index), &fault, error))
        return false;
    if (fault) {
        g_autoptr(GError) obstacle = nullptr;
        fail(&obstacle, "the tests fail at %.12s, without this change (%s): mend that first",
             stack_top(stack, index), fault);
        return checkout_wait(stack->repo, layer->task, obstacle, error);
    }
    /* To get these tests passing, Debug would only make the change again. */
    if (json_has(*layer->task, "revert") && !json_has(*layer->task, "resolves"))
        return fail(error, "later work needs that change, so undo that work first: %s",
                    blame->reason);
    g_autofree char *tree = repo_tree_id(stack->repo, layer->top, error);
    return tree && rework_for_tests(stack->repo, layer->task, stack_top(stack, index), tree,
                                    blame->feedback, error);
}
