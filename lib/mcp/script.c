/* The executables in .overseer/tools/, each of which is a tool. */
#include "mcp/script.h"

#include "base/file.h"
#include "base/text.h"
#include "mcp/entry.h"
#include "mcp/wire.h"

#include <string.h>
#include <unistd.h>

constexpr size_t HEAD_BYTES = 16 * KIB;
/* Linux runs no program with a variable of 128 KiB. */
constexpr size_t ARGUMENT_LIMIT = 120 * KIB;

static const Field script_fields[] = {
    {.key = "description", .kind = FIELD_TEXT},
    {.key = "arguments", .kind = FIELD_MAP},
    {.key = "read_only", .kind = FIELD_BOOL},
    ENTRY_FIELDS,
    {},
};

char *script_comment(const char *head, int *first_line)
{
    g_autoptr(GRegex) block = g_regex_new(
        "^([ \\t]*(#|//|--))([ \\t]*)"
        "(description|arguments|read.only|network|env|read|write|timeout.secs)[ \\t]*:.*\\n"
        "(\\1(\\3.*|[ \\t]*)\\n)*",
        G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    int start, text_start;
    if (!g_regex_match(block, head, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, &start, nullptr) ||
        !g_match_info_fetch_pos(match, 4, &text_start, nullptr))
        return nullptr;
    for (const char *p = head; p < head + start; p++)
        *first_line += *p == '\n';

    /* Prose in the same comment is skipped. After an empty line, it ends the YAML. */
    g_autofree char *comment = g_match_info_fetch(match, 0);
    g_auto(GStrv) lines = g_strsplit(comment, "\n", -1);
    GString *yaml = g_string_new(nullptr);
    bool after_gap = false, in_prose = false;
    for (char **line = lines; *line; line++) {
        const char *text = *line + MIN(strlen(*line), (size_t)(text_start - start));
        if (!g_regex_match_simple("^(\\s|$|- |[]}])", text, G_REGEX_RAW, 0))
            in_prose =
                !g_regex_match_simple("^[\"']?(read only|timeout secs|[\\w-]+)[\"']? *:", text,
                                      G_REGEX_CASELESS | G_REGEX_RAW, 0);
        if (in_prose && after_gap)
            break;
        after_gap = !*text;
        g_string_append_printf(yaml, "%s\n", in_prose ? "" : text);
    }
    return g_string_free(yaml, false);
}

static jv read_comment(const char *path, Origin *origin, GError **error)
{
    char head[HEAD_BYTES] = "";
    auto_fd file = file_open(path, O_RDONLY, error);
    if (file < 0 || read(file, head, sizeof head - 1) < 0)
        return jv_invalid();
    const char *line_end = strchr(head, '\n');
    if (g_str_has_prefix(head, "\xEF\xBB\xBF") || (line_end > head && line_end[-1] == '\r')) {
        fail(error, "%s:1: it cannot run with a byte order mark or CRLF (try dos2unix)",
             origin->name);
        return jv_invalid();
    }
    g_autofree char *comment = script_comment(head, &origin->first_line);
    return comment ? yaml_read(comment, origin, error) : jv_null();
}

/* From {NAME: description or schema}, where "NAME?" is optional. */
static jv schema_of(jv arguments)
{
    jv schema = jv_object(), properties = jv_object();
    json_set_str(&schema, "type", "object");
    json_each_member(arguments, key, typed) {
        bool optional = g_str_has_suffix(key, "?");
        g_autofree char *name = g_strndup(key, strlen(key) - optional);
        g_autofree char *description = json_to_text(typed);
        jv property = jv_object();
        json_set_str(&property, "type", "string");
        json_update(&property, typed);
        if (json_has(typed, "") && jv_get_kind(typed) != JV_KIND_OBJECT)
            json_set_str(&property, "description", description);
        json_set_member(&properties, name, property);
        if (!optional)
            json_append(&schema, "required", jv_string(name));
    }
    json_set(&schema, "properties", properties);
    return schema;
}

static jv read_script(const Project *project, const char *path, const char *name, GError **error)
{
    g_autofree char *beside = project_path(project, "tools/%s.yaml", name);
    bool has_own_file = file_exists(beside);
    g_auto(Origin) origin = {.name = project_relative(project, has_own_file ? beside : path)};
    auto_jv typed =
        has_own_file ? yaml_read_file(beside, &origin, error) : read_comment(path, &origin, error);
    bool runs = g_file_test(path, G_FILE_TEST_IS_EXECUTABLE);
    if (!json_ok(typed) || (!runs && !json_has(typed, "")))
        return runs ? jv_invalid() : jv_null(); /* a helper's library, or notes */

    auto_jv entry = entry_read(project, script_fields, typed, &origin, error);
    if (!json_ok(entry))
        return jv_invalid();
    if (!json_has(entry, "description") || !runs) {
        fail(error, "%s: %s", project_relative(project, path),
             runs ? "it has no description (add a line '# description: WHAT IT DOES')"
                  : "it is not executable (try chmod +x)");
        return jv_invalid();
    }
    json_set(&entry, "argv", JV_ARRAY(jv_string(path)));
    json_set_str(&entry, "definition.name", name);
    json_set_str(&entry, "definition.description", json_str(entry, "description"));
    json_set(&entry, "definition.inputSchema", schema_of(json_peek(entry, "arguments")));
    json_set_bool(&entry, "definition.annotations.readOnlyHint", json_bool(entry, "read_only"));
    return jv_copy(entry);
}

jv script_entries(const Project *project)
{
    jv entries = jv_array();
    g_autofree char *folder = project_path(project, "tools");
    g_auto(GStrv) files = folder_list(folder);
    for (char **file = files; *file; file++) {
        g_autofree char *path = g_build_filename(folder, *file, nullptr);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
            g_regex_match_simple("^[.#]|(~|\\.(yaml|md|txt|json|bak|orig|swp))$", *file,
                                 G_REGEX_RAW, 0))
            continue;
        const char *dot = strrchr(*file, '.');
        g_autofree char *name = dot ? g_strndup(*file, dot - *file) : g_strdup(*file);
        g_autoptr(GError) error = nullptr;
        auto_jv entry = read_script(project, path, name, &error);
        if (jv_get_kind(entry) == JV_KIND_NULL)
            continue;
        if (!json_ok(entry))
            json_set_str(&entry, "error", error ? error->message : "it cannot be read");
        json_set_str(&entry, "name", name);
        json_set_bool(&entry, "script", true);
        json_append(&entries, "", jv_copy(entry));
    }
    return entries;
}

