/* The toolbox: gathers the tools of every source, names them, and turns failures into text. */
#include "mcp/toolbox.h"

#include "base/file.h"
#include "base/text.h"
#include "mcp/entry.h"
#include "mcp/mirror.h"
#include "mcp/schema.h"
#include "mcp/script.h"
#include "mcp/source.h"
#include "mcp/wire.h"
#include "task/event.h"

#include <string.h>

/* No model could read more than the first, and a worker has to stay small. */
constexpr size_t LIMIT_IN_TASK = 2 * MIB;
constexpr size_t LIMIT_BY_HAND = 256 * MIB;
constexpr size_t DESCRIPTION_BYTES = 2 * KIB;

constexpr int NAME_BYTES = 64;
constexpr int SUGGESTIONS = 8;

static const char *const agent_tools[] = {"read", "search", "edit", "write", "run",
                                          "ask",  "done",   "wait", "tool",  nullptr};

struct Toolbox {
    Site site;
    char *tree;
    jv task;
    GPtrArray *sources; /* nullptr until needed */
    jv tools;           /* invalid until needed */
    jv problems;
};

Toolbox *toolbox_new(const Project *project, jv task, const char *worktree, bool writable)
{
    Toolbox *toolbox = g_new(Toolbox, 1);
    char *tree = g_strdup(worktree);
    *toolbox = (Toolbox){
        .site = {project, tree, tree && writable, tree ? LIMIT_IN_TASK : LIMIT_BY_HAND},
        .tree = tree,
        .task = jv_copy(task),
        .tools = jv_invalid(),
        .problems = jv_array(),
    };
    return toolbox;
}

void toolbox_free(Toolbox *toolbox)
{
    g_clear_pointer(&toolbox->sources, g_ptr_array_unref);
    json_clear(&toolbox->task);
    json_clear(&toolbox->tools);
    json_clear(&toolbox->problems);
    g_free(toolbox->tree);
    g_free(toolbox);
}

jv toolbox_problems(const Toolbox *toolbox)
{
    return jv_copy(toolbox->problems);
}

static char *describe_trouble(const Source *source, const char *trouble)
{
    return g_strdup_printf("%s '%s': %s", json_bool(source->entry, "script") ? "tool" : "server",
                           json_str(source->entry, "name"), trouble);
}

G_GNUC_PRINTF(3, 4)
static void note_problem(Toolbox *toolbox, const Source *source, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *trouble = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *problem = describe_trouble(source, trouble);
    if (json_lists(toolbox->problems, "", problem))
        return;
    json_append(&toolbox->problems, "", jv_string(problem));
    if (json_has(toolbox->task, "id"))
        event_log(toolbox->site.project, EVENT_WARN, toolbox->task, "mcp", "%s", problem);
}

/* Passes on the one error that is the caller's business. */
static bool is_stop(GError **cause, GError **error)
{
    bool stop = *cause && error_code(*cause) == OV_STOPPED;
    if (stop)
        g_propagate_error(error, g_steal_pointer(cause));
    return stop;
}

static GPtrArray *sources_of(Toolbox *toolbox)
{
    if (toolbox->sources)
        return toolbox->sources;
    toolbox->sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
    const Project *project = toolbox->site.project;
    auto_jv entries = jv_array_concat(entry_servers(project), script_entries(project));
    json_each(entries, entry)
        g_ptr_array_add(toolbox->sources, source_new(&toolbox->site, entry));
    return toolbox->sources;
}

static bool is_allowed(jv entry, const char *name)
{
    json_each(json_peek(entry, "tools"), pattern)
        if (g_pattern_match_simple(json_str(pattern, ""), name))
            return true;
    return !json_has(entry, "tools");
}

