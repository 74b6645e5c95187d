/* The drop folder: which files are ready, and turning them into tasks. */
#include "queue/intake.h"

#include "base/file.h"
#include "queue/add.h"
#include "task/event.h"
#include "task/request.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WHY ".why"
/* Where the kernel will not tell us of a writer, a file counts as closed once it is this old. */
constexpr Time QUIET_SPAN = 2 * SECOND;
/* The longest that a script may pause between two appends to one request. */
constexpr Time APPEND_SPAN = 10 * SECOND;

static Time changed_at(const struct stat *file)
{
    return file->st_mtim.tv_sec * SECOND + file->st_mtim.tv_nsec / 1000;
}

/* The kernel grants a read lease only on a file that nobody has open for writing. */
static bool is_being_written(const char *path, const struct stat *file)
{
    auto_fd fd = file_open(path, O_RDONLY | O_NONBLOCK, nullptr);
    fcntl(fd, F_SETSIG, SIGURG); /* a writer who comes just now sends this, which does nothing */
    if (fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
        return false;
    return errno == EAGAIN || ABS(time_now() - changed_at(file)) < QUIET_SPAN;
}

DropFolder intake_look(const Project *project)
{
    DropFolder folder = {.ready = jv_array(), .ignored = jv_array()};
    g_auto(GStrv) names = folder_list(project->requests);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(project->requests, *name, nullptr);
        struct stat file;
        if (strchr(".#~", **name) || g_str_has_suffix(*name, "~") || stat(path, &file) < 0)
            continue;
        if (!request_has_extension(*name) || !S_ISREG(file.st_mode) || file.st_size == 0 ||
            !g_utf8_validate(*name, -1, nullptr)) {
            json_append(&folder.ignored, "", jv_string(*name));
        } else if (is_being_written(path, &file)) {
            folder.busy = true;
        } else {
            json_append(&folder.ready, "", jv_string(*name));
            folder.newest = MAX(folder.newest, changed_at(&file));
        }
    }
    return folder;
}

void drop_folder_clear(DropFolder *folder)
{
    json_clear(&folder->ready);
    json_clear(&folder->ignored);
}

static char *beside_requests(const Project *project, const char *folder, const char *name)
{
    g_autofree char *parent = g_path_get_dirname(project->requests);
    return g_build_filename(parent, folder, name, nullptr);
}

/* The path for `name` in that folder. An earlier file of that name gets the time added to its. */
static char *make_room(const Project *project, const char *folder, const char *name, GError **error)
{
    g_autofree char *parent = beside_requests(project, folder, nullptr);
    g_autofree char *path = beside_requests(project, folder, name);
    g_autofree char *older =
        g_strdup_printf("%s/%" G_GINT64_FORMAT "-%.200s", parent, time_now(), name);
    bool made = folder_make(parent, error) && (rename(path, older) == 0 || errno == ENOENT ||
                                               fail_errno(error, "cannot move '%s'", path));
    return made ? g_steal_pointer(&path) : nullptr;
}

char *intake_keep(const Project *project, const char *name, const GString *bytes, GError **error)
{
    g_autofree char *path = make_room(project, "requests_processed", name, error);
    return path && file_write(path, bytes->str, bytes->len, error) ? g_steal_pointer(&path)
                                                                   : nullptr;
}

/* Changes when the file is saved again. */
static jv version_of(const char *path)
{
    struct stat file = {};
    stat(path, &file);
    return JV_ARRAY(jv_number(file.st_ino), jv_number(file.st_size), jv_number(changed_at(&file)));
}

/* A file that was saved again since we read it stays, to amend its task. */
static bool put_away(const Project *project, jv taken, GError **error)
{
    const char *name = json_str(taken, "file");
    bool refused = json_has(taken, "why");
    g_autofree char *from = g_build_filename(project->requests, name, nullptr);
    g_autofree char *refusal = beside_requests(project, "requests_refused", name);
    g_autofree char *why = g_strconcat(refusal, WHY, nullptr);
    g_autofree char *reason = g_strconcat(json_str(taken, "why"), "\n", nullptr);
    auto_jv version = version_of(from);
    if (!json_equal(version, json_peek(taken, "version")))
        return true;

    g_autofree char *to =
        make_room(project, refused ? "requests_refused" : "requests_processed", name, error);
    if (!to || (rename(from, to) < 0 && !fail_errno(error, "cannot move '%s'", from)))
        return false;
    if (refused) {
        event_log(project, EVENT_ERROR, jv_null(), "refused", "%s", json_str(taken, "why"));
        file_write(why, reason, -1, nullptr);
    } else {
        unlink(why);
    }
    return true;
}

