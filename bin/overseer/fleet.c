/* overseer fleet: the commands of ov-fleet, with tables for people. */
#include "commands.h"
#include "show.h"

#include "base/file.h"
#include "base/jsonl.h"
#include "base/process.h"
#include "fleet/proposal.h"
#include "fleet/usage.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The cells of the tables, which are kept until we exit. */
G_GNUC_PRINTF(1, 2) static const char *cell(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return g_intern_string(text);
}

static const char *list_cell(jv line, const char *path)
{
    g_autofree char *list = json_join(line, path, ", ");
    return g_intern_string(*list ? list : "-");
}

static const char *time_cell(jv line, const char *path)
{
    g_autofree char *time = time_show(json_time(line, path), TIME_TO_THE_MINUTE);
    return json_time(line, path) ? g_intern_string(time) : "-";
}

static const char *count_cell(jv line, const char *path)
{
    return json_has(line, path) ? cell("%d", (int)json_int(line, path)) : "-";
}

static Colour colour_of(const char *word)
{
    if (g_strv_contains(ARGV("failed", "high", "broken"), word))
        return RED;
    if (g_strv_contains(ARGV("pending", "medium", "missing"), word))
        return YELLOW;
    return g_strv_contains(ARGV("passed", "done", "completed"), word) ? GREEN : PLAIN;
}

static void show_members(jv lines)
{
    Table *table = table_new(ARGV("PROJECT", "ROLE", "DEPENDS ON", "PATH"));
    json_each(lines, line) {
        const char *role = json_has(line, "error") ? "broken" : json_str(line, "role");
        table_add(table, colour_of(role),
                  ARGV(json_str(line, "name"), role, list_cell(line, "depends_on"),
                       json_str(line, "path")));
    }
    table_finish(table, nullptr);
}

static void show_findings(jv lines)
{
    Table *table = table_new(ARGV("PROJECT", "SEVERITY", "FINDING", "ACTION"));
    json_each(lines, line) {
        jv findings = json_peek(line, "findings");
        json_each(findings, finding) {
            const char *action = json_str(finding, "proposed_action");
            if (json_has(finding, "task"))
                action = cell("%s (%s, %s)", action, json_str(finding, "task"),
                              json_str(finding, "status"));
            table_add(table, colour_of(json_str(finding, "severity")),
                      ARGV(json_str(line, "name"), json_str(finding, "severity"),
                           json_str(finding, "description"), action));
        }
    }
    table_finish(table, "Findings");
}

static void show_scan(jv lines)
{
    Table *table =
        table_new(ARGV("PROJECT", "STATE", "BRANCH", "UNPUSHED", "BEHIND", "TESTS", "LAST COMMIT"));
    json_each(lines, line) {
        bool broken = json_has(line, "error"), clean = json_bool(line, "clean");
        if (json_has(line, "clean"))
            table_add(table,
                      broken  ? RED
                      : clean ? GREEN
                              : YELLOW,
                      ARGV(json_str(line, "name"),
                           broken  ? "broken"
                           : clean ? "clean"
                                   : cell("%s changed", count_cell(line, "dirty")),
                           json_str(line, "branch"), count_cell(line, "unpushed"),
                           count_cell(line, "behind"), json_str(line, "tests.status"),
                           cell("%.10s %s", time_cell(line, "last_commit.date"),
                                json_str(line, "last_commit.subject"))));
        else if (json_bool(line, "ran"))
            show(stdout, PLAIN, "%s: done\n", json_str(line, "name"));
        else if (json_has(line, "ran") && json_has(line, "reason"))
            show(stdout, PLAIN, "%s: skipped: %s\n", json_str(line, "name"),
                 json_str(line, "reason"));
    }
    table_finish(table, nullptr);
    if (json_has(json_peek_item(lines, 0), "clean"))
        show_findings(lines);
}

static void show_scope(jv lines)
{
    jv first = json_peek_item(lines, 0);
    show(stdout, PLAIN, "The change is %s, and affects %s.\n", json_str(first, "scope"),
         list_cell(first, "affected"));
}

static void show_trials(jv lines)
{
    Table *table = table_new(ARGV("PROJECT", "TESTS", "DETAIL"));
    json_each(lines, line)
        table_add(table, colour_of(json_str(line, "status")),
                  ARGV(json_str(line, "name"), json_str(line, "status"), json_str(line, "detail")));
    table_finish(table, nullptr);
}

