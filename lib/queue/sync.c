/* Keeping the queue in a git ref of its own.
 *
 * The ref's tree has the current record of each task, in up to 256 files named by the start of the
 * id, so that a commit costs only as much as what changed. Git never merges them: we import the
 * records that win into the store, and commit the store on top of the other side's commit.
 * Only trees are ever compared, so no clone needs the ref's history, and we drop it now and then.
 */
#include "queue/sync.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "queue/amend.h"
#include "queue/edit.h"
#include "queue/spare.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FETCHED "refs/overseer-remote"
constexpr Time REMOTE_PERIOD = MINUTE;
#define SHARD "lower(substr(id || '_', 4, 2))"

constexpr int PUSH_ATTEMPTS = 8;
constexpr int NETWORK_SECS = 120;
constexpr int HISTORY_COMMITS = 1000;

typedef struct {
    const Project *project;
    const char *remote;
    jv mark;   /* {commit, inode, size}: the log as that commit has it */
    jv shards; /* keys: those that must be written even if the log has no new line for them */
    int imported;
    gint64 known;  /* how many tasks the store had once we had imported */
    bool restored; /* so what we import now is the remote's */
    bool raced;    /* our push failed, perhaps because another got there first */
} Sync;

static char *git(const Project *project, const char *input, const char *const *argv, GError **error)
{
    Process process = {argv, project->root, ARGV("GIT_TERMINAL_PROMPT=0"), .input = input,
                       .timeout_secs = NETWORK_SECS};
    return process_output(&process, error);
}
#define GIT(project, error, ...) git(project, nullptr, ARGV("git", __VA_ARGS__), error)

/* "" if there is no such ref. */
static char *commit_at(const Project *project, const char *ref, GError **error)
{
    return GIT(project, error, "for-each-ref", "--format=%(objectname)", ref);
}

static char *mark_path(const Project *project)
{
    return project_path(project, "sync.json");
}

static jv read_mark(const Project *project)
{
    g_autofree char *path = mark_path(project);
    g_autoptr(GString) text = file_read(path, MIB, nullptr);
    return text ? json_parse(text->str, text->len, nullptr) : jv_null();
}

/* A compacted log may get the inode of an earlier one, but not its time of birth. */
static void mark_log(const Project *project, jv *mark)
{
    g_autofree char *path = store_log_path(project);
    struct statx log = {};
    statx(AT_FDCWD, path, 0, STATX_INO | STATX_SIZE | STATX_BTIME, &log);
    json_set_printf(mark, "inode", "%llu %lld.%u", log.stx_ino, log.stx_btime.tv_sec,
                    log.stx_btime.tv_nsec);
    json_set_num(mark, "size", log.stx_size);
}

char *sync_clone_name(const Project *project)
{
    auto_jv mark = read_mark(project);
    return json_has(mark, "clone") ? g_strdup(json_str(mark, "clone")) : nullptr;
}

Time sync_due(const Project *project)
{
    auto_jv mark = read_mark(project), now = jv_copy(mark);
    mark_log(project, &now);
    Time last = MAX(json_time(mark, "at"), 1);
    if (last > time_now()) /* the clock was put back */
        last = 1;
    if (!json_equal(mark, now))
        return last + MAX(json_int(project->config, "git.debounce_secs"), 1) * SECOND;
    return json_has(project->config, "sync.remote") ? last + REMOTE_PERIOD : 0;
}

/* The name is kept in the git folder, where `git clean` does not reach. */
static bool name_clone(Sync *sync, GError **error)
{
    g_autofree char *folder = GIT(sync->project, error, "rev-parse", "--absolute-git-dir");
    if (!folder)
        return false;
    g_autofree char *path = g_build_filename(folder, "overseer-clone", nullptr);
    g_autofree char *digits = text_random_hex(8);
    g_autofree char *fresh = g_strdup_printf("%s-%s", g_get_host_name(), digits);
    if (sync->remote && !file_exists(path) && !file_write_synced(path, fresh, -1, error))
        return false;
    g_autoptr(GString) name = file_read(path, KIB, nullptr);
    if (name)
        json_set_str(&sync->mark, "clone", name->str);
    return true;
}

/* Removal and completion are final, and so is a cancellation until the task is retried. */
static bool outranks(jv a, jv b)
{
    gint64 ranks[2][6];
    for (int i = 0; i < 2; i++) {
        jv task = i ? b : a;
        const gint64 rank[] = {json_bool(task, "deleted"), task_state(task) == TASK_COMPLETED,
                               json_int(task, "round"),    task_state(task) == TASK_CANCELLED,
                               json_int(task, "rev"),      json_time(task, "updated_at")};
        memcpy(ranks[i], rank, sizeof rank);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ranks[0]); i++)
        if (ranks[0][i] != ranks[1][i])
            return ranks[0][i] > ranks[1][i];
    return false;
}

