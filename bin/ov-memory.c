/* ov-memory: keep and find notes. It links neither libcurl nor libgit2, so that a search is quick.
 */
#include "base/cli.h"
#include "base/file.h"
#include "base/jsonl.h"
#include "base/past.h"
#include "base/text.h"
#include "memory/notes.h"
#include "memory/words.h"

#include <string.h>
#include <unistd.h>

constexpr size_t QUERY_LIMIT = 16 * KIB;
constexpr int PATIENCE_MS = 30000;
constexpr int MOST_TERMS = 200;

static char *project_name, *category, *confidence, *older_than, *below;
static GStrv tags;
static gboolean as_text, as_json, global, dry_run;
static int limit = 20;

static bool print_note(jv note, GError **error)
{
    if (as_json || (!as_text && !isatty(STDOUT_FILENO)))
        return jsonl_print(note, error);
    g_autofree char *day = time_show(json_time(note, "timestamp"), "%Y-%m-%d");
    g_autofree char *line =
        g_strdup_printf("%.12s  %s  [%s%s%s]  %s", json_str(note, "id"), day,
                        json_str(note, "project"), json_has(note, "project") ? " " : "",
                        json_str(note, "category"), json_str(note, "content"));
    g_autofree char *safe = text_line(line, G_MAXINT);
    return puts(safe) >= 0 || fail_errno(error, "cannot write to stdout");
}

static bool print_notes(const Sql *notes, jv found, GError **error)
{
    if (!sql_check(notes, error))
        return false;
    json_each(found, note)
        if (!print_note(note, error))
            return false;
    return true;
}

/* The project that we are in; nullptr, with no error, if this folder is in none. */
static Project *project_here(GError **error)
{
    g_autofree char *root = project_find_root();
    g_autofree char *git = g_build_filename(root, ".git", nullptr);
    return file_exists(git) ? project_open_at(root, error) : nullptr;
}

/* With what the tasks of this project have learned so far. */
static Sql *open_notes(GError **error)
{
    g_autoptr(Sql) notes = notes_open(PATIENCE_MS);
    g_autoptr(Project) project = project_here(nullptr);
    bool ready = sql_check(notes, error) && (!project || notes_learn(notes, project, error));
    return ready ? g_steal_pointer(&notes) : nullptr;
}

/* What the options say, as a filter or as the members of a note. */
static jv chosen()
{
    jv members = jv_object();
    if (project_name)
        json_set_str(&members, "project", project_name);
    if (category)
        json_set_str(&members, "category", category);
    for (char **tag = tags; tag && *tag; tag++)
        json_append(&members, "tags", jv_string(*tag));
    return members;
}

static char *text_of(char **args, GError **error)
{
    g_autofree char *words = g_strjoinv(" ", args);
    g_autoptr(GString) bytes =
        g_str_equal(words, "-") ? fd_read(STDIN_FILENO, "stdin", MIB, error) : g_string_new(words);
    return bytes ? text_decode(bytes, "the note", error) : nullptr;
}

static bool add(char **args, GError **error)
{
    if (global && project_name)
        return fail_as(error, OV_MISUSE, "a note is for one --project or --global, not both");
    g_autoptr(GError) cause = nullptr;
    g_autoptr(Project) project = global || project_name ? nullptr : project_here(&cause);
    if (cause)
        return fail(error, "%s", cause->message);
    g_autofree char *text = text_of(args, error);
    if (!text)
        return false;
    auto_jv typed = chosen(), scope = project ? notes_scope(project) : jv_null();
    g_autofree char *listed = json_join(typed, "tags", ",");
    json_update(&typed, scope);
    json_set_str(&typed, "content", text);
    json_set_str(&typed, "tags", listed);
    if (confidence)
        json_set_str(&typed, "confidence", confidence);
    auto_jv note = note_read(typed, error);
    g_autoptr(Sql) notes = json_ok(note) ? open_notes(error) : nullptr;
    if (!notes)
        return false;
    notes_put(notes, note);
    return sql_check(notes, error) && print_note(note, error);
}

static bool search(char **args, GError **error)
{
    if (limit < 0)
        return fail_as(error, OV_MISUSE, "--limit must be 0 or more");
    auto_jv filter = chosen();
    g_autofree char *query = g_strjoinv(" ", args);
    g_auto(GStrv) terms = query_read(query, &filter);
    if (g_strv_length(terms) > MOST_TERMS || strlen(query) > QUERY_LIMIT)
        return fail(error, "a search has at most %d words, in %zu KiB", MOST_TERMS,
                    QUERY_LIMIT / KIB);
    g_autoptr(Sql) notes = open_notes(error);
    if (!notes)
        return false;
    if (limit)
        json_set_num(&filter, "limit", limit);
    auto_jv found = notes_search(notes, terms, filter);
    return print_notes(notes, found, error);
}

static bool forget(char **args, GError **error)
{
    g_autoptr(Sql) notes = open_notes(error);
    if (!notes)
        return false;
    auto_jv gone = jv_array();
    sql_script(notes, "BEGIN IMMEDIATE");
    for (; *args; args++) {
        auto_jv filter = chosen();
        json_set_str(&filter, "id", *args);
        auto_jv found = **args ? notes_remove(notes, filter) : jv_array();
        if (json_len(found, "") != 1)
            return sql_check(notes, error) &&
                   fail(error, "%s an id that begins with '%s'; nothing was forgotten",
                        json_len(found, "") ? "several notes have" : "no note has", *args);
        json_append(&gone, "", jv_copy(json_peek_item(found, 0)));
    }
    notes_scrub(notes);
    sql_script(notes, "COMMIT");
    return print_notes(notes, gone, error);
}

