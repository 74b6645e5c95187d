/* A call as the model made it, turned into one that the offered tools can take. */
#include "model/call.h"

#include "base/text.h"
#include "model/literal.h"
#include "model/marks.h"

#include <string.h>

/* What models remember from other agents. Case, "_" and "-" do not count. */
typedef struct {
    const char *name, *aliases;
} Alias;

static const Alias tool_aliases[] = {
    {"read", " readfile view viewfile cat open openfile ls list listdir listdirectory listfiles"
             " printtree glob findfiles filesearch globfilesearch "},
    {"search", " grep rg ripgrep grepsearch searchfiles searchcode searchfilecontent "},
    {"edit", " editfile replace strreplace strreplaceeditor searchreplace replaceinfile "},
    {"write", " writefile writetofile create createfile savefile "},
    {"run", " bash sh shell exec execute terminal runcommand runshellcommand execcommand"
            " executecommand executebash "},
    {"ask", " askuser askquestion askfollowupquestion "},
    {"done", " finish complete submit taskcomplete attemptcompletion finalanswer "},
    {},
};

static const Alias parameter_aliases[] = {
    {"path", " file filepath filename targetfile absolutepath relativepath dir dirpath directory"
             " folder targetdirectory pattern filepattern glob globpattern include "},
    {"line", " offset start startline linestart fromline "},
    {"pattern", " query regex regexp search text "},
    {"old", " oldstring oldstr oldtext oldcontent search find "},
    {"new", " newstring newstr newtext newcontent replace replacement "},
    {"content", " contents text filetext filecontent body code "},
    {"command", " cmd script commandline "},
    {"question", " prompt message text "},
    {"summary", " message result answer plan text "},
    {},
};

static char *fold(const char *name)
{
    GString *folded = g_string_new(" ");
    for (; *name; name++)
        if (!strchr("_-", *name))
            g_string_append_c(folded, g_ascii_tolower(*name));
    return g_string_free(g_string_append_c(folded, ' '), false);
}

/* 3 for the very name, 2 for another spelling of it, 1 for an alias, and else 0. */
static int likeness(const char *given, const char *proper, const Alias *table)
{
    g_autofree char *folded = fold(given), *folded_proper = fold(proper);
    if (g_str_equal(folded, folded_proper))
        return 2 + g_str_equal(given, proper);
    while (table->name && !g_str_equal(table->name, proper))
        table++;
    return table->name && strstr(table->aliases, folded);
}

/* Less white space, harmony's tokens, and the namespaces that gpt-oss was trained on. */
static char *clean_name(const char *name)
{
    skip_space(&name);
    skip_word(&name, "functions.");
    skip_word(&name, "repo_browser.");
    skip_word(&name, "container.");
    char *clean = take_name(&name);
    return clean ? clean : g_strdup("unnamed");
}

jv tool_find(jv tools, const char *name)
{
    g_autofree char *clean = clean_name(name);
    jv best = jv_null();
    int best_likeness = 0;
    json_each(tools, tool) {
        int score = likeness(clean, json_str(tool, "function.name"), tool_aliases);
        if (score > best_likeness)
            best = json_peek(tool, "function"), best_likeness = score;
    }
    return best;
}

const char *tool_parameter(jv function, const char *key)
{
    const char *best = nullptr;
    int best_likeness = 0;
    json_each_member(json_peek(function, "parameters.properties"), name, schema) {
        int score = likeness(key, name, parameter_aliases);
        if (score > best_likeness)
            best = name, best_likeness = score;
    }
    return best;
}

static bool has_type(jv schema, const char *type)
{
    json_each(json_peek(schema, "anyOf"), choice)
        if (has_type(choice, type))
            return true;
    return json_is(schema, "type", type) || json_lists(schema, "type", type);
}

static bool fits(jv value, jv schema)
{
    const char *kind = jv_kind_name(jv_get_kind(value));
    return (!json_has(schema, "type") && !json_has(schema, "anyOf")) || has_type(schema, kind) ||
           (g_str_equal(kind, "number") && has_type(schema, "integer") &&
            json_num(value, "") == json_int(value, ""));
}

static jv command_of(jv words)
{
    g_autoptr(GString) command = g_string_new(nullptr);
    json_each(words, word) {
        g_autofree char *text = json_to_text(word), *quoted = g_shell_quote(text);
        g_string_append_printf(command, "%s%s", word_index ? " " : "",
                               json_len(words, "") == 1 ? text : quoted);
    }
    return jv_string(command->str);
}

/* `source` is the value as it was written. Invalid if it cannot have the schema's type. */
static jv coerce(const char *key, jv value, const char *source, jv schema)
{
    if (fits(value, schema))
        return jv_copy(value);
    if (has_type(schema, "string"))
        return g_str_equal(key, "command") && jv_get_kind(value) == JV_KIND_ARRAY
                   ? command_of(value)
                   : jv_string(source);
    auto_jv inner = literal_parse(json_str(value, ""), nullptr);
    if (json_ok(inner) && fits(inner, schema))
        return jv_copy(inner);
    return has_type(schema, "array") ? JV_ARRAY(jv_copy(value)) : jv_invalid();
}

