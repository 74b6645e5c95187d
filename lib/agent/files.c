/* The file tools: read, edit and write. */
#include "agent/handoff.h"
#include "agent/likeness.h"
#include "agent/splice.h"
#include "agent/syntax.h"
#include "agent/tools.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

constexpr int PAGE_LINES = 400;
constexpr int FOOTER_BYTES = 80;

const char *call_path(const Call *call)
{
    const char *path = json_str(call->arguments, "path");
    /* Commands see the tree in both places, and so their output may name either. */
    for (const char *const *top = ARGV(SANDBOX_TREE, call->pass->project->root); *top; top++)
        if (g_str_has_prefix(path, *top) && strchr("/", path[strlen(*top)]))
            path += strlen(*top) + strspn(path + strlen(*top), "/");
    while (g_str_has_prefix(path, "./"))
        path += 2;
    return *path ? path : ".";
}

bool call_refuse_missing(const Call *call, GError **error)
{
    g_auto(GStrv) paths = repo_list(call->pass->repo, call->pass->tree->commit, nullptr);
    g_autofree char *near = paths ? likest_paths((const char **)paths, call_path(call)) : nullptr;
    return fail(error, "there is no file '%s'%s%s", call_path(call),
                near && *near ? ". The nearest: " : "", near ?: "");
}

static bool list_folder(Call *call, int fd, GError **error)
{
    struct dirent **entries;
    int count = scandirat(fd, ".", &entries, nullptr, versionsort);
    if (count < 0)
        return fail_errno(error, "cannot list '%s'", call_path(call));
    for (int i = 0; i < count; i++) {
        g_autofree struct dirent *entry = entries[i];
        if (!g_strv_contains(ARGV(".", "..", ".git"), entry->d_name))
            g_string_append_printf(call->result, "%s%s\n", entry->d_name,
                                   entry->d_type == DT_DIR ? "/" : "");
    }
    g_free(entries);
    return true;
}

static void append_page(Call *call, const Page *page)
{
    g_string_append(call->result, page->text->str);
    if (page->cut)
        g_string_append_printf(call->result, "\n[Line %d is cut short.]", page->last);
    if (page->more)
        g_string_append_printf(call->result, "\n[Lines %d-%d. For more, read with line=%d.]",
                               page->first, page->last, page->last + 1);
    else if (page->last < page->first && page->first > 1)
        g_string_append_printf(call->result, "[The file ends before line %d.]", page->first);
}

static void show_source(Call *call, const Source *source, int first, size_t limit)
{
    g_auto(Page) page = page_of(source->text, first, PAGE_LINES, limit - FOOTER_BYTES);
    append_page(call, &page);
    json_set_member(&call->seen, source->path,
                    jv_copy(json_peek_member(call->pass->transcript.seen, source->path)));
    page_note_seen(&page, source, &call->seen);
}

static bool show_large(Call *call, int *fd, int first, GError **error)
{
    g_autoptr(FILE) file = fdopen(g_steal_fd(fd), "r");
    g_auto(Page) page = {};
    if (!page_read(&page, file, first, PAGE_LINES, call->limit - FOOTER_BYTES, error))
        return false;
    append_page(call, &page);
    return true;
}

static bool show_handoff(Call *call, int first)
{
    auto_jv handoff = handoff_read(call->pass);
    g_autofree char *whole = handoff_show(call->pass, handoff, G_MAXSIZE);
    g_autoptr(GString) text = g_string_new(whole);
    g_auto(Page) page = page_of(text, first, PAGE_LINES, call->limit - FOOTER_BYTES);
    append_page(call, &page);
    return true;
}

/* As in git's own patterns, a star crosses folders. Two may also stand for no folder at all. */
static bool list_matches(Call *call, const char *typed, GError **error)
{
    const char *commit = pass_snapshot(call->pass, error);
    g_auto(GStrv) paths = commit ? repo_list(call->pass->repo, commit, error) : nullptr;
    if (!paths)
        return false;
    const char *pattern = typed + (g_str_has_prefix(typed, "./") ? 2 : 0);
    g_autoptr(GString) shallow = g_string_new(pattern);
    g_string_replace(shallow, "**/", "", 0);
    for (char **path = paths; *path; path++)
        if (fnmatch(pattern, *path, 0) == 0 || fnmatch(shallow->str, *path, 0) == 0)
            g_string_append_printf(call->result, "%s\n", *path);
    return call->result->len || fail(error, "no file matches '%s' (*, ? and [] are known)", typed);
}