/* Where two clones were asked the same, the task that has started, or else the older, does it. */
static void yield_to(Sync *sync, Store *store, jv theirs)
{
    State state = task_state(theirs);
    if (json_bool(theirs, "deleted") || (states[state].finished && state != TASK_COMPLETED))
        return;
    auto_jv twins = store_select(store,
                                 "hash = %Q AND +state = 'pending' AND open AND id != %Q"
                                 " AND ifnull(owner = %Q, true)",
                                 json_str(theirs, "content_hash"), task_id(theirs),
                                 json_str(sync->mark, "clone"));
    json_each(twins, ours)
        if (!amend_is_other_work(ours, theirs) &&
            (state != TASK_PENDING ||
             json_time(theirs, "created_at") < json_time(ours, "created_at")))
            edit_supersede(store, ours, task_id(theirs));
}

static void import_line(Sync *sync, Store *store, const char *line)
{
    if (g_str_has_prefix(line, "diff --git ") && strlen(line) > strlen("diff --git xx")) {
        g_autofree char *shard = g_strndup(line + strlen("diff --git "), 2);
        json_set_member(&sync->shards, shard, jv_true());
    }
    auto_jv task = *line == '+' ? json_parse(line + 1, -1, nullptr) : jv_invalid();
    if (!task_id_is_valid(task_id(task)))
        return;
    auto_jv ours = store_get(store, task_id(task));
    if (json_has(ours, "") && !outranks(task, ours))
        return;
    edit_end_claim(sync->project, &ours);
    json_del(&task, "claim");
    store_import(store, &task);
    sync->imported++;
    if (sync->restored && !json_has(ours, ""))
        yield_to(sync, store, task);
}

static gint64 count_tasks(Store *store)
{
    return index_number(store_index(store), "SELECT count(*) FROM tasks");
}

/* Imports the records that commit `to` has and `from`, which may be "", has not. */
static bool import(Sync *sync, const char *from, const char *to, GError **error)
{
    if (!*to || g_str_equal(from, to))
        return true;
    g_autofree char *base = *from ? g_strdup(from) : GIT(sync->project, error, "mktree");
    g_autofree char *patch =
        base ? GIT(sync->project, error, "diff-tree", "-U0", "--text", "--no-prefix", base, to)
             : nullptr;
    g_autoptr(Store) store = patch ? store_open(sync->project, STORE_WRITE, error) : nullptr;
    if (!store)
        return false;
    for (char *rest = patch, *line; (line = strsep(&rest, "\n"));)
        import_line(sync, store, line);
    sync->known = count_tasks(store);
    return store_close(store, error);
}

/* Before others can see a task, it has to say whose it is. */
static void take_ownership(Sync *sync, Store *store)
{
    auto_jv unowned = store_select(store, "owner IS NULL AND NOT deleted AND state != 'completed'");
    json_each(unowned, item) {
        auto_jv task = jv_copy(item);
        json_set_str(&task, "owner", json_str(sync->mark, "clone"));
        if (json_has(task, "claim"))
            json_append(&task, "claim.changed", jv_string("owner"));
        store_put(store, &task);
    }
}

static void write_shard(GString *script, const char *shard, GString *lines)
{
    if (lines->len)
        g_string_append_printf(script, "M 644 inline %s.jsonl\ndata %zu\n%s", shard, lines->len,
                               lines->str);
    g_string_truncate(lines, 0);
}

/* `git clean` can remove the log at any moment. An empty one must not pass for the one we saved. */
static bool log_is_whole(const Sync *sync, Store *store, jv before)
{
    gint64 size = json_int(sync->mark, "size");
    return count_tasks(store) >= sync->known &&
           size >= index_number(store_index(store), "SELECT max(offset) + 1 FROM tasks") &&
           (!json_is(before, "inode", json_str(sync->mark, "inode")) ||
            size >= json_int(before, "size"));
}

