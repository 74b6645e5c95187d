/* Requests, formulas, configuration, gates, events, and the records of a log, ours or the Go
 * Overseer's. What is accepted goes on into a store, which is in memory. */
#include "fuzz.h"

#include "queue/add.h"
#include "queue/formula.h"
#include "queue/schedule.h"
#include "queue/verbs.h"
#include "task/event.h"
#include "task/gate.h"
#include "task/request.h"

#include <string.h>

static Project *project;

/* A project that has no folder has its store in memory. */
static Store *new_store()
{
    return store_open(project, STORE_READ, nullptr);
}

static guint count_tasks(Store *store)
{
    g_autoptr(GArray) places = store_find(store, "true");
    return places->len;
}

static int count_letters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += g_ascii_isalnum(*text);
    return count;
}

/* A draft is stored whole or not at all, and its tasks read back as they were given. */
static bool is_added(Store *store, jv draft)
{
    g_autoptr(GError) error = nullptr;
    guint before = count_tasks(store);
    auto_jv tasks = add_request(store, draft, &(Adding){.coming = jv_null()}, &error);
    g_assert_true(json_ok(tasks) == !error && (!error || count_tasks(store) == before));
    json_each(tasks, task) {
        auto_jv stored = store_get(store, task_id(task));
        g_assert_true(task_id_is_valid(task_id(stored)));
        g_assert_cmpstr(json_str(stored, "description"), ==, json_str(task, "description"));
    }
    return !error;
}

static jv read_request(const GString *bytes)
{
    g_autoptr(GError) error = nullptr;
    jv draft = request_from_markdown(bytes, "input.md", jv_null(), project->config, &error);
    g_assert_true(json_ok(draft) ? !error : g_str_has_prefix(error->message, "input.md:"));
    return draft;
}

static void request_keeps_its_words(const char *text, size_t length)
{
    g_autoptr(GString) bytes = g_string_new_len(text, (gssize)length);
    auto_jv draft = read_request(bytes);
    request_continues(text, text);
    if (!json_ok(draft))
        return;
    g_autofree char *asked = task_request(draft);
    g_assert_true(*json_str(draft, "title") && !json_has(draft, "id") && !json_has(draft, "state"));
    g_assert_true(strstr(text, "---") || count_letters(asked) >= count_letters(text));

    g_string_replace(bytes, "\n", strchr(text, '\r') ? "\n" : "\r\n", 0);
    auto_jv from_windows = read_request(g_string_prepend(bytes, "\xEF\xBB\xBF"));
    g_autofree char *asked_there = task_request(from_windows);
    g_assert_cmpstr(asked, ==, asked_there);

    g_autoptr(Store) store = new_store();
    json_set_str(&draft, "source", "input.md");
    guint count = is_added(store, draft) ? count_tasks(store) : 0;
    is_added(store, draft);
    g_assert_cmpuint(count_tasks(store), ==, count);
}

static void steps_follow_what_they_need(jv typed, const Origin *origin)
{
    auto_jv request =
        json_parse("{\"title\": \"It's {{x}}\", \"meta\": {\"X\": [1]}}", -1, nullptr);
    g_autoptr(GError) error = nullptr;
    auto_jv drafts = formula_apply(typed, origin, request, project->config, &error);
    auto_jv earlier = jv_array();
    g_assert_true(!error == (json_len(drafts, "") > 0));
    json_each(drafts, draft) {
        json_each(json_peek(draft, "after"), step)
            g_assert_true(json_lists(earlier, "", json_str(step, "")));
        g_assert_false(json_lists(earlier, "", json_str(draft, "step")));
        json_append(&earlier, "", jv_string(json_str(draft, "step")));
    }
}

static void config_has_every_default(jv typed, const Origin *origin)
{
    g_autoptr(GError) error = nullptr;
    auto_jv config = fields_read(settings, typed, origin, &error);
    g_assert_true(json_ok(config) == !error);
    for (const Field *field = settings; field->key && !error; field++)
        if (field->fallback && field->kind != FIELD_ANY && field->kind != FIELD_BOOL)
            g_assert_true(json_kind(config, field->key) == json_kind(project->config, field->key));
}

static void gate_holds_until_it_is_closed(jv typed)
{
    g_autoptr(GError) error = nullptr;
    auto_jv gate = gate_read(typed, project->config, &error), task = jv_object();
    g_assert_true(json_ok(gate) == !error);
    if (error)
        return;
    gate_open(&task, gate);
    g_assert_true(gate_holds(task) && (gate_due(task) || gate_needs_a_person(task)));
    gate_close(&task, "cleared", nullptr);
    g_assert_true(task_state(task) == TASK_PENDING);
}

/* Whatever a record holds, it can be described and steered, and once removed it is not offered. */
static void records_can_be_steered(Store *store)
{
    Verb *const verbs[] = {verb_gate,  verb_answer, verb_deny, verb_approve,
                           verb_clear, verb_cancel, verb_retry};
    auto_jv tasks = store_select(store, "NOT deleted LIMIT 4"), gate = jv_string("approval");
    json_each(tasks, item) {
        g_free(schedule_describe(store, item));
        for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
            g_autoptr(GError) error = nullptr;
            auto_jv task = jv_copy(item);
            g_assert_true(verbs[i](store, &task, &(Saying){"us", "a", gate}, &error) == !error);
        }
        verb_remove(store, item);
    }
    auto_jv ready = store_read_all(store, schedule_ready(store, &(Shift){.lanes = BOTH_LANES}, 9));
    json_each(ready, task)
        g_assert_true(!json_bool(task, "deleted") && !states[task_state(task)].finished);
    g_assert_true(index_check(store_index(store), nullptr));
}

static void lines_load(const char *text)
{
    g_autoptr(Store) store = nullptr;
    g_auto(GStrv) lines = g_strsplit(text, "\n", 8);
    for (char **line = lines; *line; line++) {
        auto_jv object = **line == '{' ? json_parse(*line, -1, nullptr) : jv_invalid();
        if (!json_ok(object))
            continue;
        g_autofree char *event = event_line(object);
        g_assert_true(g_utf8_validate(event, -1, nullptr) && !strpbrk(event, "\033\r\n"));

        g_autoptr(GError) error = nullptr;
        auto_jv draft = request_from_json(object, project->config, &error);
        g_assert_true(json_ok(draft) == !error);
        jv_free(request_read_changes(object, nullptr));
        store = store ?: new_store();
        if (task_id_is_valid(task_id(object)))
            store_import(store, &object);
        if (!error)
            is_added(store, draft);
    }
    if (store)
        records_can_be_steered(store);
}

void fuzz(const char *text, size_t length)
{
    if (!project) {
        g_set_prgname("request");
        project = project_open_at("/proc/no-project", nullptr);
    }
    request_keeps_its_words(text, length);
    if (!g_utf8_validate_len(text, length, nullptr))
        return;
    lines_load(text);

    g_auto(Origin) origin = {.name = "input"};
    auto_jv typed = yaml_read(text, &origin, nullptr);
    if (json_ok(typed)) {
        steps_follow_what_they_need(typed, &origin);
        config_has_every_default(typed, &origin);
        gate_holds_until_it_is_closed(typed);
    }
}
