/* ov-queue add and intake: requests in, tasks out. */
#include "commands.h"

#include "base/jsonl.h"
#include "queue/add.h"
#include "queue/intake.h"
#include "task/request.h"

#include <unistd.h>

/* How many lines of a stream share one transaction, at most. */
constexpr int BATCH = 1000;

static gboolean again;

static bool print_tasks(jv tasks, GError **error)
{
    json_each(tasks, task) {
        if (json_is(task, "context.outcome", "duplicate"))
            cli_warn("%s already asks that, and is %s", task_id(task), json_str(task, "state"));
        if (!print_stored(task, error))
            return false;
    }
    return true;
}

static const char *name_of(jv draft)
{
    return json_str(draft, json_has(draft, "source") ? "source" : "id");
}

/* Each draft says where it came from in its context. One that is refused clears `clean`. */
static bool add_all(jv drafts, bool *clean, GError **error)
{
    g_autoptr(Store) store = open_store(STORE_WRITE, error);
    auto_jv coming = jv_object(), added = jv_array();
    if (!store)
        return false;
    json_each(drafts, draft)
        add_expect(&coming, name_of(draft), true);
    json_each(drafts, draft) {
        GError *cause = nullptr;
        auto_jv tasks = add_request(store, draft, &(Adding){coming, again}, &cause);
        if (cause)
            *clean = fail_within(&cause, "%s", json_str(draft, "context")) || complain(&cause);
        json_each(tasks, task)
            json_append(&added, "", jv_copy(task));
        add_expect(&coming, name_of(draft), false);
    }
    return store_close(store, error) && print_tasks(added, error);
}

static bool add_files(char **paths, GError **error)
{
    auto_jv drafts = jv_array();
    bool clean = true;
    for (char **path = paths; *path; path++) {
        GError *cause = nullptr;
        jv draft = add_read_file(project, *path, jv_null(), nullptr, &cause);
        if (cause) {
            clean = complain(&cause);
            continue;
        }
        json_set_str(&draft, "context", *path);
        json_append(&drafts, "", draft);
    }
    return add_all(drafts, &clean, error) && clean;
}

static bool add_lines(GError **error)
{
    g_autoptr(JsonlReader) input = jsonl_reader_new(STDIN_FILENO, "stdin");
    auto_jv object = jv_invalid(), drafts = jv_array();
    bool clean = true;
    for (GError *cause = nullptr; jsonl_read(input, &object, &cause);) {
        auto_jv draft = cause ? jv_invalid() : request_from_json(object, project->config, &cause);
        if (json_ok(draft)) {
            json_set_printf(&draft, "context", "stdin:%d", jsonl_line(input));
            json_append(&drafts, "", jv_copy(draft));
        } else {
            if (json_ok(object))
                fail_within(&cause, "stdin:%d", jsonl_line(input));
            clean = complain(&cause);
        }
        if (json_len(drafts, "") >= BATCH || !jsonl_ready(input)) {
            if (!add_all(drafts, &clean, error))
                return false;
            json_assign(&drafts, jv_array());
        }
    }
    return (!json_len(drafts, "") || add_all(drafts, &clean, error)) && clean;
}

static bool add(char **args, GError **error)
{
    return open_project(error) && (*args ? add_files(args, error) : add_lines(error));
}

const Command add_command = {
    .name = "add",
    .arguments = "[FILE...]",
    .summary = "Make tasks of request files, or of JSONL on stdin, and print them",
    .options = OPTIONS(OPTION_FLAG("again", 0, &again, "Add even what has been asked before")),
    .run = add,
};

jv take_in(GError **error)
{
    auto_jv result = open_project(error) ? intake_run(project, error) : jv_invalid();
    jv refused = json_peek(result, "refused");
    json_each(refused, file)
        cli_warn("%s", json_str(file, "why"));
    return jv_copy(result);
}

static bool intake(char **, GError **error)
{
    auto_jv result = take_in(error);
    return json_ok(result) && print_tasks(json_peek(result, "tasks"), error);
}

const Command intake_command = {
    .name = "intake",
    .summary = "Make tasks of the files in the drop folder, and print them",
    .run = intake,
};