/* The changed files, as commands for git fast-import. Moves the mark to the end of the log. */
static bool write_shards(Sync *sync, GString *script, GError **error)
{
    g_autoptr(Store) store = store_open(sync->project, STORE_WRITE, error);
    if (!store)
        return false;
    auto_jv before = jv_copy(sync->mark), shards = jv_array();
    mark_log(sync->project, &sync->mark);
    if (!log_is_whole(sync, store, before))
        return fail_as(error, OV_LATER, "the queue was removed while it was being saved");
    bool same_log = json_is(before, "inode", json_str(sync->mark, "inode"));
    if (sync->remote)
        take_ownership(sync, store);
    json_each_member(sync->shards, shard, marked)
        json_append(&shards, "", jv_string(shard));
    g_autofree char *listed = json_dump(shards);
    g_autoptr(GArray) places =
        store_find(store,
                   SHARD " IN (SELECT " SHARD
                         " FROM tasks WHERE offset >= %lld UNION SELECT value FROM json_each(%Q))"
                         " ORDER BY " SHARD ", id",
                   same_log ? json_int(before, "size") : 0, listed);

    g_autoptr(GString) lines = g_string_new(nullptr);
    g_autofree char *current = g_strdup("");
    for (guint i = 0; i < places->len; i++) {
        Place place = g_array_index(places, Place, i);
        auto_jv task = store_read(store, place);
        g_autofree char *id = g_strconcat(task_id(task), "_", nullptr);
        char *shard = g_ascii_strdown(id + strlen("os-"), 2);
        if (!g_str_equal(shard, current))
            write_shard(script, current, lines);
        g_free(current);
        current = shard;
        g_string_append_printf(lines, "%s\n", store_line(store, place));
    }
    write_shard(script, current, lines);
    return store_close(store, error);
}

static char *commit_shards(Sync *sync, const char *parent, GError **error)
{
    g_autoptr(GString) script = g_string_new("commit " SYNC_REF "\n"
                                             "mark :1\n"
                                             "committer Overseer <overseer@localhost> now\n"
                                             "data <<END\nSave the queue\nEND\n");
    if (*parent)
        g_string_append_printf(script, "from %s\n", parent);
    size_t header = script->len;
    if (!write_shards(sync, script, error))
        return nullptr;
    if (script->len == header)
        return g_strdup(parent);
    g_string_append(script, "\nget-mark :1\n");
    return git(sync->project, script->str,
               ARGV("git", "fast-import", "--quiet", "--force", "--date-format=now"), error);
}

static bool move_ref(Sync *sync, const char *commit, GError **error)
{
    json_set_str(&sync->mark, "commit", commit);
    g_autofree char *moved = GIT(sync->project, error, "update-ref", SYNC_REF, commit);
    return moved;
}

/* A remote may refuse to lose history. So we try just once at each multiple, and the next attempt
 * goes on top of what the remote has. */
static bool drop_long_history(Sync *sync, const char *commit, GError **error)
{
    g_autofree char *count = GIT(sync->project, nullptr, "rev-list", "--count", commit, "--");
    if (sync->raced || !count || strtoll(count, nullptr, 10) % HISTORY_COMMITS)
        return true;
    g_autofree char *tree = g_strconcat(commit, "^{tree}", nullptr);
    g_autofree char *root =
        GIT(sync->project, error, "-c", "user.name=Overseer", "-c", "user.email=overseer@localhost",
            "commit-tree", "--no-gpg-sign", "-m", "Save the queue", tree);
    return root && move_ref(sync, root, error);
}

/* Moves the ref to the store's state, on top of `parent`, or to `parent` if that has it all. */
static bool export(Sync *sync, const char *parent, GError **error)
{
    g_autofree char *commit = commit_shards(sync, parent, error);
    if (!commit)
        return false;
    json_set_str(&sync->mark, "commit", commit);
    if (!*parent)
        return true;
    if (!sync->remote)
        return g_str_equal(commit, parent) || drop_long_history(sync, commit, error);

    /* Two idle clones must not answer each other's commits for ever. */
    g_autofree char *changes =
        GIT(sync->project, error, "diff-tree", "--name-only", parent, commit);
    return changes &&
           (*changes ? drop_long_history(sync, commit, error) : move_ref(sync, parent, error));
}

/* The remote's commit, "" if it has none, or nullptr. */
static char *fetch(const Sync *sync, GError **error)
{
    static const char refs[] = "+refs/overseer/*:" FETCHED "/*";
    g_autofree char *fetched =
        GIT(sync->project, error, "fetch", "--quiet", "--prune", "--no-tags",
            "--no-write-fetch-head", "--no-recurse-submodules", "--", sync->remote, refs);
    return fetched ? commit_at(sync->project, FETCHED "/queue", error) : nullptr;
}

/* Replaces the remote's commit, if that is still `theirs`. */
static bool push(const Sync *sync, const char *theirs, GError **error)
{
    static const char refs[] = SYNC_REF ":" SYNC_REF;
    g_autofree char *lease = g_strconcat("--force-with-lease=" SYNC_REF ":", theirs, nullptr);
    g_autofree char *pushed = GIT(sync->project, error, "push", "--quiet", "--no-verify", lease,
                                  "--", sync->remote, refs);
    return pushed;
}

