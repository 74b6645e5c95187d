/* Requests, as files and as JSON, turned into drafts of tasks. */
#include "task/request.h"

#include "base/text.h"
#include "task/gate.h"

#include <string.h>

constexpr int TITLE_COLUMNS = 200;

const Field request_keys[] = {
    {"title", FIELD_TEXT, nullptr, "The title, in place of the first heading"},
    {"priority", FIELD_INTEGER, nullptr, "Higher goes first; the default is 0"},
    {"due", FIELD_TIME, nullptr, "Among equal priorities, the task that is due first goes first"},
    {"defer", FIELD_TIME, nullptr, "The task does not start before this"},
    {"depends_on", FIELD_TEXTS, nullptr, "Ids or request file names of tasks that must land first"},
    {"requires_approval", FIELD_BOOL, nullptr, "Hold the change for a person before it lands"},
    {"test", FIELD_TEXT, nullptr, "A shell command that must pass, besides the project's tests"},
    {"files", FIELD_TEXTS, nullptr, "The files, folders or globs that the change may touch"},
    {"gate", FIELD_ANY, nullptr, "What to wait for: a gate, or a list of them; see ov-gate(1)"},
    {"model", FIELD_TEXT, nullptr, "The model to use, by its name in the configuration"},
    {"formula", FIELD_TEXT, nullptr, "Expand the request into several tasks, by this formula"},
    {"max_retries", FIELD_COUNT, nullptr, "How many fix passes a refusal in review may start"},
    {"split", FIELD_BOOL, nullptr,
     "Whether the planner may split it into subtasks, whatever its complexity"},
    {},
};

static const char *extension_of(const char *name)
{
    const char *dot = strrchr(name, '.');
    bool ours = dot && (!g_ascii_strcasecmp(dot, ".md") || !g_ascii_strcasecmp(dot, ".markdown"));
    return ours ? dot : nullptr;
}

bool request_has_extension(const char *name)
{
    return extension_of(name);
}

static char *bare_name(const char *name)
{
    g_autofree char *base = g_path_get_basename(name);
    const char *extension = extension_of(base);
    return g_utf8_make_valid(base, extension ? extension - base : -1);
}

char *request_stem(const char *name)
{
    g_autofree char *bare = bare_name(name);
    g_autofree char *lower = g_utf8_strdown(bare, -1);
    return g_utf8_normalize(lower, -1, G_NORMALIZE_NFC);
}

/* What to write in place of a flag of `overseer add` that is no key; nullptr for any other word. */
static const char *advice_on_flag(const char *key)
{
    return !g_ascii_strcasecmp(key, "approval") ? "did you mean 'requires_approval'?"
           : !g_ascii_strcasecmp(key, "again")  ? "did you mean 'overseer add --again'?"
                                                : nullptr;
}

static bool is_request_key(const char *key, bool or_near)
{
    for (const Field *field = request_keys; field->key; field++)
        if (g_str_equal(key, field->key) || (or_near && is_near_miss(key, field->key)))
            return true;
    return or_near && advice_on_flag(key);
}

/* Front matter has its own names for some fields of the record. */
static const char *record_name(const char *key)
{
    return g_str_equal(key, "due") ? "due_at" : g_str_equal(key, "defer") ? "defer_until" : key;
}

static bool read_gates(jv *draft, jv config, GError **error)
{
    jv typed = json_peek(*draft, "gate");
    if (!json_has(typed, "") || json_has(typed, "status")) /* a record's own */
        return true;
    auto_jv list = jv_get_kind(typed) == JV_KIND_ARRAY ? jv_copy(typed) : JV_ARRAY(jv_copy(typed));
    json_del(draft, "gate");
    json_each(list, item) {
        jv gate = gate_read(item, config, error);
        if (!json_ok(gate))
            return false;
        json_append(draft, "gates", gate);
    }
    return true;
}

/* Lists are compared item by item. Gives the key of one that is too long for that, or nullptr. */
static const char *overlong_list(jv draft, GError **error)
{
    static const struct {
        const char *key;
        int limit;
    } lists[] = {{"depends_on", 1000}, {"dependencies", 1000}, {"files", 1000}, {"gate", 100}};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (json_len(draft, lists[i].key) > lists[i].limit) {
            fail(error, "%s has over the limit of %d items", lists[i].key, lists[i].limit);
            return lists[i].key;
        }
    }
    return nullptr;
}

/* Gives a key that is the name of a flag, or nullptr. A record's own `approval` is an object. */
static const char *flag_as_key(jv draft, GError **error)
{
    json_each_member(draft, key, value) {
        if (advice_on_flag(key) && json_has(value, "") && jv_get_kind(value) != JV_KIND_OBJECT) {
            fail(error, "unknown key '%s' (%s)", key, advice_on_flag(key));
            return g_intern_string(key);
        }
    }
    return nullptr;
}

