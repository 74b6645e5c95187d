/* The command line. A program declares its commands and options once, in a table; the parser,
 * --help, the manual's list of options (--help=man) and completion (--complete) all read it. */
#pragma once

#include "base/error.h"

#define OV_VERSION "0.1.0"

/* `letter` may be 0. Targets are gboolean, char *, GStrv and int. */
#define OPTION_FLAG(name, letter, target, help)                                                    \
    {name, letter, 0, G_OPTION_ARG_NONE, target, help, nullptr}
#define OPTION_TEXT(name, letter, value, target, help)                                             \
    {name, letter, 0, G_OPTION_ARG_FILENAME, target, help, value}
#define OPTION_TEXTS(name, letter, value, target, help)                                            \
    {name, letter, 0, G_OPTION_ARG_FILENAME_ARRAY, target, help, value}
#define OPTION_INT(name, letter, value, target, help)                                              \
    {name, letter, 0, G_OPTION_ARG_INT, target, help, value}
#define OPTIONS(...) ((const GOptionEntry[]){__VA_ARGS__, {}})
#define COMMANDS(...) ((const Command *const[]){__VA_ARGS__, nullptr})

typedef struct Command Command;
struct Command {
    const char *name;
    /* "ID [TEXT...]". The parser counts the arguments by this. */
    const char *arguments;
    const char *summary;
    /* They hold for the commands below this one, too. */
    const GOptionEntry *options;
    /* To fail with nothing more to say, return false and set no error. */
    bool (*run)(char **args, GError **error);
    const Command *const *commands;
    /* Called with a word that names no command, and all after it. Returns if it has no use for it.
     */
    void (*unknown)(char **args);
    /* What other tools call it. Whoever types that is told our name. */
    const char *elsewhere;
};

/* Runs the command that `argv` names, reports its error, and returns the exit status.
 * Every program gets -C DIR, --help and --version. */
int cli_main(const Command *program, char **argv);

/* "PROGRAM: message" on stderr, with nothing in it that could drive a terminal. */
void cli_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
