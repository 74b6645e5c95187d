/* A task's workspace, kept the same at both ends. Of a file that grew, only the end is sent. */
#include "remote/mirror.h"

#include "remote/pack.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    struct stat status; /* when it was read */
    GString *bytes;     /* nullptr once the file is gone */
    size_t shared;      /* how many of them the other end has */
    bool is_news;
} Copy;

struct Mirror {
    char *folder;
    GHashTable *copies; /* by name */
};

static void copy_free(void *data)
{
    g_autofree Copy *copy = data;
    g_autoptr(GString) bytes = copy->bytes;
}

Mirror *mirror_new(const Project *project, jv task)
{
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){project_workspace(project, task, ""),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, copy_free)};
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    g_hash_table_unref(mirror->copies);
    g_free(mirror->folder);
    g_free(mirror);
}

static bool is_unchanged(const struct stat *old, const struct stat *new)
{
    return old->st_ino == new->st_ino && old->st_size == new->st_size &&
           !memcmp(&old->st_mtim, &new->st_mtim, sizeof new->st_mtim);
}

/* Whether there is news of the file. */
static bool read_copy(Copy *copy, const char *path)
{
    struct stat status = {};
    bool there = lstat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (there ? is_unchanged(&copy->status, &status) : !copy->bytes)
        return false;
    g_autoptr(GString) old = copy->bytes;
    GString *new = there ? file_read(path, WIRE_BODY_LIMIT, nullptr) : nullptr;
    bool grew = old && new && old->len <= new->len && !memcmp(old->str, new->str, old->len);
    *copy = (Copy){status, new, grew ? old->len : 0, .is_news = true};
    return true;
}

void mirror_look(Mirror *mirror, Repo *repo, jv *commits)
{
    g_auto(GStrv) names = folder_list(mirror->folder);
    for (char **name = names; *name; name++)
        if (!g_str_has_suffix(*name, ".tmp") && !g_hash_table_contains(mirror->copies, *name))
            g_hash_table_insert(mirror->copies, g_strdup(*name), g_new0(Copy, 1));

    GHashTableIter each;
    g_hash_table_iter_init(&each, mirror->copies);
    for (void *name, *data; g_hash_table_iter_next(&each, &name, &data);) {
        Copy *copy = data;
        g_autofree char *path = g_build_filename(mirror->folder, name, nullptr);
        if (read_copy(copy, path) && copy->bytes)
            pack_note_commits(repo, copy->bytes->str + copy->shared, commits);
    }
}

static bool send_copy(Wire *wire, const char *name, const Copy *copy, GError **error)
{
    auto_jv message = JV_OBJECT(jv_string("name"), jv_string(name));
    if (!copy->bytes)
        return wire_send(wire, "workspace", message, nullptr, error);
    json_set_num(&message, "at", (double)copy->shared);
    GString rest = {copy->bytes->str + copy->shared, copy->bytes->len - copy->shared, 0};
    return wire_send(wire, "workspace", message, &rest, error);
}

bool mirror_send(Mirror *mirror, Wire *wire, GError **error)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, mirror->copies);
    for (void *name, *data; g_hash_table_iter_next(&each, &name, &data);) {
        Copy *copy = data;
        if (wire && copy->is_news && !send_copy(wire, name, copy, error))
            return false;
        copy->is_news = false;
    }
    return true;
}

bool mirror_apply(const Project *project, jv task, jv message, const GString *body, GError **error)
{
    const char *name = json_str(message, "name");
    if (strchr(name, '/') || !name[strspn(name, ".")])
        return fail(error, "'%s' is no file of the workspace", name);
    g_autofree char *path = project_workspace(project, task, name);
    if (!json_has(message, "at"))
        return path_remove(path, error);
    if (!json_int(message, "at"))
        return file_write(path, body->str, (gssize)body->len, error);

    auto_fd file = file_open(path, O_WRONLY | O_APPEND, nullptr);
    struct stat status;
    if (fstat(file, &status) < 0 || status.st_size != json_int(message, "at"))
        return fail_as(error, OV_LATER, "'%s' was changed at both ends", path);
    return fd_write(file, body->str, body->len, path, error);
}
