/* The board: the present state, as notices that each replace the last of their key. */
#include "serve/board.h"

typedef struct {
    GList link; /* in the board's order */
    Frame frame;
    guint64 version;
    Time expires; /* 0: never */
} Notice;

struct Board {
    GHashTable *notices; /* by key */
    GQueue order;        /* by version */
    guint64 version;
};

static void notice_free(void *data)
{
    Notice *notice = data;
    frame_clear(&notice->frame);
    g_free(notice);
}

Board *board_new()
{
    Board *board = g_new0(Board, 1);
    board->notices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, notice_free);
    return board;
}

void board_free(Board *board)
{
    g_hash_table_unref(board->notices);
    g_free(board);
}

void board_post(Board *board, const char *key, const char *type, const View *view)
{
    Notice *old = g_hash_table_lookup(board->notices, key);
    Frame frame = frame_new(type, nullptr, view);

    if (old && g_str_equal(old->frame.open, frame.open) &&
        g_str_equal(old->frame.whole, frame.whole)) {
        old->expires = 0;
        frame_clear(&frame);
        return;
    }
    Notice *notice = g_new(Notice, 1);
    *notice = (Notice){{.data = notice}, frame, .version = ++board->version};
    if (old)
        g_queue_unlink(&board->order, &old->link);
    g_queue_push_tail_link(&board->order, &notice->link);
    g_hash_table_insert(board->notices, g_strdup(key), notice);
}

void board_expire(Board *board, const char *key, GTimeSpan span)
{
    Notice *notice = g_hash_table_lookup(board->notices, key);
    if (notice)
        notice->expires = time_steady() + span;
}

static gboolean unlink_if_expired(void *, void *value, void *order)
{
    Notice *notice = value;
    if (!notice->expires || notice->expires > time_steady())
        return false;
    g_queue_unlink(order, &notice->link);
    return true;
}

void board_sweep(Board *board)
{
    g_hash_table_foreach_remove(board->notices, unlink_if_expired, &board->order);
}

guint64 board_version(const Board *board)
{
    return board->version;
}

void board_read(const Board *board, const Caller *caller, guint64 *seen, GString *out,
                size_t enough)
{
    GList *first = nullptr;
    for (GList *link = board->order.tail; link && ((Notice *)link->data)->version > *seen;
         link = link->prev)
        first = link;
    for (; first && out->len < enough; first = first->next) {
        const Notice *notice = first->data;
        g_string_append(out, frame_for(&notice->frame, caller));
        *seen = notice->version;
    }
    if (!first)
        *seen = board->version;
}
