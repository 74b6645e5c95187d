/* ov-trace: turn events into OpenTelemetry spans, and print or send them. */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "task/event.h"
#include "trace/collector.h"
#include "trace/span.h"

#include <unistd.h>

constexpr Time KEPT_OPEN = 90 * DAY;
constexpr int BATCH = 512;
constexpr int BATCH_WITH_CONTENT = 32;

static gboolean print, content, unless_queued;
static const char *endpoint;

typedef struct {
    const Project *project;
    EventTail *tail; /* or, for a file, the reader */
    JsonlReader *reader;
    jv open, spans;
    bool clean;
} Export;

/* A collector that is tried with --endpoint has its own place, and takes no span from the other. */
static char *state_path(const Project *project, const char *suffix)
{
    bool is_usual = json_is(project->config, "trace.endpoint", endpoint);
    g_autofree char *mark =
        is_usual ? g_strdup("") : g_strdup_printf("-%08x", g_str_hash(endpoint));
    return g_strdup_printf("%s/cursors/trace%s%s", project->logs, mark, suffix);
}

static bool complain(Export *export, GError **fault)
{
    if (*fault)
        cli_warn("%s", (*fault)->message);
    export->clean &= !*fault;
    g_clear_error(fault);
    return true;
}

static bool next_event(Export *export, jv *event)
{
    GError *fault = nullptr;
    if (export->tail)
        return event_tail_next(export->tail, event);
    return jsonl_read(export->reader, event, &fault) && complain(export, &fault);
}

/* The cursor and the open spans are one file, so that they always agree. */
static bool save_place(Export *export, GError **error)
{
    g_autofree char *path = state_path(export->project, ".json");
    g_autofree char *cursor = event_tail_cursor(export->tail);
    auto_jv state =
        JV_OBJECT(jv_string("cursor"), jv_string(cursor), jv_string("open"), jv_copy(export->open));
    g_autofree char *text = json_dump(state);
    return file_write(path, text, -1, error);
}

static void load_place(Export *export)
{
    g_autofree char *path = state_path(export->project, ".json");
    g_autoptr(GString) text = file_read(path, 256 * MIB, nullptr);
    auto_jv state = text ? json_parse(text->str, -1, nullptr) : jv_null();
    json_assign(&export->open, spans_open_since(json_peek(state, "open"), time_now() - KEPT_OPEN));
    export->tail = event_tail_resume(export->project, json_str(state, "cursor"));
}

static bool flush(Export *export, GError **error)
{
    if (!json_len(export->spans, ""))
        return true;
    auto_jv spans = spans_detail(export->project, export->spans, content);
    auto_jv request = spans_to_otlp(export->project, spans, content);
    json_assign(&export->spans, jv_array());
    GError *refusal = nullptr;
    if (print)
        return jsonl_print(request, error);
    return collector_send(endpoint, request, &refusal, error) && complain(export, &refusal) &&
           (!export->tail || save_place(export, error));
}

static bool convert(Export *export, GError **error)
{
    for (auto_jv event = jv_null(); next_event(export, &event);) {
        spans_take(&export->open, event, &export->spans);
        if (json_len(export->spans, "") >= (content ? BATCH_WITH_CONTENT : BATCH) &&
            !flush(export, error))
            return false;
    }
    return flush(export, error) && export->clean;
}

static bool convert_file(Export *export, const char *name, GError **error)
{
    bool piped = g_str_equal(name, "-");
    auto_fd file = piped ? dup(STDIN_FILENO) : file_open(name, O_RDONLY, error);
    g_autoptr(JsonlReader) reader = export->reader = jsonl_reader_new(file, piped ? "stdin" : name);
    return file >= 0 && convert(export, error);
}

/* One sends, and one more may wait to: that one will see all that a third would. */
static bool send_news(Export *export, GError **error)
{
    g_autofree char *turn_path = state_path(export->project, ".lock");
    g_autofree char *queue_path = state_path(export->project, ".next");
    auto_fd queue = unless_queued ? file_lock(queue_path, LOCK_EX | LOCK_NB, nullptr) : -1;
    if (unless_queued && queue < 0)
        return true;
    auto_fd turn =
        project_prepare(export->project, error) ? file_lock(turn_path, LOCK_EX, error) : -1;
    if (turn < 0)
        return false;
    fd_close(&queue);
    load_place(export);
    return convert(export, error);
}

static bool run(char **args, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    if (!project)
        return false;
    endpoint = endpoint ?: json_str(project->config, "trace.endpoint");
    content |= json_bool(project->config, "trace.content");
    print |= !*endpoint;
    Export export = {project, .open = jv_object(), .spans = jv_array(), .clean = true};
    if (print && !*args)
        export.tail = event_tail_new(project, true);
    bool done = *args   ? convert_file(&export, *args, error)
                : print ? convert(&export, error)
                        : send_news(&export, error);
    g_clear_pointer(&export.tail, event_tail_free);
    json_clear(&export.open);
    json_clear(&export.spans);
    return done;
}

int main(int, char **argv)
{
    const Command program = {
        .name = "ov-trace",
        .arguments = "[FILE]",
        .summary = "Turn events into OpenTelemetry spans: send the new ones, or print them all",
        .options =
            OPTIONS(OPTION_TEXT("endpoint", 0, "URL", &endpoint,
                                "The collector, in place of trace.endpoint"),
                    OPTION_FLAG("print", 0, &print, "Print, even if there is a collector"),
                    OPTION_FLAG("content", 0, &content, "Include titles, messages and tool output"),
                    OPTION_FLAG("unless-queued", 0, &unless_queued,
                                "Exit at once if another ov-trace is already waiting to send")),
        .run = run,
    };
    return cli_main(&program, argv);
}