/* A call that was meant for another agent's `glob` may give a folder and a pattern apart. */
static bool show_folder(Call *call, int fd, GError **error)
{
    const char *pattern = json_str(call->arguments, "pattern");
    g_autofree char *whole = g_build_filename(call_path(call), pattern, nullptr);
    return *pattern ? list_matches(call, whole, error) : list_folder(call, fd, error);
}

bool tool_read(Call *call, GError **error)
{
    const char *root = call->pass->tree->path, *path = call_path(call);
    int first = (int)CLAMP(json_int(call->arguments, "line"), 1, G_MAXINT / 2);
    if (g_str_equal(path, HANDOFF_PATH))
        return show_handoff(call, first);
    g_autoptr(GError) cause = nullptr;
    auto_fd fd = beneath_open(root, path, nullptr, &cause);
    struct stat status;
    if (fd < 0 && errno != ENOENT)
        return fail(error, "%s", cause->message);
    if (fd < 0)
        return strpbrk(path, "*?") ? list_matches(call, path, error)
                                   : call_refuse_missing(call, error);
    if (fstat(fd, &status) < 0 || S_ISDIR(status.st_mode))
        return show_folder(call, fd, error);
    if ((size_t)status.st_size > SOURCE_LIMIT)
        return show_large(call, &fd, first, error);
    g_auto(Source) source = {};
    if (!source_load(&source, root, path, error))
        return false;
    show_source(call, &source, first, call->limit);
    return true;
}

/* `known` says that the model knows all of the new text. */
static bool save(Call *call, const Source *source, const GString *text, bool known, GError **error)
{
    Pass *pass = call->pass;
    if (known)
        source_note_seen(source->path, text, G_MAXINT, &call->seen);
    if (source->exists && g_string_equal(source->text, text)) {
        g_string_printf(call->result, "That changes nothing: %s is so already.", source->path);
        return true;
    }
    g_autofree char *digest = digest_of(text->str);
    if (!call_intend(call, digest, error) || !source_save(source, pass->tree->path, text, error))
        return false;
    Sandbox sandbox = pass_sandbox(pass);
    sandbox.read_only = true;
    g_autofree char *complaint = syntax_complaint(&sandbox, source, text, error);
    if (!complaint)
        return false;
    g_string_printf(call->result, "%s %s.", source->exists ? "Changed" : "Created", source->path);
    call->after_error |= *complaint != '\0';
    if (*complaint)
        g_string_append_printf(call->result, " It now has a syntax error, to fix next:\n%s",
                               complaint);
    return true;
}

/* Whether a pass that was killed had made this very change. */
static bool is_made(Call *call, const Source *source)
{
    g_autofree char *digest = *call_intended(call) ? digest_of(source->text->str) : nullptr;
    if (!source->exists || g_strcmp0(call_intended(call), digest) != 0)
        return false;
    g_string_printf(call->result, "Changed %s.", source->path);
    return true;
}

bool tool_edit(Call *call, GError **error)
{
    const char *old = json_str(call->arguments, "old");
    g_auto(Source) source = {};
    if (!source_load(&source, call->pass->tree->path, call_path(call), error))
        return false;
    if (is_made(call, &source))
        return true;
    if (!source.exists && *old)
        return call_refuse_missing(call, error);
    g_autoptr(GString) text = splice_match(&source, old, json_str(call->arguments, "new"), error);
    bool known = !source.exists || source_was_seen(&source, call->pass->transcript.seen);
    return text && save(call, &source, text, known, error);
}

bool tool_write(Call *call, GError **error)
{
    g_auto(Source) source = {};
    if (!source_load(&source, call->pass->tree->path, call_path(call), error))
        return false;
    if (is_made(call, &source))
        return true;
    g_autoptr(GString) text =
        splice_lines(&source, 1, G_MAXINT, json_str(call->arguments, "content"), error);
    if (!text)
        return false;
    if (!source.text->len || g_string_equal(source.text, text) ||
        source_was_seen(&source, call->pass->transcript.seen))
        return save(call, &source, text, true, error);

    /* The refusal shows the file, which saves the turn that reading it would take. */
    show_source(call, &source, 1, call->limit / 2);
    return fail(error,
                "nothing was changed: you have not read all of %s as it is now. "
                "Use edit, or write it again once you have. It holds:\n%s",
                source.path, call->result->str);
}
