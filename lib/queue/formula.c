/* Formulas: templates that expand one request into tasks that depend on each other. */
#include "queue/formula.h"

#include "base/file.h"
#include "task/request.h"

#include <string.h>

constexpr size_t MOST_FILLED = 16 * REQUEST_LIMIT;

constexpr int MOST_STEPS = 100;

typedef struct {
    jv values;
    const char *name; /* of the formula's file */
    size_t filled;    /* bytes that have taken their places so far */
} Variables;

/* In a command, a value is one quoted word whatever it holds. */
static jv fill_text(Variables *variables, const char *text, bool command, GError **error)
{
    g_autoptr(GString) filled = g_string_new(nullptr);
    for (const char *open, *close; (open = strstr(text, "{{")) && (close = strstr(open, "}}"));
         text = close + 2) {
        g_autofree char *name = g_strstrip(g_strndup(open + 2, close - open - 2));
        g_autofree char *folded = g_utf8_casefold(name, -1);
        jv value = json_peek_member(variables->values, folded);
        if (!json_has(value, "")) {
            fail(error, "%s needs the variable '%s' (put '%s: VALUE' in the front matter)",
                 variables->name, name, name);
            return jv_invalid();
        }
        g_autofree char *plain = json_to_text(value);
        g_autofree char *quoted = g_shell_quote(plain);
        if ((variables->filled += strlen(plain)) > MOST_FILLED) {
            fail(error, "%s: its variables come to over the limit of %zu MiB", variables->name,
                 MOST_FILLED / MIB);
            return jv_invalid();
        }
        g_string_append_len(filled, text, open - text);
        g_string_append(filled, command ? quoted : plain);
    }
    return jv_string(g_strstrip(g_string_append(filled, text)->str));
}

static jv fill(Variables *variables, jv value, bool command, GError **error)
{
    if (jv_get_kind(value) == JV_KIND_STRING)
        return fill_text(variables, json_str(value, ""), command, error);
    auto_jv filled = jv_get_kind(value) == JV_KIND_ARRAY ? jv_array() : jv_copy(value);
    json_each(value, item) {
        jv part = fill(variables, item, false, error);
        if (!json_ok(part))
            return part;
        json_append(&filled, "", part);
    }
    json_each_member(value, key, member) {
        jv part = fill(variables, member, g_ascii_strcasecmp(key, "test") == 0, error);
        if (!json_ok(part))
            return part;
        json_set_member(&filled, key, part);
    }
    return jv_copy(filled);
}

/* What a step says outranks what it inherits from the request. */
static jv make_step(jv request, jv own, jv earlier, bool gets_test, GError **error)
{
    auto_jv draft = jv_copy(request), keys = jv_copy(own);
    json_set_str(&draft, "asked.title", json_str(request, "title"));
    json_del(&draft, "description");
    if (!gets_test)
        json_del(&draft, "test");
    if (json_len(own, "depends_on"))
        json_del(&draft, "gates");
    jv after = json_peek(own, "depends_on");
    json_each(after, name) {
        if (!json_lists(earlier, "", json_str(name, ""))) {
            fail(error, "depends on '%s', which is no earlier step", json_str(name, ""));
            return jv_invalid();
        }
    }
    json_set(&draft, "after", jv_copy(after));
    json_del(&keys, "depends_on");
    json_update(&draft, keys);
    return jv_copy(draft);
}

static jv expand(jv config, jv request, jv formula, Variables *variables, GError **error)
{
    auto_jv drafts = jv_array(), names = jv_array();
    jv steps = json_peek(formula, "steps");
    json_each(steps, step) {
        g_autofree char *name = json_has(step, "id") ? json_to_text(json_peek(step, "id"))
                                                     : g_strdup_printf("%d", step_index + 1);
        bool gets_test = json_has(formula, "test_step") ? json_is(formula, "test_step", name)
                                                        : step_index == json_len(steps, "") - 1;
        if (json_lists(names, "", name)) {
            fail(error, "%s: two steps have the id '%s'", variables->name, name);
            return jv_invalid();
        }
        auto_jv typed = fill(variables, step, false, error);
        if (!json_ok(typed))
            return jv_invalid();
        json_del(&typed, "id");
        auto_jv own = request_from_json(typed, config, error);
        jv draft = json_ok(own) ? make_step(request, own, names, gets_test, error) : jv_invalid();
        if (!json_ok(draft)) {
            fail_within(error, "%s: step %s", variables->name, name);
            return draft;
        }
        json_set_str(&draft, "step", name);
        json_append(&drafts, "", draft);
        json_append(&names, "", jv_string(name));
    }
    if (!json_has(formula, "test_step") || json_lists(names, "", json_str(formula, "test_step")))
        return jv_copy(drafts);
    fail(error, "%s: test_step names no step", variables->name);
    return jv_invalid();
}

static void define(jv *values, jv more)
{
    json_each_member(more, name, value) {
        g_autofree char *folded = g_utf8_casefold(name, -1);
        json_set_member(values, folded, jv_copy(value));
    }
}

jv formula_apply(jv typed, const Origin *origin, jv request, jv config, GError **error)
{
    static const Field keys[] = {
        {.key = "description"},
        {.key = "variables", .kind = FIELD_MAP},
        {.key = "steps", .kind = FIELD_LIST},
        {.key = "test_step"},
        {},
    };
    auto_jv formula = fields_read(keys, typed, origin, error), values = jv_object();
    if (!json_ok(formula))
        return jv_invalid();
    if (json_len(formula, "steps") < 1 || json_len(formula, "steps") > MOST_STEPS) {
        fail(error, "%s must have from 1 to %d steps", origin->name, MOST_STEPS);
        return jv_invalid();
    }
    json_set_str(&values, "description", "");
    define(&values, json_peek(formula, "variables"));
    define(&values, json_peek(request, "meta"));
    define(&values, request);
    return expand(config, request, formula, &(Variables){values, .name = origin->name}, error);
}

jv formula_expand(const Project *project, jv request, GError **error)
{
    const char *formula_name = json_str(request, "formula");
    if (!*formula_name || json_has(request, "step"))
        return JV_ARRAY(jv_copy(request));
    g_autofree char *name = g_strdup_printf("formulas/%s.yaml", formula_name);
    g_autofree char *path = project_resource(project, name);
    if (strchr(formula_name, '/') || !file_exists(path)) {
        fail(error, "no formula '%s' (try bugfix, feature or refactor, or write .overseer/%s)",
             formula_name, name);
        return jv_invalid();
    }
    g_auto(Origin) origin = {.name = name};
    auto_jv typed = yaml_read_file(path, &origin, error);
    return json_ok(typed) ? formula_apply(typed, &origin, request, project->config, error)
                          : jv_invalid();
}
