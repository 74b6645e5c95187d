/* Assessment: how far the tree, as it is, has come. */
#include "agent/assess.h"

#include "agent/pointers.h"
#include "agent/source.h"
#include "task/subtask.h"
#include "verify/change.h"
#include "verify/paths.h"
#include "verify/pattern.h"

#define MARKER "(?m)^(<{7}|\\|{7}|>{7})( |\\r?$)"

void assessment_clear(Assessment *assessment)
{
    verdict_clear(&assessment->verdict);
    g_free(assessment->conflicted);
    *assessment = (Assessment){};
}

bool assessment_fails(const Assessment *assessment)
{
    return assessment->verdict.reason && assessment->verdict.kind == VERDICT_FAILED;
}

int conflict_line(const Pass *pass, const char *path)
{
    g_auto(Source) source = {};
    g_autoptr(GMatchInfo) match = source_load(&source, pass->tree->path, path, nullptr)
                                      ? pattern_find(source.text->str, MARKER)
                                      : nullptr;
    int start;
    bool found = match && g_match_info_fetch_pos(match, 0, &start, nullptr);
    return found ? line_at(source.text->str, source.text->str + start) : 0;
}

static char *conflicted_files(const Pass *pass)
{
    jv files = json_peek(*pass->task, "resolves.files");
    auto_jv marked = jv_array();
    json_each(files, file)
        if (conflict_line(pass, json_str(file, "")))
            json_append(&marked, "", jv_copy(file));
    return json_join(marked, "", ", ");
}

static bool covers_named_files(const Pass *pass, char **paths, jv changed)
{
    g_autofree char *request = task_request(*pass->task), *plan = pass_plan(pass);
    g_autoptr(Pointers) named = pointers_new(paths);
    pointers_scan(named, request, false);
    pointers_scan(named, plan, false);
    json_each(pointers_found(named), file) {
        const char *path = json_str(file, "path");
        if (!json_lists(changed, "", path) && !pass_is_test(pass, path))
            return false;
    }
    return !json_len(pointers_missing(named), "");
}

/* A test that was written, and shows nothing, is the verdict's business. */
static bool could_have_test(const Pass *pass, char **paths, jv changed)
{
    bool code = false, tests = false;
    json_each(changed, item) {
        const char *path = json_str(item, "");
        if (pass_is_test(pass, path))
            return false;
        code |= path_is(path, PATH_CODE);
    }
    for (; code && !tests && *paths; paths++)
        tests = pass_is_test(pass, *paths);
    return tests && !json_has(*pass->task, "revert") && !task_is_subtask(*pass->task);
}

static bool might_be_proved(const Pass *pass, jv changed)
{
    bool might = !json_bool(pass->transcript.standing, "all_passed");
    json_each(changed, path)
        might |= pass_is_test(pass, json_str(path, ""));
    return json_len(changed, "") && (might || task_is_resolution(*pass->task));
}

/* Failures that were there before may be the request's business too, unless it has named its own
 * test. A resolution has nothing to prove but that its markers are gone. */
static bool satisfies_tests(jv task, const Assessment *assessment)
{
    const Verdict *verdict = &assessment->verdict;
    if (!verdict->reason || verdict->kind != VERDICT_PASSED)
        return false;
    if (task_is_resolution(task))
        return !*assessment->conflicted;
    return verdict->proved && (!verdict->failures || *json_str(task, "test"));
}

bool assess(Pass *pass, bool always, Assessment *assessment, GError **error)
{
    jv task = *pass->task;
    const char *origin = json_str(pass->transcript.standing, "origin");
    const char *commit = pass_snapshot(pass, error);
    auto_jv changed = commit ? pass_changed(pass, origin, commit, error) : jv_invalid();
    g_auto(GStrv) paths = json_ok(changed) ? repo_list(pass->repo, commit, error) : nullptr;
    if (!paths)
        return false;
    Verdict *verdict = &assessment->verdict;
    if ((always || might_be_proved(pass, changed)) &&
        !verdict_judge(pass->repo, task, commit, verdict, error))
        return false;

    bool resolves = task_is_resolution(task);
    assessment->conflicted = conflicted_files(pass);
    assessment->proved = satisfies_tests(task, assessment);
    assessment->complete =
        resolves ? !*assessment->conflicted : covers_named_files(pass, paths, changed);
    assessment->lacks_test = verdict->reason && verdict->kind == VERDICT_PASSED &&
                             !verdict->proved && !resolves && could_have_test(pass, paths, changed);
    return true;
}
