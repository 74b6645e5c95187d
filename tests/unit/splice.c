/* Edits: a table of cases, and properties that hold of files made at random.
 * A failure prints its seed, and --seed repeats it. */
#include "agent/splice.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *name, *file, *old, *new; /* with no `old`, the whole file is written */
    const char *result, *refusal;
} Case;

#define BOM "\xEF\xBB\xBF"
#define LONG                                                                                       \
    "int a(void)\n{\n    return 1 + 2 + 3 + 4 + 5 + 6;\n}\nint b(void)\n{\n    return 2;\n}\n"

static const Case cases[] = {
    {"part-of-a-line", "a = 1; b = 2\n", "b = 2", "b = 3", .result = "a = 1; b = 3\n"},
    {"crlf", "a\r\nb\r\nc\r\n", "a\nb\n", "a\nx\ny\n", .result = "a\r\nx\r\ny\r\nc\r\n"},
    {"mixed-line-ends", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nC\nd",
     .result = "a\r\nb\nC\r\nd\n"},
    {"crlf-typed-into-lf", "a\nb\n", "a\r\nb", "a\r\nc", .result = "a\nc\n"},
    {"bom", BOM "a\nb\n", "a", "x", .result = BOM "x\nb\n"},
    {"bom-and-crlf-in-a-write", BOM "a\r\nb\r\n", nullptr, "x\ny\n", .result = BOM "x\r\ny\r\n"},
    {"no-last-newline", "a\nb", "b\n", "c\n", .result = "a\nc"},
    {"stray-bytes", "\xC3\xA9 \xFF\nb\n", "b", "c", .result = "\xC3\xA9 \xFF\nc\n"},
    {"spaces-for-tabs", "f() {\n\tif (a)\n\t\tb();\n}\n", "    if (a)\n        b();\n",
     "    if (a) {\n        b();\n        if (c)\n            d();\n    }\n",
     .result = "f() {\n\tif (a) {\n\t\tb();\n\t\tif (c)\n\t\t\td();\n\t}\n}\n"},
    {"new-lines-take-tabs", "f() {\n\ta();\n}\n", "}\n", "}\ng() {\n  b();\n}\n",
     .result = "f() {\n\ta();\n}\ng() {\n\tb();\n}\n"},
    {"new-lines-take-spaces", "if a:\n  b\n", "b\n", "b\n\tc\n", .result = "if a:\n  b\n  c\n"},
    {"a-gap-is-no-indent", "\ta = 1\n", " = 1", "  = 2", .result = "\ta  = 2\n"},
    {"a-change-of-style-is-meant", "if a:\n\tb\n", "\tb", "    b", .result = "if a:\n    b\n"},
    {"dedented", "class A:\n    def f():\n        return 1\n", "def f():\n    return 1",
     "def f():\n    if x:\n        return 2\n    return 1",
     .result = "class A:\n    def f():\n        if x:\n            return 2\n        return 1\n"},
    {"two-spaces-for-four", "def f():\n    a\n", "def f():\n  a", "def f():\n  if x:\n    a",
     .result = "def f():\n    if x:\n        a\n"},
    {"too-shallow", "if a:\n    if b:\n        c\n", "    c", "    c\n    d",
     .result = "if a:\n    if b:\n        c\n        d\n"},
    {"first-indent-trimmed", "def f():\n    a \n    b\n", "a\n    b", "x\n    y\n    b",
     .result = "def f():\n    x\n    y\n    b\n"},
    {"trailing-space-in-context", "a  \nb\nc\t\n", "a\nb\nc", "a\nB\nc", .result = "a  \nB\nc\t\n"},
    {"lines-deleted", "a\n  b \nc\n", "b\n", "", .result = "a\nc\n"},
    {"empty-file", "", "", "a\n", .result = "a\n"},
    {"a-comment-that-is-prose", LONG, "    return 2;",
     "    /* the rest of the bits are 0 */\n    return 2;",
     .result = "int a(void)\n{\n    return 1 + 2 + 3 + 4 + 5 + 6;\n}\nint b(void)\n{\n"
               "    /* the rest of the bits are 0 */\n    return 2;\n}\n"},
    {"dots-that-are-code", "def f():\n    return 1 + 2\n", "    return 1 + 2", "    f(...)",
     .result = "def f():\n    f(...)\n"},

    {"twice", "a\nb\na\n", "a", "x", .refusal = "more than once (lines 1, 3)"},
    {"twice-overlapping", "aaa\n", "aa", "x", .refusal = "more than once"},
    {"twice-loosely", " a  b\n\n\ta b \n", "a   b", "x", .refusal = "more than once (lines 1, 3)"},
    {"invented-middle", "x\nx\nx\nbegin\nreal\nend\n", "begin\nmade up\nend", "y",
     .refusal = "begin\nreal\nend"},
    {"flattened", "if a:\n    b\nc\n", "if a:\nb\nc", "if a:\nB\nc", .refusal = "is not in"},
    {"gap-in-a-word", "ab\n", "a b", "x", .refusal = "is not in"},
    {"only-white-space", "a\n", " \n\n", "x", .refusal = "is not in"},
    {"empty-old", "a\n", "", "x", .refusal = "'old' is empty"},
    {"elided-c", LONG, nullptr, "// ... existing code ...\nint c;\n",
     .refusal = "stands in for code"},
    {"elided-block", LONG, nullptr, "/* rest of the file unchanged */\n", .refusal = "stands in"},
    {"elided-hash", LONG, nullptr, "int c;\n    # ...\n", .refusal = "stands in"},
    {"elided-html", LONG, nullptr, "<!-- other content remains the same -->\n",
     .refusal = "stands in"},
    {"elided-sql", LONG, nullptr, "-- (previous code)\n", .refusal = "stands in"},
    {"elided-jsx", LONG, nullptr, "{/* … */}\n", .refusal = "stands in"},
    {"elided-though-longer", "a\nb\n", "a\nb", "// ... rest of the code\nc",
     .refusal = "stands in"},
};