static jv tool_new(const Source *source, guint index, jv definition)
{
    const char *description = json_str(definition, "description");
    g_autofree char *clipped = text_clip(description, strlen(description), DESCRIPTION_BYTES);
    jv tool = jv_object();
    json_set_str(&tool, "name", json_str(definition, "name"));
    json_set_str(&tool, "server",
                 json_bool(source->entry, "script") ? "tools" : json_str(source->entry, "name"));
    json_set_str(&tool, "description", clipped);
    json_set(&tool, "input_schema", schema_clean(json_peek(definition, "inputSchema")));
    json_set_bool(&tool, "read_only", json_bool(definition, "annotations.readOnlyHint"));
    json_set(&tool, "definition", jv_copy(definition));
    json_set_num(&tool, "source", index);
    return tool;
}

static bool add_tools(Toolbox *toolbox, guint index, bool anew, jv *tools, GError **error)
{
    Source *source = toolbox->sources->pdata[index];
    g_autoptr(GError) cause = nullptr;
    auto_jv definitions = source_list(source, anew, &cause);
    if (is_stop(&cause, error))
        return false;
    if (cause)
        note_problem(toolbox, source, "%s", cause->message);

    json_each(definitions, definition) {
        const char *name = json_str(definition, "name");
        g_clear_error(&cause);
        if (!*name || !is_allowed(source->entry, name))
            continue;
        if (json_has(source->entry, "url") &&
            !mirror_check(json_peek(definition, "inputSchema"), &cause))
            note_problem(toolbox, source, "left out '%s': %s", name, cause->message);
        else
            json_append(tools, "", tool_new(source, index, definition));
    }
    json_each(json_peek(source->entry, "tools"), pattern) {
        bool matched = !json_ok(definitions);
        json_each(definitions, definition)
            matched |= g_pattern_match_simple(json_str(pattern, ""), json_str(definition, "name"));
        if (!matched)
            note_problem(toolbox, source, "it has no tool '%s'", json_str(pattern, ""));
    }
    return true;
}

