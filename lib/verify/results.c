/* Per-test results, read from what a test runner prints by the rules of formats.c. */
#include "verify/results.h"

#include "base/text.h"
#include "verify/formats.h"
#include "verify/pattern.h"

#include <string.h>

constexpr int MAX_DETAILS = 200;
constexpr int DETAIL_BYTES = 1500;
constexpr int LINE_BYTES = 2000;

/* Where one format has got to in the output. */
typedef struct {
    const Format *format;
    const char *any_rule;
    jv *results;
    jv found; /* {name, status} of the tests that a later line may put in a group */
    char *group;
    char *title; /* of the detail that `detail` is gathering */
    GString *detail;
    bool is_log; /* the detail is wanted only if its test fails */
    bool in_recap;
    int open;     /* runners that have begun and not ended */
    gint64 due;   /* tests that a plan promised, and that have not been reported */
    gint64 tally; /* tests that ran, by the runner's own count */
} Reader;

/* Sets a member of a member, whose key may hold dots. */
static void set_within(jv *object, const char *outer, const char *key, jv value)
{
    jv inner = json_detach(object, outer);
    json_set_member(&inner, key, value);
    json_set(object, outer, inner);
}

void results_add_test(jv *results, const char *name, const char *status, bool repeated)
{
    g_autoptr(GString) key = g_string_new(name);
    if (!repeated) {
        gint64 number = json_int(json_peek_member(json_peek(*results, "names"), name), "") + 1;
        set_within(results, "names", name, jv_number((double)number));
        if (number > 1 || !*name)
            g_string_append_printf(key, " #%d", (int)number);
    }
    if (!json_is(json_peek_member(json_peek(*results, "tests"), key->str), "", "failed"))
        set_within(results, "tests", key->str, jv_string(status));
}

void results_add_detail(jv *results, const char *title, const char *text)
{
    if (json_len(*results, "details") >= MAX_DETAILS)
        return;
    g_autofree char *clipped = text_clip(text, strlen(text), DETAIL_BYTES);
    if (!*g_strchomp(clipped))
        return;
    jv detail = jv_object();
    json_set_str(&detail, "title", title);
    json_set_str(&detail, "text", clipped + strspn(clipped, "\n"));
    json_append(results, "details", detail);
}

const char *results_detail(jv results, const char *test)
{
    /* Pytest heads "a.py::Class::test" by "Class.test". */
    g_autoptr(GString) dotted = g_string_new(test);
    g_string_replace(dotted, "::", ".", 0);
    const char *text = nullptr;
    size_t best = 0;
    jv details = json_peek(results, "details");
    json_each(details, detail) {
        const char *title = json_str(detail, "title");
        if (strlen(title) > best &&
            (g_str_has_suffix(test, title) || g_str_has_suffix(dotted->str, title))) {
            best = strlen(title);
            text = json_str(detail, "text");
        }
    }
    return text;
}

static char *join_name(const char *group, const char *name)
{
    bool both = group && *group && name && *name;
    return g_strconcat(group ? group : "", both ? " " : "", name ? name : "", nullptr);
}

/* Records the tests found so far. True if one of them has this status. */
static bool close_group(Reader *reader, const char *group, const char *status)
{
    bool seen = false;
    json_each(reader->found, test) {
        g_autofree char *name = join_name(group, json_str(test, "name"));
        results_add_test(reader->results, name, json_str(test, "status"), reader->format->repeats);
        seen |= status && json_is(test, "status", status);
    }
    json_assign(&reader->found, jv_array());
    return seen;
}

static void close_detail(Reader *reader, bool at_failure)
{
    if (reader->title && (at_failure || !reader->is_log))
        results_add_detail(reader->results, reader->title, reader->detail->str);
    g_clear_pointer(&reader->title, g_free);
    g_string_truncate(reader->detail, 0);
}

static gint64 number_in(const char *digits)
{
    gint64 number = digits ? g_ascii_strtoll(digits, nullptr, 10) : 0;
    return CLAMP(number, 0, G_MAXINT);
}

static gint64 tally_of(const char *line)
{
    gint64 sum = 0;
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    for (char **word = words; word[0] && word[1]; word++)
        if (g_str_has_prefix(word[1], "passed") || g_str_has_prefix(word[1], "failed"))
            sum += number_in(word[0]);
    return sum;
}

static void count(Reader *reader, unsigned kinds, const GMatchInfo *match)
{
    g_autofree char *digits = g_match_info_fetch_named(match, "number");
    gint64 number = number_in(digits);
    if (kinds & LINE_BEGIN)
        reader->open++;
    if (kinds & LINE_END)
        reader->open--;
    if (kinds & LINE_PLAN)
        reader->due += number;
    if (kinds & LINE_RAN)
        reader->tally += number;
    if (kinds & LINE_NOT_RUN)
        reader->tally -= number;
    if (kinds & LINE_TALLY)
        reader->tally += tally_of(g_match_info_get_string(match));
}

