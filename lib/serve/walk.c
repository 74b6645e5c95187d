/* A walk over many tasks, a few at a time. */
#include "serve/walk.h"

struct Walk {
    Store *snapshot; /* closed, and so with no lock; its lines can still be read */
    GArray *places;
    guint next;
};

Walk *walk_new(const Project *project, const char *query, GError **error)
{
    g_autoptr(Store) store = store_open(project, STORE_READ, error);
    g_autoptr(GArray) places =
        store ? store_find(store, "rowid IN (%s) ORDER BY rowid", query) : nullptr;
    if (!store || !store_close(store, error))
        return nullptr;
    Walk *walk = g_new(Walk, 1);
    *walk = (Walk){g_steal_pointer(&store), g_steal_pointer(&places), .next = 0};
    return walk;
}

void walk_free(Walk *walk)
{
    store_free(walk->snapshot);
    g_array_unref(walk->places);
    g_free(walk);
}

bool walk_on(Walk *walk, Visit *visit, void *data, GError **error)
{
    g_autoptr(Store) store = store_open(store_project(walk->snapshot), STORE_READ, error);
    if (!store)
        return false;
    for (Time end = time_steady() + SLICE; !walk_is_over(walk) && time_steady() < end;) {
        auto_jv task = store_read(walk->snapshot, g_array_index(walk->places, Place, walk->next++));
        visit(store, task, data);
    }
    return store_close(store, error);
}

bool walk_is_over(const Walk *walk)
{
    return walk->next == walk->places->len;
}