/* Reads all of the ref back, unless the log is the one that we saved, or that has grown since. */
static bool restore(Sync *sync, const char *ours, GError **error)
{
    auto_jv now = jv_object();
    mark_log(sync->project, &now);
    if (json_is(sync->mark, "commit", ours) &&
        json_is(sync->mark, "inode", json_str(now, "inode")) &&
        json_int(sync->mark, "size") <= json_int(now, "size"))
        return true;
    json_del(&sync->mark, "inode");
    return name_clone(sync, error) && import(sync, "", ours, error);
}

/* One round. The local ref is saved even if the remote is away or refuses, which sets `trouble`. */
static bool exchange(Sync *sync, GError **trouble, GError **error)
{
    g_autofree char *ours = commit_at(sync->project, SYNC_REF, error);
    if (!ours || !restore(sync, ours, error))
        return false;
    sync->restored = true;
    g_autofree char *theirs = sync->remote ? fetch(sync, trouble) : nullptr;
    if (theirs && !import(sync, ours, theirs, error))
        return false;
    if (!export(sync, theirs && *theirs ? theirs : ours, error))
        return false;
    sync->raced = theirs && !json_is(sync->mark, "commit", theirs) && !push(sync, theirs, trouble);
    return true;
}

static bool write_mark(const Sync *sync, GError **error)
{
    g_autofree char *path = mark_path(sync->project);
    g_autofree char *text = json_dump(sync->mark);
    return file_write(path, text, -1, error);
}

static bool settle(Sync *sync, GError **error)
{
    /* The name is saved first, since a task that bears it must be known for ours. The time is,
     * so that a sync that fails is not tried again at once. */
    json_set_time(&sync->mark, "at", time_now());
    if ((sync->remote && !name_clone(sync, error)) || !write_mark(sync, error))
        return false;
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) trouble = nullptr;
        if (!exchange(sync, &trouble, error) || !write_mark(sync, error))
            return false;
        if (!sync->raced || attempt == PUSH_ATTEMPTS)
            return !trouble ||
                   fail_as(error, OV_LATER, "cannot share the queue: %s", trouble->message);
    }
}

jv sync_run(const Project *project, const char *remote, GError **error)
{
    g_autofree char *lock_path = project_path(project, "sync.lock");
    auto_fd lock = project_prepare(project, error) ? file_lock(lock_path, LOCK_EX, error) : -1;
    if (lock < 0)
        return jv_invalid();
    Sync sync = {project, remote, .mark = read_mark(project), .shards = jv_object()};
    jv result = jv_invalid();
    if (settle(&sync, error)) {
        json_set_num(&result, "imported", sync.imported);
        json_set_str(&result, "commit", json_str(sync.mark, "commit"));
    }
    json_clear(&sync.mark);
    json_clear(&sync.shards);
    return result;
}

/* Half of what git would bear, so that we act before its own estimate does. */
static bool has_many_loose_objects(const Project *project)
{
    g_autofree char *count = GIT(project, nullptr, "count-objects");
    g_autofree char *limit =
        GIT(project, nullptr, "config", "--type=int", "--default=6700", "gc.auto");
    return count && limit && strtoll(count, nullptr, 10) > strtoll(limit, nullptr, 10) / 2;
}

/* Every task leaves commits that nothing refers to. What git does about loose objects passes those
 * over, and once they alone are too many it packs nothing for a day. What it does about too many
 * packs takes them in, so we have it do that. */
void sync_tidy(const Project *project)
{
    /* Refs and their logs are left alone, since a worker that found one locked would fail. */
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    g_strv_builder_add_many(list, "git", "-c", "gc.packRefs=false", "-c", "gc.reflogExpire=never",
                            "-c", "gc.reflogExpireUnreachable=never", "-c", "gc.cruftPacks=true",
                            nullptr);
    if (has_many_loose_objects(project))
        g_strv_builder_add_many(list, "-c", "gc.autoPackLimit=1", nullptr);
    g_strv_builder_add_many(list, "gc", "--auto", "--quiet", nullptr);
    g_auto(GStrv) argv = g_strv_builder_end(list);

    /* process_run would end git's child, if that had not yet got as far as leaving the group. */
    pid_t gc = process_start(&(Process){(const char *const *)argv, .folder = project->root},
                             (int[]){-1, -1, -1}, nullptr);
    if (gc > 0)
        TEMP_FAILURE_RETRY(waitpid(gc, nullptr, 0));
}

Project *sync_open_project(GError **error)
{
    Project *project = project_open(error);
    g_autofree char *log = project ? store_log_path(project) : nullptr;
    if (!log || file_exists(log))
        return project;
    spare_restore(project, log);
    g_autofree char *saved = commit_at(project, SYNC_REF, nullptr);
    if (saved && *saved)
        jv_free(sync_run(project, nullptr, nullptr));
    return project;
}

void sync_save(const Project *project)
{
    Time due = sync_due(project);
    if (due && due <= time_now())
        jv_free(sync_run(project, nullptr, nullptr));
}
