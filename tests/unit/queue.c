/* The queue against a simple model, through deeds in a random order. */
#include "queue.h"

constexpr int TASKS = 24;
constexpr int DEEDS = 300;
constexpr int NONE = -1;

typedef struct {
    State state;
    int priority, needs[2];
    bool deferred, removed;
    bool claimed, fresh; /* `fresh`: it was pending until that claim */
    jv in_hand;          /* the record that a worker has, whether or not its claim stands */
    int lease;
} Task;

typedef struct {
    Project *project;
    Task tasks[TASKS];
    int count;
} Model;

static bool is_ready(const Model *model, const Task *task)
{
    bool waits = task->deferred;
    for (int i = 0; i < 2; i++)
        waits |= task->needs[i] != NONE && model->tasks[task->needs[i]].state != TASK_COMPLETED;
    return !task->removed && !task->claimed && !states[task->state].finished &&
           (task->state != TASK_PENDING || !waits);
}

/* Those that have started go first, then by priority, then by age. */
static jv expected_turns(const Model *model)
{
    jv turns = jv_array();
    for (int started = 1; started >= 0; started--)
        for (int priority = 2; priority >= 0; priority--)
            for (const Task *task = model->tasks; task < model->tasks + model->count; task++)
                if (is_ready(model, task) && task->priority == priority &&
                    (task->state != TASK_PENDING) == started)
                    json_append(&turns, "", jv_string(id_of((int)(task - model->tasks))));
    return turns;
}

static void compare(const Model *model)
{
    Store *store = begin(model->project);
    auto_jv stored = store_select(store, "true"), turns = expected_turns(model), ids = jv_array();
    g_assert_cmpint(json_len(stored, ""), ==, model->count);
    json_each(stored, record) {
        const Task *task = &model->tasks[number_of(record)];
        g_assert_cmpstr(json_str(record, "state"), ==, states[task->state].name);
        g_assert_cmpint(json_bool(record, "deleted"), ==, task->removed);
        g_assert_cmpint(json_has(record, "claim"), ==, task->claimed);
        g_assert_true(task->removed || json_int(record, "priority") == task->priority);
    }
    auto_jv ready =
        store_read_all(store, schedule_ready(store, &(Shift){.lanes = BOTH_LANES}, TASKS));
    json_each(ready, record)
        json_append(&ids, "", jv_string(task_id(record)));
    g_autofree char *got = json_dump(ids), *wanted = json_dump(turns);
    g_assert_cmpstr(got, ==, wanted);
    end(store);
}

static void add(Model *model, Task *, int)
{
    if (model->count == TASKS)
        return;
    Task task = {.priority = roll(3), .needs = {NONE, NONE}, .in_hand = jv_null(), .lease = -1};
    jv members = JV_OBJECT(jv_string("priority"), jv_number(task.priority));
    for (int i = 0; i < 2 && model->count && roll(2); i++)
        json_append(&members, "dependencies", jv_string(id_of(task.needs[i] = roll(model->count))));
    add_task(model->project, model->count, members);
    model->tasks[model->count++] = task;
}

static void claim(Model *model, Task *, int)
{
    g_autoptr(GArray) leases = g_array_new(false, false, sizeof(int));
    Store *store = begin(model->project);
    auto_jv claimed = claim_next(store, &(Shift){.lanes = BOTH_LANES}, leases, nullptr);
    end(store);
    auto_jv turns = expected_turns(model);
    jv record = json_peek_item(claimed, 0);
    g_assert_cmpstr(task_id(record), ==, json_str(json_peek_item(turns, 0), ""));
    if (!leases->len)
        return;
    Task *task = &model->tasks[number_of(record)];
    fd_close(&task->lease);
    task->lease = g_array_index(leases, int, 0);
    json_assign(&task->in_hand, jv_copy(record));
    task->claimed = true;
    task->fresh = task->state == TASK_PENDING;
    task->state = task->fresh ? TASK_PLANNING : task->state;
}

/* A write under a claim that has ended is refused. */
static void put(Model *model, Task *task, int)
{
    static const State ends[] = {TASK_IMPLEMENTING, TASK_COMPLETED, TASK_COMPLETED, TASK_FAILED};
    if (!json_has(task->in_hand, ""))
        return;
    State state = ends[roll(G_N_ELEMENTS(ends))];
    task_move(&task->in_hand, state);
    Store *store = begin(model->project);
    g_assert_cmpint(claim_put(store, &task->in_hand, false, nullptr), ==, task->claimed);
    end(store);
    task->state = task->claimed ? state : task->state;
    task->claimed = false;
}

static void kill_worker(Model *model, Task *task, int)
{
    fd_close(&task->lease);
    Store *store = begin(model->project);
    claim_reap(store);
    end(store);
    task->state = task->claimed && task->fresh ? TASK_PENDING : task->state;
    task->claimed = false;
}

static void cancel_or_retry(Model *model, Task *task, int number)
{
    bool retries = states[task->state].finished, may = task->state != TASK_COMPLETED;
    if (task->removed)
        return;
    g_assert_cmpint(say(model->project, retries ? verb_retry : verb_cancel, number), ==, may);
    task->state = !may ? task->state : retries ? TASK_PENDING : TASK_CANCELLED;
    task->claimed = false;
}

static void reorder(Model *model, Task *task, int number)
{
    task->priority = roll(3);
    g_assert_cmpint(set_member(model->project, number, "priority", jv_number(task->priority)), ==,
                    !task->removed);
}

static void defer(Model *model, Task *task, int number)
{
    task->deferred = !roll(3);
    set_member(model->project, number, "defer", jv_string(task->deferred ? "+1d" : "2001-01-01"));
}

static void clean(Model *model, Task *task, int number)
{
    remove_task(model->project, number);
    task->removed = true;
    task->claimed = false;
}

static void upset(Model *model, Task *, int)
{
    disturb(model->project);
}

static void follow_the_model()
{
    static void (*const deeds[])(Model *, Task *, int) = {
        add, claim, claim, put, put, put, put, kill_worker, cancel_or_retry, reorder, defer, upset};
    g_autofree char *folder = g_dir_make_tmp(nullptr, nullptr);
    Model model = {.project = new_project(folder, "project")};
    add(&model, nullptr, 0);
    for (int i = 0; i < DEEDS; i++) {
        int number = roll(model.count);
        (roll(40) ? deeds[roll(G_N_ELEMENTS(deeds))] : clean)(&model, &model.tasks[number], number);
        compare(&model);
    }
    for (Task *task = model.tasks; task < model.tasks + model.count; task++) {
        fd_close(&task->lease);
        json_clear(&task->in_hand);
    }
    project_free(model.project);
    path_remove(folder, nullptr);
}

static void check_queue()
{
    for (int round = g_test_thorough() ? 100 : 2; round > 0; round--)
        follow_the_model();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/queue/follows-its-model", check_queue);
    return g_test_run();
}
