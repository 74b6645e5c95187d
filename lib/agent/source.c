/* A text file of the work tree: UTF-8 while we hold it, and in its own encoding on disk. */
#include "agent/source.h"

#include "base/pulse.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

constexpr int DIGEST_DIGITS = 16;

void source_clear(Source *source)
{
    g_autoptr(GString) text = source->text;
    g_free(source->path);
    *source = (Source){};
}

static GString *convert(const GString *bytes, const char *to, const char *from)
{
    gsize length;
    g_autofree char *result =
        g_convert(bytes->str, bytes->len, to, from, nullptr, &length, nullptr);
    return result ? g_string_new_len(result, length) : nullptr;
}

/* Bytes above ASCII, none of which are UTF-8. A UTF-8 file with a stray byte is left as it is. */
static bool is_eight_bit(const GString *bytes)
{
    bool any = false;
    for (size_t i = 0; i < bytes->len; i++) {
        if (!(bytes->str[i] & 0x80))
            continue;
        if ((int)g_utf8_get_char_validated(bytes->str + i, bytes->len - i) > 0)
            return false;
        any = true;
    }
    return any;
}

/* Each of these encodings gives back the bytes that it was read from. */
bool source_decode(Source *source)
{
    const char *bytes = source->text->str;
    const char *encoding = g_str_has_prefix(bytes, "\xFF\xFE")   ? "UTF-16LE"
                           : g_str_has_prefix(bytes, "\xFE\xFF") ? "UTF-16BE"
                           : is_eight_bit(source->text)          ? "WINDOWS-1252"
                                                                 : nullptr;
    GString *text = encoding ? convert(source->text, "UTF-8", encoding) : nullptr;
    if (!text && encoding && is_eight_bit(source->text)) /* that one lacks five bytes */
        text = convert(source->text, "UTF-8", encoding = "ISO-8859-1");
    if (text) {
        g_string_free(source->text, true);
        source->text = text;
        source->encoding = encoding;
    }
    return strlen(source->text->str) == source->text->len;
}

bool source_load(Source *source, const char *root, const char *path, GError **error)
{
    source_clear(source);
    g_autoptr(GError) cause = nullptr;
    auto_fd fd = beneath_open(root, path, &source->path, &cause);
    if (fd < 0 && errno == ENOENT) {
        *source = (Source){.path = g_strdup(path), .text = g_string_new(nullptr)};
        return true;
    }
    struct stat status;
    if (fd < 0)
        return fail(error, "%s", cause->message);
    if (fstat(fd, &status) == 0 && (size_t)status.st_size > SOURCE_LIMIT)
        return fail(error, "'%s' is over the limit of %zu MiB", path, SOURCE_LIMIT / MIB);
    if (!(source->text = fd_read(fd, path, SOURCE_LIMIT, error)))
        return false;
    source->exists = true;
    return source_decode(source) || fail(error, "'%s' is a binary file", path);
}

GString *source_encode(const Source *source, const GString *text, GError **error)
{
    GString *bytes = source->encoding ? convert(text, source->encoding, "UTF-8")
                                      : g_string_new_len(text->str, (gssize)text->len);
    if (!bytes)
        fail(error,
             "'%s' is not in UTF-8, and as %s it lacks a character of the new text. "
             "Keep to ASCII, or change the file with iconv and a command",
             source->path, source->encoding);
    return bytes;
}

bool source_save(const Source *source, const char *root, const GString *text, GError **error)
{
    g_autoptr(GString) bytes = source_encode(source, text, error);
    return bytes && beneath_write(root, source->path, bytes, error);
}

int line_at(const char *text, const char *place)
{
    int line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

char *digest_of(const char *text)
{
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    digest[DIGEST_DIGITS] = '\0';
    return digest;
}

void page_clear(Page *page)
{
    g_autoptr(GString) text = page->text;
    *page = (Page){};
}

static bool skip_lines(FILE *file, int count, GError **error)
{
    int c;
    for (size_t seen = 1; count > 0 && (c = getc_unlocked(file)) != EOF; seen++) {
        count -= c == '\n';
        if (seen % (16 * MIB) == 0 && !pulse(true, error))
            return false;
    }
    return true;
}

bool page_read(Page *page, FILE *file, int first, int count, size_t limit, GError **error)
{
    *page = (Page){.text = g_string_new(nullptr), .first = first, .last = first - 1};
    if (!skip_lines(file, first - 1, error))
        return false;
    g_autoptr(GString) bytes = g_string_new(nullptr);
    size_t whole = 0; /* the bytes that are in whole lines */
    for (int c; !page->more && (c = getc_unlocked(file)) != EOF;) {
        if ((page->more = bytes->len >= limit || page->last - first + 1 >= count))
            break;
        g_string_append_c(bytes, c);
        if (c == '\n') {
            page->last++;
            whole = bytes->len;
        }
    }
    if (page->more && whole)
        g_string_truncate(bytes, whole);
    page->cut = page->more && !whole;
    page->last += bytes->len > whole;
    if (strlen(bytes->str) < bytes->len)
        return fail(error, "that part of the file is binary");

    g_autofree char *valid = g_utf8_make_valid(bytes->str, bytes->len);
    const char *p = valid + (first == 1 && g_str_has_prefix(valid, "\xEF\xBB\xBF") ? 3 : 0);
    for (; *p; p++)
        if (*p != '\r' || p[1] != '\n')
            g_string_append_c(page->text, *p);
    return true;
}

Page page_of(const GString *text, int first, int count, size_t limit)
{
    g_autoptr(FILE) file = fmemopen(text->str, text->len, "r");
    Page page;
    page_read(&page, file, first, count, limit, nullptr);
    return page;
}

char *page_label(const Page *page, const char *path)
{
    return page->first == 1 && !page->more
               ? g_strdup(path)
               : g_strdup_printf("%s:%d-%d", path, page->first, page->last);
}

static int lines_seen(const Source *source, jv seen)
{
    g_autofree char *digest = digest_of(source->text->str);
    jv file = json_peek_member(seen, source->path);
    return json_is(file, "digest", digest) ? (int)json_int(file, "lines") : 0;
}

bool source_was_seen(const Source *source, jv seen)
{
    return lines_seen(source, seen) == G_MAXINT;
}

void source_note_seen(const char *path, const GString *text, int lines, jv *seen)
{
    g_autofree char *digest = digest_of(text->str);
    json_set_member(
        seen, path,
        JV_OBJECT(jv_string("digest"), jv_string(digest), jv_string("lines"), jv_number(lines)));
}

void page_note_seen(const Page *page, const Source *source, jv *seen)
{
    int lines = lines_seen(source, *seen);
    if (page->first - 1 <= lines && !page->cut)
        lines = MAX(lines, page->more ? page->last : G_MAXINT);
    source_note_seen(source->path, source->text, lines, seen);
}
