/* What tests, models, requests, commits and nodes say, on its way to a verdict and a landing. */
#include "fuzz.h"

#include "merge/combine.h"
#include "merge/confidence.h"
#include "merge/message.h"
#include "remote/customs.h"
#include "remote/pack.h"
#include "task/record.h"
#include "verify/compare.h"
#include "verify/feedback.h"
#include "verify/guards.h"
#include "verify/intent.h"
#include "verify/lack.h"
#include "verify/opinion.h"
#include "verify/paths.h"
#include "verify/results.h"

#include <git2/sys/mempack.h>
#include <git2/sys/odb_backend.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A repository in memory, in a project whose logs cannot be written. */
static Project project = {.root = "/dev/null", .logs = "/dev/null"};
static Repo repo = {.project = &project};
static git_odb_backend *objects;

static void empty_repository()
{
    if (objects) {
        git_mempack_reset(objects);
        return;
    }
    g_autoptr(git_odb) store = nullptr;
    g_set_prgname("fuzz");
    git_libgit2_init();
    git_libgit2_opts(GIT_OPT_ENABLE_CACHING, 0);
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    g_assert_false(git_odb_new(&store) || git_mempack_new(&objects) ||
                   git_odb_add_backend(store, objects, 1) ||
                   git_repository_wrap_odb(&repo.git, store));
    project.config = jv_object();
}

/* A commit of one file; nullptr if git takes no such name. */
static char *commit_of(const char *name, const char *text)
{
    git_oid id;
    git_treebuilder *builder = nullptr;
    g_assert_false(git_blob_create_from_buffer(&id, repo.git, text, strlen(text)) ||
                   git_treebuilder_new(&builder, repo.git, nullptr));
    bool refused = git_treebuilder_insert(nullptr, builder, name, &id, GIT_FILEMODE_BLOB) ||
                   git_treebuilder_write(&id, builder);
    git_treebuilder_free(builder);
    g_autofree char *commit = g_strdup_printf(
        "tree %s\nauthor A <a> 0 +0000\ncommitter A <a> 0 +0000\n\n", git_oid_tostr_s(&id));
    g_assert_false(git_odb_hash(&id, commit, strlen(commit), GIT_OBJECT_COMMIT) ||
                   objects->write(objects, &id, commit, strlen(commit), GIT_OBJECT_COMMIT));
    return refused ? nullptr : repo_hex(&id);
}

static void assert_shown(char *made)
{
    g_autofree char *text = made;
    g_assert_true(g_utf8_validate(text, -1, nullptr));
}

static void run_agrees_with_itself(jv run)
{
    g_assert_cmpint(json_int(run, "failed"), <=, json_int(run, "count"));
    auto_jv change = compare_runs(run, run, true);
    g_assert_false(json_has(change, "broken") || json_has(change, "fixed") ||
                   json_has(change, "vanished"));
    g_assert_cmpint(json_len(change, "failing"), ==, json_int(run, "failed"));
    assert_shown(feedback_names(json_peek(change, "failing")));
    assert_shown(feedback_failures(run, jv_null()));
}

static void output_is_read(const char *text, size_t length)
{
    g_autofree char *output = results_plain(&(GString){(char *)text, length, 0});
    g_assert_true(g_utf8_validate(output, -1, nullptr) && !strchr(output, '\r'));
    auto_jv run = results_read(output), reported = jv_object();
    json_set_str(&run, "output", output);
    json_set_num(&run, "status", 1);
    run_agrees_with_itself(run);
    g_autofree char *commit = commit_of("package.json", "{\"dependencies\": {\"left\": 1}}");
    g_free(lack_find(&repo, commit, run));

    if (!results_add_junit(&reported, text))
        g_assert_cmpint(json_len(reported, ""), ==, 0);
    results_finish(&reported);
    run_agrees_with_itself(reported);
}

/* Whatever a test is called, and whatever else a model says. */
static void bad_news_is_heard(const char *text)
{
    g_autofree char *name =
        g_strdelimit(g_utf8_make_valid(text, MIN(strlen(text), 64)), "\r\n#", ' ');
    g_autofree char *output = g_strconcat("not ok 1 - ", name, nullptr);
    auto_jv run = results_read(output);
    g_assert_cmpint(json_int(run, "failed"), ==, 1);

    g_autofree char *answer = g_strconcat(text, "\nREFUSE", nullptr);
    g_assert_cmpint(opinion_read(answer), ==, OPINION_REFUSE);
    opinion_read(text);
}

