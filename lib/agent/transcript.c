/* The transcript: a task's conversation, as the entries of transcript.jsonl add up to it. */
#include "agent/transcript.h"

#include "base/file.h"
#include "base/time.h"
#include "model/chat.h"

#include <string.h>

constexpr int WORTH_MASKING = 200;
constexpr int WORTH_ABRIDGING = 80;

int transcript_reply(const Transcript *transcript, int back)
{
    int index = json_len(transcript->messages, "");
    while (index > 0 && back >= 0)
        back -= json_is(json_peek_item(transcript->messages, --index), "role", "assistant");
    return index;
}

static size_t output_of(const Transcript *transcript, int index)
{
    return json_int(json_peek_item(transcript->outputs, index), "");
}

jv transcript_masked(const Transcript *transcript, int end, const char *stub)
{
    jv messages = jv_array();
    json_each(transcript->messages, original) {
        jv message = jv_copy(original);
        const char *content = json_str(original, "content");
        size_t output = output_of(transcript, original_index);
        if (original_index < end && output > WORTH_MASKING)
            json_set_printf(&message, "content", "%s%s", stub, content + strnlen(content, output));
        json_append(&messages, "", message);
    }
    return messages;
}

jv transcript_unanswered(const Transcript *transcript)
{
    int first = transcript_reply(transcript, 0), count = json_len(transcript->messages, "");
    size_t output = 0;
    for (int i = first; i < count; i++)
        output += output_of(transcript, i);
    jv turn = JV_OBJECT(jv_string("messages"), jv_array(), jv_string("seen"), jv_object());
    if (!transcript->replied || output <= WORTH_MASKING || json_len(transcript->calls, ""))
        return turn;
    jv seen = jv_object();
    json_each_member(transcript->seen, path, file)
        if (!json_equal(file, json_peek_member(transcript->answered, path)))
            json_set_member(&seen, path, jv_copy(file));
    json_set(&turn, "messages", jv_array_slice(jv_copy(transcript->messages), first, count));
    json_set(&turn, "seen", seen);
    return turn;
}

static bool has_text(const Transcript *transcript, const char *text)
{
    json_each(transcript->messages, message)
        if (strstr(json_str(message, "content"), text))
            return true;
    return false;
}

char *transcript_abridge(const Transcript *transcript, const char *text, const char *stub)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        int first = (int)strcspn(*paragraph, "\n");
        if (strlen(*paragraph + first) < WORTH_ABRIDGING || !has_text(transcript, *paragraph))
            continue;
        g_autofree char *whole = *paragraph;
        *paragraph = g_strdup_printf("%.*s\n%s", first, whole, stub);
    }
    return g_strjoinv("\n\n", paragraphs);
}

static void add_message(Transcript *transcript, jv message, bool is_output)
{
    size_t output = is_output ? strlen(json_str(message, "content")) : 0;
    json_append(&transcript->messages, "", jv_copy(message));
    json_append(&transcript->outputs, "", jv_number((double)output));
}

static void take_begin(Transcript *transcript, jv entry)
{
    jv *lists[] = {&transcript->messages, &transcript->outputs, &transcript->calls,
                   &transcript->marks,    &transcript->tried,   &transcript->tools};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        json_assign(lists[i], jv_array());
    json_assign(&transcript->seen, jv_object());
    json_assign(&transcript->answered, jv_object());
    json_assign(&transcript->shown_in, jv_object());
    transcript->novel = transcript->barren = 0;
    transcript->replied = false;
    jv messages = json_peek(entry, "messages");
    json_each(messages, message)
        add_message(transcript, message, json_is(message, "role", "tool"));
}

static void take_restart(Transcript *transcript, jv entry)
{
    take_begin(transcript, entry);
    json_assign(&transcript->known, jv_object());
}

static void take_reply(Transcript *transcript, jv entry)
{
    transcript->barren++;
    if (!json_has(entry, "message"))
        return;
    add_message(transcript, json_peek(entry, "message"), false);
    transcript->replied = true;
    json_assign(&transcript->calls, jv_array());
    json_each(json_peek(entry, "calls"), call)
        json_append(&transcript->calls, "", jv_copy(call));
    json_assign(&transcript->answered, jv_copy(transcript->seen));
}

/* The text is the result of the first call that lacks one. With no such call it joins the last
 * message, because some templates refuse a user's turn there, and others render the history anew.
 */
static void take_text(Transcript *transcript, jv entry)
{
    const char *text = json_str(entry, "text");
    int count = json_len(transcript->messages, ""), waiting = json_len(transcript->calls, "");
    jv last = json_peek_item(transcript->messages, count - 1);
    auto_jv message = chat_message(waiting ? "tool" : "user", text);
    if (waiting) {
        json_set_str(&message, "tool_call_id",
                     json_str(json_peek_item(transcript->calls, 0), "id"));
        transcript->calls = jv_array_slice(transcript->calls, 1, waiting);
    }
    if (waiting || !count || json_is(last, "role", "assistant")) {
        add_message(transcript, message, json_is(entry, "type", "result"));
        return;
    }
    jv longer = jv_copy(last);
    json_set_printf(&longer, "content", "%s\n\n%s", json_str(last, "content"), text);
    transcript->messages = jv_array_set(transcript->messages, count - 1, longer);
}