/* ARG_NAME=value for each argument that the tool declares, or nullptr if one is missing. */
static GStrv variables_of(jv schema, jv arguments, GError **error)
{
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    json_each_member(json_peek(schema, "properties"), name, property) {
        jv value = json_peek_member(arguments, name);
        if (!json_has(value, "") && json_lists(schema, "required", name)) {
            fail(error, "the argument '%s' is missing", name);
            return nullptr;
        }
        g_autofree char *upper =
            g_strcanon(g_ascii_strup(name, -1), G_CSET_A_2_Z G_CSET_DIGITS, '_');
        g_autofree char *dumped = wire_dump(value);
        g_autofree char *setting =
            g_strconcat("ARG_", upper, "=", *dumped == '"' ? json_str(value, "") : dumped, nullptr);
        if (strlen(setting) > ARGUMENT_LIMIT) {
            fail(error, "the argument '%s' is over %zu KiB", name, ARGUMENT_LIMIT / KIB);
            return nullptr;
        }
        if (json_has(value, ""))
            g_strv_builder_add(variables, setting);
    }
    return g_strv_builder_end(variables);
}

static jv result_of(jv entry, const Outcome *outcome)
{
    GString *said = outcome->out;
    bool failed = outcome->status || outcome->timed_out;
    if (failed) {
        g_string_append_len(said, outcome->err->str, outcome->err->len);
        if (said->len && said->str[said->len - 1] != '\n')
            g_string_append_c(said, '\n');
        if (outcome->timed_out)
            g_string_append_printf(said, "[ended after %d seconds]",
                                   (int)json_int(entry, "timeout_secs"));
        else
            g_string_append_printf(said, "[exit status %d]", outcome->status);
    }
    g_autofree char *text = g_utf8_make_valid(said->str, said->len);
    return wire_text_result(text, failed);
}

jv script_call(const Site *site, jv entry, jv arguments, GError **error)
{
    g_auto(Launch) launch = {};
    g_auto(GStrv) variables =
        variables_of(json_peek(entry, "definition.inputSchema"), arguments, error);
    if (!variables || !launch_prepare(&launch, site, entry, error))
        return jv_invalid();
    launch.sandbox.read_only |= json_bool(entry, "read_only");

    g_autofree char *json = wire_dump(arguments), *line = g_strconcat(json, "\n", nullptr);
    Process process = {.argv = (const char *const *)launch.argv,
                       .env = (const char *const *)variables,
                       .input = line,
                       .output_limit = site->message_limit,
                       .timeout_secs = json_int(entry, "timeout_secs")};
    g_auto(Outcome) outcome = {};
    if (!sandbox_run(&launch.sandbox, &process, &outcome, error))
        return jv_invalid();
    return result_of(entry, &outcome);
}
