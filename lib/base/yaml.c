/* YAML, to and from JSON values. */
#include "base/yaml.h"

#include "base/file.h"
#include "base/text.h"

#include <yaml.h>

/* What is copied from a web page has these for spaces. One that is meant is written "\_". */
#define NO_BREAK_SPACE "\u00A0"

/* Aliases can make a small file stand for a huge value. */
enum { MAX_DEPTH = 32, MAX_VALUES = 100000 };

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_emitter_t, yaml_emitter_delete)

typedef struct {
    yaml_document_t *document;
    Origin *origin;
    int values;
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

static jv refuse(Reader *reader, const yaml_node_t *node, const char *cause, const char *path)
{
    fail(reader->error, "%s:%d: %s: %s", reader->origin->name,
         line_of(reader->origin, node->start_mark), *path ? path : "YAML", cause);
    return jv_invalid();
}

static jv read_scalar(const yaml_node_t *node)
{
    const char *text = (const char *)node->data.scalar.value;
    if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE) {
        if (!*text || g_str_equal(text, "~"))
            return jv_null();
        auto_jv value = strchr("-0123456789tfn", *text) ? jv_parse(text) : jv_invalid();
        g_autofree char *printed = json_ok(value) ? json_dump(value) : NULL;
        if (g_strcmp0(printed, text) == 0)
            return jv_copy(value);
    }
    return jv_string_sized(text, (int)node->data.scalar.length);
}

static jv read_node(Reader *reader, int index, const char *path, int depth);

static jv read_sequence(Reader *reader, const yaml_node_t *node, const char *path, int depth)
{
    auto_jv list = jv_array();
    const yaml_node_item_t *first = node->data.sequence.items.start;
    for (const yaml_node_item_t *item = first; item < node->data.sequence.items.top; item++) {
        g_autofree char *inner = g_strdup_printf("%s.%d", path, (int)(item - first));
        jv value = read_node(reader, *item, inner, depth + 1);
        if (!json_ok(value))
            return value;
        json_append(&list, "", value);
    }
    return jv_copy(list);
}

static jv read_mapping(Reader *reader, const yaml_node_t *node, const char *path, int depth)
{
    auto_jv object = jv_object();
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(reader->document, pair->key);
        if (key->type != YAML_SCALAR_NODE)
            return refuse(reader, key, "a key must be plain text (quote a value with braces)",
                          path);
        const char *name = (const char *)key->data.scalar.value;
        g_autofree char *inner = g_strconcat(path, *path ? "." : "", name, NULL);
        if (json_has(json_peek_member(object, name), ""))
            return refuse(reader, key, "given twice", inner);

        json_set_member(&reader->origin->lines, inner,
                        jv_number(line_of(reader->origin, key->start_mark)));
        jv value = read_node(reader, pair->value, inner, depth + 1);
        if (!json_ok(value))
            return value;
        json_set_member(&object, name, value);
    }
    return jv_copy(object);
}

static jv read_node(Reader *reader, int index, const char *path, int depth)
{
    const yaml_node_t *node = yaml_document_get_node(reader->document, index);
    if (!node)
        return jv_null();
    if (depth > MAX_DEPTH || ++reader->values > MAX_VALUES)
        return refuse(reader, node, "past the limit of 32 levels or 100,000 values", "");
    if (node->type == YAML_SEQUENCE_NODE)
        return read_sequence(reader, node, path, depth);
    if (node->type == YAML_MAPPING_NODE)
        return read_mapping(reader, node, path, depth);
    return read_scalar(node);
}

static jv read_document(yaml_parser_t *parser, Origin *origin, GError **error)
{
    g_auto(yaml_document_t) document = {0};
    if (yaml_parser_load(parser, &document))
        return read_node(&(Reader){&document, origin, 0, error}, 1, "", 0);

    /* An open quote or bracket is noticed long after the line that has it. */
    bool unclosed =
        parser->context && (strstr(parser->context, "quoted") || strstr(parser->context, "flow") ||
                            strstr(parser->context, "simple key"));
    fail(error, "%s:%d: bad YAML: %s (indent with spaces, and quote a value that holds ': ')",
         origin->name, line_of(origin, unclosed ? parser->context_mark : parser->problem_mark),
         parser->problem);
    return jv_invalid();
}

jv yaml_read(const char *text, Origin *origin, GError **error)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, NO_BREAK_SPACE, " ", 0);
    g_auto(yaml_parser_t) parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)plain->str, plain->len);

    auto_jv value = read_document(&parser, origin, error);
    int end = line_of(origin, parser.mark);
    auto_jv rest = json_ok(value) ? read_document(&parser, origin, error) : jv_invalid();
    if (json_has(rest, ""))
        fail(error, "%s:%d: a second YAML document follows (remove the '---')", origin->name, end);
    return jv_get_kind(rest) == JV_KIND_NULL ? jv_copy(value) : jv_invalid();
}

jv yaml_read_file(const char *path, Origin *origin, GError **error)
{
    g_autoptr(GString) bytes = file_read(path, MIB, error);
    g_autofree char *text = bytes ? text_decode(bytes, origin->name, error) : NULL;
    return text ? yaml_read(text, origin, error) : jv_invalid();
}

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1, style);
}

static int add_node(yaml_document_t *document, jv value)
{
    if (jv_get_kind(value) == JV_KIND_ARRAY) {
        int list = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
        json_each(value, item)
            yaml_document_append_sequence_item(document, list, add_node(document, item));
        return list;
    }
    if (jv_get_kind(value) == JV_KIND_OBJECT) {
        int map = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
        json_each_member(value, key, member) {
            int name = add_scalar(document, key, YAML_ANY_SCALAR_STYLE);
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
    GString *text = g_string_new(NULL);
    g_autofree char *json = json_dump(value);
    g_auto(yaml_emitter_t) emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, collect, text);
    yaml_emitter_set_unicode(&emitter, !strstr(json, NO_BREAK_SPACE));
    yaml_emitter_set_width(&emitter, -1);

    yaml_document_t document; /* the emitter frees it */
    yaml_document_initialize(&document, NULL, NULL, NULL, true, true);
    add_node(&document, value);
    yaml_emitter_dump(&emitter, &document);
    return g_string_free(text, false);
}