static void apply(Reader *reader, unsigned kinds, const GMatchInfo *match)
{
    g_autofree char *group = g_match_info_fetch_named(match, "group");
    g_autofree char *leaf = g_match_info_fetch_named(match, "name");
    g_autofree char *name = join_name(group ? group : reader->group, leaf);
    const char *status = kinds & LINE_PASSED    ? "passed"
                         : kinds & LINE_FAILED  ? "failed"
                         : kinds & LINE_SKIPPED ? "skipped"
                                                : nullptr;
    close_detail(reader, kinds & LINE_FAILED);
    count(reader, kinds, match);
    if (kinds & (LINE_RECAP | LINE_PASSED | LINE_END))
        reader->in_recap = kinds & LINE_RECAP;
    if (kinds & LINE_CLOSES) {
        /* A group counts as a test itself where none of its tests accounts for its status. */
        if (!close_group(reader, group, status) && status)
            results_add_test(reader->results, group, status, true);
    } else if (status && !reader->in_recap) {
        json_append(
            &reader->found, "",
            JV_OBJECT(jv_string("name"), jv_string(name), jv_string("status"), jv_string(status)));
        reader->due--;
    }
    if (kinds & LINE_GROUP) {
        g_free(reader->group);
        reader->group = g_strdup(group);
    }
    if (kinds & (LINE_DETAIL | LINE_LOG)) {
        reader->title = g_strdup(name);
        reader->is_log = kinds & LINE_LOG;
    }
}

static void read_line(Reader *reader, const char *line)
{
    /* Most lines of a long output fit no rule, and one look tells that. */
    const LineRule *rule =
        pattern_matches(line, reader->any_rule) ? reader->format->rules : nullptr;
    for (; rule && rule->pattern; rule++) {
        g_autofree char *pattern = g_strconcat("(*UTF)", rule->pattern, nullptr);
        g_autoptr(GMatchInfo) match = pattern_find(line, pattern);
        if (match) {
            apply(reader, rule->kinds, match);
            return;
        }
    }
    if (reader->title && line[strspn(line, "-")])
        g_string_append_printf(reader->detail, "%s\n", line);
}

static void read_format(const Format *format, const char *output, jv *results)
{
    g_autoptr(GString) detail = g_string_new(nullptr),
                       any_rule = g_string_new("(*UTF)(?J)^(?:(*FAIL)");
    for (const LineRule *rule = format->rules; rule->pattern; rule++)
        g_string_append_printf(any_rule, "|%s", rule->pattern);
    g_string_append_c(any_rule, ')');
    Reader reader = {format, any_rule->str, results, jv_array(), .detail = detail};
    for (const char *next = output, *end; *next; next = end + (*end != '\0')) {
        end = strchrnul(next, '\n');
        g_autofree char *line = g_utf8_make_valid(next, MIN(end - next, LINE_BYTES));
        read_line(&reader, line);
    }
    close_detail(&reader, false);
    close_group(&reader, nullptr, nullptr);
    json_add(results, "count", (double)reader.tally);
    if (reader.open > 0 || reader.due > 0)
        json_set_bool(results, "unfinished", true);
    json_clear(&reader.found);
    g_free(reader.group);
}

void results_finish(jv *results)
{
    gint64 named = 0, failed = 0, tallied = json_int(*results, "count");
    jv tests = json_peek(*results, "tests");
    json_each_member(tests, name, status) {
        named += !json_is(status, "", "skipped");
        failed += json_is(status, "", "failed");
    }
    json_set_num(results, "failed", (double)failed);
    json_del(results, "names");
    json_set_num(results, "count", (double)MAX(named, tallied));
    json_set_bool(results, "listed", named >= tallied);
}

jv results_read(const char *output)
{
    jv results = jv_object();
    for (const Format *format = formats; format->name; format++) {
        g_autofree char *signature = g_strconcat("(?m)", format->signature, nullptr);
        if (pattern_matches(output, signature))
            read_format(format, output, &results);
    }
    if (json_has(results, "count"))
        results_finish(&results);
    return results;
}

char *results_plain(const GString *bytes)
{
    g_autoptr(GString) plain = g_string_sized_new(bytes->len);
    for (const char *p = bytes->str; p < bytes->str + bytes->len; p++) {
        if (p[0] == '\033' && p[1] == '[')
            p += 2 + strspn(p + 2, "0123456789;?");
        else if (*p != '\r')
            g_string_append_c(plain, *p);
    }
    return g_utf8_make_valid(plain->str, (gssize)plain->len);
}
