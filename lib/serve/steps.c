/* A task's transcript and plan, as the live views show them to people. */
#include "serve/steps.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t TAIL_READ = 2 * MIB;
constexpr size_t TEXT_LIMIT = 2 * KIB;
constexpr size_t PLAN_LIMIT = 8 * KIB;

typedef struct {
    StepsPlace *place;
    jv steps;
    jv common; /* the members that the next step shares with its entry's others */
} Story;

static jv clipped(const char *text, size_t limit)
{
    g_autofree char *kept = text_clip(text, strlen(text), limit);
    return jv_string(g_strchomp(kept + strspn(kept, "\n")));
}

/* Takes over `step`. An entry has more bytes than steps, so their `n` can count from its offset. */
static void add(Story *story, jv step, const char *kind, const char *text)
{
    json_add(&story->common, "n", 1);
    json_update(&step, story->common);
    json_set_str(&step, "kind", kind);
    json_set(&step, "text", clipped(text, TEXT_LIMIT));
    json_append(&story->steps, "", step);
}

static void tell(Story *story, const char *kind, const char *text)
{
    story->place->waiting = 0;
    if (text[strspn(text, " \t\r\n.")])
        add(story, jv_object(), kind, text);
}

static void take_call(Story *story, jv call)
{
    jv arguments = json_peek(call, "arguments");
    const char *const *key = ARGV("pattern", "path", "command", "question", "summary");
    while (*key && !json_has(arguments, *key))
        key++;
    g_autofree char *subject = json_to_text(json_peek(arguments, *key ?: ""));
    add(story, JV_OBJECT(jv_string("tool"), jv_string(json_str(call, "name"))), "call", subject);
    story->place->waiting++;
}

static void take_reply(Story *story, jv entry)
{
    jv message = json_peek(entry, "message");
    tell(story, "thinking", json_str(message, "reasoning_content"));
    tell(story, "thinking", json_str(message, "reasoning"));
    tell(story, "text", json_str(message, "content"));
    json_each(json_peek(entry, "calls"), call)
        take_call(story, call);
}

/* To the agent, a command that ran is a call that worked. People go by how it ended. */
static bool has_failed(jv result)
{
    const char *note = strrchr(json_str(result, "text"), '[') ?: "";
    return json_bool(result, "failed") ||
           (g_str_has_suffix(note, "]") &&
            (g_str_has_prefix(note, "[Stopped:") || (g_str_has_prefix(note, "[Exit status ") &&
                                                     !g_str_has_prefix(note, "[Exit status 0"))));
}

static void take(Story *story, jv entry)
{
    const char *type = json_str(entry, "type"), *text = json_str(entry, "text");
    if (g_str_equal(type, "reply")) {
        take_reply(story, entry);
    } else if (story->place->waiting && g_strv_contains(ARGV("result", "tell"), type)) {
        add(story, JV_OBJECT(jv_string("failed"), jv_bool(has_failed(entry))), "result", text);
        story->place->waiting--;
    } else if (g_str_equal(type, "phase")) {
        tell(story, "phase", json_str(entry, "set.phase"));
    } else if (g_str_equal(type, "tell")) {
        tell(story, "note", text);
    } else if (g_str_equal(type, "sample") || g_str_equal(type, "mission")) {
        tell(story, "text", text);
    } else if (g_str_equal(type, "restart") && story->place->offset) {
        tell(story, "note", "Starting again");
    }
}

static FILE *open_transcript(const Project *project, jv task)
{
    g_autofree char *path = project_workspace(project, task, "transcript.jsonl");
    return fopen(path, "re");
}

/* A line that we enter in its middle will not parse. Most entries hold a step or more. */
StepsPlace steps_near_end(const Project *project, jv task, guint count)
{
    g_autoptr(FILE) file = open_transcript(project, task);
    struct stat status;
    if (!file || fstat(fileno(file), &status) < 0)
        return (StepsPlace){};
    gint64 start = MAX(status.st_size - (gint64)TAIL_READ, 0);
    g_autofree char *tail = g_malloc(TAIL_READ);
    ssize_t length = pread(fileno(file), tail, TAIL_READ, start);
    const char *end = tail + MAX(length, 0);
    for (guint lines = 0; end && lines <= 2 * count; lines++)
        end = memrchr(tail, '\n', end - tail);
    return (StepsPlace){.offset = start + (end ? end + 1 - tail : 0)};
}

/* A line that is being written is left for later. */
static void take_file(Story *story, FILE *file, Time deadline)
{
    StepsPlace *place = story->place;
    g_autofree char *line = nullptr;
    size_t size = 0;
    ssize_t length;
    fseeko(file, place->offset, SEEK_SET);
    while (!place->has_more && (length = getline(&line, &size, file)) > 0 &&
           line[length - 1] == '\n') {
        auto_jv entry = json_parse(line, length, nullptr);
        json_set_num(&story->common, "n", (double)place->offset);
        json_set_str(&story->common, "time", json_str(entry, "time"));
        take(story, entry);
        place->offset += length;
        place->has_more = time_steady() >= deadline;
    }
}

jv steps_read(const Project *project, jv task, StepsPlace *place, GTimeSpan span)
{
    g_autoptr(FILE) file = open_transcript(project, task);
    Story story = {place, jv_array(), jv_object()};
    json_set_str(&story.common, "task", json_str(task, "id"));
    place->has_more = false;
    if (file)
        take_file(&story, file, time_steady() + span);
    json_clear(&story.common);
    return story.steps;
}

jv steps_plan(const Project *project, jv task)
{
    g_autofree char *path = project_workspace(project, task, "plan.md");
    g_autoptr(GString) plan = file_read(path, MIB, nullptr);
    return clipped(plan ? plan->str : "", PLAN_LIMIT);
}
