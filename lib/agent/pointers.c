/* The files that a text points at, and the map of all of them. */
#include "agent/pointers.h"

#include "base/text.h"
#include "sandbox/sandbox.h"
#include "verify/paths.h"

#include <stdlib.h>
#include <string.h>

constexpr int MOST_FOUND = 64;
constexpr int DEEPEST_MAP = 6;
constexpr int LONGEST_EXTENSION = 4;

struct Pointers {
    /* From a path, a file's name, or that without its extension; to "" if several files have it. */
    GHashTable *paths, *names, *stems;
    jv found, missing;
    jv places; /* from a path to its index in `found` */
};

static void enter(GHashTable *table, char *key, const char *path)
{
    g_hash_table_insert(table, key, g_hash_table_contains(table, key) ? "" : (char *)path);
}

Pointers *pointers_new(char **paths)
{
    Pointers *pointers = g_new(Pointers, 1);
    *pointers = (Pointers){g_hash_table_new(g_str_hash, g_str_equal),
                           g_hash_table_new(g_str_hash, g_str_equal),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
                           jv_array(),
                           jv_array(),
                           jv_object()};
    for (; *paths; paths++) {
        const char *name = basename(*paths);
        enter(pointers->paths, *paths, *paths);
        enter(pointers->names, (char *)name, *paths);
        /* A module's code is not in its header, or in the page about it. */
        if (!g_str_has_suffix(name, ".h") && !path_is(*paths, PATH_PROSE))
            enter(pointers->stems, g_strndup(name, strcspn(name, ".")), *paths);
    }
    return pointers;
}

void pointers_free(Pointers *pointers)
{
    g_hash_table_unref(pointers->paths);
    g_hash_table_unref(pointers->names);
    g_hash_table_unref(pointers->stems);
    json_clear(&pointers->found);
    json_clear(&pointers->missing);
    json_clear(&pointers->places);
    g_free(pointers);
}

void pointers_add(Pointers *pointers, const char *path, int line)
{
    bool known = json_has(json_peek_member(pointers->places, path), "");
    int place = known ? (int)json_int(json_peek_member(pointers->places, path), "")
                      : json_len(pointers->found, "");
    if (place >= MOST_FOUND || json_int(json_peek_item(pointers->found, place), "line"))
        return;
    json_set_member(&pointers->places, path, jv_number(place));
    pointers->found = jv_array_set(
        pointers->found, place,
        JV_OBJECT(jv_string("path"), jv_string(path), jv_string("line"), jv_number(line)));
}

static bool add_from(Pointers *pointers, GHashTable *table, const char *key, int line)
{
    const char *path = g_hash_table_lookup(table, key);
    if (path && *path)
        pointers_add(pointers, path, line);
    return path;
}

static bool looks_like_file(const char *word)
{
    const char *name = basename(word), *dot = strrchr(name, '.');
    size_t letters = dot ? strspn(dot + 1, G_CSET_a_2_z) : 0;
    return *word != '/' && letters && letters <= LONGEST_EXTENSION && !dot[1 + letters] &&
           strcspn(name, ".") > 1;
}

static void look_up(Pointers *pointers, const char *word, int line, bool modules)
{
    if (g_str_has_prefix(word, SANDBOX_TREE "/"))
        word += strlen(SANDBOX_TREE "/");
    if (*word == '/' || add_from(pointers, pointers->paths, word, line) ||
        (strpbrk(word, "./") && add_from(pointers, pointers->names, basename(word), line)))
        return;
    if (looks_like_file(word) && json_len(pointers->missing, "") < MOST_FOUND &&
        !json_lists(pointers->missing, "", word))
        json_append(&pointers->missing, "", jv_string(word));
    g_auto(GStrv) parts = g_strsplit_set(modules ? word : "", "./", -1);
    for (char **part = parts; *part; part++)
        if (**part && !add_from(pointers, pointers->stems, *part, 0) &&
            g_str_has_prefix(*part, "test_"))
            add_from(pointers, pointers->stems, *part + strlen("test_"), 0);
}

/* As in "calc.c:12" and `"calc.py", line 12`. */
static int number_after(const char *end)
{
    const char *digits = *end == ':'                          ? end + 1
                         : g_str_has_prefix(end, "\", line ") ? end + strlen("\", line ")
                                                              : "";
    return g_ascii_isdigit(*digits) ? (int)MIN(strtol(digits, nullptr, 10), G_MAXINT) : 0;
}

static bool is_in_path(char c)
{
    return g_ascii_isalnum(c) || (c & 0x80) || (c && strchr("_./+-@", c));
}

void pointers_scan(Pointers *pointers, const char *text, bool modules)
{
    for (const char *end; *text; text = end + (*end != '\0')) {
        for (end = text; is_in_path(*end);)
            end++;
        size_t length = end - text;
        while (length && text[length - 1] == '.')
            length--;
        g_autofree char *word = g_strndup(text, length);
        if (length)
            look_up(pointers, word + (g_str_has_prefix(word, "./") ? 2 : 0), number_after(end),
                    modules);
    }
}

jv pointers_found(const Pointers *pointers)
{
    return pointers->found;
}

jv pointers_missing(const Pointers *pointers)
{
    return pointers->missing;
}

/* The length of the folder `depth` levels down that `path` is in; 0 if it is not that deep. */
static size_t folder_length(const char *path, int depth)
{
    const char *end = path;
    while (depth-- && (end = strchr(end, '/')))
        end++;
    return end ? (size_t)(end - path) : 0;
}

static GString *map_to_depth(char **paths, int depth, size_t limit)
{
    GString *map = g_string_new(nullptr);
    for (char **next; *paths && map->len <= limit; paths = next) {
        size_t length = folder_length(*paths, depth);
        for (next = paths + 1; length && *next && strncmp(*next, *paths, length) == 0;)
            next++;
        if (g_str_has_prefix(*paths, ".overseer/"))
            continue;
        if (next - paths > 1)
            g_string_append_printf(map, "%.*s (%td files)\n", (int)length, *paths, next - paths);
        else
            g_string_append_printf(map, "%s\n", *paths);
    }
    return map;
}

char *map_of(char **paths, size_t limit)
{
    for (int depth = DEEPEST_MAP;; depth--) {
        g_autoptr(GString) map = map_to_depth(paths, depth, depth > 1 ? limit : G_MAXSIZE);
        if (map->len <= limit || depth == 1)
            return text_clip(map->str, map->len, limit);
    }
}
