/* Shallow clones: a last source of objects, which has a stand-in for each missing parent. */
#include "repo/shallow.h"

#include "base/file.h"
#include "repo/repo.h"

#include <git2/sys/odb_backend.h>
#include <string.h>

static const char stand_in[] = "tree 0000000000000000000000000000000000000000\n"
                               "author - <-> 0 +0000\n"
                               "committer - <-> 0 +0000\n\n";

typedef struct {
    git_odb_backend backend;
    GHashTable *parents;
} Source;

static int source_read(void **data, size_t *length, git_object_t *type, git_odb_backend *backend,
                       const git_oid *id)
{
    if (!g_hash_table_contains(((Source *)backend)->parents, git_oid_tostr_s(id)))
        return GIT_ENOTFOUND;
    *data = memcpy(git_odb_backend_data_alloc(backend, sizeof stand_in), stand_in, sizeof stand_in);
    *length = strlen(stand_in);
    *type = GIT_OBJECT_COMMIT;
    return 0;
}

static void source_free(git_odb_backend *backend)
{
    g_hash_table_unref(((Source *)backend)->parents);
    g_free(backend);
}

void shallow_stand_in(git_repository *git)
{
    g_autofree char *path = g_build_filename(git_repository_commondir(git), "shallow", nullptr);
    g_autoptr(GString) list = file_read(path, 16 * MIB, nullptr);
    g_autoptr(git_odb) objects = nullptr;
    if (!list || git_repository_odb(&objects, git) < 0)
        return;

    Source *source = g_new(Source, 1);
    *source = (Source){{GIT_ODB_BACKEND_VERSION, .read = source_read, .free = source_free},
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr)};
    g_auto(GStrv) lines = g_strsplit(list->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        git_oid id;
        g_autoptr(git_commit) last = nullptr;
        if (git_oid_fromstr(&id, *line) == 0 && git_commit_lookup(&last, git, &id) == 0)
            for (unsigned i = 0; i < git_commit_parentcount(last); i++)
                g_hash_table_add(source->parents, repo_hex(git_commit_parent_id(last, i)));
    }
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    if (git_odb_add_alternate(objects, &source->backend, 0) < 0)
        source_free(&source->backend);
}
