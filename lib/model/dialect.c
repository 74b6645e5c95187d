/* The ways in which models write calls as text: a row and a small function each.
 * A server may have removed special tokens, so only what opens a call is required. */
#include "model/dialect.h"

#include "model/call.h"
#include "model/literal.h"
#include "model/tagged.h"

#include <string.h>

#define DEEPSEEK(name) "<｜tool▁" name "｜>"
#define DSML "｜DSML｜"

/* What follows a call that cannot be read is not safe to search for more: it may be a value. */
static bool give_up(Scan *scan, const char *name)
{
    scan->at += strlen(scan->at);
    if (!scan->cut)
        json_append(
            &scan->drafts, "",
            JV_OBJECT(jv_string("name"), jv_string(name), jv_string("text"), jv_string("?")));
    return true;
}

/* Adds a call of `name`, whose arguments are the object at `scan->at`. */
static bool read_arguments(Scan *scan, const char *name, const char *id)
{
    bool fenced = skip_word(&scan->at, "```json");
    skip_space(&scan->at);
    const char *start = scan->at;
    auto_jv arguments = literal_read(&scan->at, nullptr);
    if (jv_get_kind(arguments) != JV_KIND_OBJECT)
        return give_up(scan, name);
    jv draft = jv_object();
    json_set_str(&draft, "name", name);
    json_set_str(&draft, "id", id ? id : "");
    json_set(&draft, "text", jv_string_sized(start, scan->at - start));
    json_append(&scan->drafts, "", draft);
    if (fenced)
        skip_word(&scan->at, "```");
    return true;
}

static bool read_named(Scan *scan)
{
    g_autofree char *name = take_name(&scan->at);
    return name && *scan->at && strchr("({", *scan->at) && read_arguments(scan, name, nullptr);
}

/* {"name": ..., "arguments": ...}, or OpenAI's form with that under "function". Null for a tool's
 * definition, which has the same shape, and which models echo from their prompt. */
