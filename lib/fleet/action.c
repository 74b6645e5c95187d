/* Actions: what a proposal proposes. */
#include "fleet/action.h"

#include "fleet/release.h"
#include "fleet/version.h"

#include <string.h>

/* From keys and values in turn. */
static jv object_of(const char *const *pairs)
{
    jv object = jv_object();
    for (; *pairs; pairs += 2)
        json_set_str(&object, pairs[0], pairs[1]);
    return object;
}

jv action_merge(const char *from, const char *into, const char *commit)
{
    return object_of(ARGV("type", "merge", "from", from, "into", into, "commit", commit));
}

jv action_delete(const char *branch, const char *commit)
{
    return object_of(ARGV("type", "delete-branch", "branch", branch, "commit", commit));
}

jv action_request(const char *title, const char *commit)
{
    return object_of(ARGV("type", "request", "title", title, "commit", commit));
}

char *action_title(jv action)
{
    if (json_is(action, "type", "merge"))
        return g_strdup_printf("Merge %s into %s", json_str(action, "from"),
                               json_str(action, "into"));
    if (json_is(action, "type", "release"))
        return g_strconcat("Release ", json_str(action, "version"), nullptr);
    if (json_is(action, "type", "delete-branch"))
        return g_strconcat("Delete the merged branch ", json_str(action, "branch"), nullptr);
    return g_strdup(json_str(action, "title"));
}

static jv read_merge(const Member *member, char **args, GError **error)
{
    g_autofree char *from = member_tip(member, args[0], error);
    g_autofree char *into = from ? member_tip(member, args[1], error) : nullptr;
    return into ? action_merge(args[0], args[1], from) : jv_invalid();
}

static bool perform_merge(Job *job, const Member *member, jv action, GError **error)
{
    g_autofree char *message = g_strdup_printf("Merge branch '%s' into %s\n",
                                               json_str(action, "from"), json_str(action, "into"));
    Merge merge = {
        "merge", json_str(action, "from"), json_str(action, "commit"), json_str(action, "into"),
        message, .pins = jv_null()};
    return job_merge(job, member, &merge, error) &&
           job_push(job, member, merge.into, nullptr, error);
}

static jv read_release(const Member *member, char **args, GError **error)
{
    const char *source = member->development ? member->development : member->main;
    g_autofree char *tip =
        version_check(*args, error) ? member_tip(member, source, error) : nullptr;
    return tip ? object_of(
                     ARGV("type", "release", "version", *args, "into", member->main, "commit", tip))
               : jv_invalid();
}

static bool perform_release(Job *job, const Member *member, jv action, GError **error)
{
    return release_run(job, member, json_str(action, "version"), json_str(action, "commit"), error);
}

static bool may_delete(const Member *member, const char *branch, const char *tip, GError **error)
{
    if (member_keeps(member, branch))
        return fail(error, "the branch %s is in use", branch);
    return member_has_merged(member, tip) ||
           fail(error, "the branch %s has work that is not merged", branch);
}

static jv read_deletion(const Member *member, char **args, GError **error)
{
    g_autofree char *tip = member_tip(member, *args, error);
    return tip && may_delete(member, *args, tip, error) ? action_delete(*args, tip) : jv_invalid();
}

static bool perform_deletion(Job *job, const Member *member, jv action, GError **error)
{
    const char *name = json_str(action, "branch");
    g_autofree char *tip = repo_branch(member->repo, name);
    if (!tip)
        return job_step(job, member, "delete", "already", "%s is gone", name);
    if (!may_delete(member, name, tip, error) || !repo_delete_branch(member->repo, name, error))
        return job_fail(job, member->name, "delete", error);
    g_autofree char *section = g_strconcat("branch.", name, nullptr);
    g_free(repo_git(member->repo, &(Process){.argv = ARGV("config", "--remove-section", section)},
                    nullptr));
    return job_step(job, member, "delete", "done", "deleted %s, which was at %.12s", name, tip);
}

static jv read_request(const Member *, char **args, GError **error)
{
    if (!*g_strstrip(*args)) {
        fail_as(error, OV_MISUSE, "the title is empty");
        return jv_invalid();
    }
    jv action = action_request(*args, "");
    while (*++args)
        json_append(&action, "files", jv_string(*args));
    return action;
}

static const ActionType types[] = {
    {"merge", "SRC DST", "merges", .moves_code = true, .read = read_merge, perform_merge},
    {"release", "VERSION", "releases", .moves_code = true, .is_weighty = true, read_release,
     perform_release},
    {"delete-branch", "BRANCH", "clean stale branches", .is_weighty = true, read_deletion,
     perform_deletion},
    {"request", "TITLE [FILE...]", "requests", .read = read_request},
};

const ActionType *action_type(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_equal(name, types[i].name))
            return &types[i];
    fail_as(error, OV_MISUSE, "unknown action '%s' (try merge, release, delete-branch or request)",
            name);
    return nullptr;
}

/* "Merge develop into main" and "merge-develop-to-main" are one phrase. */
static char *phrase_of(const char *text)
{
    g_autofree char *lower = g_strdelimit(g_ascii_strdown(text, -1), "-_", ' ');
    GString *phrase = g_string_new(g_strstrip(lower));
    g_string_replace(phrase, " into ", " to ", 0);
    return g_string_free(phrase, false);
}

bool action_matches(jv action, const char *typed)
{
    const ActionType *type = action_type(json_str(action, "type"), nullptr);
    g_autofree char *title = action_title(action), *pattern = phrase_of(typed);
    /* A request's title is free text, and must not pass for another action. */
    g_autofree char *label = g_strconcat(type->perform ? "" : "request ", title, nullptr);
    for (const char *const *name = ARGV(type->name, type->alias, label); *name; name++) {
        g_autofree char *phrase = phrase_of(*name);
        if (g_pattern_match_simple(pattern, phrase))
            return true;
    }
    return false;
}

jv action_read(const Member *member, const char *name, char **args, GError **error)
{
    const ActionType *type = action_type(name, error);
    if (!type)
        return jv_invalid();
    g_auto(GStrv) wanted = g_strsplit(type->arguments, " ", -1);
    if (strstr(type->arguments, "...") ? *args != nullptr
                                       : g_strv_length(args) == g_strv_length(wanted))
        return type->read(member, args, error);
    fail_as(error, OV_MISUSE, "%s takes %s", name, type->arguments);
    return jv_invalid();
}
