/* A table of commands, described for a terminal, for the manual and for a shell's completion. */
#pragma once

#include "base/cli.h"

constexpr int MAX_COMMAND_DEPTH = 4;

/* From the options that every program has, through the program, to one of its commands. */
typedef struct {
    const Command *steps[MAX_COMMAND_DEPTH + 1];
    int last;
} CommandPath;

/* "overseer gate clear" */
char *help_name(const CommandPath *path);
char *help_text(const CommandPath *path);
/* The COMMANDS and OPTIONS sections of the program's page, in man(7) macros. */
char *help_man(const CommandPath *path);
/* The commands or options that can finish `word`: a line each, with a tab before the summary. */
char *help_completions(const CommandPath *path, const char *word);

/* Adds a tagged paragraph to a page. */
void help_man_item(GString *page, const char *term, const char *meaning);
