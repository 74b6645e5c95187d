/* What the property tests of the queue share: scratch projects, and one transaction for each deed.
 * They print their seed. `--seed SEED` repeats a run, and `-m thorough` makes it a long one. */
#pragma once

#include "base/file.h"
#include "base/process.h"
#include "queue/add.h"
#include "queue/claim.h"
#include "queue/edit.h"
#include "queue/verbs.h"

static inline int roll(int sides)
{
    return g_test_rand_int_range(0, sides);
}

static inline void run_in(const char *folder, const char *const *argv)
{
    g_autoptr(GError) error = nullptr;
    g_free(process_output(&(Process){argv, .folder = folder}, &error));
    g_assert_no_error(error);
}

/* Its repository is FOLDER/NAME. */
static inline Project *new_project(const char *folder, const char *name)
{
    run_in(folder, ARGV("git", "init", "-q", "--template=", name));
    g_autofree char *root = g_build_filename(folder, name, nullptr);
    Project *project = project_open_at(root, nullptr);
    json_set_num(&project->config, "workers.max_restarts", G_MAXINT);
    return project;
}

static inline Store *begin(const Project *project)
{
    Store *store = store_open(project, STORE_WRITE, nullptr);
    store_spare_sync(store);
    return store;
}

static inline void end(Store *store)
{
    g_assert_true(store_close(store, nullptr));
    store_free(store);
}

static inline const char *id_of(int number)
{
    g_autofree char *id = g_strdup_printf("os-%d", number);
    return g_intern_string(id);
}

static inline int number_of(jv task)
{
    return atoi(task_id(task) + strlen("os-"));
}

/* Takes over `members`. */
static inline void add_task(const Project *project, int number, jv members)
{
    auto_jv draft = members;
    json_set_str(&draft, "id", id_of(number));
    json_set_str(&draft, "title", id_of(number));
    Store *store = begin(project);
    auto_jv added = add_request(store, draft, &(Adding){.coming = jv_null()}, nullptr);
    g_assert_cmpint(json_len(added, ""), ==, 1);
    end(store);
}

/* Takes over `value`. */
static inline bool set_member(const Project *project, int number, const char *key, jv value)
{
    auto_jv change = JV_OBJECT(jv_string("id"), jv_string(id_of(number)), jv_string(key), value);
    Store *store = begin(project);
    bool changed = edit_apply(store, &change, nullptr);
    end(store);
    return changed;
}

static inline bool say(const Project *project, Verb *verb, int number)
{
    auto_jv task = verb_apply(project, verb, id_of(number), &(Saying){.by = "a test"}, nullptr);
    return json_ok(task) && number_of(task) == number;
}

static inline void remove_task(const Project *project, int number)
{
    Store *store = begin(project);
    auto_jv task = store_get(store, id_of(number));
    verb_remove(store, task);
    end(store);
}

/* One of the things that must change no task. */
static inline void disturb(const Project *project)
{
    g_autofree char *index = g_build_filename(project->tasks, "tasks.db", nullptr);
    Store *store = begin(project);
    int kind = roll(4);
    if (kind >= 2)
        store_compact(store);
    end(store);
    if (kind < 2)
        g_assert_true(path_remove(kind ? index : project->tasks, nullptr));
}
