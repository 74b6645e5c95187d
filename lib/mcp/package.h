/* Servers that are run by `npx PACKAGE` or `uvx PACKAGE`.
 *
 * Those want the network and a cache to write in on every start, and npx obeys the .npmrc and
 * node_modules of its folder, where a model writes. So the package is installed once, by a process
 * that has the network and sees no project, and from then on its program is run directly. */
#pragma once

#include "task/project.h"

/* For a command line of that form: {launcher, install, program, rest}, where `install` is for the
 * installer and `rest` for the program. Null for any other, or one with options that we do not
 * know. */
jv package_order(char **argv);

/* If the entry's `argv` has such a form, makes it name the installed program, which `read` then
 * shows. Any other entry stays as it is. */
bool package_provide(const Project *project, jv *entry, GError **error);