static jv read_keys(jv typed, const Origin *origin, jv config, GError **error)
{
    auto_jv draft = fields_read(request_keys, typed, origin, error);
    if (!json_ok(draft))
        return jv_invalid();
    const char *wrong = overlong_list(draft, error) ?: flag_as_key(draft, error);
    if (wrong || !read_gates(&draft, config, error)) {
        if (origin)
            fail_within(error, "%s:%d", origin->name, origin_line(origin, wrong ?: "gate"));
        return jv_invalid();
    }
    return jv_copy(draft);
}

static jv as_record(jv draft)
{
    jv record = jv_object();
    json_each_member(draft, key, value)
        json_set_member(&record, record_name(key), jv_copy(value));
    return record;
}

jv request_from_json(jv object, jv config, GError **error)
{
    static const Field record_keys[] = {
        {.key = "description"},
        {.key = "dependencies", .kind = FIELD_TEXTS},
        {.key = "due_at", .kind = FIELD_TIME},
        {.key = "defer_until", .kind = FIELD_TIME},
        {},
    };
    auto_jv typed = fields_read(record_keys, object, nullptr, error);
    auto_jv gates = jv_copy(json_peek(typed, "gates"));
    json_del(&typed, "gates"); /* no slip for "gate" */
    auto_jv draft = json_ok(typed) ? read_keys(typed, nullptr, config, error) : jv_invalid();
    json_each(gates, gate)
        if (json_ok(draft))
            json_append(&draft, "gates", jv_copy(gate));

    g_autofree char *title = g_strstrip(g_strdup(json_str(draft, "title")));
    const char *state = json_str(draft, "state");
    if (!json_ok(draft))
        return jv_invalid();
    json_set_str(&draft, "title", title);
    if (!*title)
        fail(error, "a task needs a title");
    else if (strlen(title) + strlen(json_str(draft, "description")) > REQUEST_LIMIT)
        fail(error, "the title and description are over the limit of 1 MiB");
    else if (json_has(draft, "id") && !task_id_is_valid(task_id(draft)))
        fail(error, "an id is 'os-' and then letters or digits; leave it out to get one");
    else if (task_state(draft) == TASK_UNKNOWN)
        fail(error, "unknown state '%s'", state);
    else
        return as_record(draft);
    return jv_invalid();
}

jv request_read_changes(jv changes, GError **error)
{
    auto_jv typed = jv_copy(changes);
    json_del(&typed, "gates"); /* no slip for "gate" */
    auto_jv read = fields_read(request_keys, typed, nullptr, error);
    if (!json_ok(read))
        return jv_invalid();
    if (json_has(changes, "gates"))
        json_set(&read, "gates", jv_copy(json_peek(changes, "gates")));
    jv record = as_record(read);
    json_each_member(changes, key, value)
        if (!json_has(value, ""))
            json_set_member(&record, record_name(key), jv_null());
    return record;
}

static bool is_blank(const char *line)
{
    return !line[strspn(line, " \t")];
}

/* Whether the line is three or more of `mark`, and nothing else. */
static bool is_rule(const char *line, const char *mark)
{
    line += strspn(line, " \t");
    return strspn(line, mark) >= 3 && is_blank(line + strspn(line, mark));
}

static char **skip_blank(char **line)
{
    while (*line && is_blank(*line))
        line++;
    return line;
}

static char **closing_fence(char **opening)
{
    char **line = opening + 1;
    while (*line && (g_ascii_isspace(**line) || !(is_rule(*line, "-") || is_rule(*line, "."))))
        line++;
    return line;
}

/* The length of "key:" at the start of a line, or 0. */
static size_t key_length(const char *line)
{
    size_t length = strspn(line, G_CSET_a_2_z G_CSET_A_2_Z "_- ");
    return g_ascii_isalpha(*line) && line[length] == ':' ? length + 1 : 0;
}

/* Below a title, "---" may as well be a rule across the page. */
static bool names_our_keys(char **opening)
{
    for (char **line = opening + 1, **end = closing_fence(opening); line < end && *end; line++) {
        g_autofree char *key = g_ascii_strdown(*line, MAX(key_length(*line), 1) - 1);
        if (key_length(*line) && is_request_key(g_strdelimit(g_strstrip(key), "- ", '_'), true))
            return key_length(*skip_blank(opening + 1)) || **skip_blank(opening + 1) == '#';
    }
    return false;
}

/* The block as YAML, in which "priority:5" needs a space that the Go Overseer did not ask for. */
static char *block_text(char **opening)
{
    GString *text = g_string_new(nullptr);
    for (char **line = opening + 1, **end = closing_fence(opening); line < end; line++) {
        size_t key = key_length(*line);
        g_string_append_printf(text, "%.*s%s%s\n", (int)key, *line, key ? " " : "", *line + key);
    }
    return g_string_free(text, false);
}

/* Takes the front matter out of `lines`, and adds to `draft` what that lacks. `overseer add` of
 * the Go Overseer put a block of its own above the file's, so there may be several. */
