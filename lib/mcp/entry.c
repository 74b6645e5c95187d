/* Entries: what the user wrote of a server or of an executable tool, checked and in one form. */
#include "mcp/entry.h"

#include "base/file.h"

#include <string.h>

constexpr int NO_LIMIT_SECS = 7 * 24 * 60 * 60;

static const Field server_fields[] = {
    {.key = "name", .kind = FIELD_TEXT},
    {.key = "command", .kind = FIELD_ANY},
    {.key = "args", .kind = FIELD_ANY},
    {.key = "url", .kind = FIELD_TEXT},
    {.key = "headers", .kind = FIELD_MAP},
    {.key = "tools", .kind = FIELD_TEXTS},
    {.key = "accept_defaults", .kind = FIELD_BOOL},
    {.key = "disabled", .kind = FIELD_BOOL},
    ENTRY_FIELDS,
    {},
};

GStrv entry_strings(jv entry, const char *key)
{
    GStrv strings = g_new0(char *, json_len(entry, key) + 1);
    json_each(json_peek(entry, key), item)
        strings[item_index] = g_strdup(json_str(item, ""));
    return strings;
}

/* From "K=V", {K: V}, or a list of those. A name with no value passes ours on. */
static bool add_variables(jv *list, jv typed, GError **error)
{
    json_each(typed, item)
        if (!add_variables(list, item, error))
            return false;
    json_each_member(typed, name, value) {
        g_autofree char *text = json_has(value, "") ? json_to_text(value) : nullptr;
        g_autofree char *setting = g_strconcat(name, text ? "=" : nullptr, text, nullptr);
        auto_jv item = jv_string(setting);
        if (!add_variables(list, item, error))
            return false;
    }
    if (!json_has(typed, "") || json_kind(typed, "") >= JV_KIND_ARRAY)
        return true;
    const char *setting = json_str(typed, "");
    size_t length = strcspn(setting, "= \t,");
    if (length == 0 || !strchr("=", setting[length]))
        return fail(error, "env must list NAME or NAME=value, not '%.*s'",
                    (int)strcspn(setting, "="), setting);
    json_append(list, "", jv_copy(typed));
    return true;
}

jv entry_read(const Project *project, const Field *table, jv typed, const Origin *origin,
              GError **error)
{
    auto_jv entry = fields_read(table, typed, origin, error), variables = jv_array();
    if (!json_ok(entry) || !add_variables(&variables, json_peek(entry, "env"), error))
        return jv_invalid();
    json_set(&entry, "env", jv_copy(variables));
    gint64 secs = json_has(entry, "timeout_secs") ? json_int(entry, "timeout_secs")
                                                  : json_int(project->config, "mcp.timeout_secs");
    json_set_num(&entry, "timeout_secs", secs ? secs : NO_LIMIT_SECS);
    return jv_copy(entry);
}

/* From a list of words, or from a line as a shell would split it. */
static bool add_words(jv *argv, const char *key, jv typed, GError **error)
{
    if (jv_get_kind(typed) == JV_KIND_ARRAY) {
        auto_jv words = field_convert(&(Field){.key = key, .kind = FIELD_TEXTS}, typed, error);
        json_each(words, word)
            json_append(argv, "", jv_copy(word));
        return json_ok(words);
    }
    if (jv_get_kind(typed) == JV_KIND_OBJECT)
        return fail(error, "%s must be a list", key);
    g_autofree char *line = json_has(typed, "") ? g_strstrip(json_to_text(typed)) : g_strdup("");
    g_auto(GStrv) words = nullptr;
    if (*line && !g_shell_parse_argv(line, nullptr, &words, nullptr))
        return fail(error, "%s has a quote that is not closed", key);
    for (char **word = words; word && *word; word++)
        json_append(argv, "", jv_string(*word));
    return true;
}

static bool set_argv(const Project *project, jv *entry, GError **error)
{
    jv command = json_peek(*entry, "command");
    g_autofree char *path = g_canonicalize_filename(json_str(command, ""), project->root);
    bool is_file = g_file_test(path, G_FILE_TEST_IS_REGULAR); /* whatever spaces it has */
    auto_jv argv = is_file ? JV_ARRAY(jv_copy(command)) : jv_array();
    if (!is_file && !add_words(&argv, "command", command, error))
        return false;
    if ((json_len(argv, "") > 0) == json_has(*entry, "url"))
        return fail(error, "it needs either a command or a url");
    if (!add_words(&argv, "args", json_peek(*entry, "args"), error))
        return false;
    json_set(entry, "argv", jv_copy(argv));
    return true;
}

static void add_server(const Project *project, jv *servers, jv typed, const char *name)
{
    g_autoptr(GError) error = nullptr;
    jv entry = entry_read(project, server_fields, typed, nullptr, &error);
    if (!json_ok(entry) || !set_argv(project, &entry, &error))
        json_set_printf(&entry, "error", "%s (under mcp.servers in .overseer/config.yaml)",
                        error->message);

    /* The name goes into file names, and before the dot of "SERVER.TOOL". */
    name = json_has(entry, "name") ? json_str(entry, "name") : name;
    g_autofree char *proper = *name ? g_strdelimit(g_strdup(name), "./ ", '_')
                                    : g_strdup_printf("server%d", json_len(*servers, "") + 1);
    json_set_str(&entry, "name", proper);
    json_each(*servers, other)
        if (json_is(other, "name", proper))
            json_set_str(&entry, "error", "two servers have this name in .overseer/config.yaml");
    if (json_bool(entry, "disabled"))
        json_clear(&entry);
    else
        json_append(servers, "", entry);
}

jv entry_servers(const Project *project)
{
    jv servers = jv_array(), typed = json_peek(project->config, "mcp.servers");
    bool by_name = jv_get_kind(typed) == JV_KIND_OBJECT;
    json_each_member(typed, name, server)
        by_name &= jv_get_kind(server) == JV_KIND_OBJECT;

    if (by_name) { /* as other programs have it */
        json_each_member(typed, name, server)
            add_server(project, &servers, server, name);
    } else if (jv_get_kind(typed) == JV_KIND_ARRAY) {
        json_each(typed, server)
            add_server(project, &servers, server, json_str(server, "name"));
    } else if (json_has(typed, "")) { /* one server, and no dash before it */
        add_server(project, &servers, typed, json_str(typed, "name"));
    }
    return servers;
}
