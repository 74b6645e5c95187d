/* A text file of the work tree: UTF-8 while we hold it, and in its own encoding on disk. */
#pragma once

#include "agent/beneath.h"
#include "base/json.h"

constexpr size_t SOURCE_LIMIT = 8 * MIB;

typedef struct {
    char *path;           /* from the top of the tree, with links followed */
    GString *text;        /* with its own line ends, byte order mark and any stray bytes */
    const char *encoding; /* on disk; nullptr for the very bytes of `text` */
    bool exists;
} Source;

void source_clear(Source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

/* A missing file is an empty one. A binary file, or one over SOURCE_LIMIT, is an error. */
bool source_load(Source *source, const char *root, const char *path, GError **error);
/* Writes `text` in its place. */
bool source_save(const Source *source, const char *root, const GString *text, GError **error);
/* The halves of those that need no file: turns `source->text` from bytes to text, or is false for
 * a binary file; and gives the bytes for a new text. */
bool source_decode(Source *source);
GString *source_encode(const Source *source, const GString *text, GError **error);

/* A short name for a text, which differs once that has changed. */
char *digest_of(const char *text);
/* The number, from 1, of the line that `place` is on. */
int line_at(const char *text, const char *place);

/* Some whole lines of a file. */
typedef struct {
    GString *text;   /* valid UTF-8, with "\n" line ends */
    int first, last; /* from 1; `last` is less than `first` if there is no such line */
    bool more;       /* lines follow */
    bool cut;        /* the only line was too long, and lacks its end */
} Page;

void page_clear(Page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

/* At most `count` lines and `limit` bytes, from line `first`, in no more memory than that. */
bool page_read(Page *page, FILE *file, int first, int count, size_t limit, GError **error);
Page page_of(const GString *text, int first, int count, size_t limit);
/* "path" for a whole file, else "path:first-last". */
char *page_label(const Page *page, const char *path);

/* `seen` maps each path to {digest, lines}: how far from its top the model was shown that text. */
void page_note_seen(const Page *page, const Source *source, jv *seen);
void source_note_seen(const char *path, const GString *text, int lines, jv *seen);
bool source_was_seen(const Source *source, jv seen);