static void trailers_come_back(const char *text)
{
    auto_jv task = JV_OBJECT(jv_string("id"), jv_string("os-1")), anyones = message_read(text);
    for (const char *const *key = ARGV("title", "summary", "test", "author.name"); *key; key++)
        json_set_str(&task, *key, text);
    json_set_num(&task, "issue.number", 1);
    g_autofree char *body = message_text(task),
                    *message = message_with_trailers(body, task, jv_null());
    auto_jv facts = message_read(message);
    g_assert_true(g_utf8_validate(message, -1, nullptr));
    g_assert_true(json_len(facts, "tasks") == 1 && json_lists(facts, "tasks", "os-1"));
    g_assert_cmpstr(json_str(facts, "test"), ==, json_str(task, "test"));
}

enum { NAME, REQUEST, OLD, NEW, THEIRS, PARTS };

static void change_is_guarded(char **parts)
{
    g_autofree char *base = commit_of(parts[NAME], parts[OLD]);
    g_autofree char *head = commit_of(parts[NAME], parts[NEW]);
    auto_jv task = JV_OBJECT(jv_string("description"), jv_string(parts[REQUEST]));
    for (Intent intent = INTENT_ADD; intent <= INTENT_SKIP; intent++)
        intent_for_tests(task, intent, parts[NAME]);
    path_matches(parts[NAME], parts[REQUEST]);
    if (!base)
        return;
    json_set_str(&task, "base", base);
    g_autoptr(Change) change = change_read(&repo, task, head, nullptr);
    assert_shown(guards_check(change, nullptr));
    guards_doubt_proof(change);
}

static void conflicts_are_marked(char **parts)
{
    g_autofree char *base = commit_of("a", parts[OLD]), *ours = commit_of("a", parts[NEW]);
    g_autofree char *theirs = commit_of("a", parts[THEIRS]);
    auto_jv task = jv_object(), files = jv_array();
    g_autofree char *seed = combine_trees(&repo, (Sides){base, ours, theirs}, &files, nullptr);
    json_set(&task, "resolves.files", jv_copy(files));
    json_set_str(&task, "resolves.base", base);
    json_set_str(&task, "resolves.ours", ours);
    json_set_str(&task, "resolves.theirs", theirs);
    json_set_str(&task, "resolves.seed", seed);
    json_set_str(&task, "head", ours);
    g_autofree char *marked = confidence_markers(&repo, task);
    g_assert_cmpstr(marked, ==, "");
    assert_shown(confidence_doubts(&repo, task, nullptr));
}

static void customs_hold(jv records)
{
    auto_jv task = JV_OBJECT(jv_string("id"), jv_string("os-1")), born = jv_array();
    json_set_str(&task, "state", "testing");
    json_set_str(&task, "test", "true");
    customs_admit(&repo, &task, &born, records, nullptr);
    g_assert_true(json_is(task, "test", "true") && task_state(task) != TASK_COMPLETED);
    g_assert_false(json_has(task, "approval") || json_has(task, "review"));
    json_each(born, child)
        g_assert_true(task_id_is_valid(task_id(child)) && task_state(child) == TASK_PENDING);
}

/* The input is what a launcher says, and then the body of a message that has to get through. */
static void wire_carries(const char *text, size_t length)
{
    int line = memfd_create("line", 0);
    g_assert_true(fd_write(line, text, length, "", nullptr) &&
                  dprintf(line, "\n{\"type\":0}\n") > 0);
    g_autoptr(Wire) sender = wire_new(open("/dev/zero", O_RDONLY), dup(line));
    GString body = {(char *)text, length, 0};
    g_assert_true(wire_send(sender, "last", jv_null(), &body, nullptr));

    lseek(line, 0, SEEK_SET);
    g_autoptr(Wire) wire = wire_new(line, open("/dev/null", O_WRONLY));
    auto_jv message = jv_null(), commits = jv_array();
    bool whole = false;
    while (json_assign(&message, wire_receive(wire, nullptr))) {
        if (json_has(message, ""))
            whole = json_is(message, "type", "last") && g_string_equal(wire_body(wire), &body);
        if (json_has(message, "records"))
            customs_hold(json_peek(message, "records"));
    }
    g_assert_true(whole);
    pack_note_commits(&repo, text, &commits);
}

void fuzz(const char *text, size_t length)
{
    empty_repository();
    output_is_read(text, length);
    bad_news_is_heard(text);
    trailers_come_back(text);
    wire_carries(text, length);
    g_auto(GStrv) parts = g_strsplit(text, "\n--\n", PARTS);
    if (g_strv_length(parts) > NEW)
        change_is_guarded(parts);
    if (g_strv_length(parts) > THEIRS)
        conflicts_are_marked(parts);
}