static char *plain_name(const char *server, const char *name)
{
    g_autofree char *whole = server ? g_strconcat(server, "_", name, nullptr) : g_strdup(name);
    g_strcanon(whole, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    return g_strndup(whole, NAME_BYTES);
}

/* A name that is wanted twice goes to neither: each is then called SERVER_NAME. */
static jv with_unique_names(jv tools)
{
    auto_jv wanted = jv_object(), given = jv_object();
    for (const char *const *name = agent_tools; *name; name++)
        json_add(&wanted, *name, 1);
    json_each(tools, tool) {
        g_autofree char *name = plain_name(nullptr, json_str(tool, "name"));
        json_add(&wanted, name, 1);
    }

    jv named = jv_array();
    json_each(tools, item) {
        g_autofree char *bare = plain_name(nullptr, json_str(item, "name"));
        bool contested = json_int(wanted, bare) > 1;
        g_autofree char *name = plain_name(contested ? json_str(item, "server") : nullptr, bare);
        jv tool = jv_copy(item);
        json_set_str(&tool, "name", name);
        if (contested && (json_has(wanted, name) || json_has(given, name)))
            json_set_printf(&tool, "name", "%.56s_%d", name, item_index + 1);
        json_set_bool(&given, json_str(tool, "name"), true);
        json_append(&named, "", tool);
    }
    return named;
}

/* The tools of the server `only`, or with nullptr of every source. */
static jv gather(Toolbox *toolbox, const char *only, bool anew, GError **error)
{
    auto_jv tools = jv_array();
    GPtrArray *sources = sources_of(toolbox);
    for (guint i = 0; i < sources->len; i++) {
        jv entry = ((Source *)sources->pdata[i])->entry;
        bool wanted = !only || (json_bool(entry, "script") ? g_str_equal(only, "tools")
                                                           : json_is(entry, "name", only));
        if (wanted && !add_tools(toolbox, i, anew, &tools, error))
            return jv_invalid();
    }
    return with_unique_names(tools);
}

jv toolbox_list(Toolbox *toolbox, GError **error)
{
    if (!json_ok(toolbox->tools))
        toolbox->tools = gather(toolbox, nullptr, false, error);
    return jv_copy(toolbox->tools);
}

jv toolbox_refresh(Toolbox *toolbox, GError **error)
{
    json_assign(&toolbox->problems, jv_array());
    json_assign(&toolbox->tools, gather(toolbox, nullptr, true, error));
    return jv_copy(toolbox->tools);
}

static bool refuse_name(jv tools, const char *name, GError **error)
{
    auto_jv near = jv_array();
    json_each(tools, tool) {
        const char *known = json_str(tool, "name");
        if (json_len(near, "") < SUGGESTIONS &&
            (is_near_miss(name, known) || strstr(known, name) || strstr(name, known)))
            json_append(&near, "", jv_string(known));
    }
    g_autofree char *names = json_join(near, "", " or ");
    return *names ? fail(error, "no tool is called '%s' (did you mean %s?)", name, names)
                  : fail(error, "no tool is called '%s'", name);
}

/* The one tool that has this text at `path`; null if none has, or several. */
static jv sole_tool(jv tools, const char *path, const char *text)
{
    jv found = jv_null();
    int count = 0;
    json_each(tools, tool)
        if (json_is(tool, path, text) && count++ == 0)
            found = tool;
    return count == 1 ? jv_copy(found) : jv_null();
}

jv toolbox_find(Toolbox *toolbox, const char *name, GError **error)
{
    const char *dot = strchr(name, '.');
    g_autofree char *server = g_strndup(name, dot ? dot - name : 0);
    auto_jv tools = dot ? gather(toolbox, server, false, error) : jv_array();
    jv tool = sole_tool(tools, "definition.name", dot ? dot + 1 : "");
    if (json_has(tool, ""))
        return tool;
    if (!json_ok(tools) || !json_assign(&tools, toolbox_list(toolbox, error)))
        return jv_invalid();

    for (const char *const *path = ARGV("name", "definition.name"); *path; path++)
        if (json_has(tool = sole_tool(tools, *path, name), ""))
            return tool;
    refuse_name(tools, name, error);
    return jv_invalid();
}

static jv outcome_new(const char *text, bool failed)
{
    jv outcome = jv_object();
    json_set_str(&outcome, "text", text);
    json_set_bool(&outcome, "failed", failed);
    return outcome;
}

static jv outcome_of_result(Toolbox *toolbox, const Source *source, jv result)
{
    bool failed = json_bool(result, "isError");
    g_autofree char *text = wire_result_text(result);
    jv outcome = outcome_new(text, failed);
    json_set(&outcome, "result", jv_copy(result));
    g_autofree char *advice = failed ? launch_advice(&toolbox->site, source->entry, text) : nullptr;
    if (advice) {
        note_problem(toolbox, source, "%s", advice);
        g_autofree char *note = describe_trouble(source, advice);
        json_set_str(&outcome, "advice", note);
        json_set_printf(&outcome, "text", "%s\n[%s]", text, note);
    }
    return outcome;
}

static bool check_arguments(jv arguments, GError **error)
{
    if (jv_get_kind(arguments) != JV_KIND_OBJECT)
        return fail(error, "the arguments must be a JSON object");
    return !wire_has_rounded(arguments) ||
           fail(error,
                "a number of 16 digits or more would lose its last ones; pass it as a string");
}

jv toolbox_call(Toolbox *toolbox, const char *name, jv arguments, GError **error)
{
    g_autoptr(GError) cause = nullptr;
    auto_jv tool = toolbox_find(toolbox, name, &cause);
    if (json_ok(tool))
        check_arguments(arguments, &cause);
    if (cause)
        return is_stop(&cause, error) ? jv_invalid() : outcome_new(cause->message, true);

    Source *source = toolbox->sources->pdata[json_int(tool, "source")];
    auto_jv result = source_call(source, json_peek(tool, "definition"), arguments, &cause);
    if (json_ok(result))
        return outcome_of_result(toolbox, source, result);
    if (is_stop(&cause, error))
        return jv_invalid();
    note_problem(toolbox, source, "%s", cause->message);
    g_autofree char *trouble = describe_trouble(source, cause->message);
    return outcome_new(trouble, true);
}
