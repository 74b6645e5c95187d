/* The command line: finds the command, parses its options and turns its error into a status. */
#include "base/cli.h"

#include "base/fields.h"
#include "base/file.h"
#include "base/help.h"
#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char *folder;
static gboolean wants_help, wants_version;

static const Command every_program = {
    .options = OPTIONS(OPTION_TEXT("directory", 'C', "DIR", &folder, "Run as if started in DIR"),
                       OPTION_FLAG("help", 'h', &wants_help, "Show how to call this command"),
                       OPTION_FLAG("version", 0, &wants_version, "Show the version")),
};

void cli_warn(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *shown = text_printable(message);
    fprintf(stderr, "%s: %s\n", g_get_prgname(), shown);
}

static bool show(char *text)
{
    fputs(text, stdout);
    g_free(text);
    return true;
}

/* The option that `word` names, if the next word is its value. */
static const GOptionEntry *option_with_value(const CommandPath *path, const char *word)
{
    for (int i = 0; i <= path->last && word[0] == '-' && word[1]; i++)
        for (const GOptionEntry *option = path->steps[i]->options; option && option->long_name;
             option++)
            if (word[1] == '-' ? g_str_equal(word + 2, option->long_name)
                               : word[1] == option->short_name && !word[2])
                return option->arg == G_OPTION_ARG_NONE ? nullptr : option;
    return nullptr;
}

/* Takes the names of commands out of `words` and follows them. Returns where it stopped. */
static char **descend(CommandPath *path, char **words)
{
    while (*words && path->steps[path->last]->commands && !g_str_equal(*words, "--")) {
        if (**words == '-') {
            words += 1 + (words[1] && option_with_value(path, *words));
            continue;
        }
        const Command *const *inner = path->steps[path->last]->commands;
        while (*inner && !g_str_equal((*inner)->name, *words))
            inner++;
        if (*inner)
            path->steps[++path->last] = *inner;
        else if (g_str_equal(*words, "help"))
            wants_help = true;
        else
            break;
        memmove(words, words + 1, g_strv_length(words) * sizeof *words);
    }
    return words;
}

static bool parse_options(const CommandPath *path, GStrv *args, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);
    g_option_context_set_help_enabled(context, false);
    /* Options end where a prompt begins, since it may well speak of some. */
    const char *arguments = path->steps[path->last]->arguments;
    bool prompt = arguments && strstr(arguments, "PROMPT...");
    g_option_context_set_strict_posix(context, prompt);
    for (int i = path->last; i >= 0; i--)
        if (path->steps[i]->options)
            g_option_context_add_main_entries(context, path->steps[i]->options, nullptr);

    g_autoptr(GError) cause = nullptr;
    if (!g_option_context_parse_strv(context, args, &cause))
        return fail_as(error, OV_MISUSE, "%c%s", g_ascii_tolower(*cause->message),
                       cause->message + 1);
    for (char **word = *args + 1; *word && (!prompt || word == *args + 1); word++)
        if (g_str_equal(*word, "--")) { /* GLib leaves it in before a word with a dash */
            g_free(*word);
            memmove(word, word + 1, (g_strv_length(word + 1) + 1) * sizeof *word);
            break;
        }
    return true;
}

static GStrv argument_names(const Command *command)
{
    return g_strsplit(command->arguments ? command->arguments : "", " ", -1);
}

static bool check_arguments(const Command *command, char **args, GError **error)
{
    g_auto(GStrv) names = argument_names(command);
    guint given = g_strv_length(args), wanted = g_strv_length(names);
    if (given < wanted && names[given][0] != '[')
        return fail_as(error, OV_MISUSE, "%s is missing", names[given]);
    if (given > wanted && !(wanted && strstr(names[wanted - 1], "...")))
        return fail_as(error, OV_MISUSE, "unexpected argument '%s'", args[wanted]);
    return true;
}

/* The command, at any depth below this one, that `word` seems meant for; or nullptr. */
static char *guess_command(const Command *command, const char *word)
{
    for (const Command *const *inner = command->commands; inner && *inner; inner++)
        if (is_near_miss(word, (*inner)->name) || g_strcmp0(word, (*inner)->elsewhere) == 0)
            return g_strdup((*inner)->name);
    for (const Command *const *inner = command->commands; inner && *inner; inner++) {
        g_autofree char *deeper = guess_command(*inner, word);
        if (deeper)
            return g_strjoin(" ", (*inner)->name, deeper, nullptr);
    }
    return nullptr;
}

