/* Spares: second names for the queue's files, in the git folder. */
#include "queue/spare.h"

#include "base/file.h"

#include <string.h>
#include <unistd.h>

#define POINTER "gitdir: "

char *spare_path(const Project *project, const char *path)
{
    g_autofree char *git = g_build_filename(project->root, ".git", nullptr);
    g_autoptr(GString) text = file_read(git, 4 * KIB, nullptr); /* a submodule's is a file */
    bool points = text && g_str_has_prefix(g_strchomp(text->str), POINTER);
    g_autofree char *folder =
        g_canonicalize_filename(points ? text->str + strlen(POINTER) : git, project->root);
    return g_strconcat(folder, "/overseer-", strrchr(path, '/') + 1, nullptr);
}

void spare_keep(const Project *project, const char *path)
{
    g_autofree char *spare = spare_path(project, path),
                    *draft = g_strconcat(spare, ".tmp", nullptr);
    unlink(draft);
    if (link(path, draft) == 0 && rename(draft, spare) == 0)
        unlink(draft); /* which stays if it was the spare already */
}

void spare_restore(const Project *project, const char *path)
{
    g_autofree char *spare = spare_path(project, path), *folder = g_path_get_dirname(path);
    if (file_exists(spare) && project_prepare(project, nullptr) && folder_make(folder, nullptr) &&
        link(spare, path) == 0)
        folder_sync(folder, nullptr);
}
