/* YAML, streams of JSON, dates, spans, and text on its way to a terminal. */
#include "fuzz.h"

#include "base/jsonl.h"
#include "base/past.h"
#include "base/text.h"
#include "base/yaml.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void yaml_comes_back(const char *text)
{
    g_auto(Origin) origin = {.name = "input"}, second_origin = {.name = "written"};
    auto_jv value = yaml_read(text, &origin, nullptr);
    if (!json_ok(value))
        return;
    g_autofree char *written = yaml_write(value);
    auto_jv again = yaml_read(written, &second_origin, nullptr);
    g_assert_true(json_ok(again) && json_equal(value, again));
}

static void lines_are_objects_or_errors(const char *text, size_t length)
{
    int fd = memfd_create("lines", 0);
    g_assert_true(pwrite(fd, text, length, 0) == (ssize_t)length);
    g_autoptr(JsonlReader) reader = jsonl_reader_new(fd, "input");
    for (bool more = true; more;) {
        g_autoptr(GError) error = nullptr;
        auto_jv object = jv_invalid();
        more = jsonl_read(reader, &object, &error);
        g_assert_true(!more || error || json_kind(object, "") == JV_KIND_OBJECT);
    }
    close(fd);
}

static void times_can_be_kept(const char *text)
{
    Time time;
    if (time_parse(text, 20000 * DAY, &time, nullptr) || time_parse_past(text, &time, nullptr)) {
        auto_jv record = jv_object();
        json_set_time(&record, "due", time);
        g_assert_true(time <= 0 || json_time(record, "due") / SECOND == time / SECOND);
        g_free(time_show(time, TIME_TO_THE_SECOND));
    }
    GTimeSpan span;
    if (span_parse(text, &span))
        g_free(span_show(span));
}

static void text_is_harmless(const char *text, size_t length)
{
    g_autofree char *line = text_line(text, 20), *clip = text_clip(text, length, 40);
    g_assert_true(g_utf8_validate(line, -1, nullptr) && g_utf8_validate(clip, -1, nullptr));
    g_assert_true(text_columns(line) <= 20 && !strpbrk(line, "\033\r\n"));
}

void fuzz(const char *text, size_t length)
{
    lines_are_objects_or_errors(text, length);
    text_is_harmless(text, length);

    g_autoptr(GString) bytes = g_string_new_len(text, (gssize)length);
    g_autofree char *decoded = text_decode(bytes, "input", nullptr);
    if (decoded) {
        yaml_comes_back(decoded);
        times_can_be_kept(decoded);
    }
}
