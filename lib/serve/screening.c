/* Takes members' prompts through ov-screen, one at a time and in the order that they came. */
#include "serve/screening.h"

#include "base/file.h"
#include "base/jsonl.h"
#include "base/process.h"
#include "queue/admission.h"
#include "queue/edit.h"
#include "queue/run.h"
#include "task/event.h"

#include <string.h>

constexpr int MAX_DOUBLINGS = 5;

static void back_off(Screening *screening)
{
    screening->next = time_steady() + (SECOND << screening->outages);
    screening->outages = MIN(screening->outages + 1, MAX_DOUBLINGS);
}

/* Only a record that ov-screen printed can open the gate. Anything else ends the task. */
static jv result_of(const Screening *screening)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(GString) line =
        job_check(screening->job, &error)
            ? fd_read(screening->job->out, "ov-screen", JSONL_LINE_LIMIT, &error)
            : nullptr;
    jv task = line ? json_parse(line->str, (gssize)line->len, &error) : jv_invalid();
    if (error && json_assign(&task, jv_copy(screening->prompt)))
        task_fail(&task, "the prompt could not be screened: %s", error->message);
    return task;
}

static bool store_result(Screening *screening)
{
    auto_jv task = result_of(screening);
    bool away = json_has(task, "context.away");
    if (away && !screening->outages)
        event_log(screening->project, EVENT_WARN, task, "away", "cannot be screened yet: %s",
                  json_str(task, "context.away"));
    if (away)
        json_set_str(&task, "gate.result", json_str(task, "context.away"));
    json_del(&task, "context");

    g_autoptr(Store) store = store_open(screening->project, STORE_WRITE, nullptr);
    auto_jv stored = store ? store_get(store, task_id(screening->prompt)) : jv_null();
    if (json_equal(stored, screening->prompt) && !json_equal(stored, task))
        edit_store(store, &task);
    return store && store_close(store, nullptr) && !away;
}

jv screening_held(Store *store)
{
    g_autoptr(GArray) places =
        store_find(store, "state IN ('blocked', 'review') AND open ORDER BY rowid");
    jv held = jv_array();
    for (guint i = 0; i < places->len; i++) {
        /* Thousands may wait at other gates, and to parse a record costs far more than this. */
        const char *line = store_line(store, g_array_index(places, Place, i));
        auto_jv task = strstr(line, "\"author\"") ? json_parse(line, -1, nullptr) : jv_null();
        if (admission_awaits_screening(task) || admission_awaits_host(task))
            json_append(&held, "", jv_copy(task));
    }
    return held;
}

static jv first_prompt(const Project *project)
{
    g_autoptr(Store) store = store_open(project, STORE_READ, nullptr);
    auto_jv held = store ? screening_held(store) : jv_null();
    json_each(held, task)
        if (admission_awaits_screening(task) && !json_bool(task, "paused"))
            return jv_copy(task);
    return jv_null();
}

void screening_tend(Screening *screening)
{
    if (screening->job && job_is_over(screening->job)) {
        if (store_result(screening))
            screening->outages = 0;
        else
            back_off(screening);
        screening_clear(screening);
    }
    if (screening->job || screening->idle || time_steady() < screening->next ||
        run_is_paused(screening->project))
        return;
    json_assign(&screening->prompt, first_prompt(screening->project));
    if ((screening->idle = !json_has(screening->prompt, "")))
        return;
    g_autofree char *record = json_dump(screening->prompt);
    if (!(screening->job = job_start(screening->project, ARGV("ov-screen"), record, 0, nullptr)))
        back_off(screening);
}

void screening_clear(Screening *screening)
{
    g_clear_pointer(&screening->job, job_free);
    json_clear(&screening->prompt);
}
