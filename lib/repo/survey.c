/* How a tree's files differ from its index, found without starting a process. */
#include "repo/survey.h"

#include "base/file.h"

#include <dirent.h>
#include <sys/stat.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

typedef struct {
    const char *root;
    git_index *index;
    SurveyDepth depth;
    gint64 indexed; /* when the index was written */
    bool *sound;    /* for each of its entries: found, and unchanged */
    GStrvBuilder *extra;
    GString *path; /* of the file at hand, from `root` */
} Walk;

void survey_clear(Survey *survey)
{
    git_index_free(survey->index);
    g_strfreev(survey->changed);
    g_strfreev(survey->extra);
    *survey = (Survey){0};
}

static gint64 nanoseconds(struct timespec time)
{
    return time.tv_sec * G_GINT64_CONSTANT(1000000000) + time.tv_nsec;
}

static bool is_same_time(git_index_time noted, struct timespec time)
{
    return noted.seconds == (int32_t)time.tv_sec && noted.nanoseconds == time.tv_nsec;
}

/* No command can set a ctime, so a write shows there, unless it fell in the very tick of the clock
 * that the index noted. A file that young is read. */
static bool is_untouched(const Walk *walk, const git_index_entry *entry, const struct stat *status)
{
    if (!is_same_time(entry->ctime, status->st_ctim) ||
        !is_same_time(entry->mtime, status->st_mtim) || entry->ino != (uint32_t)status->st_ino ||
        entry->file_size != (uint32_t)status->st_size)
        return false;
    if (nanoseconds(status->st_ctim) < walk->indexed)
        return true;
    g_autofree char *file = g_build_filename(walk->root, entry->path, NULL);
    git_oid id;
    return S_ISREG(status->st_mode) && (status->st_mode & S_IXUSR) == (entry->mode & S_IXUSR) &&
           git_odb_hashfile(&id, file, GIT_OBJECT_BLOB) == 0 && git_oid_equal(&id, &entry->id);
}

static bool walk_folder(Walk *walk, int parent, const char *name, GError **error);

static bool visit(Walk *walk, int folder, const char *name, GError **error)
{
    size_t at = 0;
    bool listed = git_index_find(&at, walk->index, walk->path->str) == 0;
    if (listed && walk->depth == SURVEY_NAMES)
        return walk->sound[at] = true;

    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return fail_errno(error, "cannot read '%s/%s'", walk->root, walk->path->str);
    if (listed) {
        const git_index_entry *entry = git_index_get_byindex(walk->index, at);
        walk->sound[at] = entry->mode == GIT_FILEMODE_COMMIT ? S_ISDIR(status.st_mode)
                                                             : is_untouched(walk, entry, &status);
        if (walk->sound[at] || !S_ISDIR(status.st_mode))
            return true;
    }
    if (S_ISDIR(status.st_mode)) {
        g_string_append_c(walk->path, '/');
        if (git_index_find_prefix(&at, walk->index, walk->path->str) == 0)
            return walk_folder(walk, folder, name, error);
    }
    g_strv_builder_add(walk->extra, walk->path->str);
    return true;
}

static bool walk_folder(Walk *walk, int parent, const char *name, GError **error)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autoptr(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return fail_errno(error, "cannot read '%s/%s'", walk->root, walk->path->str);
    size_t length = walk->path->len;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, "..") ||
            (length == 0 && g_str_equal(entry->d_name, ".git")))
            continue;
        g_string_append(g_string_truncate(walk->path, length), entry->d_name);
        if (!visit(walk, fd, entry->d_name, error))
            return false;
    }
    return true;
}

bool survey_take(Survey *survey, const Module *module, SurveyDepth depth, GError **error)
{
    survey_clear(survey);
    if (!(survey->index = module_index(module, error)))
        return false;
    struct stat status = {0};
    stat(git_index_path(survey->index), &status);

    size_t count = git_index_entrycount(survey->index);
    g_autofree char *root = g_build_filename(module->tree->path, module->prefix, NULL);
    g_autofree bool *sound = g_new0(bool, count + 1);
    g_autoptr(GStrvBuilder) changed = g_strv_builder_new(), extra = g_strv_builder_new();
    g_autoptr(GString) path = g_string_new(NULL);
    Walk walk = {root, survey->index, depth, nanoseconds(status.st_mtim), sound, extra, path};
    if (!walk_folder(&walk, AT_FDCWD, root, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!sound[i])
            g_strv_builder_add(changed, git_index_get_byindex(survey->index, i)->path);
    survey->changed = g_strv_builder_end(changed);
    survey->extra = g_strv_builder_end(extra);
    return true;
}
