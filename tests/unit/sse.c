/* A stream of events reads the same however its lines end, and wherever its bytes are split. */
#include "net/sse.h"

static bool note_event(void *seen, const SseEvent *event, GError **)
{
    g_string_append_printf(seen, "[%s|%s|%s]", event->type, event->data, event->id ?: "");
    return true;
}

static void any_split_and_any_line_end()
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    for (int round = 0; round < 600; round++) {
        g_autoptr(GString) bytes = g_string_new("\xef\xbb\xbf"
                                                "data: {\"é\": 1}\n\n"
                                                ": ping\n\n\n"
                                                "event: error\nid: 7\ndata:a\ndata:  b\n\n"
                                                "{\"stray\": true}\n"
                                                "data: no blank line follows");
        g_string_replace(bytes, "\n", line_ends[round % 3], 0);
        g_autoptr(GString) seen = g_string_new(nullptr), stray = g_string_new(nullptr);
        g_autoptr(SseReader) reader = sse_reader_new(note_event, seen, stray);
        for (size_t at = 0, length; at < bytes->len; at += length) {
            length = g_test_rand_int_range(1, 9);
            g_assert_true(sse_feed(reader, bytes->str + at, MIN(length, bytes->len - at), nullptr));
        }
        g_assert_true(sse_finish(reader, nullptr));
        g_assert_cmpstr(seen->str, ==,
                        "[message|{\"é\": 1}|][error|a\n b|7][message|no blank line follows|7]");
        g_assert_cmpstr(stray->str, ==, "{\"stray\": true}\n");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/sse/any-split-and-any-line-end", any_split_and_any_line_end);
    return g_test_run();
}