static bool refuse_command(const Command *command, const char *word, GError **error)
{
    g_autofree char *meant = guess_command(command, word);
    return meant
               ? fail_as(error, OV_MISUSE, "unknown command '%s'; did you mean '%s'?", word, meant)
               : fail_as(error, OV_MISUSE, "unknown command '%s'", word);
}

/* Offers a task where the synopsis has one. Few programs link the store, so `overseer` does it. */
static bool complete_value(const char *name, const char *typed, GError **error)
{
    if (!g_str_equal(name, "ID") && !g_str_equal(name, "[ID]") && !g_str_equal(name, "TASK"))
        return true;
    g_autofree char *overseer = path_of_program("overseer");
    execl(overseer, overseer, "--complete-id", typed, nullptr);
    return fail_errno(error, "cannot run '%s'", overseer);
}

/* `words` are those of a command line, up to the one that is being typed. */
static bool complete(CommandPath *path, char **words, GError **error)
{
    const char *typed = g_steal_pointer(&words[g_strv_length(words) - 1]);
    descend(path, words);

    guint given = 0;
    for (; *words; words++) {
        const GOptionEntry *option = option_with_value(path, *words);
        if (!option)
            given += **words != '-';
        else if (!*++words)
            return complete_value(option->arg_description, typed, error);
        else if (option->arg_data == &folder && chdir(*words) < 0)
            return false;
    }
    const Command *command = path->steps[path->last];
    if (*typed == '-' || (command->commands && !given))
        return show(help_completions(path, typed));
    g_auto(GStrv) names = argument_names(command);
    return given >= g_strv_length(names) || complete_value(names[given], typed, error);
}

static bool dispatch(CommandPath *path, char **argv, GError **error)
{
    const char *first = argv[1] ? argv[1] : "";
    if (g_str_equal(first, "--help=man"))
        return show(help_man(path));
    if (g_str_equal(first, "--complete") && argv[2])
        return complete(path, argv + 2, error);
    if (g_str_equal(first, "-v") && !argv[2])
        argv[1] = (char *)"--version";

    char **rest = descend(path, argv + 1);
    const Command *command = path->steps[path->last];
    bool stray = *rest && command->commands;
    g_auto(GStrv) stray_words = stray ? g_strdupv(rest) : nullptr;
    if (stray)
        *rest = nullptr;

    g_auto(GStrv) args = g_strdupv(argv);
    if (!parse_options(path, &args, error))
        return false;
    if (folder && chdir(folder) < 0)
        return fail_errno(error, "cannot enter '%s'", folder);
    if (stray && command->unknown)
        command->unknown(stray_words);
    if (stray)
        return refuse_command(command, *stray_words, error);
    if (wants_version)
        return show(g_strdup_printf("%s version " OV_VERSION "\n", g_get_prgname()));
    if (wants_help || !command->run)
        return show(help_text(path));
    return check_arguments(command, args + 1, error) && command->run(args + 1, error);
}

int cli_main(const Command *program, char **argv)
{
    g_set_prgname(program->name);
    signal(SIGPIPE, SIG_IGN); /* a write that fails is OV_STOPPED, and we clean up */

    static char buffer[1 << 16]; /* a pipe's worth, for long lists */
    setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);

    CommandPath path = {{&every_program, program}, 1};
    g_autoptr(GError) error = nullptr;
    bool done = dispatch(&path, argv, &error);
    if (done && (fflush(stdout) != 0 || ferror(stdout)))
        done = errno == EPIPE ? fail_as(&error, OV_STOPPED, "no reader")
                              : fail_errno(&error, "cannot write to stdout");
    if (done || !error)
        return done ? 0 : OV_FAILED;

    g_autofree char *name = help_name(&path);
    if (error_code(error) == OV_MISUSE)
        cli_warn("%s (see '%s --help')", error->message, name);
    else if (error_code(error) != OV_STOPPED && *error->message)
        cli_warn("%s", error->message);
    return error_code(error);
}
