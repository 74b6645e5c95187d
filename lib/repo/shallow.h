/* Shallow clones. Before 1.7, libgit2 fails on reaching the parents that such a clone lacks. */
#pragma once

#include <git2.h>

/* Makes each of them read as a root commit, so that walks and merge bases end there. */
void shallow_stand_in(git_repository *git);
