/* How a tree's files differ from its index, found without starting a process. */
#include "repo/survey.h"

#include "base/file.h"

#include <dirent.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* Most of the time goes to the kernel, a call for each file, and so several cores share it. */
constexpr int FOLDERS_A_THREAD = 32;
constexpr int MOST_THREADS = 8;

/* It goes down a level at a time. Paths are from `root`, and a folder's ends in "/". */
typedef struct {
    const char *root;
    git_index *index;
    SurveyDepth depth;
    gint64 indexed; /* when the index was written */
    bool *sound;    /* for each of its entries: found, and unchanged */
    GPtrArray *level;
    int taken; /* of `level` */

    GMutex lock; /* for the rest */
    GPtrArray *next_level;
    GStrvBuilder *extra;
    GError *error;
} Walk;

void survey_clear(Survey *survey)
{
    git_index_free(survey->index);
    g_strfreev(survey->changed);
    g_strfreev(survey->extra);
    *survey = (Survey){};
}

static gint64 nanoseconds(struct timespec time)
{
    return time.tv_sec * G_GINT64_CONSTANT(1000000000) + time.tv_nsec;
}

bool survey_finds_as_noted(const git_index_entry *entry, const struct stat *status)
{
    return entry->ctime.seconds == (int32_t)status->st_ctim.tv_sec &&
           entry->ctime.nanoseconds == status->st_ctim.tv_nsec &&
           entry->mtime.seconds == (int32_t)status->st_mtim.tv_sec &&
           entry->mtime.nanoseconds == status->st_mtim.tv_nsec &&
           entry->ino == (uint32_t)status->st_ino && entry->file_size == (uint32_t)status->st_size;
}

/* No command can set a ctime, so a write shows there, unless it fell in the very tick of the clock
 * that the index noted. A file that young is read. */
static bool is_untouched(const Walk *walk, const git_index_entry *entry, const struct stat *status)
{
    if (!survey_finds_as_noted(entry, status))
        return false;
    if (nanoseconds(status->st_ctim) < walk->indexed)
        return true;
    g_autofree char *file = g_build_filename(walk->root, entry->path, nullptr);
    git_oid id;
    return S_ISREG(status->st_mode) && (status->st_mode & S_IXUSR) == (entry->mode & S_IXUSR) &&
           git_odb_hashfile(&id, file, GIT_OBJECT_BLOB) == 0 && git_oid_equal(&id, &entry->id);
}

static bool visit(Walk *walk, int folder, const char *name, GString *path, GError **error)
{
    size_t at = 0;
    bool listed = git_index_find(&at, walk->index, path->str) == 0;
    if (listed && walk->depth == SURVEY_NAMES)
        return walk->sound[at] = true;

    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return fail_errno(error, "cannot read '%s/%s'", walk->root, path->str);
    if (listed) {
        const git_index_entry *entry = git_index_get_byindex(walk->index, at);
        walk->sound[at] = entry->mode == GIT_FILEMODE_COMMIT ? S_ISDIR(status.st_mode)
                                                             : is_untouched(walk, entry, &status);
        if (walk->sound[at] || !S_ISDIR(status.st_mode))
            return true;
    }
    bool enter = S_ISDIR(status.st_mode) &&
                 git_index_find_prefix(&at, walk->index, g_string_append_c(path, '/')->str) == 0;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walk->lock);
    if (enter)
        g_ptr_array_add(walk->next_level, g_strdup(path->str));
    else
        g_strv_builder_add(walk->extra, path->str);
    return true;
}

static bool walk_folder(Walk *walk, const char *prefix, GError **error)
{
    g_autofree char *whole = g_build_filename(walk->root, prefix, nullptr);
    g_autoptr(DIR) folder = opendir(whole);
    int fd = folder ? dirfd(folder) : -1;
    if (fd < 0)
        return fail_errno(error, "cannot read '%s'", whole);
    g_autoptr(GString) path = g_string_new(prefix);
    size_t length = path->len;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, "..") ||
            (length == 0 && g_str_equal(entry->d_name, ".git")))
            continue;
        g_string_append(g_string_truncate(path, length), entry->d_name);
        if (!visit(walk, fd, entry->d_name, path, error))
            return false;
    }
    return true;
}

static void *take_folders(void *data)
{
    Walk *walk = data;
    GError *error = nullptr;
    for (guint i; !error && (i = g_atomic_int_add(&walk->taken, 1)) < walk->level->len;)
        walk_folder(walk, walk->level->pdata[i], &error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walk->lock);
    if (error) {
        g_clear_error(&walk->error);
        walk->error = error;
    }
    return nullptr;
}

static void walk_next_level(Walk *walk)
{
    g_autoptr(GPtrArray) level = walk->level = walk->next_level;
    walk->next_level = g_ptr_array_new_with_free_func(g_free);
    walk->taken = 0;
    GThread *threads[MOST_THREADS];
    guint count = MIN(MIN(g_get_num_processors(), MOST_THREADS) - 1, level->len / FOLDERS_A_THREAD);
    for (guint i = 0; i < count; i++)
        threads[i] = g_thread_new("survey", take_folders, walk);
    take_folders(walk);
    for (guint i = 0; i < count; i++)
        g_thread_join(threads[i]);
}

bool survey_take(Survey *survey, const Module *module, SurveyDepth depth, GError **error)
{
    survey_clear(survey);
    if (!(survey->index = module_index(module, error)))
        return false;
    struct stat status = {};
    stat(git_index_path(survey->index), &status);

    size_t count = git_index_entrycount(survey->index);
    g_autofree char *root = g_build_filename(module->tree->path, module->prefix, nullptr);
    g_autofree bool *sound = g_new0(bool, count + 1);
    g_autoptr(GStrvBuilder) changed = g_strv_builder_new(), extra = g_strv_builder_new();
    Walk walk = {root,          survey->index,
                 depth,         nanoseconds(status.st_mtim),
                 sound,         .next_level = g_ptr_array_new_with_free_func(g_free),
                 .extra = extra};
    g_ptr_array_add(walk.next_level, g_strdup(""));
    while (walk.next_level->len && !walk.error)
        walk_next_level(&walk);
    g_ptr_array_unref(walk.next_level);
    if (walk.error) {
        g_propagate_error(error, walk.error);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!sound[i])
            g_strv_builder_add(changed, git_index_get_byindex(survey->index, i)->path);
    survey->changed = g_strv_builder_end(changed);
    survey->extra = g_strv_builder_end(extra);
    return true;
}