static GString *edit(const char *file, const char *old, const char *new, GError **error)
{
    g_auto(Source) source = {g_strdup("file"), g_string_new(file), .exists = true};
    return old ? splice_match(&source, old, new, error)
               : splice_lines(&source, 1, G_MAXINT, new, error);
}

static void check_case(const void *data)
{
    const Case *it = data;
    g_autoptr(GError) error = nullptr;
    g_autoptr(GString) text = edit(it->file, it->old, it->new, &error);
    g_assert_cmpstr(text ? text->str : nullptr, ==, it->result);
    if (it->refusal && !strstr(error->message, it->refusal))
        g_assert_cmpstr(error->message, ==, it->refusal);
}

/* However the model indents what it types, one line changes, and in the file's own manner. */
static void check_one_line_changes()
{
    static const char *const indents[] = {"\t", "  ", "    "}, *const ends[] = {"\n", "\r\n"};
    for (int round = 0; round < 2000; round++) {
        const char *indent = indents[g_test_rand_int_range(0, 3)], *end = ends[g_test_rand_bit()];
        const char *typed = indents[g_test_rand_int_range(0, 3)];
        g_autoptr(GString) file = g_string_new(g_test_rand_bit() ? BOM : "");
        g_autoptr(GString) old = g_string_new(nullptr), new = g_string_new(nullptr);
        int changed = g_test_rand_int_range(1, 9);
        for (int line = 0, depth = 0; line < 10; line++) {
            bool quoted = ABS(line - changed) <= 1;
            for (int i = 0; i < depth; i++) {
                g_string_append(file, indent);
                g_string_append(old, quoted ? typed : "");
            }
            g_string_append_printf(file, "line %d;%s", line, end);
            if (quoted)
                g_string_append_printf(old, "line %d;\n", line);
            depth = MAX(depth + g_test_rand_int_range(-1, 2), 0);
        }
        g_autofree char *was = g_strdup_printf("line %d;", changed);
        g_string_replace(g_string_assign(new, old->str), was, "other();", 1);
        g_autoptr(GError) error = nullptr;
        g_autoptr(GString) text = edit(file->str, old->str, new->str, &error);
        g_assert_no_error(error);
        g_string_replace(file, was, "other();", 1);
        g_assert_cmpstr(text->str, ==, file->str);
    }
}

static char *noise(int most)
{
    static const char *const pieces[] = {"a",  "b",        " ",    "\t", "\n", "\r\n",
                                         "\r", "\xC3\xA9", "\xFF", "#",  "..."};
    GString *text = g_string_new(nullptr);
    for (int count = g_test_rand_int_range(0, most); count > 0; count--)
        g_string_append(text, pieces[g_test_rand_int_range(0, G_N_ELEMENTS(pieces))]);
    return g_string_free(text, false);
}

static int count_of(const char *text, char c)
{
    int count = 0;
    for (; *text; text++)
        count += *text == c;
    return count;
}

/* An edit is refused with a reason, or else takes out just what `old` has and puts in `new`. */
static void check_any_bytes()
{
    for (int round = 0; round < 20000; round++) {
        g_autofree char *file = noise(16), *old = noise(5), *new = noise(5);
        g_autoptr(GError) error = nullptr;
        g_autoptr(GString) text = edit(file, old, new, &error);
        g_assert_true(!text != !error);
        for (const char *c = "ab\xFF"; text && *c; c++)
            g_assert_cmpint(count_of(text->str, *c), ==,
                            count_of(file, *c) - count_of(old, *c) + count_of(new, *c));
    }
}

