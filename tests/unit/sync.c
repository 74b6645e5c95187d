/* Two clones work at random, and share their queues through a hub in any order. */
#include "queue.h"

#include "queue/sync.h"

constexpr int TASKS = 16;
constexpr int DEEDS = 120;

typedef struct {
    jv last[2];     /* the record as each clone last had it; null until then */
    bool wrote[2];  /* whether that clone has changed it */
    bool completed; /* in either */
    bool removed;
} Task;

typedef struct {
    Project *clones[2];
    Task tasks[TASKS];
    int count;
} World;

/* Sharing sets the owner and the revision, but not these. */
static char *gist(jv task)
{
    auto_jv part = jv_object();
    json_copy_members(&part, task, ARGV("id", "title", "state", "priority", "round", "deleted"));
    return json_dump(part);
}

/* Within one clone, no task is lost or doubled, and none comes back from its end. */
static void look(World *world, int side, bool has_worked)
{
    Store *store = begin(world->clones[side]);
    for (int number = 0; number < world->count; number++) {
        Task *task = &world->tasks[number];
        jv old = task->last[side], now = store_get(store, id_of(number));
        bool removed = json_bool(now, "deleted"), completed = task_state(now) == TASK_COMPLETED;
        g_assert_true(json_has(now, "") || !json_has(old, ""));
        g_assert_true(removed || !(json_bool(old, "deleted") ||
                                   (task_state(old) == TASK_COMPLETED && !completed)));
        task->wrote[side] |= has_worked && !json_equal(old, now);
        task->completed |= completed;
        task->removed |= removed;
        json_assign(&task->last[side], now);
    }
    end(store);
}

static void work(const Project *project)
{
    Store *store = begin(project);
    auto_jv claimed = claim_next(store, &(Shift){.lanes = BOTH_LANES}, nullptr, nullptr);
    json_each(claimed, item) {
        auto_jv task = jv_copy(item);
        task_move(&task, (State[]){TASK_IMPLEMENTING, TASK_COMPLETED, TASK_FAILED}[roll(3)]);
        g_assert_true(claim_put(store, &task, false, nullptr));
    }
    end(store);
}

static void act(World *world, int side)
{
    static Verb *const verbs[] = {verb_cancel, verb_retry, verb_retry, verb_adopt};
    const Project *project = world->clones[side];
    int number = roll(MAX(world->count, 1)), kind = roll(12);
    jv known = world->count ? world->tasks[number].last[side] : jv_null();
    if (kind < 2 && world->count < TASKS) {
        world->tasks[world->count] = (Task){.last = {jv_null(), jv_null()}};
        add_task(project, world->count++, jv_object());
    } else if (kind < 4) {
        work(project);
    } else if (kind < 7 || !json_has(known, "") || json_bool(known, "deleted")) {
        disturb(project);
    } else if (kind < 9) {
        set_member(project, number, "priority", jv_number(roll(100)));
    } else if (kind < 11) {
        say(project, verbs[roll(G_N_ELEMENTS(verbs))], number);
    } else {
        remove_task(project, number);
    }
    look(world, side, true);
}

static int share(World *world, int side, const char *remote)
{
    g_autoptr(GError) error = nullptr;
    auto_jv result = sync_run(world->clones[side], remote, &error);
    g_assert_no_error(error);
    look(world, side, false);
    return (int)json_int(result, "imported");
}

/* The two agree. What only one of them changed is as it left it. */
static void converge(World *world)
{
    g_autoptr(GPtrArray) expected = g_ptr_array_new_with_free_func(g_free);
    for (const Task *task = world->tasks; task < world->tasks + world->count; task++)
        g_ptr_array_add(expected, task->wrote[0] && task->wrote[1]
                                      ? nullptr
                                      : gist(task->last[task->wrote[1]]));
    int side = roll(2);
    for (int i = 0; i < 4; i++)
        share(world, side ^= 1, "../hub");
    g_assert_cmpint(share(world, side ^ 1, "../hub"), ==, 0);

    for (int number = 0; number < world->count; number++) {
        Task *task = &world->tasks[number];
        g_autofree char *got = gist(task->last[0]);
        g_assert_true(json_equal(task->last[0], task->last[1]));
        g_assert_cmpstr(got, ==, expected->pdata[number] ?: got);
        g_assert_cmpint(json_bool(task->last[0], "deleted"), ==, task->removed);
        g_assert_true(task->removed ||
                      task->completed == (task_state(task->last[0]) == TASK_COMPLETED));
        g_assert_true(task->removed || task->completed || json_has(task->last[0], "owner"));
        json_clear(&task->last[0]);
        json_clear(&task->last[1]);
    }
}

static void check_sync()
{
    for (int round = g_test_thorough() ? 100 : 1; round > 0; round--) {
        g_autofree char *folder = g_dir_make_tmp(nullptr, nullptr);
        run_in(folder, ARGV("git", "init", "-q", "--bare", "--template=", "hub"));
        World world = {.clones = {new_project(folder, "one"), new_project(folder, "two")}};
        for (int i = 0; i < DEEDS; i++)
            if (!roll(6))
                share(&world, roll(2), roll(4) ? "../hub" : nullptr);
            else
                act(&world, roll(2));
        converge(&world);
        project_free(world.clones[0]);
        project_free(world.clones[1]);
        path_remove(folder, nullptr);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/sync/converges", check_sync);
    return g_test_run();
}