static bool take_front_matter(char **lines, const char *name, jv config, jv *draft, GError **error)
{
    char **first = skip_blank(lines), **line = first;
    if (*line && !is_rule(*line, "-"))
        line = skip_blank(line + 1 + (line[1] && is_rule(line[1], "=")));

    while (*line && is_rule(*line, "-") && (line == first || names_our_keys(line))) {
        char **end = closing_fence(line);
        g_auto(Origin) origin = {.name = name, .first_line = (int)(line - lines) + 1};
        if (!*end)
            return fail(error, "%s:%d: the front matter has no closing '---'", name,
                        origin.first_line);
        g_autofree char *text = block_text(line);
        auto_jv typed = yaml_read(text, &origin, error);
        auto_jv keys = json_ok(typed) ? read_keys(typed, &origin, config, error) : jv_invalid();
        if (!json_ok(keys))
            return false;
        json_each_member(keys, key, value)
            if (!json_has(json_peek_member(*draft, key), ""))
                json_set_member(draft, key, jv_copy(value));
        for (; line <= end; line++)
            **line = '\0';
        line = skip_blank(line);
    }
    return true;
}

/* Steps over a heading's marks and spaces; a pasted one may have a no-break space. */
static const char *skip_marks(const char *line)
{
    while (*line == '#' || g_unichar_isspace(g_utf8_get_char(line)))
        line = g_utf8_next_char(line);
    return line;
}

/* The first heading of the top level that is not code, or else the first line. */
static char **title_line(char **lines)
{
    bool fenced = false;
    for (char **line = lines; *line; line++) {
        const char *text = *line + MIN(strspn(*line, " "), 3);
        fenced ^= g_str_has_prefix(text, "```") || g_str_has_prefix(text, "~~~");
        if (!fenced && text[0] == '#' && skip_marks(text) > text + 1 && text[1] != '#' &&
            *skip_marks(text))
            return line;
    }
    return skip_blank(lines);
}

#define AT_START(pattern) "\\A(\\xEF\\xBB\\xBF)?\\s*(" pattern ")"
#define FRONT_MATTER "---+\\s*\\n[\\w -]+:"

static bool matches(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

bool request_continues(const char *text, const char *rest)
{
    if (matches(rest, AT_START(FRONT_MATTER)))
        return false;
    if (matches(rest, AT_START("#[^#]"))) /* the title that front matter alone still lacks */
        return matches(text, AT_START(FRONT_MATTER "([^\\n]|\\n(?!---))*+\\n---+\\s*\\z"));
    return matches(text, AT_START("#[^#]|" FRONT_MATTER "|---+\\s*\\z"));
}

/* Takes the title out of `lines`, unless it has to be cut or the front matter has another. */
static void take_title(char **lines, jv *draft)
{
    char **line = title_line(lines);
    if (!*line)
        return;
    g_autofree char *whole = g_strstrip(g_strdup(skip_marks(*line)));
    g_autofree char *title = text_line(whole, TITLE_COLUMNS);
    if (is_blank(json_str(*draft, "title")))
        json_set_str(draft, "title", title);
    if (!json_is(*draft, "title", g_strdelimit(whole, "\t", ' ')))
        return;
    **line = '\0';
    if (line[1] && (is_rule(line[1], "=") || is_rule(line[1], "-")))
        *line[1] = '\0';
}

/* Keys that are not ours go under `meta`, where they cannot pass for a field of the record. */
static jv set_apart(jv keys)
{
    jv draft = jv_object(), meta = jv_object();
    json_each_member(keys, key, value) {
        bool ours = is_request_key(key, false) || g_str_equal(key, "gates");
        json_set_member(ours ? &draft : &meta, key, jv_copy(value));
    }
    json_set(&draft, "meta", meta);
    if (!json_len(draft, "meta"))
        json_del(&draft, "meta");
    return draft;
}

jv request_from_markdown(const GString *bytes, const char *name, jv overrides, jv config,
                         GError **error)
{
    g_autofree char *text = text_decode(bytes, name, error);
    auto_jv flags = text ? read_keys(overrides, nullptr, config, error) : jv_invalid();
    if (!text || !json_ok(flags))
        return jv_invalid();
    if (!text[strspn(text, " \t\n")]) {
        fail(error, "%s:1: the request is empty", name);
        return jv_invalid();
    }
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    auto_jv keys = jv_object();
    if (!take_front_matter(lines, name, config, &keys, error))
        return jv_invalid();

    auto_jv draft = set_apart(keys), asked = as_record(draft);
    json_del(&asked, "meta");
    json_del(&asked, "title");
    if (json_len(asked, ""))
        json_set(&draft, "asked", jv_copy(asked));
    json_update(&draft, flags);
    take_title(lines, &draft);
    if (is_blank(json_str(draft, "title"))) {
        g_autofree char *bare = bare_name(name);
        json_set_str(&draft, "title", bare);
    }
    g_autofree char *description = g_strjoinv("\n", skip_blank(lines));
    json_set_str(&draft, "description", g_strchomp(description));
    return as_record(draft);
}
