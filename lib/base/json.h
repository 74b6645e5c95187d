/* JSON values on libjq, behind getters that check kinds and never abort.
 *
 * Functions borrow their `jv` parameters and return owned values, with two exceptions: the
 * json_peek family returns a part of its argument, which lives until that part is changed, and
 * the setters take over the value that they store.
 *
 * A path is keys joined by dots ("gate.type"); "" is the value itself.
 * libjq replaces bytes that are not UTF-8, so a file's contents never pass through here. */
#pragma once

#include "base/error.h"

#include <jv.h>

void json_clear(jv *value);
#define auto_jv __attribute__((cleanup(json_clear))) jv

/* Whether a function that returns a jv succeeded. Failure is jv_invalid(). */
bool json_ok(jv value);
/* Replaces `*target` by `value`, and says whether that is valid. */
bool json_assign(jv *target, jv value);

/* `length` may be -1 for a C string. */
jv json_parse(const char *text, gssize length, GError **error);
/* One line, with no newline. */
char *json_dump(jv value);
/* A string as it is; anything else as JSON. */
char *json_to_text(jv value);
bool json_equal(jv a, jv b);

/* Each is null where there is no such part. json_peek_member takes a key, dots and all. */
jv json_peek(jv value, const char *path);
jv json_peek_member(jv object, const char *key);
jv json_peek_item(jv array, int index);

/* What is missing or of another kind reads as "", 0 or false. */
const char *json_str(jv value, const char *path);
double json_num(jv value, const char *path);
gint64 json_int(jv value, const char *path);
bool json_bool(jv value, const char *path);
/* The items of an array or the members of an object. */
int json_len(jv value, const char *path);
jv_kind json_kind(jv value, const char *path);
/* There, and not null. */
bool json_has(jv value, const char *path);
bool json_is(jv value, const char *path, const char *text);
/* Whether the array at `path` holds this string. */
bool json_lists(jv value, const char *path, const char *text);
/* The strings of the array at `path`, with `separator` between them. */
char *json_join(jv value, const char *path, const char *separator);

/* Setters make the objects and arrays that the path needs. */
void json_set(jv *object, const char *path, jv value);
void json_set_member(jv *object, const char *key, jv value);
void json_set_str(jv *object, const char *path, const char *text);
void json_set_num(jv *object, const char *path, double number);
void json_set_bool(jv *object, const char *path, bool truth);
void json_set_printf(jv *object, const char *path, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Adds to a counter. */
void json_add(jv *object, const char *path, double amount);
void json_append(jv *value, const char *path, jv item);
/* Takes a part out and leaves null, so that libjq can change the part without making a copy. */
jv json_detach(jv *object, const char *path);
void json_del(jv *object, const char *path);
void json_del_member(jv *object, const char *key);
/* Makes each of these paths in `object` as it is in `other`, there or not. */
void json_copy_members(jv *object, jv other, const char *const *paths);
/* Sets each member of `other` in `object`. */
void json_update(jv *object, jv other);

/* Loops that lend out the parts of a value; one of another kind has none. The value is evaluated
 * on every turn, and must not change meanwhile. */
// NOLINTBEGIN(bugprone-macro-parentheses): these parameters name variables
#define json_each(array, item)                                                                     \
    for (int item##_index = 0, item##_go = 1; item##_go; item##_go = 0)                            \
        for (jv item; json_next_item(array, item##_index, &(item)); item##_index++)
#define json_each_member(object, key, value)                                                       \
    for (int key##_cursor = -1, key##_go = 1; key##_go; key##_go = 0)                              \
        for (const char *key = nullptr; key##_go; key##_go = 0)                                    \
            for (jv value; json_next_member(object, &key##_cursor, &(key), &(value));)
// NOLINTEND(bugprone-macro-parentheses)
bool json_next_item(jv array, int index, jv *item);
bool json_next_member(jv object, int *cursor, const char **key, jv *value);
