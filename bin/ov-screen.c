/* ov-screen: give a party member's prompt its scope, and check that it is safe to ask. */
#include "agent/pointers.h"
#include "base/cli.h"
#include "base/file.h"
#include "base/text.h"
#include "model/chat.h"
#include "queue/admission.h"
#include "repo/repo.h"
#include "task/gate.h"
#include "task/stage.h"

#include <string.h>

constexpr int MAX_FILES = 15;
constexpr int MODERATE_FILES = 5;
constexpr int TRIES = 2;
constexpr int REASON_COLUMNS = 300;

constexpr size_t MAP_LIMIT = 16 * KIB;
/* A path from the root that names one file, outside git's folder and ours. */
#define PLAIN_PATH                                                                                 \
    "(?i)^(?!(.*/)?(\\.|\\.\\.|\\.git|\\.overseer)(/|$))([^/*?\\\\[:cntrl:]]+(/(?!$)|$))+$"

typedef struct {
    Model *model;
    jv *task;
    const char *phase; /* and the name of its prompt */
    /* The answer's meaning; null if it has none. */
    jv (*read)(const char *answer);
} Question;

static GString *read_prompt(const Question *question, const char *extension, GError **error)
{
    g_autofree char *name = g_strdup_printf("prompts/%s.%s", question->phase, extension);
    g_autofree char *path = project_resource(question->model->project, name);
    return file_read(path, MIB, error);
}

static jv ask(const Question *question, const char *text, GError **error)
{
    g_autoptr(GString) system = read_prompt(question, "md", error);
    g_autoptr(GString) grammar = system ? read_prompt(question, "gbnf", error) : nullptr;
    /* To pass the two ends of a prompt is not to pass it. */
    if (!grammar || (system->len + strlen(text) > model_room(question->model) &&
                     !fail(error, "the prompt is too long for the model's window")))
        return jv_invalid();
    for (int try = 0; try < TRIES; try++) {
        g_autofree char *answer = model_ask(question->model, question->task, question->phase,
                                            system->str, text, grammar->str, error);
        jv meaning = answer ? question->read(answer) : jv_invalid();
        if (!answer || json_has(meaning, ""))
            return meaning;
    }
    fail(error, "the model gave no answer to the %s check", question->phase);
    return jv_invalid();
}

static jv read_files(const char *answer)
{
    const char *open = strchr(answer, '['), *close = strrchr(answer, ']');
    auto_jv files = open && close > open ? json_parse(open, close + 1 - open, nullptr) : jv_null();
    return json_len(files, "") ? jv_copy(files) : jv_null();
}

/* Safe only if the last line says so, and nothing says otherwise. */
static jv read_verdict(const char *answer)
{
    bool unsafe = g_regex_match_simple("\\bUNSAFE\\b|(?i)\\b(un|not )safe\\W*$", answer, 0, 0);
    if (!unsafe && !g_regex_match_simple("(?i)(^|\\n)\\W*(verdict\\W+)?safe\\W*$", answer, 0, 0))
        return jv_null();
    g_autofree char *reason = text_line(answer, REASON_COLUMNS);
    return JV_OBJECT(jv_string("safe"), jv_bool(!unsafe), jv_string("reason"), jv_string(reason));
}

static bool is_folder(char **tracked, const char *path)
{
    size_t length = strlen(path);
    for (; *tracked; tracked++)
        if (strncmp(*tracked, path, length) == 0 && (*tracked)[length] == '/')
            return true;
    return false;
}

static bool set_scope(jv *task, jv named, char **tracked, GError **error)
{
    auto_jv files = jv_array();
    json_each(named, item) {
        const char *path = json_str(item, "");
        path += g_str_has_prefix(path, "./") ? 2 : 0;
        if (!g_regex_match_simple(PLAIN_PATH, path, G_REGEX_DOLLAR_ENDONLY, 0) ||
            is_folder(tracked, path))
            return fail(error, "the scope has '%s', which is not one file of the project", path);
        if (!json_lists(files, "", path))
            json_append(&files, "", jv_string(path));
    }
    int count = json_len(files, "");
    if (count > MAX_FILES)
        return fail(error, "the prompt would change more than %d files (ask for it in parts)",
                    MAX_FILES);
    json_set(task, "files", jv_copy(files));
    json_set_str(task, "complexity",
                 count == 1                ? "simple"
                 : count <= MODERATE_FILES ? "moderate"
                                           : "complex");
    return true;
}

static bool find_scope(Model *model, jv *task, const char *request, GError **error)
{
    g_autoptr(Repo) repo = repo_open(model->project, error);
    g_autofree char *target = repo ? repo_target(repo, error) : nullptr;
    g_auto(GStrv) tracked = target ? repo_list(repo, target, error) : nullptr;
    if (!tracked)
        return false;
    auto_jv named = jv_copy(json_peek(*task, "files"));
    if (!json_len(named, "")) {
        g_autofree char *map = map_of(tracked, MIN(MAP_LIMIT, model_room(model) / 3));
        g_autofree char *text =
            g_strdup_printf("<files>\n%s\n</files>\n\n<request>\n%s\n</request>", map, request);
        json_assign(&named, ask(&(Question){model, task, "scope", read_files}, text, error));
    }
    return json_ok(named) && set_scope(task, named, tracked, error);
}

static bool check_safety(Model *model, jv *task, const char *request, GError **error)
{
    g_autofree char *files = json_join(*task, "files", "\n");
    g_autofree char *text =
        g_strdup_printf("<request>\n%s\n\nFiles to change:\n%s\n</request>", request, files);
    auto_jv verdict = ask(&(Question){model, task, "safety", read_verdict}, text, error);
    return json_ok(verdict) &&
           (json_bool(verdict, "safe") ||
            fail(error, "the safety check refused the prompt: %s", json_str(verdict, "reason")));
}

/* The gate opens in one place only, so whatever goes wrong leaves it shut. */
static bool screen(const Project *project, jv *task, jv *, GError **error)
{
    g_autoptr(Model) model = model_choose(project, *task, "review", error);
    g_autofree char *request = task_request(*task);
    if (!model || !find_scope(model, task, request, error) ||
        !check_safety(model, task, request, error))
        return false;
    gate_close(task, "cleared", nullptr);
    return true;
}

static bool run(char **, GError **error)
{
    return stage_run(&(Stage){.wants = admission_awaits_screening, .work = screen}, error);
}

int main(int, char **argv)
{
    const Command program = {
        .name = "ov-screen",
        .summary = "Give each party member's prompt its scope, and check that it is safe to ask",
        .run = run,
    };
    return cli_main(&program, argv);
}