#define ONE_OF(list) (list)[g_test_rand_int_range(0, G_N_ELEMENTS(list))]

/* A file, an edit of some of its lines, and what the file should then be. */
typedef struct {
    GString *before, *after, *old, *new;
} Story;

static void story_clear(Story *story)
{
    g_autoptr(GString) before = story->before, after = story->after;
    g_autoptr(GString) old = story->old, new = story->new;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Story, story_clear)

/* Lines outside the edit may end in either way. The model types "\n", and may drop a last space. */
static Story random_story(const char *mark)
{
    static const char *const ends[] = {"\n", "\r\n"}, *const tails[] = {"", " ", " é", " €"};
    Story story = {g_string_new(mark), g_string_new(mark), g_string_new(""), g_string_new("")};
    const char *usual = ONE_OF(ends);
    int first = g_test_rand_int_range(0, 8), last = g_test_rand_int_range(first, 8);
    for (int line = 0; line < 8; line++) {
        bool edited = line >= first && line <= last;
        g_autofree char *text = g_strdup_printf("line %d é%s", line, ONE_OF(tails));
        const char *end = edited ? usual : ONE_OF(ends);
        g_string_append_printf(story.before, "%s%s", text, end);
        if (edited)
            g_string_append_printf(story.old, "%s\n", g_test_rand_bit() ? text : g_strchomp(text));
        else
            g_string_append_printf(story.after, "%s%s", text, end);
        for (int count = line == first ? g_test_rand_int_range(0, 4) : 0; count > 0; count--) {
            g_string_append_printf(story.new, "new ü %d\n", count);
            g_string_append_printf(story.after, "new ü %d%s", count, usual);
        }
    }
    const char *unended = g_test_rand_bit() ? "the end" : "";
    g_string_append(story.before, unended);
    g_string_append(story.after, unended);
    return story;
}

/* Gives the edit a fault: it is in many places, or in none, or elides, or cannot be encoded. */
static void spoil(Story *story, bool eight_bit)
{
    int fault = g_test_rand_int_range(0, 3 + eight_bit);
    if (fault < 2)
        fault ? g_string_assign(story->old, "line") : g_string_append(story->old, "made up\n");
    else
        g_string_append(story->new, fault == 2 ? "// ... the rest of the code\n" : "日本\n");
    g_string_assign(story->after, story->before->str);
}

static GString *encoded(const GString *text, const char *encoding)
{
    gsize length;
    g_autofree char *bytes = g_convert(text->str, -1, encoding, "UTF-8", nullptr, &length, nullptr);
    return g_string_new_len(bytes, (gssize)length);
}

/* On disk, in every encoding: only the named lines change, and a refused edit changes no byte. */
static void check_files()
{
    static const struct {
        const char *name, *mark;
    } encodings[] = {
        {"UTF-8", ""}, {"UTF-8", BOM}, {"UTF-16LE", BOM}, {"UTF-16BE", BOM}, {"WINDOWS-1252", ""}};
    g_autofree char *root = g_dir_make_tmp(nullptr, nullptr),
                    *path = g_build_filename(root, "a", nullptr);
    for (int round = 0; round < 500; round++) {
        auto encoding = ONE_OF(encodings);
        g_auto(Story) story = random_story(encoding.mark);
        bool sound = g_test_rand_int_range(0, 3);
        if (!sound)
            spoil(&story, *encoding.name == 'W');
        g_autoptr(GString) before = encoded(story.before, encoding.name);
        g_autoptr(GString) wanted = encoded(story.after, encoding.name);
        mode_t mode = g_test_rand_bit() ? 0755 : 0640;
        g_assert_true(file_write(path, before->str, (gssize)before->len, nullptr) &&
                      chmod(path, mode) == 0);

        g_auto(Source) source = {};
        g_assert_true(source_load(&source, root, "a", nullptr));
        g_autoptr(GString) text = splice_match(&source, story.old->str, story.new->str, nullptr);
        g_assert_cmpint(text && source_save(&source, root, text, nullptr), ==, sound);

        g_autoptr(GString) after = file_read(path, MIB, nullptr);
        g_auto(GStrv) names = folder_list(root);
        struct stat status;
        g_assert_cmpmem(after->str, after->len, wanted->str, wanted->len);
        g_assert_true(stat(path, &status) == 0 && (status.st_mode & ALLPERMS) == mode && !names[1]);
    }
    path_remove(root, nullptr);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/splice/", cases[i].name, nullptr);
        g_test_add_data_func(path, &cases[i], check_case);
    }
    g_test_add_func("/splice/one-line-changes", check_one_line_changes);
    g_test_add_func("/splice/any-bytes", check_any_bytes);
    g_test_add_func("/splice/files", check_files);
    return g_test_run();
}
