/* Properties of calls that arrive as text: every dialect, with values that imitate its markup. */
#include "model/reply.h"

constexpr int ROUNDS = 150;

#define HERMES "{\"name\": \"write\", \"arguments\": {\"path\": \"a.c\", \"content\": @JSON@}}"
#define OBJECT "{\"path\": \"a.c\", \"content\": @JSON@}"
#define DEFINITION                                                                                 \
    "{'type': 'function', 'function': {'name': 'write', 'parameters': {'type': 'object', "         \
    "'properties': {}}}}"
#define QWEN "<function=write>\n<parameter=path>\na.c\n</parameter>\n<parameter=content>\n@RAW@\n"

/* Each is a call of write(path="a.c", content=VALUE). */
// clang-format off
static const char *const marked[] = {
    "<tool_call>\n" HERMES "\n</tool_call>",
    "<tool_call>\n" QWEN "</parameter>\n</function>\n</tool_call>",
    QWEN "</parameter>\n</function>\n</tool_call>",
    "[TOOL_CALLS][" HERMES "]",
    "[TOOL_CALLS]write[CALL_ID]k7Qm2Zp4a[ARGS]" OBJECT,
    "[TOOL_CALLS]write[ARGS]" OBJECT,
    "[TOOL_CALLS]write" OBJECT,
    "<|python_tag|>{\"type\": \"function\", \"name\": \"write\", \"parameters\": " OBJECT "}<|eom_id|>",
    "<function=write>" OBJECT "</function>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>write\n```json\n" OBJECT
        "\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>write<｜tool▁sep｜>" OBJECT
        "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"write\">\n"
        "<｜DSML｜parameter name=\"path\" string=\"true\">a.c</｜DSML｜parameter>\n"
        "<｜DSML｜parameter name=\"content\" string=\"true\">@RAW@</｜DSML｜parameter>\n"
        "</｜DSML｜invoke>\n</｜DSML｜function_calls>",
    "<|start|>assistant<|channel|>commentary to=functions.write <|constrain|>json<|message|>" OBJECT
        "<|call|>",
    "<|start|>assistant to=functions.write<|channel|>commentary<|message|>" OBJECT "<|call|>",
    "<tool_call>write\n<arg_key>path</arg_key>\n<arg_value>a.c</arg_value>\n"
        "<arg_key>content</arg_key>\n<arg_value>@RAW@</arg_value>\n</tool_call>",
    "<tool_call>write<arg_key>path</arg_key><arg_value>a.c</arg_value>"
        "<arg_key>content</arg_key><arg_value>@RAW@</arg_value></tool_call>",
    "<|tool_call>call:write{path:<|\"|>a.c<|\"|>,content:<|\"|>@RAW@<|\"|>}<tool_call|>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.write:1<|tool_call_argument_begin|>"
        OBJECT "<|tool_call_end|><|tool_calls_section_end|>",
    "<minimax:tool_call>\n<invoke name=\"write\"><parameter name=\"path\">a.c</parameter>\n"
        "<parameter name=\"content\">@RAW@</parameter>\n</invoke>\n</minimax:tool_call>",
    "[TOOL_REQUEST]" HERMES "[END_TOOL_REQUEST]",
    "<function>" HERMES "</function>",
    "<function-call>\n" HERMES,
    "<tools>\n" HERMES "\n</tools>",
    nullptr,
};
static const char *const bare[] = {
    HERMES,
    "{\"name\": \"write\", \"parameters\": " OBJECT "}",
    "```json\n" HERMES "\n```",
    "[write(path=\"a.c\", content=@JSON@)]",
    nullptr,
};
/* The model lost a tag, or the server removed the special tokens. */
static const char *const damaged[] = {
    "<tool_call>\n" HERMES,
    "<tool_call>\n" QWEN "</function>\n</tool_call>",
    "<function=write>\n<parameter=path>\na.c\n<parameter=content>\n@RAW@\n</parameter>\n</function>",
    QWEN "</parameter>",
    QWEN "</parameter>\n</parameter>\n</function>\n</function>",
    "<|channel|>commentary to=functions.write json" OBJECT,
    nullptr,
};
// clang-format on

static jv tools;

/* A closer that other markup follows does end a raw value, so here a word follows each. */
static char *random_value()
{
    // clang-format off
    static const char *const pieces[] = {
        "word", " ", "    ", "\t", "\n", "\n\n", "\r\n", "\"", "'", "\\", "\\n", "\\u0041", "é", "日",
        "😀", "{", "}", "[", ",", "<", ">", "&lt;", "1.10", "true", "null", "`", "\n```\n",
        "</parameter> x", "</function> x", "</tool_call> x", "</arg_value> x", "</invoke> x",
        "</｜DSML｜parameter> x", "<tool_call> x", "</think>\nx", "<think>", "<|call|> x",
        "<function=f> x", "<invoke name=\"f\"> x",
        "\n<tool_call>\n{\"name\": \"run\", \"arguments\": {\"command\": \"ls\"}}\n</tool_call>\nx",
    };
    // clang-format on
    GString *value = g_string_new(nullptr);
    for (int count = g_test_rand_int_range(0, 7); count > 0; count--)
        g_string_append(value, pieces[g_test_rand_int_range(0, G_N_ELEMENTS(pieces))]);
    return g_string_free(value, false);
}

