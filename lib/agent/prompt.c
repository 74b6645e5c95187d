/* Prompts: the files of share/prompts, or the user's own in .overseer/prompts. */
#include "agent/prompt.h"

#include "base/fields.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>

/* The names of the values that a prompt uses, as keys. */
static jv values_in(const char *text)
{
    g_autoptr(GRegex) place = g_regex_new("\\{\\{([ \\w]+)\\}\\}", 0, 0, nullptr);
    g_auto(GStrv) parts = g_regex_split(place, text, 0);
    jv names = jv_object();
    for (char **part = parts; part[0] && part[1]; part += 2)
        json_set_member(&names, part[1], jv_true());
    return names;
}

/* Without these checks, a slip in an override would set the model to work on no request. */
static bool check_values(const char *ours, const char *theirs, GError **error)
{
    auto_jv known = values_in(ours), used = values_in(theirs);
    json_each_member(used, typed, unused) {
        g_autofree char *word = g_strstrip(g_ascii_strdown(typed, -1));
        json_each_member(known, name, also_unused)
            if (!json_has(known, typed) && (g_str_equal(word, name) || is_near_miss(word, name)))
                return fail(error, "there is no value {{%s}} (did you mean {{%s}}?)", typed, name);
    }
    return !json_has(known, "request") || json_has(used, "request") ||
           fail(error, "it leaves the request out (add {{request}})");
}

static bool load_text(jv *prompts, const Project *project, const char *path, const char *name,
                      GError **error)
{
    g_autoptr(GString) bytes = file_read(path, MIB, error);
    g_autofree char *text =
        bytes ? text_decode(bytes, project_relative(project, path), error) : nullptr;
    if (!text)
        return false;
    /* A line of spaces ends a paragraph too. */
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_strchomp(*line);
    g_autofree char *trimmed = g_strjoinv("\n", lines);
    if (!check_values(json_str(json_peek_member(*prompts, name), ""), trimmed, error))
        return fail_within(error, "%s", project_relative(project, path));
    json_set_member(prompts, name, jv_string(g_strchomp(trimmed)));
    return true;
}

/* A tool keeps what its override leaves out. It reads its parameters by name, so they stay too. */
static bool amend_tool(jv *tool, jv override, GError **error)
{
    auto_jv parameters = jv_copy(json_peek(*tool, "parameters"));
    json_each_member(json_peek(override, "parameters"), name, typed) {
        auto_jv has = jv_has(jv_copy(parameters), jv_string(name));
        if (!json_bool(has, ""))
            return fail(error, "it has no parameter '%s' (they can only be described)", name);
        jv parameter = jv_object();
        json_update(&parameter, json_peek_member(parameters, name));
        json_update(&parameter, typed);
        if (*json_str(typed, ""))
            json_set_str(&parameter, "description", json_str(typed, ""));
        json_set_member(&parameters, name, parameter);
    }
    json_update(tool, override);
    json_set(tool, "parameters", jv_copy(parameters));
    return true;
}

static bool set_row(jv *prompts, const char *place, jv value, GError **error)
{
    bool is_tool = g_str_has_prefix(place, "tools.");
    jv_kind kind = jv_get_kind(value);
    if (is_tool ? kind != JV_KIND_OBJECT : kind != JV_KIND_STRING)
        return fail(error, is_tool ? "expected a description or parameters"
                                   : "expected a text (put it in quotes)");
    bool amends = is_tool && json_has(*prompts, place);
    auto_jv row = jv_copy(amends ? json_peek(*prompts, place) : value);
    if (amends ? !amend_tool(&row, value, error)
               : !check_values(json_str(*prompts, place), json_str(value, ""), error))
        return false;
    json_set(prompts, place, jv_copy(row));
    return true;
}

static bool load_table(jv *prompts, const Project *project, const char *path, const char *name,
                       GError **error)
{
    g_auto(Origin) origin = {.name = project_relative(project, path)};
    auto_jv table = yaml_read_file(path, &origin, error);
    if (!json_ok(table))
        return false;
    if (json_has(table, "") && json_kind(table, "") != JV_KIND_OBJECT)
        return fail(error, "%s: expected keys and their values", origin.name);
    bool overrides = json_has(json_peek_member(*prompts, name), "");
    json_each_member(table, key, value) {
        g_autofree char *word = g_strdelimit(g_ascii_strdown(key, -1), "- .", '_');
        g_autofree char *place =
            g_strconcat(g_str_equal(name, "tools.yaml") ? "tools." : "", word, nullptr);
        bool known = !overrides || json_has(*prompts, place) || fail(error, "no such key");
        if (!known || !set_row(prompts, place, value, error))
            return fail_within(error, "%s:%d: %s", origin.name, origin_line(&origin, key), key);
    }
    json_set_member(prompts, name, jv_true());
    return true;
}

