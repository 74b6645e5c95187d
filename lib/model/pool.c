/* Pools: several servers for one model, and which of them a task should use.
 *
 * A seat is a file in ~/.cache/overseer/seats/, named for the server and the task, and locked for
 * as long as the task's phase lasts. So a worker that dies gives its seat up. */
#include "model/pool.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "model/cache.h"
#include "model/locate.h"
#include "model/server.h"
#include "task/record.h"

#include <sys/stat.h>
#include <unistd.h>

/* How long a seat is kept between two phases, and how long a server that failed is shunned. */
constexpr Time LINGER_SPAN = 30 * SECOND;
constexpr Time SHUN_SPAN = 30 * SECOND;

/* Added to a server's load, which is its tasks for each slot. */
constexpr int HOLDS_CACHE = -1000000;
constexpr int WAS_CHOSEN = -1000;
constexpr int SHUNNED = 10000000;

static bool builds_on_cache(const char *phase)
{
    return g_strv_contains(ARGV("plan", "implement", "debug", "handoff"), phase);
}

static bool has_sequel(const char *phase)
{
    return g_strv_contains(ARGV("plan", "handoff"), phase);
}

bool pool_is(jv entry)
{
    return json_len(entry, "servers");
}

static jv member_of(jv pool, jv server)
{
    jv member = jv_copy(pool);
    json_del(&member, "servers");
    json_update(&member, server);
    json_set_bool(&member, "pooled", true);
    return member;
}

jv pool_members(jv entry)
{
    jv members = pool_is(entry) ? jv_array() : JV_ARRAY(jv_copy(entry));
    json_each(json_peek(entry, "servers"), server)
        json_append(&members, "", member_of(entry, server));
    return members;
}

/* With no password, for it goes into records. */
static char *address_of(jv member)
{
    g_autofree char *url = locate_tidy_url(json_str(member, "server_url"));
    return server_shown_url(url);
}

static char *file_of(jv member, const char *folder, const char *ending)
{
    g_autofree char *address = address_of(member), *name = cache_name(address);
    return cache_path("%s/%s.%s", folder, name, ending);
}

/* A time far ahead is from before the clock was put back. */
static bool is_recent(const char *path, GTimeSpan span)
{
    struct stat status;
    return stat(path, &status) == 0 && ABS(time_now() - status.st_mtime * SECOND) < span;
}

static bool is_held(const char *path)
{
    auto_fd probe = open(path, O_RDONLY | O_CLOEXEC);
    return probe >= 0 && flock(probe, LOCK_EX | LOCK_NB) < 0;
}

/* From each seat's path to its weight. One that is only kept counts half, for its task may have
 * failed or been split. The caller holds the lock on the seats. */
static jv read_seats()
{
    g_autofree char *folder = cache_path("seats");
    g_auto(GStrv) names = folder_list(folder);
    jv seats = jv_object();
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, nullptr);
        bool held = is_held(path);
        if (held || is_recent(path, LINGER_SPAN))
            json_set_member(&seats, path, jv_number(held ? 1 : 0.5));
        else
            unlink(path);
    }
    return seats;
}

static int lock_seats()
{
    g_autofree char *path = cache_path("seats.lock");
    return file_lock(path, LOCK_EX, nullptr);
}

static double count_seats(jv seats, jv member, double least_weight)
{
    g_autofree char *prefix = file_of(member, "seats", "");
    double count = 0;
    json_each_member(seats, path, weight)
        if (g_str_has_prefix(path, prefix) && json_num(weight, "") >= least_weight)
            count += json_num(weight, "");
    return count;
}

int pool_count_tasks(jv member)
{
    auto_fd lock = lock_seats();
    auto_jv seats = read_seats();
    return (int)count_seats(seats, member, 1);
}

/* The lower, the better. */
static double score(jv member, jv seats, jv task, const char *phase)
{
    g_autofree char *address = address_of(member), *mark = file_of(member, "away", "mark");
    g_autofree char *own = file_of(member, "seats", task_id(task));
    jv home = json_peek_member(json_peek(task, "servers"), json_str(member, "name"));
    return count_seats(seats, member, 0) / (double)MAX(json_int(member, "slots"), 1) +
           (builds_on_cache(phase) && json_is(home, "", address) ? HOLDS_CACHE : 0) +
           (json_has(json_peek_member(seats, own), "") ? WAS_CHOSEN : 0) +
           (is_recent(mark, SHUN_SPAN) ? SHUNNED : 0);
}

/* Among equals, the first from `start` on. */
static int best_of(jv members, int start, jv task, const char *phase)
{
    auto_jv seats = read_seats();
    int count = json_len(members, ""), best = 0;
    double lowest = G_MAXDOUBLE;
    for (int i = start; i < start + count; i++) {
        double points = score(json_peek_item(members, i % count), seats, task, phase);
        best = points < lowest ? i % count : best;
        lowest = MIN(points, lowest);
    }
    return best;
}

jv pool_take(jv *pool, jv task, const char *phase, bool blind, Seat *seat)
{
    auto_jv members = pool_members(*pool), servers = jv_copy(json_peek(*pool, "servers"));
    bool named = task_id_is_valid(task_id(task));
    g_autofree char *guest = named ? g_strdup(task_id(task)) : text_random_hex(16);
    int start = blind ? (int)(g_str_hash(guest) % json_len(members, "")) : 0;

    /* A seat that cannot be had only hides us from others; ration_take_slot reports the cause. */
    auto_fd lock = lock_seats();
    int best = best_of(members, start, task, phase);
    jv member = jv_copy(json_peek_item(members, best));
    *seat = (Seat){file_of(member, "seats", guest), .lingers = named && has_sequel(phase)};
    seat->lock = file_lock(seat->path, LOCK_SH, nullptr);

    json_del(pool, "servers");
    json_each(servers, server)
        if (server_index != best)
            json_append(pool, "servers", jv_copy(server));
    return member;
}

void seat_clear(Seat *seat)
{
    if (!seat->path)
        return;
    if (seat->lingers)
        futimens(seat->lock, nullptr);
    else
        unlink(seat->path);
    fd_close(&seat->lock);
    g_clear_pointer(&seat->path, g_free);
}

void pool_note_health(jv member, bool answers)
{
    if (!json_bool(member, "pooled"))
        return;
    g_autofree char *mark = file_of(member, "away", "mark");
    if (answers)
        unlink(mark);
    else
        file_write(mark, "", 0, nullptr);
}

void pool_note_cache(jv member, jv *task, const char *phase)
{
    if (!json_bool(member, "pooled") || !builds_on_cache(phase))
        return;
    g_autofree char *address = address_of(member);
    jv servers = jv_object();
    json_update(&servers, json_peek(*task, "servers"));
    json_set_member(&servers, json_str(member, "name"), jv_string(address));
    json_set(task, "servers", servers);
}