static jv read_envelope(const char **at)
{
    auto_jv sources = jv_object(), envelope = literal_read(at, &sources);
    if (json_kind(envelope, "function") == JV_KIND_OBJECT)
        return read_envelope(&(const char *){json_str(sources, "function")});
    const char *name = json_str(envelope, json_has(envelope, "name") ? "name" : "tool");
    if (!*name)
        return jv_invalid();
    if (json_is(envelope, "parameters.type", "object") &&
        json_has(envelope, "parameters.properties"))
        return jv_null();

    jv draft = jv_object();
    json_set_str(&draft, "name", name);
    json_set_str(&draft, "id", json_str(envelope, "id"));
    static const char *const keys[] = {"input", "args", "parameters", "arguments"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (json_has(sources, keys[i]))
            json_set_str(&draft, "text", json_str(sources, keys[i]));
    return draft;
}

/* One call or a list of them, each an envelope or in Python's form, perhaps in a fence. */
static bool read_list(Scan *scan)
{
    bool fenced = skip_word(&scan->at, "```");
    if (fenced)
        g_free(take_name(&scan->at));
    bool listed = skip_word(&scan->at, "[");
    for (;;) {
        skip_space(&scan->at);
        if (*scan->at == '{') {
            jv draft = read_envelope(&scan->at);
            if (!json_ok(draft))
                return false;
            if (json_has(draft, ""))
                json_append(&scan->drafts, "", draft);
        } else if (!listed || !read_named(scan)) {
            return false;
        }
        skip_word(&scan->at, listed ? "," : ";");
        if (listed ? skip_word(&scan->at, "]") : !skip_word(&(const char *){scan->at}, "{"))
            return !fenced || skip_word(&scan->at, "```") || (!scan->cut && !*scan->at);
    }
}

static bool read_json(Scan *scan)
{
    skip_space(&scan->at);
    const char *start = scan->at;
    if (!*start || !strchr("{[`", *start))
        return false;
    if (read_list(scan))
        return true;
    /* The model can be told what went wrong, if the name at least is there. */
    const char *at = strstr(start, "\"name\"");
    g_autofree char *name =
        at && skip_word(&at, "\"name\"") && skip_word(&at, ":") && skip_word(&at, "\"")
            ? take_name(&at)
            : nullptr;
    return (name || scan->cut) && give_up(scan, name);
}

static bool read_tagged(Scan *scan, const Tags *tags, const char *name)
{
    jv values = tagged_read(scan, tags, name);
    if (!json_ok(values))
        return give_up(scan, name);
    json_append(&scan->drafts, "",
                JV_OBJECT(jv_string("name"), jv_string(name), jv_string("values"), values));
    return true;
}

/* Qwen3-Coder's tags, or Llama's JSON behind the same opener. */
static bool read_function(Scan *scan)
{
    static const Tags tags = {
        "<function=", "</function>", "<parameter=", ">", "</parameter>", true};
    g_autofree char *name = take_name(&scan->at);
    if (!name || !skip_word(&scan->at, ">"))
        return false;
    return skip_word(&(const char *){scan->at}, "{") ? read_arguments(scan, name, nullptr)
                                                     : read_tagged(scan, &tags, name);
}

static bool read_glm(Scan *scan)
{
    static const Tags tags = {"<tool_call>", "</tool_call>", "<arg_key>",
                              "<arg_value>", "</arg_value>", false};
    g_autofree char *name = take_name(&scan->at);
    const char *next = scan->at;
    return name && (skip_word(&next, tags.key_open) || skip_word(&next, tags.call_close)) &&
           read_tagged(scan, &tags, name);
}

static bool read_tool_call(Scan *scan)
{
    return read_json(scan) || read_glm(scan);
}

#define INVOKE_TAGS(prefix)                                                                        \
    {"<" prefix "invoke name=\"",    "</" prefix "invoke>",                                        \
     "<" prefix "parameter name=\"", ">",                                                          \
     "</" prefix "parameter>",       false}

static bool read_invoke(Scan *scan, const Tags *tags)
{
    g_autofree char *name = take_name(&scan->at);
    return name && skip_word(&scan->at, "\">") && read_tagged(scan, tags, name);
}

static bool read_minimax(Scan *scan)
{
    return read_invoke(scan, &(Tags)INVOKE_TAGS(""));
}

static bool read_dsml(Scan *scan)
{
    return read_invoke(scan, &(Tags)INVOKE_TAGS(DSML));
}

static bool read_mistral(Scan *scan)
{
    if (read_json(scan))
        return true;
    g_autofree char *name = take_name(&scan->at);
    g_autofree char *id = skip_word(&scan->at, "[CALL_ID]") ? take_name(&scan->at) : nullptr;
    return name && (skip_word(&scan->at, "[ARGS]") || *scan->at == '{') &&
           read_arguments(scan, name, id);
}

static bool read_deepseek(Scan *scan)
{
    skip_word(&scan->at, "function" DEEPSEEK("sep"));
    g_autofree char *name = take_name(&scan->at);
    skip_word(&scan->at, DEEPSEEK("sep"));
    return name && read_arguments(scan, name, nullptr);
}

/* Kimi's template reads the name out of the id, "functions.NAME:N". */
static bool read_kimi(Scan *scan)
{
    skip_space(&scan->at);
    g_autofree char *id = g_strndup(scan->at, strcspn(scan->at, "<{ \n"));
    scan->at += strlen(id);
    skip_word(&scan->at, "<|tool_call_argument_begin|>");
    return *id && read_arguments(scan, id, id);
}

static bool read_harmony(Scan *scan)
{
    g_autofree char *name = take_name(&scan->at);
    scan->at += strcspn(scan->at, "{\n");
    return name && *scan->at == '{' && read_arguments(scan, name, nullptr);
}

static const struct {
    const char *opener;
    bool (*read)(Scan *scan);
} dialects[] = {
    {"<tool_call>", read_tool_call},
    {"<function=", read_function},
    {"<invoke name=\"", read_minimax},
    {"<" DSML "invoke name=\"", read_dsml},
    {"[TOOL_CALLS]", read_mistral},
    {DEEPSEEK("call▁begin"), read_deepseek},
    {"<|tool_call_begin|>", read_kimi},
    {"<|tool_call>call:", read_named}, /* Gemma */
    {"<|channel|>commentary to=functions.", read_harmony},
    {"<|channel|>analysis to=functions.", read_harmony},
    {"<|start|>assistant to=functions.", read_harmony},
    {"<|python_tag|>", read_json}, /* Llama */
    {"[TOOL_REQUEST]", read_json}, /* LM Studio */
    {"<function>", read_json},     /* Qwen2.5-Coder makes these up */
    {"<function-call>", read_json},
    {"<function_call>", read_json},
    {"<tools>", read_json},
};

// clang-format off
static const char *const markup[] = {
    "<tool_call>", "</tool_call>", "</function>", "</parameter>", "</function-call>",
    "</function_call>", "</tools>", "<function_calls>", "</function_calls>", "</think>",
    "<minimax:tool_call>", "</minimax:tool_call>",
    "<｜DSML｜function_calls>", "</｜DSML｜function_calls>",
    "<｜tool▁calls▁begin｜>", "<｜tool▁call▁end｜>", "<｜tool▁calls▁end｜>",
    "<|tool_calls_section_begin|>", "<|tool_call_end|>", "<|tool_calls_section_end|>",
    "<|start|>assistant", "<|channel|>final<|message|>", "<|channel|>commentary<|message|>",
    "<|call|>", "<|end|>", "<|return|>", "<|eom_id|>", "<|eot_id|>", "<|im_end|>",
    "<tool_call|>", "[END_TOOL_REQUEST]",
};
// clang-format on

static bool pass_over(const char **at, const char *word)
{
    return **at == *word && skip_word(at, word);
}

bool dialect_skip_markup(const char **at)
{
    for (size_t i = 0; i < G_N_ELEMENTS(markup); i++)
        if (pass_over(at, markup[i]))
            return true;
    return false;
}

bool dialect_structure_follows(const char *at)
{
    do {
        skip_space(&at);
        for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
            if (pass_over(&at, dialects[i].opener))
                return true;
    } while (dialect_skip_markup(&at));
    return !*at;
}

/* Ends a trial: keeps what it read if `keep`. */
static bool conclude(Scan *scan, Scan *trial, bool keep)
{
    auto_jv drafts = trial->drafts;
    if (keep) {
        scan->at = trial->at;
        json_each(drafts, draft)
            json_append(&scan->drafts, "", jv_copy(draft));
    }
    return keep;
}

bool dialect_read_marked(Scan *scan)
{
    const char *at = scan->at;
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        if (pass_over(&at, dialects[i].opener)) {
            Scan trial = {at, scan->tools, scan->cut, jv_array()};
            return conclude(scan, &trial, dialects[i].read(&trial));
        }
    return false;
}

bool dialect_read_bare(Scan *scan)
{
    Scan trial = {scan->at, scan->tools, scan->cut, jv_array()};
    bool sound = read_list(&trial), offered = false;
    json_each(trial.drafts, draft) {
        sound &= json_has(draft, "text");
        offered |= json_has(tool_find(scan->tools, json_str(draft, "name")), "");
    }
    return conclude(scan, &trial, sound && offered);
}