static bool read_limits(jv *filter, GError **error)
{
    if (!older_than && !below)
        return fail_as(error, OV_MISUSE, "say what to prune, with --older-than or --below");
    Time before = 0;
    if (older_than && !time_parse_past(older_than, &before, error))
        return false;
    if (older_than)
        json_set_time(filter, "before", before);
    auto_jv typed = jv_string(below ?: "1");
    auto_jv least = field_convert(&(Field){.key = "--below", .kind = FIELD_SHARE}, typed, error);
    if (below && json_ok(least))
        json_set(filter, "below", jv_copy(least));
    return json_ok(least);
}

static bool prune(char **, GError **error)
{
    auto_jv filter = chosen();
    g_autoptr(Sql) notes = read_limits(&filter, error) ? open_notes(error) : nullptr;
    if (!notes)
        return false;
    sql_script(notes, "BEGIN IMMEDIATE");
    auto_jv gone = notes_remove(notes, filter);
    sql_script(notes, dry_run ? "ROLLBACK" : "COMMIT");
    return print_notes(notes, gone, error);
}

static bool export(char **, GError **error)
{
    auto_jv filter = chosen();
    g_autoptr(Sql) notes = open_notes(error);
    return notes && notes_export(notes, filter, error);
}

/* Reports each bad line, before it fails. */
static bool read_notes(const char *name, jv *read, GError **error)
{
    bool piped = g_str_equal(name, "-"), clean = true;
    auto_fd file = piped ? dup(STDIN_FILENO) : file_open(name, O_RDONLY, error);
    if (file < 0)
        return false;
    name = piped ? "stdin" : name;
    g_autoptr(JsonlReader) input = jsonl_reader_new(file, name);
    auto_jv typed = jv_invalid(), overrides = chosen();
    for (GError *cause = nullptr; jsonl_read(input, &typed, &cause); g_clear_error(&cause)) {
        if (!cause) {
            json_update(&typed, overrides);
            if (project_name)
                json_del(&typed, "root");
            auto_jv note = note_read(typed, &cause);
            json_ok(note) ? json_append(read, "", jv_copy(note))
                          : (void)fail_within(&cause, "%s:%d", name, jsonl_line(input));
        }
        if (cause)
            cli_warn("%s", cause->message);
        clean &= !cause;
    }
    return clean || fail(error, "nothing was imported");
}

static bool import(char **args, GError **error)
{
    auto_jv read = jv_array(), result = jv_object();
    for (char **name = *args ? args : (char *[]){"-", nullptr}; *name; name++)
        if (!read_notes(*name, &read, error))
            return false;
    g_autoptr(Sql) notes = open_notes(error);
    if (!notes)
        return false;
    sql_script(notes, "PRAGMA cache_size = -65536; BEGIN IMMEDIATE");
    json_each(read, note)
        notes_put(notes, note);
    sql_script(notes, "COMMIT");
    json_set_num(&result, "imported", json_len(read, ""));
    return sql_check(notes, error) && jsonl_print(result, error);
}

static bool learn(char **, GError **error)
{
    g_autoptr(Project) project = project_open(error);
    if (!project || !notes_have_lessons(project))
        return project;
    g_autoptr(Sql) notes = notes_open(PATIENCE_MS);
    return notes_learn(notes, project, error);
}

static void story(char **args)
{
    g_autofree char *path = path_of_program("ov-story");
    if (g_str_equal(*args, "story"))
        execv(path, args);
}

static const Command add_command = {
    .name = "add",
    .arguments = "TEXT...",
    .summary = "Keep a note, by default for the project that you are in; - is stdin",
    .options = OPTIONS(
        OPTION_TEXT("confidence", 0, "N", &confidence, "How sure it is, from 0 to 1 (default 1)"),
        OPTION_FLAG("global", 'g', &global, "For every project")),
    .run = add,
};

static const Command search_command = {
    .name = "search",
    .arguments = "[WORD...]",
    .summary = "Print the notes that have all the words, best first; with none, the newest",
    .options = OPTIONS(OPTION_INT("limit", 'n', "N", &limit, "At most N (default 20); 0 for all")),
    .run = search,
};

static const Command prune_command = {
    .name = "prune",
    .summary = "Remove old or doubtful notes, and print them",
    .options = OPTIONS(
        OPTION_TEXT("older-than", 0, "AGE", &older_than, "Those older than 90d, or than a date"),
        OPTION_TEXT("below", 0, "N", &below, "Those with a confidence below N"),
        OPTION_FLAG("dry-run", 0, &dry_run, "Only print them")),
    .run = prune,
};

static const Command program = {
    .name = "ov-memory",
    .summary = "Keep and find notes: what you and your tasks have learned",
    .options =
        OPTIONS(OPTION_TEXT("project", 'p', "NAME", &project_name, "Notes of this project"),
                OPTION_TEXT("category", 'c', "NAME", &category, "Notes of this category"),
                OPTION_TEXTS("tag", 't', "TAG", &tags, "Notes with this tag; may be repeated"),
                OPTION_FLAG("text", 0, &as_text, "Print lines for people, as on a terminal"),
                OPTION_FLAG("json", 0, &as_json, "Print JSONL, as into a pipe")),
    .commands = COMMANDS(
        &add_command, &search_command,
        &(Command){"forget", "NOTE...", "Remove these notes, and print them", .run = forget},
        &prune_command,
        &(Command){"export", .summary = "Print the notes as JSONL, oldest first", .run = export},
        &(Command){"import", "[FILE...]", "Keep the notes of JSONL files or stdin: all, or none",
                   .run = import},
        &(Command){"learn", .summary = "Turn what this project's tasks have learned into notes",
                   .run = learn}),
    .unknown = story,
};

int main(int, char **argv)
{
    return cli_main(&program, argv);
}
