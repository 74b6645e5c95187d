/* Confidence in a conflict's resolution.
 *
 * Where both sides changed one line, a good resolution has neither side's line. So we compare
 * words: if a side added or removed a word, and the other did not do as much, the resolution
 * must have more or fewer of that word than the other side has. */
#include "merge/confidence.h"

#include "base/text.h"
#include "merge/combine.h"
#include "merge/history.h"
#include "verify/compare.h"
#include "verify/feedback.h"
#include "verify/run.h"

#include <string.h>

enum { BASE, OURS, THEIRS, RESOLVED, VERSIONS };
constexpr int WORD_COLUMNS = 40;

static const char *const commits[] = {"resolves.base", "resolves.ours", "resolves.theirs", "head"};

/* One file in each version. */
typedef struct {
    GString *text[VERSIONS]; /* nullptr where there is no such file */
} Versions;

static void versions_clear(Versions *versions)
{
    for (int i = 0; i < VERSIONS; i++)
        if (versions->text[i])
            g_string_free(versions->text[i], true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Versions, versions_clear)

static Versions versions_read(Repo *repo, jv task, const char *path)
{
    Versions versions;
    for (int i = 0; i < VERSIONS; i++)
        versions.text[i] = repo_read(repo, json_str(task, commits[i]), path);
    return versions;
}

char *confidence_markers(Repo *repo, jv task)
{
    auto_jv marked = jv_array();
    jv files = json_peek(task, "resolves.files");
    json_each(files, file) {
        g_auto(Versions) of = versions_read(repo, task, json_str(file, ""));
        if (combine_count_markers(of.text[RESOLVED]) >
            MAX(combine_count_markers(of.text[OURS]), combine_count_markers(of.text[THEIRS])))
            json_append(&marked, "", jv_copy(file));
    }
    return json_join(marked, "", ", ");
}

static bool in_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || (c & 0x80);
}

/* From each word or mark of punctuation to its count in each version. */
static GHashTable *count_words(const Versions *versions)
{
    GHashTable *words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int i = 0; i < VERSIONS; i++) {
        for (const char *p = versions->text[i] ? versions->text[i]->str : "", *end; *p; p = end) {
            for (end = p + 1; in_word(*p) && in_word(*end);)
                end++;
            if (g_ascii_isspace(*p))
                continue;
            g_autofree char *word = g_strndup(p, end - p);
            int *counts = g_hash_table_lookup(words, word);
            if (!counts)
                g_hash_table_insert(words, g_steal_pointer(&word), counts = g_new0(int, VERSIONS));
            counts[i]++;
        }
    }
    return words;
}

static bool same(const GString *a, const GString *b)
{
    return a && b ? g_string_equal(a, b) : a == b;
}

/* What is gone of one side's change to a file; nullptr if nothing. */
static char *loss(const Versions *versions, GHashTable *words, int side)
{
    int other = side == OURS ? THEIRS : OURS;
    GString *const *text = versions->text;
    if (same(text[side], text[BASE]) || same(text[side], text[RESOLVED]))
        return nullptr;
    if (!text[side])
        return g_strdup("its deletion");

    const char *lost = "", *word;
    bool reworded = false;
    int *count;
    GHashTableIter each;
    g_hash_table_iter_init(&each, words);
    while (g_hash_table_iter_next(&each, (void **)&word, (void **)&count)) {
        int way = CLAMP(count[side] - count[BASE], -1, 1);
        reworded |= way != 0;
        if (way * (count[side] - count[other]) > 0 && way * (count[RESOLVED] - count[other]) <= 0 &&
            strlen(word) > strlen(lost))
            lost = word;
    }
    g_autofree char *shown = text_line(lost, WORD_COLUMNS);
    if (*lost)
        return g_strdup_printf("what it did with '%s'", shown);
    /* Words tell nothing of a new order, new indentation or a binary file. */
    bool unreadable = !reworded || strlen(text[side]->str) != text[side]->len;
    return unreadable && same(text[RESOLVED], text[other]) ? g_strdup("all of it") : nullptr;
}

static void doubt_file(Repo *repo, jv task, const char *path, jv *doubts)
{
    g_auto(Versions) versions = versions_read(repo, task, path);
    g_autoptr(GHashTable) words = count_words(&versions);
    for (int side = OURS; side <= THEIRS; side++) {
        g_autofree char *lost = loss(&versions, words, side);
        if (lost)
            json_append(doubts, "",
                        jv_string_fmt("it drops the %s change to %s (%s)",
                                      side == OURS ? "target's" : "task's", path, lost));
    }
}

/* The landing will miss a test that the target has, but not one that came with the task. */
static bool doubt_new_tests(Runner *runner, jv task, jv *doubts, GError **error)
{
    const char *command = json_str(runner->repo->project->config, "test.command");
    if (!*command)
        return true;
    auto_jv base = jv_null(), theirs = jv_null(), resolved = jv_null();
    jv *runs[VERSIONS] = {[BASE] = &base, [THEIRS] = &theirs, [RESOLVED] = &resolved};
    for (int i = 0; i < VERSIONS; i++)
        if (runs[i] && !json_assign(runs[i], runner_run(runner, json_str(task, commits[i]), command,
                                                        0, error)))
            return false;

    auto_jv change = compare_runs(theirs, resolved, false), lost = jv_array();
    jv vanished = json_peek(change, "vanished");
    json_each(vanished, name)
        if (!g_str_equal(compare_status(base, json_str(name, "")), "passed"))
            json_append(&lost, "", jv_copy(name));
    g_autofree char *names = feedback_names(lost);
    if (*names)
        json_append(doubts, "", jv_string_fmt("these tests of the task no longer run: %s", names));
    return true;
}

char *confidence_doubts(Repo *repo, jv task, GError **error)
{
    const char *head = json_str(task, "head");
    g_autoptr(git_diff) edits = repo_changes(repo, json_str(task, "resolves.seed"), head, error);
    auto_jv tests =
        edits ? history_promises(repo, task, json_str(task, "resolves.ours"), error) : jv_invalid();
    if (!json_ok(tests))
        return nullptr;
    auto_jv doubts = jv_array();
    jv files = json_peek(task, "resolves.files");
    json_each(files, file)
        doubt_file(repo, task, json_str(file, ""), &doubts);
    for (size_t i = 0; i < git_diff_num_deltas(edits); i++) {
        const char *path = git_diff_get_delta(edits, i)->new_file.path;
        if (!json_lists(files, "", path))
            doubt_file(repo, task, path, &doubts);
    }

    g_auto(Runner) runner = {.repo = repo};
    json_each(tests, test) {
        auto_jv run = runner_run(&runner, head, json_str(test, ""), 0, error);
        if (!json_ok(run))
            return nullptr;
        if (!run_is_green(run))
            json_append(&doubts, "",
                        jv_string_fmt("the other side's test `%s` fails", json_str(test, "")));
    }
    return doubt_new_tests(&runner, task, &doubts, error) ? json_join(doubts, "", "; ") : nullptr;
}
