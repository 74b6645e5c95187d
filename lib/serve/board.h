/* The board: the present state, as notices that each replace the last of their key.
 *
 * Each change gets the next version, and a client is just the version that it has seen. So a new
 * client gets everything, a slow one skips what is out of date, and neither costs any memory. */
#pragma once

#include "serve/frame.h"

typedef struct Board Board;

Board *board_new();
void board_free(Board *board);

/* A notice that says the same as the last of its key is no change. */
void board_post(Board *board, const char *key, const char *type, const View *view);
/* Takes a notice down after `span`, unless it is posted again; board_sweep does the taking. */
void board_expire(Board *board, const char *key, GTimeSpan span);
void board_sweep(Board *board);

guint64 board_version(const Board *board);
/* Appends what the caller may see of the notices after `*seen`, until `out` has `enough` bytes. */
void board_read(const Board *board, const Caller *caller, guint64 *seen, GString *out,
                size_t enough);
