/* Telling a broken environment from a broken change. */
#pragma once

#include "repo/repo.h"

/* If a run at `commit` tested nothing, or failed with no test to blame, for want of a program, a
 * package, the network or the disk, the line that says so; else nullptr. What a request might be
 * asking for (a script, a function, a module of the project's) is no such want. */
char *lack_find(Repo *repo, const char *commit, jv run);
