/* The briefing: what the model would ask for first, cut to its window. */
#include "agent/briefing.h"

#include "agent/assess.h"
#include "agent/definitions.h"
#include "agent/likeness.h"
#include "agent/pointers.h"
#include "agent/source.h"
#include "base/text.h"
#include "memory/recall.h"
#include "verify/change.h"
#include "verify/paths.h"

#include <string.h>

constexpr int EXCERPT_LINES = 60;
constexpr int LEAST_EXCERPT = 400;
constexpr int LABEL_BYTES = 16;

static void set_clipped(jv *values, const char *key, const char *text, size_t limit)
{
    g_autofree char *kept = text_clip(text, strlen(text), limit);
    json_set_str(values, key, kept);
}

static void set_guide(Pass *pass, jv *values)
{
    g_auto(Source) guide = {};
    json_set_str(values, "guide", "");
    if (!source_load(&guide, pass->tree->path, "AGENTS.md", nullptr))
        return;
    g_auto(Page) page = page_of(guide.text, 1, G_MAXINT, pass_share(pass, 10, 32 * KIB));
    json_set_printf(values, "guide", "%s%s", page.text->str,
                    page.more ? "[AGENTS.md goes on from here]" : "");
}

static void set_from_task(Pass *pass, jv *values)
{
    jv task = *pass->task, config = pass->project->config, standing = pass->transcript.standing;
    g_autofree char *request = task_request(task), *scope = json_join(task, "files", ", ");
    g_autofree char *plan = pass_plan(pass);
    const char *own = json_str(task, "test"), *tests = json_str(config, "test.command");
    if (g_str_equal(own, tests))
        own = "";
    json_set_str(values, "id", task_id(task));
    json_set_str(values, "request", request);
    json_set_str(values, "scope", scope);
    json_set_printf(values, "test", "%s%s%s", own, *own && *tests ? " && " : "", tests);
    json_set_str(values, "source",
                 json_is(config, "paths.source", ".") ? "" : json_str(config, "paths.source"));
    set_clipped(values, "plan", plan, pass_share(pass, 14, 8 * KIB));
    set_clipped(values, "feedback", json_str(standing, "feedback"), pass_share(pass, 10, 8 * KIB));
    const char *objection = json_str(standing, "objection");
    set_clipped(values, "objection", json_is(standing, "feedback", objection) ? "" : objection,
                pass_share(pass, 14, 4 * KIB));
    set_clipped(values, "lesson", json_str(standing, "lesson"), pass_share(pass, 30, KIB));
}

/* The story is for those who must fit a change in with others: to plan, or to resolve. */
static void set_from_memory(Pass *pass, jv *values)
{
    size_t room = pass_share(pass, 20, pass_setting(pass, "memory.tokens") * BYTES_PER_TOKEN);
    bool needs_story = pass_is_planning(pass) || task_is_resolution(*pass->task);
    const char *brought = json_str(*pass->task, "context.notes"); /* from home, to a node */
    g_autofree char *notes = *brought
                                 ? g_utf8_make_valid(brought, (gssize)MIN(strlen(brought), room))
                                 : recall_notes(pass->project, *pass->task, room);
    g_autofree char *story =
        recall_story(pass->repo, *pass->task, needs_story ? room - MIN(strlen(notes), room) : 0);
    json_set_str(values, "notes", notes);
    json_set_str(values, "story", story);
}

jv briefing_gather(Pass *pass, GError **error)
{
    /* What the tests make of conflict markers is no news. */
    bool resolves = task_is_resolution(*pass->task);
    g_autofree char *failing =
        resolves ? g_strdup("") : verdict_baseline(pass->repo, *pass->task, error);
    g_auto(GStrv) paths = failing ? repo_list(pass->repo, pass->tree->commit, error) : nullptr;
    if (!paths)
        return jv_invalid();
    g_autofree char *map = map_of(paths, pass_share(pass, 30, 3 * KIB));
    jv values = jv_object();
    set_from_task(pass, &values);
    set_guide(pass, &values);
    set_from_memory(pass, &values);
    set_clipped(&values, "failing", failing, pass_share(pass, 14, 4 * KIB));
    json_set_str(&values, "map", map);
    json_set_bool(&values, "untested", !resolves && !*failing && *json_str(values, "test"));
    return values;
}

/* What has been picked to show. */
typedef struct {
    Pass *pass;
    const char *text;
    Pointers *pointers;
    size_t room;
    int next;      /* the first pointer that has not been followed */
    bool has_code; /* something that is not a test is among them */
    jv files;
} Selection;