static void show_decision(jv lines)
{
    jv line = json_peek_item(lines, 0), factors = json_peek(line, "factors");
    show(stdout, BOLD, "%s: %s\n", json_str(line, "name"), json_str(line, "title"));
    show(stdout, PLAIN,
         "Decision    %s, as %s\nScope       %s: %s\nReviewers   %s\nConfidence  %.2f\n",
         json_str(line, "decision"), json_str(line, "rule"), json_str(line, "scope"),
         list_cell(line, "affected"), list_cell(line, "reviewers"), json_num(line, "confidence"));
    json_each(factors, factor)
        show(stdout, DIM, "%16.2f  %s\n", json_num(factor, "effect"), json_str(factor, "why"));
    if (json_is(line, "status", "pending"))
        show(stdout, YELLOW, "It waits until %s for: overseer fleet approve %s\n",
             time_cell(line, "expires_at"), json_str(line, "id"));
    else if (json_has(line, "id"))
        show(stdout, PLAIN, "It is %s as %s, for the daemon or 'overseer fleet run'.\n",
             json_str(line, "status"), json_str(line, "id"));
}

static void show_proposals(jv lines)
{
    Table *table =
        table_new(ARGV("ID", "STATUS", "PROJECT", "CONFIDENCE", "SCOPE", "ACTION", "NOTE"));
    json_each(lines, line) {
        bool goes_well = json_is(line, "status", "completed");
        if (json_has(line, "id"))
            table_add(table, colour_of(json_str(line, "status")),
                      ARGV(json_str(line, "id"), json_str(line, "status"), json_str(line, "name"),
                           cell("%.2f", json_num(line, "confidence")), json_str(line, "scope"),
                           json_str(line, "title"),
                           json_has(line, "expires_at")
                               ? cell("until %s", time_cell(line, "expires_at"))
                           : goes_well ? ""
                                       : json_str(line, "result")));
    }
    table_finish(table, "Proposals");
}

static void show_autonomy(jv lines)
{
    Table *table = table_new(ARGV("PROJECT", "LEVEL", "PRE-APPROVED", "WHICH"));
    json_each(lines, line)
        table_add(table, PLAIN,
                  ARGV(json_str(line, "name"),
                       json_has(line, "error") ? "broken" : json_str(line, "level"),
                       list_cell(line, "pre_approved"), json_str(line, "meaning")));
    table_finish(table, nullptr);
}

static void show_schedule(jv lines)
{
    Table *table = table_new(ARGV("NAME", "CRON", "LAST", "NEXT"));
    json_each(lines, line) {
        const char *cron = json_has(line, "error")      ? "broken"
                           : json_bool(line, "enabled") ? json_str(line, "cron")
                                                        : "off";
        table_add(
            table, colour_of(cron),
            ARGV(json_str(line, "name"), cron, time_cell(line, "last"), time_cell(line, "next")));
    }
    table_finish(table, nullptr);
}

/* Of a failure, stderr has the whole. */
static void show_step(jv step)
{
    const char *detail = json_str(step, "detail");
    show(stdout, colour_of(json_str(step, "status")), "%-8s", json_str(step, "status"));
    show(stdout, PLAIN, " %-16s %-10s %.*s\n", json_str(step, "name"), json_str(step, "step"),
         (int)strcspn(detail, "\n"), detail);
}

static void show_project_event(jv event)
{
    if (json_is(event, "level", "debug"))
        return;
    show(stdout, BOLD, "%s ", json_str(event, "name"));
    show_event(stdout, event);
}

typedef struct {
    const char *command;
    void (*show_all)(jv lines);
    void (*show_each)(jv line); /* as it comes. With neither, ov-fleet prints text itself */
    const char *if_none;
} View;

static const View views[] = {
    {"scan", .show_all = show_scan},
    {"sweep", .show_all = show_scan},
    {"scope", .show_all = show_scope},
    {"dependents", show_trials, .if_none = "Nothing depends on it."},
    {"propose", .show_all = show_decision},
    {"proposals", show_proposals, .if_none = "No proposals."},
    {"autonomy", .show_all = show_autonomy},
    {"schedule", .show_all = show_schedule},
    {"merge", .show_each = show_step},
    {"release", .show_each = show_step},
    {"run", .show_each = show_project_event},
    {.command = "tree"},
    {.command = "dot"},
    {nullptr, show_members, .if_none = "No projects."},
};

/* Gives back to ov-fleet the options that were parsed here. */
static void add_options(GStrvBuilder *words, const GOptionEntry *options)
{
    for (const GOptionEntry *option = options; option && option->long_name; option++) {
        bool is_text = option->arg == G_OPTION_ARG_FILENAME;
        if (is_text ? !*(char **)option->arg_data : !*(int *)option->arg_data)
            continue;
        g_strv_builder_add(words, cell("--%s", option->long_name));
        if (option->arg != G_OPTION_ARG_NONE)
            g_strv_builder_add(words, is_text ? *(char **)option->arg_data
                                              : cell("%d", *(int *)option->arg_data));
    }
}

static GStrv command_line(const char *name, char **args)
{
    g_autofree char *program = path_of_program("ov-fleet");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, program, name, nullptr);
    add_options(words, fleet_command.options);
    for (const Command *const *command = fleet_command.commands; *command; command++)
        if (g_str_equal((*command)->name, name))
            add_options(words, (*command)->options);
    g_strv_builder_add(words, "--");
    g_strv_builder_addv(words, (const char **)args);
    return g_strv_builder_end(words);
}

