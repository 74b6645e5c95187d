/* Splitting: the planner's choice to hand a complex request to subtasks. */
#include "agent/subtasks.h"

#include "agent/parts.h"
#include "agent/prompt.h"
#include "model/roster.h"
#include "task/event.h"
#include "task/subtask.h"

/* Neither `test` nor `files`: those judge the whole. */
static const char *const inherited[] = {"model", "tier", "submitted_by", nullptr};

bool subtasks_are_offered(const Pass *pass)
{
    jv task = *pass->task;
    if (!pass_is_planning(pass) || task_is_subtask(task))
        return false;
    if (split_status(task) != SPLIT_NONE)
        return true;
    return json_has(task, "split")
               ? json_bool(task, "split")
               : request_complexity(task) >= pass_setting(pass, "subtasks.split_from");
}

void subtasks_offer(const Pass *pass, char **text)
{
    if (!subtasks_are_offered(pass))
        return;
    auto_jv values = jv_object();
    json_set_str(&values, "evaluation", json_str(*pass->task, "subtasks.evaluation"));
    json_set_num(&values, "most", (double)pass_setting(pass, "subtasks.max_count"));
    g_autofree char *opening = *text, *offer = prompt_fill(pass->prompts, "split.md", values);
    *text = g_strconcat(opening, "\n\n", offer, nullptr);
}

static jv new_child(const Project *project, jv task, int index, const char *title,
                    const char *description)
{
    g_autofree char *purpose =
        g_strdup_printf("subtask-%d-%d", (int)json_int(task, "round"), index);
    return task_new_child(task, purpose, title, description, project->config);
}

bool subtasks_take(Pass *pass, const char *plan, GError **error)
{
    auto_jv read = subtasks_are_offered(pass) ? parts_read(plan, error) : jv_null();
    int count = json_len(read, "parts"), most = (int)pass_setting(pass, "subtasks.max_count");
    if (count < 2) /* one is the task itself, whose conversation is in the server's cache */
        return json_ok(read);
    if (count > most)
        return fail(error, "that is %d subtasks, and %d is the most: join some", count, most);

    jv *task = pass->task;
    json_del(task, "subtasks.parts");
    json_each(json_peek(read, "parts"), item) {
        auto_jv child = new_child(pass->project, *task, item_index, "", "");
        jv part = jv_copy(item);
        json_set_str(&part, "id", task_id(child));
        json_append(task, "subtasks.parts", part);
    }
    json_set_str(task, "subtasks.plan", json_str(read, "preface"));
    split_set_status(task, SPLIT_RUNNING);
    return true;
}

/* What subtask.md says of the whole, to every subtask alike. */
static jv describe_whole(jv task)
{
    g_autoptr(GString) parts = g_string_new(nullptr);
    json_each(json_peek(task, "subtasks.parts"), part)
        g_string_append_printf(parts, "%d. %s\n", part_index + 1, json_str(part, "title"));
    g_autofree char *request = task_request(task), *scope = json_join(task, "files", ", ");
    jv values = jv_object();
    json_set_str(&values, "parts", parts->str);
    json_set_str(&values, "plan", json_str(task, "subtasks.plan"));
    json_set_str(&values, "request", request);
    json_set_str(&values, "scope", scope);
    json_set_str(&values, "test", json_str(task, "test"));
    return values;
}

static jv new_subtask(const Project *project, jv task, int index, const char *description)
{
    jv parts = json_peek(task, "subtasks.parts"), part = json_peek_item(parts, index);
    jv child = new_child(project, task, index, json_str(part, "title"), description);
    for (const char *const *key = inherited; *key; key++)
        if (json_has(task, *key))
            json_set(&child, *key, jv_copy(json_peek(task, *key)));
    if (json_has(part, "files"))
        json_set(&child, "files", jv_copy(json_peek(part, "files")));
    json_each(json_peek(part, "after"), earlier)
        json_append(&child, "dependencies",
                    jv_string(task_id(json_peek_item(parts, (int)json_int(earlier, "")))));
    json_set_str(&child, "subtask.of", task_id(task));
    json_set_str(&child, "subtask.branch", json_str(task, "branch"));
    return child;
}

bool subtasks_bear(const Project *project, jv task, jv *born, GError **error)
{
    if (!split_is_waiting(task))
        return true;
    auto_jv prompts = prompts_load(project, error), values = describe_whole(task);
    if (!json_ok(prompts))
        return false;
    jv parts = json_peek(task, "subtasks.parts");
    g_autofree char *message = g_strdup_printf("split into %d subtasks", json_len(parts, ""));
    auto_jv event = event_new(EVENT_INFO, task, "split", message);
    json_set_num(&event, "round", json_num(task, "subtasks.refusals") + 1);
    json_each(parts, part) {
        json_set_str(&values, "text", json_str(part, "text"));
        json_set_num(&values, "number", part_index + 1);
        g_autofree char *description = prompt_fill(prompts, "subtask.md", values);
        json_append(born, "", new_subtask(project, task, part_index, description));
        json_append(&event, "subtasks", jv_string(task_id(part)));
    }
    event_write(project, event);
    return true;
}
