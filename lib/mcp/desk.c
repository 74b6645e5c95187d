/* What other agents may do with the queue: add a task and look at tasks, and no more. */
#include "mcp/desk.h"

#include "base/file.h"
#include "base/process.h"
#include "base/schema.h"
#include "base/text.h"
#include "mcp/wire.h"
#include "queue/store.h"
#include "queue/sync.h"

constexpr size_t DIFF_LIMIT = MIB;

constexpr int DEFAULT_ROWS = 50;
constexpr int NAME_COLUMNS = 64;

/* What one of our programs prints. */
static char *run(const char *const *argv, const char *input, size_t limit, GError **error)
{
    g_auto(GStrv) words = g_strdupv((char **)argv);
    g_free(words[0]);
    words[0] = path_of_program(argv[0]);
    Process process = {.argv = (const char *const *)words, .input = input, .output_limit = limit};
    g_auto(Outcome) outcome = {};
    if (!process_run(&process, &outcome, error))
        return nullptr;
    if (outcome.status == 0)
        return g_utf8_make_valid(outcome.out->str, outcome.out->len);
    fail(error, "%s", g_strstrip(outcome.err->str));
    return nullptr;
}

static jv brief(const char *line)
{
    auto_jv task = json_parse(line, -1, nullptr);
    jv row = jv_object();
    json_copy_members(&row, task, ARGV("id", "title", "state", "priority", "error", "commit"));
    return row;
}

static jv add(jv arguments, const char *client, GError **error)
{
    auto_jv request = jv_copy(arguments);
    g_autofree char *name = text_line(client, NAME_COLUMNS);
    json_set_printf(&request, "submitted_by", "mcp:%s", name);
    g_autofree char *line = json_dump(request);
    g_autofree char *record = run(ARGV("ov-queue", "add"), line, 0, error);
    return record ? brief(record) : jv_invalid();
}

static jv list(jv arguments, const char *, GError **error)
{
    g_autoptr(Project) project = sync_open_project(error);
    g_autoptr(Store) store = project ? store_open(project, STORE_READ, error) : nullptr;
    if (!store)
        return jv_invalid();
    const char *state = json_str(arguments, "state");
    gint64 wanted = json_has(arguments, "limit") ? json_int(arguments, "limit") : DEFAULT_ROWS;
    g_autoptr(GArray) places =
        *state ? store_find(store, "state = %Q AND NOT deleted ORDER BY rowid", state)
               : store_find(store, "NOT deleted ORDER BY rowid");
    if (!store_close(store, error))
        return jv_invalid();
    jv page = JV_OBJECT(jv_string("total"), jv_number(places->len), jv_string("tasks"), jv_array());
    for (gint64 i = MAX(places->len - wanted, 0); i < places->len; i++)
        json_append(&page, "tasks", brief(store_line(store, g_array_index(places, Place, i))));
    return page;
}

static jv show(jv arguments, const char *, GError **error)
{
    g_autofree char *record =
        run(ARGV("ov-queue", "show", "--", json_str(arguments, "id")), nullptr, 0, error);
    jv task = record ? json_parse(record, -1, error) : jv_invalid();
    json_del(&task, "claim"); /* its token is the right to store the task */
    json_del(&task, "context");
    return task;
}

static jv diff(jv arguments, const char *, GError **error)
{
    g_autofree char *patch =
        run(ARGV("overseer", "diff", "--", json_str(arguments, "id")), nullptr, DIFF_LIMIT, error);
    return patch ? jv_string(patch) : jv_invalid();
}

static const struct {
    const char *name;
    jv (*call)(jv arguments, const char *client, GError **error);
} verbs[] = {{"add", add}, {"list", list}, {"show", show}, {"diff", diff}};

jv desk_call(jv definition, jv arguments, const char *client)
{
    g_autoptr(GError) error = nullptr;
    auto_jv answer = jv_invalid();
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (json_is(definition, "name", verbs[i].name) &&
            schema_check(json_peek(definition, "inputSchema"), arguments, "argument", &error))
            answer = verbs[i].call(arguments, client, &error);
    if (!json_ok(answer))
        return wire_text_result(error ? error->message : "there is no such tool", true);

    g_autofree char *text = json_to_text(answer);
    jv result = wire_text_result(text, false);
    if (jv_get_kind(answer) == JV_KIND_OBJECT)
        json_set(&result, "structuredContent", jv_copy(answer));
    return result;
}