/* The first line with a name that the text quotes or calls, or else the one most like the text. */
static int line_of_interest(const char *file, const char *text)
{
    g_autoptr(GRegex) names = g_regex_new(CODE_NAME, 0, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    for (g_regex_match(names, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr)) {
        g_autofree char *name = g_match_info_fetch(match, 0);
        const char *place = strstr(file, name);
        if (place)
            return line_at(file, place);
    }
    return likest_line(file, text);
}

static Page excerpt_of(const Selection *selection, const GString *file, int line, size_t limit)
{
    line = line ?: line_of_interest(file->str, selection->text);
    for (int before = EXCERPT_LINES / 3;; before /= 2) {
        Page page = page_of(file, MAX(line - before, 1), EXCERPT_LINES, limit);
        if (!before || page.last >= line + before || !page.more)
            return page;
        page_clear(&page);
    }
}

static void show(Selection *selection, const char *path, int line, bool whole_only)
{
    g_auto(Source) source = {};
    size_t frame = strlen(path) + LABEL_BYTES;
    if (selection->room <= frame || path_is(path, PATH_SECRET) || path_is(path, PATH_GENERATED) ||
        g_str_has_prefix(path, ".overseer/") || g_str_equal(path, "AGENTS.md") ||
        !source_load(&source, selection->pass->tree->path, path, nullptr) || !source.exists)
        return;
    /* Tests leave room for the code that they lead to. */
    bool test = pass_is_test(selection->pass, path) &&
                !json_lists(*selection->pass->task, "resolves.files", path);
    size_t limit = (selection->room - frame) / (test && !selection->has_code ? 2 : 1);
    bool whole = source.text->len <= limit;
    if (test)
        pointers_scan(selection->pointers, source.text->str, true);
    if (!whole && (whole_only || limit < LEAST_EXCERPT))
        return;
    g_auto(Page) page = whole ? page_of(source.text, 1, G_MAXINT, limit)
                              : excerpt_of(selection, source.text, line, limit);
    if (page.cut || (!whole && page.last < page.first))
        return;

    g_autofree char *label = page_label(&page, path);
    jv shown = JV_OBJECT(jv_string("label"), jv_string(label), jv_string("path"), jv_string(path));
    json_set_num(&shown, "first", page.first);
    json_set_num(&shown, "last", page.more ? page.last : G_MAXINT);
    json_set_bool(&shown, "test", test);
    json_set_str(&shown, "text", page.text->str);
    json_append(&selection->files, "shown", shown);
    auto_jv seen = jv_copy(json_peek(selection->files, "seen"));
    page_note_seen(&page, &source, &seen);
    json_set(&selection->files, "seen", jv_copy(seen));
    selection->room -= MIN(selection->room, frame + page.text->len);
    selection->has_code |= !test;
}

/* Showing a test adds to the pointers. */
static void follow(Selection *selection, bool whole_only)
{
    for (; selection->next < json_len(pointers_found(selection->pointers), ""); selection->next++) {
        auto_jv pointer =
            jv_copy(json_peek_item(pointers_found(selection->pointers), selection->next));
        show(selection, json_str(pointer, "path"), (int)json_int(pointer, "line"), whole_only);
    }
}

static void render(jv *files)
{
    g_autoptr(GString) fence = g_string_new("```"), text = g_string_new(nullptr);
    jv shown = json_peek(*files, "shown");
    json_each(shown, file)
        while (strstr(json_str(file, "text"), fence->str))
            g_string_append_c(fence, '`');
    json_each(shown, file) {
        const char *lines = json_str(file, "text");
        g_string_append_printf(text, "%s\n%s\n%s%s%s\n\n", json_str(file, "label"), fence->str,
                               lines, !*lines || g_str_has_suffix(lines, "\n") ? "" : "\n",
                               fence->str);
    }
    json_set_str(files, "fence", fence->str);
    json_set_str(files, "text", text->str);
}

jv briefing_files(Pass *pass, const char *text, size_t limit, bool others, GError **error)
{
    g_auto(GStrv) paths = repo_list(pass->repo, pass->tree->commit, error);
    if (!paths)
        return jv_invalid();
    g_autoptr(Pointers) pointers = pointers_new(paths);
    Selection selection = {pass, text, pointers, limit, .files = jv_object()};
    jv conflicts = json_peek(*pass->task, "resolves.files");
    json_each(conflicts, file)
        pointers_add(pointers, json_str(file, ""), conflict_line(pass, json_str(file, "")));
    pointers_scan(pointers, text, false);
    follow(&selection, false);
    g_autofree char *request = task_request(*pass->task);
    if (!selection.has_code)
        definitions_point(pointers, request, pass->tree->path, paths);
    follow(&selection, false);
    if (!selection.has_code)
        pointers_scan(pointers, text, true);
    follow(&selection, true);
    for (char **path = paths; others && !selection.has_code && *path; path++)
        if (**path != '.' && !pass_is_test(pass, *path))
            pointers_add(pointers, *path, 0);
    follow(&selection, true);
    render(&selection.files);
    return selection.files;
}
