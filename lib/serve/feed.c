/* The event log, for many readers. */
#include "serve/feed.h"

#include "task/event.h"

constexpr int KEPT_EVENTS = 512;
constexpr int KEPT_READERS = 4096;
constexpr int BATCH = 32;

typedef struct {
    Frame frame;
    char *next; /* the cursor after it */
} Entry;

struct Feed {
    const Project *project;
    bool has_members;
    char *end;
    guint64 version;
    GHashTable *entries; /* by the cursor before them */
    GQueue ages;         /* the keys of `entries`, oldest first */
    GHashTable *readers; /* task id -> privacy_reader */
};

static void entry_free(void *data)
{
    Entry *entry = data;
    frame_clear(&entry->frame);
    g_free(entry->next);
    g_free(entry);
}

Feed *feed_new(const Project *project, bool has_members)
{
    Feed *feed = g_new(Feed, 1);
    *feed = (Feed){
        project,
        has_members,
        .entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free),
        .readers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    feed_advance(feed);
    return feed;
}

void feed_free(Feed *feed)
{
    g_queue_clear(&feed->ages);
    g_hash_table_unref(feed->entries);
    g_hash_table_unref(feed->readers);
    g_free(feed->end);
    g_free(feed);
}

static const char *reader_of(Feed *feed, const char *id)
{
    char *reader = *id && feed->has_members ? g_hash_table_lookup(feed->readers, id) : "";
    g_autoptr(Store) store = reader ? nullptr : store_open(feed->project, STORE_READ, nullptr);
    if (!store)
        return reader ?: "";
    if (g_hash_table_size(feed->readers) >= KEPT_READERS)
        g_hash_table_remove_all(feed->readers);
    auto_jv task = store_get(store, id);
    store_close(store, nullptr); /* which keeps the index at hand for the next */
    g_hash_table_insert(feed->readers, g_strdup(id), reader = g_strdup(privacy_reader(task)));
    return reader;
}

/* Keeps the tail's next event, which comes after `*cursor`, and moves that on. */
static bool take(Feed *feed, EventTail *tail, char **cursor)
{
    auto_jv event = jv_invalid();
    if (!event_tail_next(tail, &event))
        return false;
    g_autofree char *before = *cursor;
    *cursor = event_tail_cursor(tail);
    if (g_hash_table_contains(feed->entries, before))
        return true;
    if (feed->ages.length >= KEPT_EVENTS)
        g_hash_table_remove(feed->entries, g_queue_pop_head(&feed->ages));

    g_auto(View) view = privacy_event(event, reader_of(feed, json_str(event, "task")));
    Entry entry = {frame_new("log", *cursor, &view), g_strdup(*cursor)};
    g_hash_table_insert(feed->entries, before, g_memdup2(&entry, sizeof entry));
    g_queue_push_tail(&feed->ages, g_steal_pointer(&before));
    return true;
}

void feed_advance(Feed *feed)
{
    g_autoptr(EventTail) tail = event_tail_new(feed->project, false);
    g_autofree char *old = feed->end;
    feed->end = event_tail_cursor(tail);
    feed->version += g_strcmp0(old, feed->end) != 0;
}

const char *feed_end(const Feed *feed)
{
    return feed->end;
}

guint64 feed_version(const Feed *feed)
{
    return feed->version;
}

static const Entry *entry_after(Feed *feed, const char *cursor)
{
    if (!g_hash_table_contains(feed->entries, cursor) && !g_str_equal(cursor, feed->end)) {
        g_autoptr(EventTail) tail = event_tail_resume(feed->project, cursor);
        g_autofree char *place = g_strdup(cursor);
        for (int i = 0; i < BATCH && take(feed, tail, &place); i++)
            continue;
    }
    return g_hash_table_lookup(feed->entries, cursor);
}

bool feed_read(Feed *feed, const Caller *caller, char **cursor, GString *out)
{
    for (int i = 0; i < BATCH; i++) {
        const Entry *entry = entry_after(feed, *cursor);
        if (!entry)
            return false;
        g_string_append(out, frame_for(&entry->frame, caller));
        g_free(*cursor);
        *cursor = g_strdup(entry->next);
    }
    return true;
}
