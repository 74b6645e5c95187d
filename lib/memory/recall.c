/* Recall: the little of the notes and of the story that bears on a task. */
#include "memory/recall.h"

#include "base/file.h"
#include "base/text.h"
#include "memory/notes.h"
#include "memory/story.h"
#include "memory/words.h"
#include "task/event.h"
#include "task/record.h"

#include <string.h>
#include <sys/stat.h>

constexpr int TASK_WORDS = 48;
constexpr int MOST_NOTES = 5;
constexpr int MOST_FEATURES = 2;
constexpr int PATIENCE_MS = 250;
constexpr Time FRESH_FOR = MINUTE;
constexpr double LEAST_CONFIDENCE = 0.3;

static jv task_words(jv task)
{
    g_autofree char *scope = json_join(task, "files", " ");
    g_autofree char *conflicts = json_join(task, "resolves.files", " ");
    bool resolves = json_has(task, "resolves.request");
    g_autofree char *text =
        g_strjoin(" ", resolves ? conflicts : json_str(task, "title"), scope,
                  json_str(task, resolves ? "resolves.request" : "description"), nullptr);
    return words_of(text, TASK_WORDS);
}

/* Two folders may have one name; but a folder that is gone was this one, before it was moved.
 * A party's member can read their task's transcript, and so gets of other tasks only the updates,
 * which say no more than their commits do. */
static bool may_see(jv task, jv note, const Project *project)
{
    const char *root = json_str(note, "root");
    bool elsewhere = *root && !json_has(project->config, "memory.project") &&
                     !g_str_equal(root, project->root) && file_exists(root);
    bool private =
        json_has(note, "task") && !json_is(note, "category", "update") && json_has(task, "author");
    return !elsewhere && !private && !json_is(note, "task", task_id(task));
}

/* Each token shown is model time, so the less sure a note is, the more it must have in common with
 * the task: one word if a person wrote it, and up to a third of its words if a model did. */
static bool is_relevant(jv note, jv wanted)
{
    g_autofree char *tags = json_join(note, "tags", " ");
    g_autofree char *text = g_strjoin(" ", tags, json_str(note, "content"), nullptr);
    auto_jv words = words_of(text, G_MAXINT);
    double confidence = json_num(note, "confidence");
    int needed = !json_has(note, "task") ? 1
                 : confidence > 0.8      ? 2
                                         : CLAMP(json_len(words, "") / 3, 2, 4);
    return confidence >= LEAST_CONFIDENCE &&
           (json_lists(note, "tags", "always") || words_shared(words, wanted) >= needed);
}

static jv candidates(const Project *project, jv wanted, GError **error)
{
    g_autoptr(Sql) notes = notes_open(PATIENCE_MS);
    auto_jv scope = notes_scope(project);
    bool learned = notes_learn(notes, project, error);
    jv found = notes_related(notes, wanted, scope);
    sql_check(notes, learned ? error : nullptr);
    return found;
}

char *recall_notes(const Project *project, jv task, size_t limit)
{
    g_autofree char *path = notes_path();
    if (!limit || (!file_exists(path) && !notes_have_lessons(project)))
        return g_strdup("");
    g_autoptr(GError) error = nullptr;
    auto_jv wanted = task_words(task), shown = jv_array();
    auto_jv found = candidates(project, wanted, &error);
    if (error)
        event_log(project, EVENT_WARN, task, "memory", "%s", error->message);

    GString *text = g_string_new(nullptr);
    json_each(found, note) {
        if (json_len(shown, "") == MOST_NOTES || json_lists(shown, "", json_str(note, "id")) ||
            !may_see(task, note, project) || !is_relevant(note, wanted))
            continue;
        g_autofree char *line = text_line(json_str(note, "content"), limit / 2);
        if (text->len + strlen(line) + strlen("- \n") > limit)
            continue;
        g_string_append_printf(text, "- %s\n", line);
        json_append(&shown, "", jv_string(json_str(note, "id")));
    }
    if (text->len) {
        g_autofree char *ids = json_join(shown, "", ", ");
        event_log(project, EVENT_DEBUG, task, "recalled", "notes %s", ids);
    }
    return g_strchomp(g_string_free(text, false));
}

typedef struct {
    char *text;
    int score;
} Section;

static void section_clear(void *section)
{
    g_free(((Section *)section)->text);
}

static int by_score(const void *a, const void *b)
{
    return ((const Section *)b)->score - ((const Section *)a)->score;
}

/* Splitting every section into words would take milliseconds, so a rough count goes first. */
static int shared_with(const char *section, jv wanted)
{
    g_autofree char *lower = g_utf8_strdown(section, -1);
    int at_most = 0;
    json_each_member(wanted, stem, word)
        at_most += strstr(lower, stem) != nullptr;
    auto_jv words = at_most < 2 ? jv_null() : words_of(section, G_MAXINT);
    return words_shared(wanted, words);
}

/* A section counts if it has two words of the task's, or names a file that is in conflict. */
static void add_sections(GArray *sections, const GString *story, jv task, jv wanted)
{
    g_autofree char *markdown =
        g_utf8_make_valid(story ? story->str : "", story ? MIN(story->len, MIB) : 0);
    g_auto(GStrv) parts = g_regex_split_simple(
        "^#+ +", markdown, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0);
    jv conflicts = json_peek(task, "resolves.files");
    for (char **part = parts; *part; part++) {
        int score = shared_with(*part, wanted);
        json_each(conflicts, file)
            score += strstr(*part, json_str(file, "")) ? 2 : 0;
        if (score >= 2 && strchr(g_strstrip(*part), '\n'))
            g_array_append_val(sections, ((Section){g_strdup(*part), score}));
    }
}

/* As many of its first lines as fit, if those are more than its heading. */
static void append_section(GString *text, const char *section, size_t limit)
{
    g_auto(GStrv) lines = g_strsplit(section, "\n", -1);
    size_t start = text->len;
    int count = 0;
    for (char **line = lines; *line && text->len + strlen(*line) < limit; line++)
        if (*g_strchomp(*line)) {
            g_string_append_printf(text, "%s\n", *line);
            count++;
        }
    if (count < 2)
        g_string_truncate(text, start);
}

/* So that quick tasks do not each pay for an update. A conflict is about what has just landed. */
static bool is_fresh(const char *path, jv task)
{
    struct stat story;
    return !json_has(task, "resolves") && stat(path, &story) == 0 &&
           ABS(time_now() - story.st_mtime * SECOND) < FRESH_FOR;
}

char *recall_story(Repo *repo, jv task, size_t limit)
{
    g_autoptr(GError) error = nullptr;
    if (!limit)
        return g_strdup("");
    g_autofree char *path = story_path(repo->project);
    if (!is_fresh(path, task) && !story_catch_up(repo, &error) && error_code(error) != OV_LATER)
        event_log(repo->project, EVENT_WARN, task, "memory", "%s", error->message);

    g_autoptr(GString) ours = file_read(path, MIB, nullptr);
    g_autoptr(GString) theirs = repo_read(repo, json_str(task, "base"), "STORY.md");
    auto_jv wanted = task_words(task);
    g_autoptr(GArray) sections = g_array_new(false, false, sizeof(Section));
    g_array_set_clear_func(sections, section_clear);
    add_sections(sections, theirs, task, wanted);
    add_sections(sections, ours, task, wanted);
    g_array_sort(sections, by_score);

    GString *text = g_string_new(nullptr);
    for (guint i = 0; i < MIN(sections->len, MOST_FEATURES); i++)
        append_section(text, g_array_index(sections, Section, i).text, limit);
    return g_strchomp(g_string_free(text, false));
}