static void take_result(Transcript *transcript, jv entry)
{
    int index = json_len(transcript->messages, "");
    take_text(transcript, entry);
    json_each_member(json_peek(entry, "seen"), path, file)
        if (output_of(transcript, index) > WORTH_MASKING)
            json_set_member(&transcript->shown_in, path, jv_number(index));
    if (json_has(entry, "tried"))
        json_append(&transcript->tried, "", jv_string(json_str(entry, "tried")));
    const char *mark = json_str(entry, "mark");
    if (!json_bool(entry, "failed") && !json_has(json_peek_member(transcript->known, mark), "")) {
        json_set_member(&transcript->known, mark, jv_true());
        transcript->novel++;
        transcript->barren = 0;
    }
}

static void take_phase(Transcript *transcript, jv entry)
{
    take_text(transcript, entry);
    json_assign(&transcript->marks, jv_array());
    transcript->barren = 0;
}

static void take_mask(Transcript *transcript, jv entry)
{
    int end = (int)CLAMP(json_int(entry, "before"), 0, json_len(transcript->outputs, ""));
    json_assign(&transcript->messages, transcript_masked(transcript, end, json_str(entry, "text")));
    for (int i = 0; i < end; i++)
        transcript->outputs = jv_array_set(transcript->outputs, i, jv_number(0));
    /* The model still knows of such a file, but no longer well enough to write it out anew. */
    json_each_member(transcript->shown_in, path, index) {
        jv file = jv_copy(json_peek_member(transcript->seen, path));
        if (json_int(index, "") < end)
            json_del(&file, "digest");
        json_set_member(&transcript->seen, path, file);
    }
}

static const struct {
    const char *type;
    void (*take)(Transcript *transcript, jv entry);
} entries[] = {
    {"restart", take_restart}, {"begin", take_begin}, {"phase", take_phase}, {"reply", take_reply},
    {"result", take_result},   {"tell", take_text},   {"mask", take_mask},
};

void transcript_take(Transcript *transcript, jv entry)
{
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        if (json_is(entry, "type", entries[i].type))
            entries[i].take(transcript, entry);
    json_update(&transcript->standing, json_peek(entry, "set"));
    json_update(&transcript->seen, json_peek(entry, "seen"));
    if (json_has(entry, "tools"))
        json_assign(&transcript->tools, jv_copy(json_peek(entry, "tools")));
    if (json_has(entry, "mark"))
        json_append(&transcript->marks, "", jv_string(json_str(entry, "mark")));
    if (json_has(entry, "changes"))
        json_assign(&transcript->latest, jv_copy(entry));
    transcript->length++;
}

Transcript transcript_empty()
{
    Transcript transcript = {.standing = jv_object()};
    take_restart(&transcript, jv_null());
    return transcript;
}

bool transcript_load(Transcript *transcript, const Project *project, jv task, GError **error)
{
    *transcript = transcript_empty();
    transcript->path = project_workspace(project, task, "transcript.jsonl");
    if (!file_exists(transcript->path))
        return true;
    g_autoptr(FILE) file = fopen(transcript->path, "re");
    if (!file)
        return fail_errno(error, "cannot open '%s'", transcript->path);
    g_autofree char *line = nullptr;
    size_t size = 0;
    bool torn = false;
    for (ssize_t length; (length = getline(&line, &size, file)) > 0;) {
        auto_jv entry = json_parse(line, length, nullptr);
        torn = line[length - 1] != '\n';
        if (json_has(entry, "type"))
            transcript_take(transcript, entry);
    }
    return !torn || file_append(transcript->path, "\n", error);
}

void transcript_clear(Transcript *transcript)
{
    jv parts[] = {transcript->standing, transcript->latest, transcript->known,
                  transcript->messages, transcript->tools,  transcript->outputs,
                  transcript->calls,    transcript->marks,  transcript->seen,
                  transcript->answered, transcript->tried,  transcript->shown_in};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        json_clear(&parts[i]);
    g_free(transcript->path);
    *transcript = (Transcript){};
}

bool transcript_append(Transcript *transcript, const char *type, jv members, GError **error)
{
    auto_jv entry = JV_OBJECT(jv_string("type"), jv_string(type));
    json_set_time(&entry, "time", time_now());
    json_update(&entry, members);
    g_autofree char *json = json_dump(entry), *line = g_strconcat(json, "\n", nullptr);
    if (!file_append(transcript->path, line, error))
        return false;
    transcript_take(transcript, entry);
    return true;
}
