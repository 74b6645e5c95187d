/* Questions for a small model about one function at a time. */
#include "agent/suspect.h"

#include "agent/outline.h"
#include "agent/prompt.h"
#include "agent/splice.h"

#include <string.h>

/* What no test checks may be lost in a rewrite, so only short bodies are asked for. */
constexpr int MOST_LINES = 25;
constexpr int MOST_SUSPECTS = 3;
constexpr int SPARE_TOKENS = 120;

/* A line that only computes: it sets a local name, loops, returns, or closes a bracket. */
#define PLAIN_LINE                                                                                 \
    "[ \\t]*+(?:(?:[\\w ,]++[-+*/:]?=(?!=)|(?:return|for|while)\\b)[^#\\n]*+|[])};]*+)\\n"

/* Each way of asking mends some faults that the others do not. The cheapest to read come first. */
typedef struct {
    bool blind, with_failure;
    int samples;
} Way;
static const Way ways[] = {{false, false, 1}, {true, false, 2}, {false, true, 2}};

static bool mentions(const char *text, const char *name)
{
    g_autofree char *word = g_strdup_printf("\\b%s\\b", name);
    return g_regex_match_simple(word, text, 0, 0);
}

/* The short functions that a file shows in full, each with the file as a member. */
static void add_functions(jv *functions, jv file)
{
    auto_jv outline = outline_of(json_str(file, "text"));
    bool goes_on = json_int(file, "last") != G_MAXINT;
    json_each(outline, found) {
        bool may_be_cut = goes_on && found_index == json_len(outline, "") - 1;
        if (may_be_cut || json_int(found, "last") - json_int(found, "first") >= MOST_LINES)
            continue;
        jv function = jv_copy(found);
        json_set(&function, "file", jv_copy(file));
        json_append(functions, "", function);
    }
}

/* Those that the request names, or else the failure, or else the tests. */
static jv find_suspects(jv values, jv files)
{
    auto_jv functions = jv_array();
    g_autoptr(GString) tests = g_string_new(nullptr);
    json_each(json_peek(files, "shown"), file)
        json_bool(file, "test") ? (void)g_string_append(tests, json_str(file, "text"))
                                : add_functions(&functions, file);
    jv suspects = jv_array();
    const char *const *texts =
        ARGV(json_str(values, "request"), json_str(values, "failing"), tests->str);
    for (; *texts && !json_len(suspects, ""); texts++)
        json_each(functions, function)
            if (mentions(*texts, json_str(function, "name")))
                json_append(&suspects, "", jv_copy(function));
    return suspects;
}

static char *body_of(jv function)
{
    return lines_between(json_str(function, "file.text"), (int)json_int(function, "first"),
                         (int)json_int(function, "last"));
}

/* A model cannot keep a special case, a check or an effect that it is not shown, and the tests may
 * not miss it. */
static bool may_be_hidden(jv function)
{
    g_autofree char *body = body_of(function);
    return g_regex_match_simple("\\A(?:" PLAIN_LINE ")*+\\z", body, 0, 0);
}

static char *hide_body(jv function)
{
    const char *text = json_str(function, "file.text");
    int first = (int)json_int(function, "first");
    g_autofree char *above = lines_between(text, 1, first - 1);
    g_autofree char *top = lines_between(text, first, first);
    g_autofree char *below = lines_between(text, (int)json_int(function, "last") + 1, G_MAXINT);
    return g_strdup_printf("%s%.*s...\n%s", above, (int)strspn(top, " \t"), top, below);
}

static void set_literal(jv *values, const char *key, jv function)
{
    g_autofree char *literal = json_dump(json_peek(function, key));
    json_set_str(values, key, literal);
}

static jv question_about(const Pass *pass, jv briefing, jv function, Way way)
{
    bool blind = way.blind;
    const char *text = json_str(function, "file.text");
    g_autofree char *shown = blind ? hide_body(function) : lines_between(text, 1, G_MAXINT);
    auto_jv values = jv_copy(briefing);
    json_set_str(&values, "label", json_str(function, "file.label"));
    json_set_str(&values, "text", shown);
    json_set_str(&values, "name", json_str(function, "name"));
    json_set_bool(&values, "hidden", blind);
    json_set_bool(&values, "shown", !blind);
    if (!way.with_failure)
        json_set_str(&values, "failing", "");
    set_literal(&values, "header", function);
    set_literal(&values, "indent", function);
    json_set_str(&values, "barred", blind ? "#\\n" : "\\n"); /* old comments stay; new ones cost */
    g_autofree char *system = prompt_fill(pass->prompts, "function-system.md", values);
    g_autofree char *asked = prompt_fill(pass->prompts, "function.md", values);
    g_autofree char *grammar = prompt_fill(pass->prompts, "function.gbnf", values);
    g_autofree char *body = body_of(function);

    jv question = JV_OBJECT(jv_string("grammar"), jv_string(grammar));
    json_set(&question, "messages",
             JV_ARRAY(chat_message("system", system), chat_message("user", asked)));
    json_set_num(&question, "max_tokens", SPARE_TOKENS + (double)strlen(body) / 2);
    json_set_num(&question, "samples", way.samples);
    json_set_str(&question, "function.name", json_str(function, "name"));
    json_set_str(&question, "function.path", json_str(function, "file.path"));
    double above = json_num(function, "file.first") - 1;
    json_set_num(&question, "function.first", above + json_num(function, "first"));
    json_set_num(&question, "function.last", above + json_num(function, "last"));
    return question;
}

jv suspect_questions(const Pass *pass, jv values, jv files)
{
    auto_jv suspects = find_suspects(values, files), briefing = jv_copy(values);
    int count = json_len(suspects, "");
    jv questions = jv_array();
    if (count > MOST_SUSPECTS)
        return questions;
    json_set_str(&briefing, "fence", json_str(files, "fence"));
    for (const Way *way = ways; way < ways + G_N_ELEMENTS(ways); way++)
        json_each(suspects, function) {
            Way shared = {way->blind, way->with_failure, MAX(way->samples / count, 1)};
            if (!way->blind || may_be_hidden(function))
                json_append(&questions, "", question_about(pass, briefing, function, shared));
        }
    return questions;
}

bool suspect_apply(Pass *pass, jv function, const char *reply, GError **error)
{
    auto_jv outline = outline_of(reply);
    json_each(outline, written) {
        if (!json_is(written, "name", json_str(function, "name")))
            continue;
        g_auto(Source) source = {};
        g_autofree char *body =
            lines_between(reply, (int)json_int(written, "first"), (int)json_int(written, "last"));
        pass_touch(pass);
        g_autoptr(GString) text =
            source_load(&source, pass->tree->path, json_str(function, "path"), error)
                ? splice_lines(&source, (int)json_int(function, "first"),
                               (int)json_int(function, "last"), body, error)
                : nullptr;
        return text && source_save(&source, pass->tree->path, text, error);
    }
    return fail(error, "the reply has no function %s", json_str(function, "name"));
}
