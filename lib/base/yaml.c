/* YAML, to and from JSON values. */
#include "base/yaml.h"

#include "base/file.h"
#include "base/text.h"

#include <yaml.h>

/* What is copied from a web page has these for spaces. One that is meant is written "\_". */
#define NO_BREAK_SPACE "\u00A0"

constexpr int MAX_DEPTH = 32;
constexpr int MAX_VALUES = 100000;
constexpr int MAX_BYTES = 16 * MIB;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_emitter_t, yaml_emitter_delete)

/* It reads events: libyaml's own loader takes quadratic time on deep nesting and on many anchors.
 */
typedef struct {
    yaml_parser_t *parser;
    Origin *origin;
    jv anchors;           /* name -> {value, values, bytes} */
    gint64 values, bytes; /* so far, with aliases written out: they can make a small file huge */
    GError **error;
} Reader;

void origin_clear(Origin *origin)
{
    json_clear(&origin->lines);
}

int origin_line(const Origin *origin, const char *path)
{
    g_autofree char *key = g_strdup(path);
    for (char *dot = key + strlen(key); dot; dot = strrchr(key, '.')) {
        *dot = '\0';
        int line = (int)json_int(json_peek_member(origin->lines, key), "");
        if (line)
            return line;
    }
    return origin->first_line + 1;
}

static int line_of(const Origin *origin, yaml_mark_t mark)
{
    return origin->first_line + (int)mark.line + 1;
}

static jv refuse(Reader *reader, const yaml_event_t *event, const char *cause, const char *path)
{
    fail(reader->error, "%s:%d: %s: %s", reader->origin->name,
         line_of(reader->origin, event->start_mark), *path ? path : "YAML", cause);
    return jv_invalid();
}

static bool next_event(Reader *reader, yaml_event_t *event)
{
    yaml_parser_t *parser = reader->parser;
    yaml_event_delete(event);
    if (yaml_parser_parse(parser, event))
        return true;

    /* An open quote or bracket is noticed long after the line that has it. */
    bool unclosed =
        parser->context && (strstr(parser->context, "quoted") || strstr(parser->context, "flow") ||
                            strstr(parser->context, "simple key"));
    return fail(reader->error,
                "%s:%d: bad YAML: %s (indent with spaces, and quote a value that holds ': ')",
                reader->origin->name,
                line_of(reader->origin, unclosed ? parser->context_mark : parser->problem_mark),
                parser->problem);
}

static jv read_node(Reader *reader, const yaml_event_t *event, const char *path, int depth);

/* An editor may curl the quotes around a value. Gives what is within them, or nullptr. */
static char *within_curly_quotes(const char *text)
{
    static const char *const pairs[][2] = {{"“", "”"}, {"‘", "’"}, {"„", "“"}, {"”", "”"}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (!g_str_has_prefix(text, pairs[i][0]))
            continue;
        const char *start = text + strlen(pairs[i][0]), *end = strstr(start, pairs[i][1]);
        if (end && g_str_equal(end, pairs[i][1]))
            return g_strndup(start, end - start);
    }
    return nullptr;
}

static jv read_scalar(Reader *reader, const yaml_event_t *event, const char *path)
{
    const char *text = (const char *)event->data.scalar.value;
    reader->bytes += (gint64)event->data.scalar.length;
    if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE) {
        if (!*text || g_str_equal(text, "~"))
            return jv_null();
        g_autofree char *quoted = within_curly_quotes(text);
        if (quoted)
            return jv_string(quoted);
        if (g_str_has_prefix(text, "“") && !strstr(text, "”")) /* cut short at a '#' or a comma */
            return refuse(reader, event, "its “ is not closed (use straight quotes)", path);
        auto_jv value = strchr("-0123456789tfn", *text) ? jv_parse(text) : jv_invalid();
        g_autofree char *printed = json_ok(value) ? json_dump(value) : nullptr;
        if (g_strcmp0(printed, text) == 0)
            return jv_copy(value);
    }
    return jv_string(text);
}

static jv read_alias(Reader *reader, const yaml_event_t *event, const char *path)
{
    jv anchor = json_peek_member(reader->anchors, (const char *)event->data.alias.anchor);
    if (!json_has(anchor, ""))
        return refuse(reader, event, "no such anchor (quote a value that begins with '*')", path);
    reader->values += json_int(anchor, "values");
    reader->bytes += json_int(anchor, "bytes");
    return jv_copy(json_peek(anchor, "value"));
}

static jv read_sequence(Reader *reader, const char *path, int depth)
{
    auto_jv list = jv_array();
    g_auto(yaml_event_t) item = {};
    while (next_event(reader, &item)) {
        if (item.type == YAML_SEQUENCE_END_EVENT)
            return jv_copy(list);
        g_autofree char *inner = g_strdup_printf("%s.%d", path, json_len(list, ""));
        jv value = read_node(reader, &item, inner, depth + 1);
        if (!json_ok(value))
            break;
        json_append(&list, "", value);
    }
    return jv_invalid();
}

/* `<<: *name`, or a list of such, stands for the members that the mapping does not have itself. */
static void inherit(jv *object, jv parents)
{
    json_each(parents, parent)
        inherit(object, parent);
    json_each_member(parents, key, value)
        if (!json_has(json_peek_member(*object, key), ""))
            json_set_member(object, key, jv_copy(value));
}