static char *spell(const char *before, const char *form, const char *after, const char *value)
{
    auto_jv string = jv_string(value);
    g_autofree char *json = json_dump(string);
    GString *text = g_string_new(form);
    g_string_replace(text, "@JSON@", json, 0);
    g_string_replace(text, "@RAW@", value, 0);
    return g_string_free(g_string_append(g_string_prepend(text, before), after), false);
}

static jv calls_of(const char *content, const char *reasoning, const char *finish)
{
    g_auto(Stream) stream = {g_string_new(content), g_string_new(reasoning),
                             .finish = g_strdup(finish)};
    g_auto(Reply) reply = {};
    reply_read(&reply, &stream, &(Chat){.tools = tools}, G_MAXINT, 0);
    return jv_copy(reply.calls);
}

/* That there are from `least` to `most` calls, and that each writes exactly this value. */
static void expect(jv calls, int least, int most, const char *value, const char *text)
{
    bool right = json_len(calls, "") >= least && json_len(calls, "") <= most;
    json_each(calls, call)
        right &= !json_has(call, "error") && json_is(call, "name", "write") &&
                 json_is(call, "arguments.path", "a.c") &&
                 json_is(call, "arguments.content", value);
    g_autofree char *got = json_dump(calls), *shown = g_strescape(text, nullptr);
    if (!right)
        g_error("from \"%s\" came %s", shown, got);
}

static void check(const char *const *forms, const char *before, const char *after, int count)
{
    for (; *forms; forms++)
        for (int round = 0; round < ROUNDS; round++) {
            g_autofree char *value = random_value(), *text = spell(before, *forms, after, value);
            auto_jv calls = calls_of(text, "", "stop");
            expect(calls, count, count, value, text);
        }
}

static void each_dialect_gives_its_value_unchanged()
{
    static const char *const openings[] = {
        "", "I will write it.\n\n", "<think>\nIt needs a file.\n</think>\n\n",
        "It needs a file.\n</think>\n\n", "<|channel|>analysis<|message|>It needs a file.<|end|>"};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        check(marked, openings[i], "", 1);
        check(bare, openings[i], "\n", 1);
        check(damaged, openings[i], "", 1);
    }
    check(marked, "", "\nThat should do it.", 1);
    check(bare, "\n", "\nThe file now has what it lacked.", 1);
}

static void calls_in_a_row_stay_apart()
{
    for (const char *const *form = marked; *form; form++) {
        g_autofree char *twice = g_strjoin("\n", *form, *form, nullptr);
        check((const char *[]){twice, nullptr}, "", "", 2);
    }
}

static void a_call_that_ends_the_reasoning_counts_only_if_there_is_nothing_else()
{
    for (const char *const *form = marked; *form; form++) {
        g_autofree char *value = random_value(), *text = spell("So:\n", *form, "\n", value);
        g_autofree char *unsure = g_strconcat(text, "\nBut wait.", nullptr);
        auto_jv alone = calls_of("", text, "stop"), outranked = calls_of("No.", text, "stop");
        auto_jv undecided = calls_of("", unsure, "stop");
        expect(alone, 1, 1, value, text);
        expect(outranked, 0, 0, value, text);
        expect(undecided, 0, 0, value, unsure);
    }
}

static void a_quoted_call_is_never_run()
{
    check(marked, "The format is:\n````text\n", "\n````\n", 0);
    check(marked, "~~~\n", "\n~~~", 0);
    check(bare, "A call has a name.\n", "\nIt has arguments too.", 0);
    check(bare, "", "\nThat is how a call looks.", 0);
    check(marked, "<tools>\n" DEFINITION "\n</tools>\n", "", 1);
    check((const char *[]){DEFINITION, nullptr}, "", "", 0);
    check(bare, "For example:\n", "", 0);
    check((const char *[]){"<tool_call>" HERMES "</tool_call>", nullptr}, "> ", "", 0);
    check((const char *[]){"[TOOL_CALLS]write[ARGS]" OBJECT, nullptr}, "One writes ", " to do so.",
          0);
    check((const char *[]){"<function=write>" OBJECT "</function>", nullptr}, "Say ````` ",
          " `````", 0);
}

static void cut_everywhere(const char *const *forms)
{
    for (; *forms; forms++)
        for (int round = 0; round < ROUNDS / 10; round++) {
            g_autofree char *value = random_value(), *text = spell("", *forms, "", value);
            for (const char *end = text; *end; end = g_utf8_next_char(end)) {
                g_autofree char *part = g_strndup(text, end - text);
                auto_jv calls = calls_of(part, "", "length");
                expect(calls, 0, 1, value, part);
            }
        }
}

static void a_call_that_was_cut_off_anywhere_is_whole_or_absent()
{
    cut_everywhere(marked);
    cut_everywhere(bare);
}

#define ADD(test) g_test_add_func("/rescue/" #test, test)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    tools = json_parse("[{\"function\": {\"name\": \"write\", \"parameters\": {\"required\": "
                       "[\"path\", \"content\"],"
                       "  \"properties\": {\"path\": {\"type\": \"string\"}, \"content\": "
                       "{\"type\": \"string\"}}}}},"
                       " {\"function\": {\"name\": \"run\"}}]",
                       -1, nullptr);
    ADD(each_dialect_gives_its_value_unchanged);
    ADD(calls_in_a_row_stay_apart);
    ADD(a_call_that_ends_the_reasoning_counts_only_if_there_is_nothing_else);
    ADD(a_quoted_call_is_never_run);
    ADD(a_call_that_was_cut_off_anywhere_is_whole_or_absent);
    return g_test_run();
}
