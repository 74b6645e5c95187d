/* Servers that are run by `npx PACKAGE` or `uvx PACKAGE`.
 *
 * Those want the network and a cache to write in on every start, and npx obeys the .npmrc and
 * node_modules of its folder, where a model writes. So the package is installed once, by a process
 * that has the network and sees no project, and from then on its program is run directly. */
#pragma once

#include "task/project.h"

/* If the entry's `argv` has such a form, makes it name the installed program, which `read` then
 * shows. Any other entry stays as it is. */
bool package_provide(const Project *project, jv *entry, GError **error);
