/* A process and its descendants, whatever groups and sessions they have made. */
#include "base/family.h"

#include "base/file.h"

#include <signal.h>

static GArray *children_of(pid_t pid)
{
    GArray *children = g_array_new(false, false, sizeof(pid_t));
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    g_auto(GStrv) threads = folder_list(folder);
    for (char **thread = threads; *thread; thread++) {
        g_autofree char *path = g_build_filename(folder, *thread, "children", nullptr);
        g_autoptr(GString) list = file_read(path, MIB, nullptr);
        pid_t child;
        for (char *at = list ? list->str : ""; (child = (pid_t)strtol(at, &at, 10)) > 0;)
            g_array_append_val(children, child);
    }
    return children;
}

GArray *family_list(pid_t pid, guint limit)
{
    GArray *family = children_of(pid);
    for (guint i = 0; i < family->len && family->len <= limit; i++) {
        g_autoptr(GArray) children = children_of(g_array_index(family, pid_t, i));
        g_array_append_vals(family, children->data, children->len);
    }
    return family;
}

void family_kill(pid_t pid)
{
    kill(pid, SIGSTOP); /* so that it starts no more children, and keeps those that it has */
    g_autoptr(GArray) children = children_of(pid);
    for (guint i = 0; i < children->len; i++)
        family_kill(g_array_index(children, pid_t, i));
    kill(pid, SIGKILL);
}