/* If we took a file between two appends, the later one made a new file of just the rest. This puts
 * the two together again, and so the task is amended, or what was refused as a half is read whole.
 */
static void rejoin(const Project *project, const char *path, const char *name)
{
    g_autofree char *refusal = beside_requests(project, "requests_refused", name);
    g_autofree char *why = g_strconcat(refusal, WHY, nullptr);
    g_autofree char *earlier =
        file_exists(why) ? g_strdup(refusal) : beside_requests(project, "requests_processed", name);
    struct stat first, second;
    if (stat(earlier, &first) < 0 || stat(path, &second) < 0 ||
        ABS(changed_at(&second) - changed_at(&first)) > APPEND_SPAN)
        return;
    g_autoptr(GString) text = file_read(earlier, REQUEST_LIMIT, nullptr);
    g_autoptr(GString) rest = file_read(path, REQUEST_LIMIT, nullptr);
    if (!text || !rest || !request_continues(text->str, rest->str))
        return;
    g_string_append_len(text, rest->str, rest->len);
    file_write_synced(path, text->str, text->len, nullptr);
}

static jv take(Store *store, const char *name, const Adding *how, jv *result)
{
    const Project *project = store_project(store);
    g_autofree char *path = g_build_filename(project->requests, name, nullptr);
    rejoin(project, path, name);
    jv taken = jv_object();
    json_set_str(&taken, "file", name);
    json_set(&taken, "version", version_of(path));

    g_autoptr(GError) cause = nullptr;
    auto_jv draft = add_read_file(project, path, jv_null(), nullptr, &cause);
    auto_jv tasks = json_ok(draft) ? add_request(store, draft, how, &cause) : jv_invalid();
    if (json_ok(draft) && cause)
        fail_within(&cause, "%s", project_relative(project, path));
    if (cause) {
        json_set_str(&taken, "why", cause->message);
        json_append(result, "refused", jv_copy(taken));
    }
    json_each(tasks, task) {
        if (json_is(task, "context.outcome", "duplicate"))
            event_log(project, EVENT_INFO, task, "duplicate", "%s asks the same; no new task",
                      name);
        json_append(result, "tasks", jv_copy(task));
    }
    return taken;
}

jv intake_run(const Project *project, GError **error)
{
    g_autofree char *lock_path = project_path(project, "intake.lock");
    auto_fd lock = project_prepare(project, error) ? file_lock(lock_path, LOCK_EX, error) : -1;
    if (lock < 0)
        return jv_invalid();
    g_auto(DropFolder) folder = intake_look(project);
    auto_jv result = jv_object(), taken = jv_array(), coming = jv_object();
    if (!json_len(folder.ready, ""))
        return jv_copy(result);
    g_autoptr(Store) store = store_open(project, STORE_WRITE, error);
    if (!store)
        return jv_invalid();

    json_each(folder.ready, name)
        add_expect(&coming, json_str(name, ""), true);
    json_each(folder.ready, name) {
        json_append(&taken, "",
                    take(store, json_str(name, ""), &(Adding){.coming = coming}, &result));
        add_expect(&coming, json_str(name, ""), false);
    }
    /* Tasks first: if we die before the files have moved, they are duplicates next time. */
    if (!store_close(store, error))
        return jv_invalid();
    json_each(taken, file)
        if (!put_away(project, file, error))
            return jv_invalid();
    return jv_copy(result);
}

jv intake_refusals(const Project *project)
{
    g_autofree char *folder = beside_requests(project, "requests_refused", nullptr);
    g_auto(GStrv) names = folder_list(folder);
    jv refusals = jv_array();
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, nullptr);
        g_autofree char *why_path = g_strconcat(path, WHY, nullptr);
        g_autoptr(GString) why = file_read(why_path, MIB, nullptr);
        if (!why)
            continue;
        jv refusal = jv_object();
        json_set_str(&refusal, "file", project_relative(project, path));
        json_set_str(&refusal, "why", g_strchomp(why->str));
        json_append(&refusals, "", refusal);
    }
    return refusals;
}
