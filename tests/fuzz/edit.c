/* All that reads a file, a model's edit or prose, a command's output, or the agent's own files.
 * For an edit, the input is a file, `old` and `new`, with "@@" between them. */
#include "fuzz.h"

#include "agent/blocks.h"
#include "agent/handoff.h"
#include "agent/likeness.h"
#include "agent/notes.h"
#include "agent/outline.h"
#include "agent/output.h"
#include "agent/parts.h"
#include "agent/pointers.h"
#include "agent/prompt.h"
#include "agent/splice.h"
#include "agent/syntax.h"
#include "base/yaml.h"

#include <string.h>

static int count_of(const char *text, char c)
{
    int count = 0;
    for (; *text; text++)
        count += *text == c;
    return count;
}

static void pages_make_up_the_file(const GString *file)
{
    g_auto(Page) whole = page_of(file, 1, G_MAXINT, G_MAXSIZE);
    g_auto(Page) top = page_of(file, 1, 2, G_MAXSIZE), rest = page_of(file, 3, G_MAXINT, G_MAXSIZE);
    g_assert_cmpstr(g_string_append(top.text, rest.text->str)->str, ==, whole.text->str);
    g_auto(Page) small = page_of(file, 2, 5, 20);
    g_assert_true(g_utf8_validate(small.text->str, -1, nullptr));
}

static void a_file_keeps_its_bytes(const char *bytes, size_t length)
{
    g_auto(Source) source = {g_strdup("a.c"), .text = g_string_new_len(bytes, (gssize)length)};
    if (!source_decode(&source))
        return;
    g_autoptr(GString) again = source_encode(&source, source.text, nullptr);
    g_assert_nonnull(again);
    g_assert_cmpmem(again->str, again->len, bytes, length);
    pages_make_up_the_file(source.text);
    g_free(syntax_complaint(nullptr, &source, source.text, nullptr));
}

/* White space aside, an edit takes out just what `old` has, and puts in just what `new` has. */
static void an_edit_is_exact_or_refused(const char *file, const char *old, const char *new)
{
    g_auto(Source) source = {g_strdup("a.c"), g_string_new(file), .exists = true};
    g_autoptr(GError) error = nullptr;
    g_autoptr(GString) text = splice_match(&source, old, new, &error);
    g_assert_true(!text != !error && g_str_equal(source.text->str, file));
    for (char c = '!'; text && c <= 'z'; c += 5)
        g_assert_cmpint(count_of(text->str, c), ==,
                        count_of(file, c) - count_of(old, c) + count_of(new, c));
    g_autoptr(GString) spliced = splice_lines(&source, 2, 3, new, nullptr);
    g_autofree char *top = g_strndup(file, strcspn(file, "\n"));
    g_assert_true(!spliced || g_str_has_prefix(spliced->str, top));
}

static void functions_lie_within_the_text(const char *text)
{
    auto_jv outline = outline_of(text);
    gint64 last = 0;
    json_each(outline, function) {
        g_assert_true(json_int(function, "first") > last + 1);
        last = json_int(function, "last");
        g_assert_true(last >= json_int(function, "first") && last <= count_of(text, '\n') + 1);
    }
}

static void subtasks_wait_only_for_earlier_ones(const char *text)
{
    auto_jv plan = parts_read(text, nullptr);
    json_each(json_peek(plan, "parts"), part)
        json_each(json_peek(part, "after"), earlier)
            g_assert_cmpint(json_int(earlier, ""), <, part_index);
}

static void pointers_name_only_real_files(const char *text)
{
    char *paths[] = {"a.c",       "lib/calc.h",         "lib/calc.py",
                     "tests/a.c", "tests/test_calc.py", nullptr};
    g_autoptr(Pointers) pointers = pointers_new(paths);
    pointers_scan(pointers, text, true);
    json_each(pointers_found(pointers), found)
        g_assert_true(g_strv_contains((const char **)paths, json_str(found, "path")) &&
                      json_int(found, "line") >= 0);
    g_free(likest_paths((const char **)paths, text));
}

static void blocks_and_notes_are_the_replys_own(const char *text)
{
    auto_jv blocks = blocks_read(text, nullptr), notes = notes_read(text);
    json_each(blocks, block)
        g_assert_nonnull(strstr(text, json_str(block, "text")));
    /* Only YAML's own escapes and the lines of fences can take a character out. */
    g_autofree char *kept = json_dump(notes);
    if (!strpbrk(text, "`[\"'"))
        g_assert_cmpint(count_of(kept, '='), ==, count_of(text, '='));
    jv_free(notes_read_return(text));
}

static void output_is_harmless(const char *bytes, size_t length)
{
    g_autoptr(GString) output = g_string_new_len(bytes, (gssize)length);
    g_autofree char *plain = output_plain(output);
    g_assert_true(g_utf8_validate(plain, -1, nullptr) && !strpbrk(plain, "\033\r"));
}

static void any_entries_make_a_transcript(const char *text)
{
    g_auto(Transcript) transcript = transcript_empty();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        auto_jv entry = **line == '{' ? json_parse(*line, -1, nullptr) : jv_null();
        if (json_has(entry, "type"))
            transcript_take(&transcript, entry);
    }
    int count = json_len(transcript.messages, "");
    auto_jv masked = transcript_masked(&transcript, count, "[masked]");
    g_assert_true(json_len(masked, "") == count && json_len(transcript.outputs, "") == count);
    jv_free(transcript_unanswered(&transcript));
    g_free(transcript_abridge(&transcript, text, "[as above]"));
}

static void a_handoff_is_whole_or_says_where_the_rest_is(const char *text)
{
    g_auto(Origin) origin = {.name = "handoff.yaml"};
    auto_jv handoff = strstr(text, "key_learnings") ? yaml_read(text, &origin, nullptr) : jv_null();
    auto_jv prompts =
        JV_OBJECT(jv_string("successor.md"), jv_string("{{key_learnings}}.\n\n{{rest}}"));
    Pass pass = {.prompts = prompts, .model = &(Model){.window = 200}};
    g_autofree char *shown = handoff_show(&pass, handoff, 100);
    json_each(json_peek(handoff, "key_learnings"), note) {
        g_autofree char *fact = g_strchomp(json_to_text(note));
        g_assert_true(strstr(shown, fact) || strstr(shown, HANDOFF_PATH));
    }
    g_free(prompt_with(handoff, "summary", "request", text));
}

void fuzz(const char *bytes, size_t length)
{
    a_file_keeps_its_bytes(bytes, length);
    output_is_harmless(bytes, length);
    g_auto(GStrv) parts = g_strsplit(bytes, "@@", 3);
    if (g_strv_length(parts) == 3) {
        an_edit_is_exact_or_refused(parts[0], parts[1], parts[2]);
        return;
    }
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    functions_lie_within_the_text(text);
    subtasks_wait_only_for_earlier_ones(text);
    pointers_name_only_real_files(text);
    blocks_and_notes_are_the_replys_own(text);
    any_entries_make_a_transcript(text);
    a_handoff_is_whole_or_says_where_the_rest_is(text);
}
