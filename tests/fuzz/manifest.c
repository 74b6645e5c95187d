/* What a fleet reads (cron lines, overlord.yml, package manifests, versions, pre-approvals), and
 * events as the digest, the metrics and the spans read them. */
#include "fuzz.h"

#include "base/process.h"
#include "fleet/action.h"
#include "fleet/cron.h"
#include "fleet/graph.h"
#include "fleet/manifest.h"
#include "fleet/schedule.h"
#include "fleet/version.h"
#include "report/counters.h"
#include "report/digest.h"
#include "report/tally.h"
#include "trace/span.h"

#include <string.h>

constexpr Time NEW_YEAR_2027 = 20819 * DAY;

static void cron_moves_on(const char *line)
{
    Time next = cron_next(line, "UTC", NEW_YEAR_2027, nullptr);
    if (next) {
        g_assert_true(next > NEW_YEAR_2027 && next % MINUTE == 0);
        g_assert_true(cron_next(line, "UTC", next - SECOND, nullptr) == next);
    }
}

static void fleets_are_ordered(const char *text, size_t length)
{
    g_autoptr(GString) bytes = g_string_new_len(text, (gssize)length);
    g_autoptr(GError) error = nullptr;
    g_autoptr(Fleet) fleet = fleet_read("/nowhere/overlord.yml", bytes, &error);
    g_assert_true(fleet || g_str_has_prefix(error->message, "/nowhere/overlord.yml:"));
    if (!fleet)
        return;
    auto_jv entries = timetable_read(fleet, NEW_YEAR_2027), placed = jv_array();
    g_assert_true(json_len(entries, "") >= SWEEPS && stale_days(fleet) >= 0);
    auto_jv names = fleet_select(fleet, ARGV(nullptr), nullptr),
            order = graph_order(fleet, names, nullptr);
    g_assert_true(!json_ok(order) || json_len(order, "") == json_len(names, ""));
    json_each(order, name) {
        auto_jv needs = graph_neighbours(fleet, json_str(name, ""), UPSTREAM);
        json_each(needs, need) {
            auto_jv users = graph_neighbours(fleet, json_str(need, ""), DOWNSTREAM);
            g_assert_true(json_lists(placed, "", json_str(need, "")));
            g_assert_true(json_lists(users, "", json_str(name, "")));
        }
        json_append(&placed, "", jv_copy(name));
    }
}

/* The first line names the file. */
static void raising_changes_only_versions(const char *file, const char *text)
{
    auto_jv before = jv_object(), after = jv_object(), nothing = jv_array();
    g_autoptr(GString) raised = g_string_new(text);
    manifest_read(file, text, &before);
    g_assert_false(manifest_raise(file, raised, nothing, "v5.0.0"));
    if (!manifest_raise(file, raised, json_peek(before, "uses"), "v5.0.0")) {
        g_assert_cmpstr(raised->str, ==, text);
        return;
    }
    g_assert_nonnull(strstr(raised->str, "5.0.0"));
    g_assert_false(manifest_raise(file, raised, json_peek(before, "uses"), "v5.0.0"));
    manifest_read(file, raised->str, &after);
    g_assert_true(json_equal(json_peek(before, "uses"), json_peek(after, "uses")));
}

static void versions_have_an_order(const char *one, const char *other)
{
    g_assert_false(version_is_lower(one, one));
    g_assert_false(version_is_lower(one, other) && version_is_lower(other, one));
    int valid = 0;
    g_autofree char *tag = g_strconcat("refs/tags/", one, nullptr);
    g_assert_true(!version_check(one, nullptr) ||
                  (!git_reference_name_is_valid(&valid, tag) && valid));
}

static void titles_pass_for_no_other_action(const char *title)
{
    auto_jv request = action_request(title, ""), merge = action_merge(title, "main", "");
    g_autofree char *own = action_title(merge);
    g_assert_false(action_matches(request, "merge *") || action_matches(request, "release"));
    g_assert_true(action_matches(merge, own) && action_matches(request, "request*"));
}

static void assert_lines_match(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, nullptr);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_assert_true(g_utf8_validate(text, -1, nullptr));
    for (char **line = lines; *line; line++)
        g_assert_true(!**line || g_regex_match(regex, *line, 0, nullptr));
}

static void assert_is_otlp(jv spans)
{
    auto_jv request = spans_to_otlp(&(Project){.root = "/nowhere"}, spans, true);
    jv resource = json_peek_item(json_peek(request, "resourceSpans"), 0);
    jv sent = json_peek(json_peek_item(json_peek(resource, "scopeSpans"), 0), "spans");
    g_assert_true(json_len(sent, "") == json_len(spans, ""));
    json_each(sent, span)
        g_assert_true(strlen(json_str(span, "traceId")) == 32 &&
                      strlen(json_str(span, "spanId")) == 16);
    json_each(spans, span)
        g_assert_true(json_int(span, "start") > 0 &&
                      json_int(span, "start") <= json_int(span, "end"));
}

static void events_add_up(char **lines)
{
    Tally *tally = tally_new(NEW_YEAR_2027, NEW_YEAR_2027 + DAY);
    auto_jv totals = jv_object(), open = jv_object(), spans = jv_array();
    for (; *lines; lines++) {
        auto_jv event = **lines == '{' ? json_parse(*lines, -1, nullptr) : jv_invalid();
        tally_take(tally, event);
        counters_take(&totals, event);
        spans_take(&open, event, &spans);
    }
    auto_jv whole = tally_finish(tally), digest = digest_redact(whole);
    g_autofree char *markdown = digest_show(digest, DIGEST_MARKDOWN);
    assert_lines_match(markdown, "^(#|##| *-) ([^\\\\<[`\\x00-\\x1F]|\\\\.)*+$");
    g_autoptr(GString) metrics = g_string_new(nullptr);
    counters_show(metrics, totals);
    assert_lines_match(metrics->str,
                       "^# |^\\w+({(\\w+=\"([^\"\\\\]|\\\\[\"\\\\])*+\",?)+})? \\d[\\d.e+-]*$");
    assert_is_otlp(spans);
}

void fuzz(const char *bytes, size_t length)
{
    static bool begun;
    begun = begun || git_libgit2_init();
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    fleets_are_ordered(bytes, length);
    if (!*text)
        return;
    cron_moves_on(lines[0]);
    versions_have_an_order(lines[0], lines[1] ?: "1.0");
    titles_pass_for_no_other_action(lines[0]);
    if (manifest_is(lines[0]) && lines[1])
        raising_changes_only_versions(lines[0], strchr(bytes, '\n') + 1);
    events_add_up(lines);
}
