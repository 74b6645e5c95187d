/* A quick check that a changed file still parses. */
#include "agent/syntax.h"

#include "base/text.h"
#include "base/yaml.h"

#include <string.h>

constexpr int CHECK_SECS = 20;
constexpr int COMPLAINT_BYTES = 600;
constexpr int NOT_FOUND = 127;

#define PYTHON_CHECK                                                                               \
    "exec python3 -ISc 'import sys; sys.tracebacklimit = 0; "                                      \
    "compile(sys.stdin.buffer.read(), sys.argv[1], \"exec\")' \"$0\""
/* Node goes by the name, and a .js file may be a module or not. */
#define NODE_CHECK                                                                                 \
    "cat >/tmp/check.cjs; cp /tmp/check.cjs /tmp/check.mjs; "                                      \
    "node --check /tmp/check.cjs 2>/dev/null || node --check /tmp/check.mjs"

static bool check_json(const char *text, GError **error)
{
    auto_jv value = json_parse(text, -1, error);
    return json_ok(value);
}

static bool check_yaml(const char *text, GError **error)
{
    g_auto(Origin) origin = {.name = "line"};
    auto_jv value = strstr(text, "\n---") ? jv_null() : yaml_read(text, &origin, error);
    return json_ok(value);
}

/* The last character of the comment or literal that begins at `p`; `p` if none does. */
static const char *skip_literal(const char *p)
{
    if (g_str_has_prefix(p, "//"))
        return strchrnul(p, '\n') - 1;
    if (g_str_has_prefix(p, "/*"))
        return strstr(p + 2, "*/") ? strstr(p + 2, "*/") + 1 : p;
    if (*p == '\'' && p[1] && p[1] != '\\') /* a lifetime in Rust has no closing quote */
        return p[2] == '\'' ? p + 2 : p;
    if (!strchr("\"'`", *p))
        return p;
    const char *end = p + 1;
    while (*end && *end != *p)
        end += 1 + (*end == '\\' && end[1]);
    return *end ? end : p;
}

/* For languages whose compilers need the whole build to say anything. */
static bool check_brackets(const char *text, GError **error)
{
    static const char openers[] = "([{", closers[] = ")]}";
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (const char *p = text; *p; p = skip_literal(p) + 1) {
        const char *closer = strchr(closers, *p);
        if (strchr(openers, *p))
            g_ptr_array_add(open, (char *)p);
        const char *opener =
            closer && open->len ? g_ptr_array_steal_index(open, open->len - 1) : "";
        if (closer && *opener != openers[closer - closers])
            return fail(error, "line %d: '%c' matches nothing", line_at(text, p), *p);
    }
    const char *last = open->len ? open->pdata[open->len - 1] : nullptr;
    return !last || fail(error, "line %d: '%c' is never closed", line_at(text, last), *last);
}

typedef struct {
    const char *extensions; /* each between spaces */
    const char *command;    /* reads the text on stdin, with the file's path as $0 */
    bool (*check)(const char *text, GError **error);
} Language;

static const Language languages[] = {
    {" py ", .command = PYTHON_CHECK},
    {" sh bash ", .command = "exec bash -n"},
    {" js mjs cjs ", .command = NODE_CHECK},
    {" rb ", .command = "exec ruby -c"},
    {" php ", .command = "exec php -l"},
    {" json ", .check = check_json},
    {" yaml yml ", .check = check_yaml},
    {" c h cc cpp cxx hpp cs go java kt rs swift ts css ", .check = check_brackets},
};

static char *complaint_about(const Language *language, const Sandbox *sandbox, const char *path,
                             const char *text, GError **error)
{
    g_autoptr(GError) fault = nullptr;
    if (!*text || language->check)
        return g_strdup(!*text || language->check(text, &fault) ? "" : fault->message);
    g_auto(Outcome) outcome = {};
    Process check = {.argv = ARGV("sh", "-c", language->command, path),
                     .input = text,
                     .merge_stderr = true,
                     .output_limit = COMPLAINT_BYTES,
                     .timeout_secs = CHECK_SECS};
    if (!sandbox_run(sandbox, &check, &outcome, error))
        return nullptr;
    bool objects = outcome.status && outcome.status != NOT_FOUND && !outcome.timed_out;
    return g_strchomp(text_printable(objects ? outcome.out->str : ""));
}

char *syntax_complaint(const Sandbox *sandbox, const Source *source, const GString *text,
                       GError **error)
{
    const char *dot = strrchr(source->path, '.');
    g_autofree char *extension = g_strdup_printf(" %s ", dot ? dot + 1 : "");
    for (const Language *it = languages; it < languages + G_N_ELEMENTS(languages); it++) {
        if (!strstr(it->extensions, extension))
            continue;
        g_autofree char *now = complaint_about(it, sandbox, source->path, text->str, error);
        if (!now || !*now)
            return g_steal_pointer(&now);
        g_autofree char *before =
            complaint_about(it, sandbox, source->path, source->text->str, error);
        return before ? g_strdup(*before ? "" : now) : nullptr;
    }
    return g_strdup("");
}
