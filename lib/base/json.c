/* JSON values on libjq, behind getters that check kinds and never abort. */
#include "base/json.h"

#include <string.h>

/* Gives up our reference to a part, which its container keeps alive. */
static jv lend(jv part)
{
    jv_free(part);
    return jv_is_valid(part) ? part : jv_null();
}

void json_clear(jv *value)
{
    json_assign(value, jv_invalid());
}

bool json_ok(jv value)
{
    return jv_is_valid(value);
}

bool json_assign(jv *target, jv value)
{
    jv_free(*target);
    *target = value;
    return json_ok(value);
}

jv json_parse(const char *text, gssize length, GError **error)
{
    jv value = jv_parse_sized(text, length < 0 ? (int)strlen(text) : (int)length);
    if (json_ok(value))
        return value;

    /* libjq ends its message with the whole input. */
    auto_jv message = jv_invalid_get_msg(value);
    const char *cause = json_str(message, "");
    const char *echo = strstr(cause, " (while parsing");
    fail(error, "not JSON: %.*s", (int)(echo ? (size_t)(echo - cause) : strlen(cause)), cause);
    return jv_invalid();
}

char *json_dump(jv value)
{
    auto_jv text = jv_dump_string(jv_copy(value), 0);
    return g_strdup(jv_string_value(text));
}

char *json_to_text(jv value)
{
    return jv_get_kind(value) == JV_KIND_STRING ? g_strdup(jv_string_value(value))
                                                : json_dump(value);
}

bool json_equal(jv a, jv b)
{
    return jv_equal(jv_copy(a), jv_copy(b));
}

static jv peek_sized(jv object, const char *key, size_t length)
{
    if (jv_get_kind(object) != JV_KIND_OBJECT)
        return jv_null();
    return lend(jv_object_get(jv_copy(object), jv_string_sized(key, (int)length)));
}

jv json_peek(jv value, const char *path)
{
    while (*path) {
        size_t length = strcspn(path, ".");
        value = peek_sized(value, path, length);
        path += length + (path[length] == '.');
    }
    return value;
}

jv json_peek_member(jv object, const char *key)
{
    return peek_sized(object, key, strlen(key));
}

jv json_peek_item(jv array, int index)
{
    if (jv_get_kind(array) != JV_KIND_ARRAY)
        return jv_null();
    return lend(jv_array_get(jv_copy(array), index));
}

const char *json_str(jv value, const char *path)
{
    jv part = json_peek(value, path);
    return jv_get_kind(part) == JV_KIND_STRING ? jv_string_value(part) : "";
}

double json_num(jv value, const char *path)
{
    jv part = json_peek(value, path);
    return jv_get_kind(part) == JV_KIND_NUMBER ? jv_number_value(part) : 0;
}

gint64 json_int(jv value, const char *path)
{
    double number = json_num(value, path);
    return number > -0x1p62 && number < 0x1p62 ? (gint64)number : 0;
}

bool json_bool(jv value, const char *path)
{
    return json_kind(value, path) == JV_KIND_TRUE;
}

int json_len(jv value, const char *path)
{
    jv part = json_peek(value, path);
    if (jv_get_kind(part) == JV_KIND_ARRAY)
        return jv_array_length(jv_copy(part));
    return jv_get_kind(part) == JV_KIND_OBJECT ? jv_object_length(jv_copy(part)) : 0;
}

jv_kind json_kind(jv value, const char *path)
{
    return jv_get_kind(json_peek(value, path));
}

bool json_has(jv value, const char *path)
{
    jv_kind kind = json_kind(value, path);
    return kind != JV_KIND_NULL && kind != JV_KIND_INVALID;
}

bool json_is(jv value, const char *path, const char *text)
{
    return g_str_equal(json_str(value, path), text);
}

bool json_lists(jv value, const char *path, const char *text)
{
    jv list = json_peek(value, path);
    json_each(list, item)
        if (json_is(item, "", text))
            return true;
    return false;
}

char *json_join(jv value, const char *path, const char *separator)
{
    GString *joined = g_string_new(nullptr);
    jv list = json_peek(value, path);
    json_each(list, item)
        g_string_append_printf(joined, "%s%s", item_index ? separator : "", json_str(item, ""));
    return g_string_free(joined, false);
}

void json_set_member(jv *object, const char *key, jv value)
{
    if (jv_get_kind(*object) != JV_KIND_OBJECT)
        json_assign(object, jv_object());
    *object = jv_object_set(*object, jv_string(key), value);
}

jv json_detach(jv *object, const char *path)
{
    jv part = jv_copy(json_peek(*object, path));
    json_set(object, path, jv_null());
    return part;
}

void json_set(jv *object, const char *path, jv value)
{
    const char *dot = strchr(path, '.');
    if (!*path) {
        json_assign(object, value);
    } else if (!dot) {
        json_set_member(object, path, value);
    } else {
        g_autofree char *key = g_strndup(path, dot - path);
        jv inner = json_detach(object, key);
        json_set(&inner, dot + 1, value);
        json_set_member(object, key, inner);
    }
}

void json_set_str(jv *object, const char *path, const char *text)
{
    json_set(object, path, jv_string(text));
}

void json_set_num(jv *object, const char *path, double number)
{
    json_set(object, path, jv_number(number));
}

void json_set_bool(jv *object, const char *path, bool truth)
{
    json_set(object, path, jv_bool(truth));
}

void json_set_printf(jv *object, const char *path, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    json_set_str(object, path, text);
}

void json_add(jv *object, const char *path, double amount)
{
    json_set_num(object, path, json_num(*object, path) + amount);
}

void json_append(jv *value, const char *path, jv item)
{
    jv list = json_detach(value, path);
    if (jv_get_kind(list) != JV_KIND_ARRAY)
        json_assign(&list, jv_array());
    json_set(value, path, jv_array_append(list, item));
}

void json_del_member(jv *object, const char *key)
{
    if (jv_get_kind(*object) == JV_KIND_OBJECT)
        *object = jv_object_delete(*object, jv_string(key));
}

void json_del(jv *object, const char *path)
{
    const char *dot = strrchr(path, '.');
    g_autofree char *outer = g_strndup(path, dot ? dot - path : 0);
    if (json_kind(*object, outer) != JV_KIND_OBJECT)
        return;
    jv inner = json_detach(object, outer);
    json_del_member(&inner, dot ? dot + 1 : path);
    json_set(object, outer, inner);
}

void json_copy_members(jv *object, jv other, const char *const *paths)
{
    for (; *paths; paths++)
        json_has(other, *paths) ? json_set(object, *paths, jv_copy(json_peek(other, *paths)))
                                : json_del(object, *paths);
}

void json_update(jv *object, jv other)
{
    json_each_member(other, key, value)
        json_set_member(object, key, jv_copy(value));
}

bool json_next_item(jv array, int index, jv *item)
{
    *item = json_peek_item(array, index);
    return jv_get_kind(array) == JV_KIND_ARRAY && index < json_len(array, "");
}

bool json_next_member(jv object, int *cursor, const char **key, jv *value)
{
    if (jv_get_kind(object) != JV_KIND_OBJECT)
        return false;
    *cursor = *key ? jv_object_iter_next(object, *cursor) : jv_object_iter(object);
    if (!jv_object_iter_valid(object, *cursor))
        return false;
    *key = jv_string_value(lend(jv_object_iter_key(object, *cursor)));
    *value = lend(jv_object_iter_value(object, *cursor));
    return true;
}