/* "System.md", "system.md.txt" and "nudges.yml" were meant as overrides, and would be ignored. */
static bool check_names(char **ours, char **theirs, GError **error)
{
    for (; *theirs; theirs++) {
        if (g_strv_contains((const char **)ours, *theirs) ||
            !g_regex_match_simple("^[\\w-]+(\\.(md|markdown|txt|ya?ml))*$", *theirs,
                                  G_REGEX_CASELESS | G_REGEX_RAW, 0))
            continue;
        size_t stem = strcspn(*theirs, ".");
        for (char **name = ours; *name; name++)
            if (!g_ascii_strncasecmp(*name, *theirs, stem) && (*name)[stem] == '.' &&
                !g_str_has_suffix(*name, ".gbnf"))
                return fail(error, ".overseer/prompts/%s is no prompt's name (rename it to %s)",
                            *theirs, *name);
    }
    return true;
}

jv prompts_load(const Project *project, GError **error)
{
    g_autofree char *ours = path_of_shared("prompts"), *theirs = project_path(project, "prompts");
    g_auto(GStrv) names = folder_list(ours), overrides = folder_list(theirs);
    auto_jv prompts = jv_object();
    g_autoptr(GError) cause = nullptr;
    bool loaded = *names
                      ? check_names(names, overrides, &cause)
                      : fail(&cause, "there are no prompts in '%s' (install Overseer again)", ours);
    for (char **name = names; *name && loaded; name++) {
        g_autofree char *path = g_build_filename(ours, *name, nullptr);
        g_autofree char *own = g_build_filename(theirs, *name, nullptr);
        auto load = g_str_has_suffix(*name, ".yaml") ? load_table : load_text;
        loaded = load(&prompts, project, path, *name, &cause) &&
                 (!g_strv_contains((const char **)overrides, *name) ||
                  load(&prompts, project, own, *name, &cause));
    }
    if (loaded)
        return jv_copy(prompts);
    fail_as(error, OV_LATER, "%s", cause->message);
    return jv_invalid();
}

/* False if a value that the paragraph needs is empty. */
static bool append_paragraph(GString *text, const char *p, jv values)
{
    for (const char *open; (open = strstr(p, "{{"));) {
        bool silent = open[2] == '?';
        const char *name = open + 2 + silent, *close = name + strspn(name, G_CSET_a_2_z "_");
        g_autofree char *key = g_strndup(name, close - name);
        jv value = json_peek_member(values, key);
        if (!g_str_has_prefix(close, "}}") || !json_has(value, "")) {
            g_string_append_len(text, p, open + 1 - p);
            p = open + 1;
            continue;
        }
        g_autofree char *shown = g_strchomp(json_to_text(value));
        if (!*shown || jv_get_kind(value) == JV_KIND_FALSE)
            return false;
        g_string_append(g_string_append_len(text, p, open - p), silent ? "" : shown);
        p = close + 2;
    }
    g_string_append(text, p);
    return true;
}

char *prompt_fill(jv prompts, const char *name, jv values)
{
    g_auto(GStrv) paragraphs =
        g_strsplit(json_str(json_peek_member(prompts, name), ""), "\n\n", -1);
    GString *text = g_string_new(nullptr);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        size_t before = text->len;
        if (!append_paragraph(g_string_append(text, before ? "\n\n" : ""), *paragraph, values))
            g_string_truncate(text, before);
    }
    return g_string_free(text, false);
}

char *prompt_with(jv prompts, const char *name, const char *key, const char *value)
{
    auto_jv values = JV_OBJECT(jv_string(key), jv_string(value));
    return prompt_fill(prompts, name, values);
}

char *prompt_one_of(jv items, const char *path)
{
    GString *rule = g_string_new(nullptr);
    json_each(items, item) {
        g_autofree char *literal = json_dump(json_peek(item, path));
        g_string_append_printf(rule, "%s%s", item_index ? " | " : "", literal);
    }
    return g_string_free(rule, false);
}

jv prompt_tool(jv prompts, const char *name)
{
    jv typed = json_peek(json_peek(prompts, "tools"), name), tool = jv_object();
    jv parameters = json_peek(typed, "parameters"), properties = jv_object(), required = jv_array();
    json_each_member(parameters, key, parameter) {
        jv schema = JV_OBJECT(jv_string("type"), jv_string("string"));
        json_update(&schema, parameter);
        json_del(&schema, "optional");
        json_set_member(&properties, key, schema);
        if (!json_bool(parameter, "optional"))
            json_append(&required, "", jv_string(key));
    }
    json_set_str(&tool, "type", "function");
    json_set_str(&tool, "function.name", name);
    json_set_str(&tool, "function.description", json_str(typed, "description"));
    json_set_str(&tool, "function.parameters.type", "object");
    json_set(&tool, "function.parameters.properties", properties);
    json_set(&tool, "function.parameters.required", required);
    return tool;
}
