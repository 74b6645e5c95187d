/* Tethers: what ends a container when we no longer can. */
#include "sandbox/tether.h"

#include "base/file.h"
#include "base/process.h"
#include "base/pulse.h"
#include "base/text.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

constexpr int REMOVAL_SECS = 60;

/* The engine may still be making the container when we die, so the watcher looks twice. */
static const char watcher[] = "exec <\"$1\" && flock 0 && [ -e \"$1\" ] || exit\n"
                              "\"$0\" rm --force --volumes \"${1##*/}\"; sleep 3\n"
                              "\"$0\" rm --force --volumes \"${1##*/}\"; rm \"$1\"";

struct Tether {
    const char *engine;
    char *path;
    int lock;
    int child; /* a process_handle, once it is tied */
};

static GSList *tied;

const char *tether_name(const Tether *tether)
{
    return strrchr(tether->path, '/') + 1;
}

/* This has to happen even when our task was stopped, and so has no pulse. */
static void remove_container(const char *engine, const char *path)
{
    const PulseListener *listener = pulse_listen(nullptr);
    Process removal = {ARGV(engine, "rm", "--force", "--volumes", strrchr(path, '/') + 1),
                       .timeout_secs = REMOVAL_SECS};
    g_free(process_output(&removal, nullptr));
    pulse_listen(listener);
}

static void let_go(Tether *tether)
{
    fd_close(&tether->lock);
    fd_close(&tether->child);
    g_free(tether->path);
    g_free(tether);
}

void tether_note_gone(Tether *tether)
{
    unlink(tether->path);
}

void tether_free(Tether *tether)
{
    if (file_exists(tether->path))
        remove_container(tether->engine, tether->path);
    let_go(tether);
}

void tether_tie(Tether *tether, pid_t child)
{
    tether->child = process_handle(child);
    tied = g_slist_prepend(tied, tether);
}

static void let_go_of_ended()
{
    for (GSList *link = tied, *next; link; link = next) {
        Tether *tether = link->data;
        next = link->next;
        if (poll(&(struct pollfd){.fd = tether->child, .events = POLLIN}, 1, 0) > 0) {
            tied = g_slist_delete_link(tied, link);
            let_go(tether);
        }
    }
}

/* A tether has something in it only once it has been locked. */
static void clear_strays(const char *engine, const char *folder)
{
    g_auto(GStrv) names = folder_list(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, nullptr);
        auto_fd file = file_open(path, O_RDWR, nullptr);
        if (file < 0 || lseek(file, 0, SEEK_END) == 0 || flock(file, LOCK_EX | LOCK_NB) < 0)
            continue;
        remove_container(engine, path);
        unlink(path);
    }
}

Tether *tether_new(const char *engine, GError **error)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "overseer", "containers",
                                               g_get_host_name(), engine, nullptr);
    g_autofree char *digits = text_random_hex(12);
    clear_strays(engine, folder);
    let_go_of_ended();

    Tether *tether = g_new(Tether, 1);
    *tether = (Tether){engine, g_strdup_printf("%s/overseer-%s", folder, digits), .child = -1};
    Process watch = {ARGV("sh", "-c", watcher, engine, tether->path), .folder = "/"};
    g_autoptr(GError) cause = nullptr;
    if ((tether->lock = file_lock(tether->path, LOCK_EX, &cause)) >= 0 &&
        fd_write(tether->lock, "\n", 1, tether->path, &cause) &&
        process_detach(&watch, "/dev/null", &cause))
        return tether;
    let_go(tether);
    fail_as(error, OV_LATER, "%s (XDG_CACHE_HOME names another place)", cause->message);
    return nullptr;
}
