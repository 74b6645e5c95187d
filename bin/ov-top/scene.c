/* What the server's stream has told us. */
#include "scene.h"

#include "base/process.h"

#include <string.h>

constexpr int STEPS_KEPT = 500;
constexpr int LOG_KEPT = 50;

static jv last_of(jv array, int count)
{
    int length = json_len(array, "");
    return jv_array_slice(array, MAX(length - count, 0), length);
}

void scene_clear(Scene *scene)
{
    auto_jv you = scene->you, status = scene->status, party = scene->party, rows = scene->rows,
            lives = scene->lives, steps = scene->steps, records = scene->records, log = scene->log;
    *scene = (Scene){};
}

static void add_step(jv *steps, jv step)
{
    int count = json_len(*steps, "");
    if (!count || json_num(step, "n") > json_num(json_peek_item(*steps, count - 1), "n")) {
        json_append(steps, "", jv_copy(step));
        *steps = last_of(*steps, STEPS_KEPT);
    }
}

static void take_step(Scene *scene, jv step)
{
    jv steps = jv_copy(json_peek_member(scene->steps, json_str(step, "task")));
    add_step(&steps, step);
    json_set_member(&scene->steps, json_str(step, "task"), steps);
}

static void take_log(Scene *scene, jv event)
{
    if (json_is(event, "level", "debug") ||
        g_strv_contains(ARGV("tool", "state", "verdict", "review", "landed"),
                        json_str(event, "type")))
        return;
    json_append(&scene->log, "", jv_copy(event));
    scene->log = last_of(scene->log, LOG_KEPT);
}

static void take_hello(Scene *scene, jv you)
{
    jv log = jv_copy(scene->log);
    scene_clear(scene);
    *scene = (Scene){.you = jv_copy(you), .log = log};
}

static void take_gone(Scene *scene, jv gone)
{
    jv *tables[] = {&scene->rows, &scene->lives, &scene->steps, &scene->records};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        json_del_member(tables[i], task_id(gone));
}

void scene_take(Scene *scene, const char *event, jv data)
{
    if (g_str_equal(event, "hello"))
        take_hello(scene, data);
    else if (g_str_equal(event, "status"))
        json_assign(&scene->status, jv_copy(data));
    else if (g_str_equal(event, "party"))
        json_assign(&scene->party, jv_copy(data));
    else if (g_str_equal(event, "task") && task_id_is_valid(task_id(data)))
        json_set_member(&scene->rows, task_id(data), jv_copy(data));
    else if (g_str_equal(event, "gone"))
        take_gone(scene, data);
    else if (g_str_equal(event, "live"))
        json_set_member(&scene->lives, json_str(data, "task"), jv_copy(data));
    else if (g_str_equal(event, "step"))
        take_step(scene, data);
    else if (g_str_equal(event, "log"))
        take_log(scene, data);
    else if (g_str_equal(event, "ready"))
        scene->ready = true;
}

void scene_learn(Scene *scene, jv record, jv steps)
{
    jv all = jv_copy(steps);
    json_each(json_peek_member(scene->steps, task_id(record)), step)
        add_step(&all, step);
    json_set_member(&scene->steps, task_id(record), all);
    json_set_member(&scene->records, task_id(record), jv_copy(record));
}

bool scene_is_hosted(const Scene *scene)
{
    return json_is(scene->you, "role", "host");
}

jv scene_guest(const Scene *scene)
{
    json_each(json_peek(scene->party, "members"), member)
        if (json_is(member, "role", "guest"))
            return member;
    return jv_null();
}

Group scene_group(const Scene *scene, jv row)
{
    const StateInfo *state = &states[task_state(row)];
    bool is_ours = scene_is_hosted(scene)
                       ? !json_is(row, "needs", "screening")
                       : json_is(row, "needs", "answer") && !json_bool(row, "private");
    if (state->finished)
        return FINISHED;
    if (json_has(row, "needs") && is_ours)
        return NEEDS_YOU;
    bool held = json_bool(row, "paused") || json_has(row, "waiting");
    return state->active && !held ? RUNNING : WAITING;
}

int scene_unlisted(const Scene *scene)
{
    double count = 0;
    json_each_member(json_peek(scene->status, "counts"), state, tasks)
        count += states[state_named(state)].finished ? 0 : json_num(tasks, "");
    json_each_member(scene->rows, id, row)
        count -= !states[task_state(row)].finished;
    return count > 0 ? (int)MIN(count, G_MAXINT / 2) : 0;
}

typedef struct {
    jv row;
    Group group;
    Time turn;
} Rank;

static int compare_ranks(const void *one, const void *other)
{
    const Rank *a = one, *b = other;
    if (a->group != b->group)
        return (int)a->group - (int)b->group;
    return (a->turn > b->turn) - (a->turn < b->turn) ?: strcmp(task_id(a->row), task_id(b->row));
}

jv scene_in_order(const Scene *scene)
{
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(Rank));
    json_each_member(scene->rows, id, row) {
        Rank rank = {row, scene_group(scene, row), json_time(row, "created_at")};
        if (rank.group == FINISHED)
            rank.turn = -json_time(row, "updated_at");
        g_array_append_val(ranks, rank);
    }
    g_array_sort(ranks, compare_ranks);
    jv rows = jv_array();
    for (guint i = 0; i < ranks->len; i++)
        json_append(&rows, "", jv_copy(g_array_index(ranks, Rank, i).row));
    return rows;
}