static jv read_mapping(Reader *reader, const char *path, int depth)
{
    auto_jv object = jv_object(), parents = jv_array();
    g_auto(yaml_event_t) key = {}, member = {};
    while (next_event(reader, &key)) {
        if (key.type == YAML_MAPPING_END_EVENT) {
            inherit(&object, parents);
            return jv_copy(object);
        }
        if (key.type != YAML_SCALAR_EVENT)
            return refuse(reader, &key, "a key must be plain text (quote a value with braces)",
                          path);
        const char *name = (const char *)key.data.scalar.value;
        g_autofree char *inner = g_strconcat(path, *path ? "." : "", name, nullptr);
        if (json_has(json_peek_member(object, name), ""))
            return refuse(reader, &key, "given twice", inner);

        json_set_member(&reader->origin->lines, inner,
                        jv_number(line_of(reader->origin, key.start_mark)));
        jv value = next_event(reader, &member) ? read_node(reader, &member, inner, depth + 1)
                                               : jv_invalid();
        if (!json_ok(value))
            break;
        if (key.data.scalar.plain_implicit && g_str_equal(name, "<<"))
            json_append(&parents, "", value);
        else
            json_set_member(&object, name, value);
    }
    return jv_invalid();
}

static jv read_node(Reader *reader, const yaml_event_t *event, const char *path, int depth)
{
    if (depth > MAX_DEPTH || reader->values > MAX_VALUES || reader->bytes > MAX_BYTES)
        return refuse(reader, event, "past the limit of 32 levels, 100,000 values or 16 MiB", "");
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, event, path);

    gint64 values = reader->values++, bytes = reader->bytes;
    reader->bytes += (gint64)strlen(path);
    jv value = event->type == YAML_SEQUENCE_START_EVENT  ? read_sequence(reader, path, depth)
               : event->type == YAML_MAPPING_START_EVENT ? read_mapping(reader, path, depth)
                                                         : read_scalar(reader, event, path);
    /* Each of these three kinds of event begins with its anchor. */
    if (event->data.scalar.anchor && json_ok(value)) {
        jv anchor = jv_object();
        json_set(&anchor, "value", jv_copy(value));
        json_set_num(&anchor, "values", (double)(reader->values - values));
        json_set_num(&anchor, "bytes", (double)(reader->bytes - bytes));
        json_set_member(&reader->anchors, (const char *)event->data.scalar.anchor, anchor);
    }
    return value;
}

static jv read_stream(Reader *reader)
{
    auto_jv document = jv_null();
    g_auto(yaml_event_t) event = {};
    while (next_event(reader, &event)) {
        if (event.type == YAML_STREAM_END_EVENT)
            return jv_copy(document);
        if (event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        int line = line_of(reader->origin, event.start_mark);
        auto_jv value =
            next_event(reader, &event) ? read_node(reader, &event, "", 0) : jv_invalid();
        if (!json_ok(value))
            break;
        if (!json_has(document, ""))
            json_assign(&document, jv_copy(value));
        else if (json_has(value, "")) {
            fail(reader->error, "%s:%d: a second YAML document follows (remove the '---')",
                 reader->origin->name, line);
            break;
        }
    }
    return jv_invalid();
}

jv yaml_read(const char *text, Origin *origin, GError **error)
{
    g_auto(GStrv) runs = g_strsplit(text, NO_BREAK_SPACE, -1);
    g_autofree char *plain = g_strjoinv(" ", runs);
    g_auto(yaml_parser_t) parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)plain, strlen(plain));

    Reader reader = {.parser = &parser, .origin = origin, .anchors = jv_object(), .error = error};
    jv value = read_stream(&reader);
    json_clear(&reader.anchors);
    return value;
}

jv yaml_read_file(const char *path, Origin *origin, GError **error)
{
    g_autoptr(GString) bytes = file_read(path, MIB, error);
    g_autofree char *text = bytes ? text_decode(bytes, origin->name, error) : nullptr;
    return text ? yaml_read(text, origin, error) : jv_invalid();
}

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(document, nullptr, (yaml_char_t *)text, -1, style);
}

static int add_node(yaml_document_t *document, jv value)
{
    if (jv_get_kind(value) == JV_KIND_ARRAY) {
        int list = yaml_document_add_sequence(document, nullptr, YAML_BLOCK_SEQUENCE_STYLE);
        json_each(value, item)
            yaml_document_append_sequence_item(document, list, add_node(document, item));
        return list;
    }
    if (jv_get_kind(value) == JV_KIND_OBJECT) {
        int map = yaml_document_add_mapping(document, nullptr, YAML_BLOCK_MAPPING_STYLE);
        json_each_member(value, key, member) {
            int name =
                add_scalar(document, key,
                           *key == '<' ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
            yaml_document_append_mapping_pair(document, map, name, add_node(document, member));
        }
        return map;
    }
    g_autofree char *text = json_to_text(value);
    if (jv_get_kind(value) != JV_KIND_STRING)
        return add_scalar(document, text, YAML_PLAIN_SCALAR_STYLE);
    return add_scalar(document, text,
                      strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE
                                         : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static int collect(void *text, unsigned char *bytes, size_t length)
{
    g_string_append_len(text, (const char *)bytes, length);
    return true;
}

char *yaml_write(jv value)
{
    GString *text = g_string_new(nullptr);
    g_autofree char *json = json_dump(value);
    g_auto(yaml_emitter_t) emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, collect, text);
    yaml_emitter_set_unicode(&emitter, !strstr(json, NO_BREAK_SPACE));
    yaml_emitter_set_width(&emitter, -1);

    yaml_document_t document; /* the emitter frees it */
    yaml_document_initialize(&document, nullptr, nullptr, nullptr, true, true);
    add_node(&document, value);
    yaml_emitter_dump(&emitter, &document);
    return g_string_free(text, false);
}
