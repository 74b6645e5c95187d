/* A table of commands, described for a terminal, for the manual and for a shell's completion. */
#include "base/help.h"

#include <string.h>

char *help_name(const CommandPath *path)
{
    GString *name = g_string_new(path->steps[1]->name);
    for (int i = 2; i <= path->last; i++)
        g_string_append_printf(name, " %s", path->steps[i]->name);
    return g_string_free(name, false);
}

static char *command_synopsis(const char *name, const Command *command)
{
    const char *inner = command->run ? "[COMMAND]" : "COMMAND";
    return g_strjoin(" ", name, command->commands ? inner : command->arguments, nullptr);
}

static char *option_synopsis(const GOptionEntry *option)
{
    g_autofree char *letter = g_strdup_printf("-%c, ", option->short_name);
    g_autofree char *names =
        g_strconcat(option->short_name ? letter : "", "--", option->long_name, nullptr);
    return g_strjoin(" ", names, option->arg_description, nullptr);
}

static void text_item(GString *text, const char *term, const char *meaning)
{
    constexpr int WIDTH = 24;
    if (strlen(term) > WIDTH)
        g_string_append_printf(text, "  %s\n", g_steal_pointer(&term));
    g_string_append_printf(text, "  %-*s %s\n", WIDTH, term ? term : "", meaning);
}

char *help_text(const CommandPath *path)
{
    const Command *command = path->steps[path->last];
    g_autofree char *name = help_name(path);
    g_autofree char *with_options = g_strconcat(name, " [OPTIONS]", nullptr);
    g_autofree char *usage = command_synopsis(with_options, command);
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "usage: %s\n\n%s.\n", usage, command->summary);

    if (command->commands)
        g_string_append(text, "\nCommands:\n");
    for (const Command *const *inner = command->commands; inner && *inner; inner++) {
        g_autofree char *synopsis = command_synopsis((*inner)->name, *inner);
        text_item(text, synopsis, (*inner)->summary);
    }
    g_string_append(text, "\nOptions:\n");
    for (int i = path->last; i >= 0; i--)
        for (const GOptionEntry *option = path->steps[i]->options; option && option->long_name;
             option++) {
            g_autofree char *synopsis = option_synopsis(option);
            text_item(text, synopsis, option->description);
        }
    g_string_append_printf(text, "\nThe manual: man %s\n", path->steps[1]->name);
    return g_string_free(text, false);
}

void help_man_item(GString *page, const char *term, const char *meaning)
{
    g_autoptr(GString) item = g_string_new(nullptr);
    g_string_printf(item, "%s\n%s.\n", term, meaning);
    g_string_replace(item, "\\", "\\e", 0);
    g_string_replace(item, "-", "\\-", 0);
    g_string_replace(item, "\n", "\\fR\n\\&", 1);
    g_string_append_printf(page, ".TP\n\\fB%s", item->str);
}

static void man_options(GString *page, const Command *command)
{
    for (const GOptionEntry *option = command->options; option && option->long_name; option++) {
        g_autofree char *synopsis = option_synopsis(option);
        help_man_item(page, synopsis, option->description);
    }
}

static void man_commands(GString *page, const char *outer, const Command *command)
{
    for (const Command *const *inner = command->commands; inner && *inner; inner++) {
        g_autofree char *name = g_strconcat(outer, *outer ? " " : "", (*inner)->name, nullptr);
        g_autofree char *synopsis = command_synopsis(name, *inner);
        if ((*inner)->run)
            help_man_item(page, synopsis, (*inner)->summary);
        if ((*inner)->options) {
            g_string_append(page, ".RS\n");
            man_options(page, *inner);
            g_string_append(page, ".RE\n");
        }
        man_commands(page, name, *inner);
    }
}

char *help_man(const CommandPath *path)
{
    const Command *program = path->steps[1];
    GString *page = g_string_new(program->commands ? ".SH COMMANDS\n" : "");
    man_commands(page, "", program);
    g_string_append(page, ".SH OPTIONS\n");
    man_options(page, program);
    man_options(page, path->steps[0]);
    return g_string_free(page, false);
}

static void offer(GString *lines, const char *word, const char *dashes, const char *name,
                  const char *summary)
{
    g_autofree char *candidate = g_strconcat(dashes, name, nullptr);
    if (g_str_has_prefix(candidate, word))
        g_string_append_printf(lines, "%s\t%s\n", candidate, summary);
}

char *help_completions(const CommandPath *path, const char *word)
{
    GString *lines = g_string_new(nullptr);
    for (const Command *const *inner = path->steps[path->last]->commands; inner && *inner; inner++)
        offer(lines, word, "", (*inner)->name, (*inner)->summary);
    for (int i = path->last; i >= 0 && *word == '-'; i--)
        for (const GOptionEntry *option = path->steps[i]->options; option && option->long_name;
             option++)
            offer(lines, word, "--", option->long_name, option->description);
    return g_string_free(lines, false);
}
