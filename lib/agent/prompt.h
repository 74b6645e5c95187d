/* Prompts: the files of share/prompts, or the user's own in .overseer/prompts. */
#pragma once

#include "task/project.h"

/* An object of every prompt by its file's name, every nudge by its key, and `tools`.
 * A file that cannot be read is OV_LATER, for it is no task's fault. */
jv prompts_load(const Project *project, GError **error);

/* A prompt with each {{name}} replaced by that member of `values`, which is never scanned in turn.
 * A paragraph with an empty value is left out; {{?name}} does only that. Other braces stay. */
char *prompt_fill(jv prompts, const char *name, jv values);
/* The same with one value. */
char *prompt_with(jv prompts, const char *name, const char *key, const char *value);
/* For a grammar: the rule that matches the string at `path` of any one item. */
char *prompt_one_of(jv items, const char *path);

/* The entry of a chat's tool list for one of tools.yaml. */
jv prompt_tool(jv prompts, const char *name);
