/* Package manifests. They are matched and not parsed, so that an edit keeps all else as it was. */
#include "fleet/manifest.h"

#include "fleet/version.h"

#include <string.h>

/* A dependency is (?<name>), and then (?<version>) where it has a least or an exact one,
 * and (?<cap>) where an upper bound follows that. (*SKIP) keeps what lacks its end from being
 * read again and again. */
#define VERSION "v?(?<version>\\d[\\w.+*-]*+)(?:[ ,]*+<=? *+(?<cap>\\d[\\w.+*-]*+))?"
#define AT_LEAST "(?:[~^= ]|>=)*+"
#define NO_COMMIT "(?![[:xdigit:]]{7,}+\")"
#define NAME "(?<name>[A-Za-z0-9][\\w.-]*)"
#define JSON_NAME "\\A\\s*\\{(?:[^{}]|\\{[^{}]*\\})*?\"name\"\\s*:\\s*\"(?<name>[^\"]+)\""
#define JSON_PAIR                                                                                  \
    "\"(?<name>[^\"]+)\"\\s*:\\s*\"(?:(?:" AT_LEAST "|[^\"#]*+#" NO_COMMIT ")" VERSION ")?[^\"]*"  \
    "\""
#define PEP_508                                                                                    \
    NAME "(?:\\[[^\\]]*\\])?[ \\t]*(?:(?:\\(?[=~>]=[ \\t]*|@[ \\t]*git\\+\\S+@)" VERSION ")?"
#define PEP_508_QUOTED "[\"']" PEP_508 "(?:[^\"'\\n]|(?<=[ =])'[^'\\n]*')*[\"']"
#define QUOTED_LIST "\\s*=\\s*\\[(?:[^\\]\"']++|\"[^\"]*\"|'[^']*')*+(*SKIP)\\]"
#define TOML_TABLE(header) "^\\[" header "\\].*\\n(?:(?!\\[).*\\n?)*+"
#define TOML_NAME(header) "^\\[(?:" header ")\\].*\\n(?:(?!\\[).*\\n)*?name\\s*=\\s*[\"']" NAME
#define TOML_VERSION "[\"']" AT_LEAST VERSION
#define TOML_PAIR                                                                                  \
    "^[ \\t]*\"?(?<name>[\\w-]+)[\\w.\"]*[ \\t]*=[ "                                               \
    "\\t]*(?:(?:\\{.*?\\b(?:version|tag)\\s*=\\s*)?" TOML_VERSION ")?"
#define TOML_SUBTABLE                                                                              \
    "dependencies\\.(?<name>[\\w-]+)\\](?:[\\s\\S]*?^(?:version|tag)\\s*=\\s*" TOML_VERSION ")?"
#define CFG_ITEM "[=\\n][ \\t]+" PEP_508

typedef struct {
    const char *files;
    const char *own_name;
    const char *section; /* each part of the file that lists dependencies */
    const char *dependency;
} Format;

static const Format formats[] = {
    {"package.json", JSON_NAME, "\"\\w*[dD]ependencies\"\\s*:\\s*\\K\\{[^}]*+(*SKIP)\\}",
     JSON_PAIR},
    {"composer.json", JSON_NAME, "\"require(-dev)?\"\\s*:\\s*\\K\\{[^}]*+(*SKIP)\\}", JSON_PAIR},
    {"pyproject.toml", TOML_NAME("project|tool\\.poetry"),
     "^dependencies" QUOTED_LIST
     "|" TOML_TABLE("(project\\.optional-dependencies|dependency-groups)"),
     PEP_508_QUOTED},
    {"pyproject.toml", nullptr, TOML_TABLE("tool\\.poetry\\.[\\w.-]*dependencies"), TOML_PAIR},
    {"pyproject.toml", nullptr, TOML_TABLE("tool\\.poetry\\.[\\w.-]*dependencies\\.[\\w-]+"),
     TOML_SUBTABLE},
    {"setup.py", "\\bname\\s*=\\s*[\"']" NAME,
     "(?i:req|dep)\\w{0,40}+" QUOTED_LIST "|extras_require\\s*=\\s*\\{[^}]*+(*SKIP)\\}",
     PEP_508_QUOTED "(?!\\s*:)"},
    {"setup.cfg", "^name\\s*=\\s*" NAME, "^install_requires\\s*=.*\\n(?:\\n|[ \\t\\r#].*\\n?)*+",
     CFG_ITEM},
    {"setup.cfg", nullptr, TOML_TABLE("options\\.extras_require"), CFG_ITEM},
    {"*requirements*.txt", nullptr, "^.+", "^(?:-e\\s+(?:\\S*#egg=|\\.\\./))?" PEP_508},
    {"Cargo.toml", TOML_NAME("package"), TOML_TABLE("(.*[.-])?dependencies"), TOML_PAIR},
    {"Cargo.toml", nullptr, TOML_TABLE("(.*[.-])?dependencies\\.[\\w-]+"), TOML_SUBTABLE},
    {"go.mod", "^module\\s+(?<name>\\S+)", "^require\\s*\\K(\\([^)]*|.*)",
     "(?<name>[\\w.~/-]++)(*SKIP)[ \\t]+(?=v)" VERSION},
    {".gitmodules", nullptr, "^\\s*url\\s*=.*", "(?<name>/[^/\\s]+?)(?:\\.git)?/?\\s*$"},
};

