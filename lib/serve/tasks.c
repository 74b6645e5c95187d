/* The routes that show, add and steer tasks. */
#include "serve/routes.h"

#include "base/process.h"
#include "base/schema.h"
#include "queue/add.h"
#include "queue/admission.h"
#include "queue/edit.h"
#include "task/request.h"

constexpr int DEFAULT_ROWS = 100;
constexpr int MAX_ROWS = 1000;
constexpr int MAX_STEPS = 500;
/* Prompts that wait for screening or for the host. */
constexpr int WAITING_EACH = 10;
constexpr int WAITING_IN_ALL = 200;

static jv row_for(Store *store, jv task, const Caller *caller)
{
    g_auto(View) view = privacy_row(store, task);
    return jv_copy(view_for(&view, caller));
}

bool tasks_send_row(Call *call, unsigned status, jv task, GError **error)
{
    g_autoptr(Store) store = store_open(call->server->project, STORE_READ, error);
    return store && call_send_json(call, status, row_for(store, task, &call->caller));
}

static void add_row(Store *store, jv task, void *data)
{
    Call *call = data;
    auto_jv row = row_for(store, task, &call->caller);
    g_ptr_array_add(call->items, json_dump(row));
}

/* `clause` selects and orders the tasks whose rows are sent, oldest first. */
static bool send_rows(Call *call, const char *clause, int usual, GError **error)
{
    const char *asked = call_query(call, "limit");
    gint64 limit = usual;
    if (*asked && !g_ascii_string_to_signed(asked, 10, 1, MAX_ROWS, &limit, nullptr))
        return refuse(error, MHD_HTTP_BAD_REQUEST, "the limit is from 1 to %d", MAX_ROWS);
    g_autofree char *query =
        g_strdup_printf("SELECT rowid FROM tasks WHERE %s LIMIT %d", clause, (int)limit);
    call->walk = call->walk ?: walk_new(call->server->project, query, error);
    return call->walk && walk_on(call->walk, add_row, call, error) &&
           (!walk_is_over(call->walk) || call_send_items(call, MAX_ROWS));
}

bool tasks_queue(Call *call, GError **error)
{
    return send_rows(call, "open ORDER BY rowid", MAX_ROWS, error);
}

bool tasks_list(Call *call, GError **error)
{
    char *asked = (char *)call_query(call, "state");
    g_autofree char *names =
        *asked ? state_list((char *[]){asked, nullptr}, error) : g_strdup("state");
    if (!names)
        return refuse_as(error, MHD_HTTP_BAD_REQUEST);
    g_autofree char *clause =
        g_strdup_printf("NOT deleted AND state IN (%s) ORDER BY rowid DESC", names);
    return send_rows(call, clause, DEFAULT_ROWS, error);
}

bool tasks_show(Call *call, GError **error)
{
    g_autoptr(Store) store = store_open(call->server->project, STORE_READ, error);
    if (!store)
        return false;
    g_auto(View) view = privacy_record(store, call->task);
    json_set(&view.whole, "plan", steps_plan(call->server->project, call->task));
    return call_send_json(call, MHD_HTTP_OK, jv_copy(view_for(&view, &call->caller)));
}

bool tasks_diff(Call *call, GError **error)
{
    return call_send_output(call, "text/plain; charset=utf-8",
                            ARGV("overseer", "diff", task_id(call->task)), error);
}

bool tasks_transcript(Call *call, GError **)
{
    const Project *project = call->server->project;
    if (!call->place.has_more)
        call->place = steps_near_end(project, call->task, MAX_STEPS);
    auto_jv steps = steps_read(project, call->task, &call->place, SLICE);
    json_each(steps, step)
        g_ptr_array_add(call->items, json_dump(step));
    return call->place.has_more || call_send_items(call, MAX_STEPS);
}

