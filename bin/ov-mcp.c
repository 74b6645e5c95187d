/* ov-mcp: call the project's MCP servers and executable tools, or serve the queue as one. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "base/text.h"
#include "mcp/catalogue.h"
#include "mcp/service.h"
#include "mcp/toolbox.h"
#include "mcp/wire.h"

#include <string.h>
#include <unistd.h>

static gboolean wants_raw, wants_brief, wants_text;

static bool print_text(char *text, GError **error)
{
    g_autofree char *owned = text;
    g_autofree char *shown = isatty(STDOUT_FILENO) ? text_printable(owned) : nullptr;
    const char *out = shown ? shown : owned;
    return fd_write(STDOUT_FILENO, out, strlen(out), "stdout", error) &&
           (!*out || g_str_has_suffix(out, "\n") ||
            fd_write(STDOUT_FILENO, "\n", 1, "stdout", error));
}

static bool print_json(jv value, GError **error)
{
    return print_text(wire_dump(value), error);
}

/* Whether there were none. */
static bool report_problems(const Toolbox *toolbox)
{
    auto_jv problems = toolbox_problems(toolbox);
    json_each(problems, problem)
        cli_warn("%s", json_str(problem, ""));
    return json_len(problems, "") == 0;
}

static bool print_tools(jv tools, GError **error)
{
    if (wants_brief)
        return print_text(catalogue_list(tools, G_MAXSIZE), error);
    json_each(tools, item) {
        auto_jv tool = jv_copy(json_peek(item, wants_raw ? "definition" : ""));
        json_del(&tool, "definition");
        json_del(&tool, "source");
        if (!print_json(tool, error))
            return false;
    }
    return true;
}

static bool list(char **, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    if (!project)
        return false;
    g_autoptr(Toolbox) toolbox = toolbox_new(project, jv_null(), nullptr, false);
    auto_jv tools = toolbox_refresh(toolbox, error);
    return json_ok(tools) && print_tools(tools, error) && report_problems(toolbox);
}

static jv read_arguments(const char *typed, GError **error)
{
    g_autoptr(GString) bytes = g_strcmp0(typed, "-") == 0
                                   ? fd_read(STDIN_FILENO, "stdin", JSONL_LINE_LIMIT, error)
                                   : g_string_new(typed ? typed : "{}");
    g_autofree char *text = bytes ? text_decode(bytes, "the arguments", error) : nullptr;
    if (!text)
        return jv_invalid();
    g_autoptr(GError) cause = nullptr;
    auto_jv arguments = wire_parse(text, strlen(text), &cause);
    if (jv_get_kind(arguments) == JV_KIND_OBJECT)
        return jv_copy(arguments);
    fail_as(error, OV_MISUSE, "the arguments are %s", cause ? cause->message : "not a JSON object");
    return jv_invalid();
}

/* A tool that the lists on disk lack may be new. */
static bool ensure_known(Toolbox *toolbox, const char *name, GError **error)
{
    auto_jv tool = toolbox_find(toolbox, name, nullptr);
    if (json_ok(tool))
        return true;
    [[maybe_unused]] auto_jv tools = toolbox_refresh(toolbox, nullptr);
    if (json_assign(&tool, toolbox_find(toolbox, name, error)))
        return true;
    report_problems(toolbox);
    return false;
}

/* A failure that is not the tool's own has no result, and is the error. */
static bool call_once(Toolbox *toolbox, const char *name, jv arguments, GError **error)
{
    if (!ensure_known(toolbox, name, error))
        return false;
    auto_jv outcome = toolbox_call(toolbox, name, arguments, error);
    if (!json_has(outcome, "result"))
        return json_ok(outcome) && fail(error, "%s", json_str(outcome, "text"));
    if (json_has(outcome, "advice"))
        cli_warn("%s", json_str(outcome, "advice"));
    jv result = json_peek(outcome, "result");
    return (wants_text ? print_text(wire_result_text(result), error) : print_json(result, error)) &&
           !json_bool(outcome, "failed");
}

static bool call(char **args, GError **error)
{
    auto_jv arguments = read_arguments(args[1], error);
    g_autoptr(Project) project = json_ok(arguments) ? project_open(error) : nullptr;
    if (!project)
        return false;
    g_autoptr(Toolbox) toolbox = toolbox_new(project, jv_null(), nullptr, false);
    return call_once(toolbox, args[0], arguments, error);
}

static bool batch(char **, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    if (!project)
        return false;
    g_autoptr(Toolbox) toolbox = toolbox_new(project, jv_null(), nullptr, false);
    g_autoptr(JsonlReader) input = jsonl_reader_new(STDIN_FILENO, "stdin");
    auto_jv order = jv_invalid(), none = jv_object();
    bool clean = true;
    for (g_autoptr(GError) cause = nullptr; jsonl_read(input, &order, &cause);
         g_clear_error(&cause)) {
        jv arguments = json_has(order, "arguments") ? json_peek(order, "arguments") : none;
        clean &= !cause && call_once(toolbox, json_str(order, "name"), arguments, &cause);
        auto_jv excuse = cause ? wire_text_result(cause->message, true) : jv_null();
        if (cause && !print_json(excuse, error))
            return false;
    }
    return clean;
}

/* Of a line that is over the limit, only enough is kept to show that. */
static bool read_line(GString *line)
{
    g_string_truncate(line, 0);
    int c;
    while ((c = getchar_unlocked()) != EOF && c != '\n')
        if (line->len <= JSONL_LINE_LIMIT)
            g_string_append_c(line, c);
    return c != EOF || line->len;
}

static bool serve(char **, GError **error)
{
    g_auto(Service) service;
    if (!service_open(&service, error))
        return false;
    for (g_autoptr(GString) line = g_string_new(nullptr); read_line(line);) {
        if (strspn(line->str, " \t\r") == line->len)
            continue;
        auto_jv response = service_respond(&service, line->str, line->len);
        if (json_has(response, "") && !print_json(response, error))
            return false;
    }
    return true;
}

static const Command list_command = {
    .name = "list",
    .summary = "Ask each server for its tools, and print a line a tool",
    .options =
        OPTIONS(OPTION_FLAG("raw", 0, &wants_raw, "Print each tool as its server defines it"),
                OPTION_FLAG("brief", 'b', &wants_brief, "Print the catalogue that the model gets")),
    .run = list,
};

static const Command call_command = {
    .name = "call",
    .arguments = "NAME [JSON]",
    .summary = "Call a tool with an object of arguments (- for stdin), and print its result",
    .options = OPTIONS(OPTION_FLAG("text", 't', &wants_text, "Print only the text of the result")),
    .run = call,
};

static const Command batch_command = {
    .name = "batch",
    .summary = "Make each call {name, arguments} on stdin, keeping the servers between them",
    .run = batch,
};

static const Command serve_command = {
    .name = "serve",
    .summary = "Offer the queue to other agents, as an MCP server on stdin and stdout",
    .run = serve,
};

static const Command program = {
    .name = "ov-mcp",
    .summary = "Call MCP servers and executable tools, or serve the queue as one",
    .commands = COMMANDS(&list_command, &call_command, &batch_command, &serve_command),
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