/* The next of the file's formats, from the first if `format` is nullptr; nullptr after the last. */
static const Format *next_format(const char *file, const Format *format)
{
    for (format = format ? format + 1 : formats; format < formats + G_N_ELEMENTS(formats); format++)
        if (g_pattern_match_simple(format->files, file))
            return format;
    return nullptr;
}

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, nullptr);
}

static GMatchInfo *match(const GRegex *regex, const char *text)
{
    GMatchInfo *found = nullptr;
    g_regex_match(regex, text, 0, &found);
    return found;
}

static jv spell(const char *name)
{
    g_autofree char *proper = g_strdelimit(g_ascii_strdown(name, -1), "_.", '-');
    return jv_string(proper);
}

static jv name_in(const GMatchInfo *found)
{
    g_autofree char *name = g_match_info_fetch_named(found, "name");
    return spell(name);
}

/* An array of {name}, with the `start` and `end` of its version in `text` if it has one, and
 * the `cap` that follows it up to `cap_end`. */
static jv dependencies_in(const Format *format, const char *text)
{
    jv all = jv_array();
    g_autoptr(GRegex) sections = compile(format->section), items = compile(format->dependency);
    g_autoptr(GMatchInfo) section = match(sections, text);
    for (; g_match_info_matches(section); g_match_info_next(section, nullptr)) {
        g_autofree char *part = g_match_info_fetch(section, 0);
        g_autoptr(GMatchInfo) found = match(items, part);
        int offset = 0, start, end;
        g_match_info_fetch_pos(section, 0, &offset, nullptr);
        for (; g_match_info_matches(found); g_match_info_next(found, nullptr)) {
            jv dependency = JV_OBJECT(jv_string("name"), name_in(found));
            if (g_match_info_fetch_named_pos(found, "version", &start, &end) && start >= 0) {
                json_set_num(&dependency, "start", offset + start);
                json_set_num(&dependency, "end", offset + end);
            }
            if (g_match_info_fetch_named_pos(found, "cap", &start, &end) && start >= 0) {
                json_set_printf(&dependency, "cap", "%.*s", end - start, part + start);
                json_set_num(&dependency, "cap_end", offset + end);
            }
            json_append(&all, "", dependency);
        }
    }
    return all;
}

bool manifest_is(const char *file)
{
    return !strchr(file, '/') && next_format(file, nullptr);
}

void manifest_read(const char *file, const char *text, jv *packages)
{
    text += g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    for (const Format *format = nullptr; (format = next_format(file, format));) {
        g_autoptr(GRegex) naming = format->own_name ? compile(format->own_name) : nullptr;
        g_autoptr(GMatchInfo) own = naming ? match(naming, text) : nullptr;
        if (own && g_match_info_matches(own))
            json_append(packages, "provides", name_in(own));
        auto_jv dependencies = dependencies_in(format, text);
        json_each(dependencies, dependency)
            json_append(packages, "uses", jv_string(json_str(dependency, "name")));
    }
}

jv manifest_survey(const char *folder, GError **error)
{
    auto_jv packages = jv_object();
    g_auto(GStrv) files = folder_list(folder);
    for (char **file = files; *file; file++) {
        g_autofree char *path = g_build_filename(folder, *file, nullptr);
        if (!manifest_is(*file) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        g_autoptr(GString) text = file_read(path, MANIFEST_LIMIT, error);
        if (!text)
            return jv_invalid();
        manifest_read(*file, text->str, &packages);
    }
    g_autofree char *name = g_path_get_basename(folder);
    if (!json_has(packages, "provides"))
        json_append(&packages, "provides", spell(name));
    g_autofree char *as_submodule = g_strconcat("/", name, nullptr);
    json_append(&packages, "provides", spell(as_submodule));
    return jv_copy(packages);
}

bool manifest_raise(const char *file, GString *text, jv packages, const char *version)
{
    bool raised = false;
    version += *version == 'v';
    for (const Format *format = nullptr; (format = next_format(file, format));) {
        auto_jv all = dependencies_in(format, text->str);
        for (int i = json_len(all, ""); i-- > 0;) { /* backwards, so that the places hold */
            jv dependency = json_peek_item(all, i);
            gssize start = json_int(dependency, "start"),
                   length = json_int(dependency, "end") - start;
            g_autofree char *old = g_strndup(text->str + start, length);
            if (!length || !json_lists(packages, "", json_str(dependency, "name")) ||
                !version_is_lower(old, version))
                continue;
            /* A cap that would leave no version goes too. */
            if (json_has(dependency, "cap") &&
                !version_is_lower(version, json_str(dependency, "cap")))
                length = json_int(dependency, "cap_end") - start;
            g_string_insert(g_string_erase(text, start, length), start, version);
            raised = true;
        }
    }
    return raised;
}