static jv draft_of(jv message, jv config, GError **error)
{
    if (!json_has(message, "prompt"))
        return request_from_json(message, config, error);
    if (json_has(message, "description")) {
        fail(error, "give a prompt or a description, not both");
        return jv_invalid();
    }
    g_autoptr(GString) text = g_string_new(json_str(message, "prompt"));
    auto_jv keys = jv_copy(message);
    json_del(&keys, "prompt");
    return request_from_markdown(text, "prompt", keys, config, error);
}

/* This judges the draft and not the message, so that front matter can set no more than JSON can. */
static bool check_prompt(const Server *server, jv draft, GError **error)
{
    jv schema = json_peek_member(server->schemas, "prompt.json");
    auto_jv asked = jv_copy(draft);
    json_del(&asked, "asked");
    json_each_member(asked, key, value)
        if (json_has(value, "") &&
            !json_has(json_peek_member(json_peek(schema, "properties"), key), ""))
            return refuse(error, MHD_HTTP_FORBIDDEN,
                          "only the host may set '%s'; a member may set files and depends_on", key);
    return schema_check(schema, asked, "field", error) || refuse_as(error, MHD_HTTP_BAD_REQUEST);
}

static bool check_backlog(Store *store, const Caller *caller, GError **error)
{
    auto_jv held = screening_held(store);
    int theirs = 0, all = json_len(held, "");
    json_each(held, task)
        theirs += json_is(task, "author.id", caller_id(caller));
    return (theirs < WAITING_EACH && all < WAITING_IN_ALL) ||
           refuse(error, MHD_HTTP_TOO_MANY_REQUESTS, "%d prompts are waiting for the host already",
                  theirs < WAITING_EACH ? all : theirs);
}

static void sign(jv *draft, jv person)
{
    auto_jv author = jv_object();
    for (const char *const *key = ARGV("id", "name", "email"); *key; key++)
        if (json_has(person, *key))
            json_set_str(&author, *key, json_str(person, *key));
    admission_require(draft, author);
}

bool tasks_add(Call *call, GError **error)
{
    const Project *project = call->server->project;
    bool is_member = call->caller.role == ROLE_MEMBER;
    auto_jv draft = draft_of(call->message, project->config, error);
    if (!json_ok(draft))
        return refuse_as(error, MHD_HTTP_BAD_REQUEST);
    if (is_member && !check_prompt(call->server, draft, error))
        return false;
    g_autoptr(Store) store = store_open(project, STORE_WRITE, error);
    if (!store || (is_member && !check_backlog(store, &call->caller, error)))
        return false;
    if (is_member)
        sign(&draft, call->caller.person);

    /* To be told of a duplicate is to be told what someone else has asked. */
    auto_jv tasks = add_request(store, draft, &(Adding){jv_null(), .again = is_member}, error);
    if (!json_ok(tasks))
        return refuse_as(error, MHD_HTTP_BAD_REQUEST);
    jv last = json_peek_item(tasks, json_len(tasks, "") - 1);
    bool is_new = json_is(last, "context.outcome", "added");
    return store_close(store, error) &&
           tasks_send_row(call, is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, last, error);
}

bool tasks_steer(Call *call, GError **error)
{
    const char *text = json_str(call->message, json_has(call->message, "text") ? "text" : "commit");
    bool by_member = call->caller.role != ROLE_HOST;
    /* Why a child ended is told to its parent's model, and the host has not seen this. */
    if (by_member && call->route->verb == verb_cancel && json_has(call->task, "parent_task_id"))
        text = "";
    g_autoptr(Store) store = store_open(call->server->project, STORE_WRITE, error);
    if (!store)
        return false;
    auto_jv task = store_resolve(store, task_id(call->task), error);
    if (!json_ok(task) ||
        !call->route->verb(store, &task, &(Saying){caller_name(&call->caller), .text = text},
                           error))
        return refuse_as(error, MHD_HTTP_CONFLICT);
    /* An answer steers the model as a prompt does, and the host has not seen it. */
    if (call->route->verb == verb_answer && by_member)
        json_set_bool(&task, "requires_approval", true);
    edit_store(store, &task);
    return store_close(store, error) && tasks_send_row(call, MHD_HTTP_OK, task, error);
}