/* Runs ov-fleet, in our process group so that Ctrl-C reaches it, and gathers its lines. */
static bool ask(const View *view, const char *name, char **args, jv *lines, GError **error)
{
    g_auto(GStrv) argv = command_line(name, args);
    auto_fd output = -1;
    GPid pid;
    if (!g_spawn_async_with_pipes(
            nullptr, argv, nullptr, G_SPAWN_DO_NOT_REAP_CHILD, nullptr, nullptr, &pid, nullptr,
            view->show_all || view->show_each ? &output : nullptr, nullptr, error))
        return false;
    g_autoptr(JsonlReader) reader = output < 0 ? nullptr : jsonl_reader_new(output, "ov-fleet");
    for (auto_jv line = jv_invalid(); reader && jsonl_read(reader, &line, nullptr);
         fflush(stdout)) {
        if (view->show_each && !as_json)
            view->show_each(line);
        else if (json_ok(line))
            json_append(lines, "", jv_copy(line));
    }
    fd_close(&output);
    int status = 0;
    waitpid(pid, &status, 0);
    if (WEXITSTATUS(status) == OV_MISUSE) /* it has said where to find help */
        exit(OV_MISUSE);
    return status == 0 ||
           fail_as(error, WEXITSTATUS(status) == OV_LATER ? OV_LATER : OV_FAILED, "%s", "");
}

static bool forward(const char *name, char **args, GError **error)
{
    const View *view = views;
    while (view->command && !g_str_equal(view->command, name))
        view++;
    auto_jv lines = jv_array();
    bool done = ask(view, name, args, &lines, error);
    if (as_json && (view->show_all || view->show_each))
        show_json(lines);
    else if (view->show_all && json_len(lines, ""))
        view->show_all(lines);
    else if (done && view->if_none)
        puts(view->if_none);
    return done;
}

static bool overview(char **args, GError **error)
{
    bool done = forward("scan", args, error);
    g_autoptr(Fleet) fleet = fleet_open(fleet_options.config, nullptr);
    if (fleet)
        json_each(fleet->caveats, caveat)
            cli_warn("%s", json_str(caveat, ""));
    auto_jv proposals = jv_array();
    /* What is broken would only be said twice. */
    auto_fd nowhere = as_json ? -1 : file_open("/dev/null", O_WRONLY, nullptr);
    if (nowhere >= 0 && dup2(nowhere, STDERR_FILENO) >= 0)
        ask(views, "proposals", args, &proposals, nullptr);
    show_proposals(proposals);
    return done;
}

/* Enters the project that has the proposal, so that the commands for any task work on it. */
static bool enter_project_of(const char *prefix, GError **error)
{
    g_autoptr(Fleet) fleet = fleet_open(fleet_options.config, error);
    const char *wanted = g_str_has_prefix(prefix, "os-") ? prefix : cell("os-%s", prefix),
               *root = nullptr;
    if (!fleet)
        return false;
    json_each_member(fleet->members, name, member) {
        g_autoptr(Project) there = json_has(member, "error")
                                       ? nullptr
                                       : project_open_at(json_str(member, "path"), nullptr);
        auto_jv tasks = there ? proposal_history(there, nullptr) : jv_null();
        json_each(tasks, task) {
            if (!json_has(task, "proposal") || !g_str_has_prefix(task_id(task), wanted))
                continue;
            if (root)
                return fail(error, "several proposals begin with '%s'", prefix);
            root = json_str(member, "path");
        }
    }
    if (!root)
        return fail(error, "no proposal has the id '%s' (see 'overseer fleet proposals')", prefix);
    return chdir(root) == 0 || fail_errno(error, "cannot enter '%s'", root);
}

#define FORWARD(name, ...)                                                                         \
    static bool forward_##name(char **args, GError **error)                                        \
    {                                                                                              \
        return forward(#name, args, error);                                                        \
    }
FLEET_COMMANDS(FORWARD)

#define STEER(verb)                                                                                \
    static bool steer_##verb(char **args, GError **error)                                          \
    {                                                                                              \
        return enter_project_of(*args, error) && verb##_command.run(args, error);                  \
    }
STEER(approve)
STEER(deny)
STEER(retry)

#define ROW(name, arguments, summary, options)                                                     \
    &(Command){#name, arguments, summary, options, .run = forward_##name},

const Command fleet_command = {
    .name = "fleet",
    .summary = "Show how all the projects of your overlord.yml are; see ov-fleet(1)",
    .options = OPTIONS(FLEET_CONFIG),
    .run = overview,
    .commands =
        COMMANDS(FLEET_COMMANDS(ROW) &
                     (Command){"approve", "ID", "Let a proposal go ahead", .run = steer_approve},
                 &(Command){"deny", "ID [REASON...]", "Refuse a proposal", .run = steer_deny},
                 &(Command){"retry", "ID", "Open a failed, denied or expired proposal again",
                            .run = steer_retry}),
};