/* Says what is wrong, and how the call should look. Only the first fault is kept. */
static void refuse(jv *call, jv function, const char *fault, const char *subject)
{
    if (json_has(*call, "error"))
        return;
    g_autoptr(GString) shape = g_string_new(nullptr);
    json_each_member(json_peek(function, "parameters.properties"), key, schema)
        g_string_append_printf(shape, "%s\"%s\": %s", shape->len ? ", " : "", key,
                               *json_str(schema, "type") ? json_str(schema, "type") : "value");
    json_set_printf(call, "error", "Not run: %s%s. Call %s with {%s}.", fault, subject,
                    json_str(*call, "name"), shape->str);
}

static void take_arguments(jv *call, jv function, jv given, jv sources)
{
    auto_jv arguments = jv_object();
    json_each_member(given, written, value) {
        const char *key = tool_parameter(function, written);
        if (!key || json_has(json_peek_member(given, key), "") ||
            json_has(json_peek_member(arguments, key), ""))
            key = written;
        jv schema = json_peek_member(json_peek(function, "parameters.properties"), key);
        if (!json_has(value, "") && !fits(value, schema))
            continue;
        jv taken = coerce(key, value, json_str(json_peek_member(sources, written), ""), schema);
        if (!json_ok(taken))
            refuse(call, function, "the wrong type of value for ", key);
        else if (jv_get_kind(taken) == JV_KIND_STRING &&
                 strlen(json_str(taken, "")) < (size_t)jv_string_length_bytes(jv_copy(taken)))
            refuse(call, function, "there is a NUL character in ", key);
        json_set_member(&arguments, key, json_ok(taken) ? taken : jv_copy(value));
    }
    json_each(json_peek(function, "parameters.required"), key)
        if (!json_has(json_peek_member(arguments, json_str(key, "")), ""))
            refuse(call, function, "there is no value for ", json_str(key, ""));
    json_set(call, "arguments", marks_restore(arguments));
}

static jv arguments_of(jv draft, jv *sources)
{
    if (json_has(draft, "values"))
        return jv_copy(json_peek(draft, "values"));
    const char *text = json_str(draft, "text");
    skip_space(&text);
    auto_jv value = *text ? literal_parse(text, sources) : jv_null();
    if (jv_get_kind(value) == JV_KIND_STRING) /* encoded twice */
        return literal_parse(json_str(value, ""), sources);
    return jv_get_kind(value) == JV_KIND_NULL ? jv_object() : jv_copy(value);
}

static void refuse_unknown(jv *call, jv tools)
{
    auto_jv names = jv_array();
    json_each(tools, tool)
        json_append(&names, "", jv_string(json_str(tool, "function.name")));
    g_autofree char *offered = json_join(names, "", ", ");
    json_set_bool(call, "unknown", true);
    json_set_printf(call, "error", "Not run: there is no tool '%s'. The tools are %s.",
                    json_str(*call, "name"), offered);
}

jv call_from_draft(jv draft, jv tools)
{
    jv function = tool_find(tools, json_str(draft, "name"));
    g_autofree char *clean = clean_name(json_str(draft, "name"));
    g_autofree char *new_id = text_random_hex(9); /* the one length that Mistral's templates take */
    jv call = jv_object();
    json_set_str(&call, "id", *json_str(draft, "id") ? json_str(draft, "id") : new_id);
    json_set_str(&call, "name", json_has(function, "") ? json_str(function, "name") : clean);

    auto_jv sources = jv_object(), given = arguments_of(draft, &sources);
    if (jv_get_kind(given) != JV_KIND_OBJECT)
        refuse(&call, function, "the arguments are not a valid JSON object", "");
    else if (!json_has(function, ""))
        refuse_unknown(&call, tools);
    take_arguments(&call, function, given, sources);
    return call;
}

static bool has_controls(const char *text)
{
    while ((guchar)*text >= ' ')
        text++;
    return *text;
}

jv call_for_history(jv call, jv draft)
{
    auto_jv strict = json_parse(json_str(draft, "text"), -1, nullptr);
    g_autofree char *mended = json_dump(json_peek(call, "arguments"));
    /* libjq lets control characters and half a surrogate pair through, and servers do not. */
    bool sound = json_ok(strict) && json_equal(strict, json_peek(call, "arguments")) &&
                 !has_controls(json_str(draft, "text")) && !strstr(mended, "\uFFFD");
    jv entry = jv_object();
    json_set_str(&entry, "id", json_str(call, "id"));
    json_set_str(&entry, "type", "function");
    json_set_str(&entry, "function.name", json_str(call, "name"));
    json_set_str(&entry, "function.arguments", sound ? json_str(draft, "text") : mended);
    return entry;
}
