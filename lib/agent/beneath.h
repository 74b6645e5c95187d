/* Files beneath one folder, for paths that a model chose. No path leads out of the folder or into
 * a .git, by "..", by a link or otherwise, and only plain files and folders open. */
#pragma once

#include "base/file.h"

/* Opens a file or a folder for reading, or gives -1. `real`, unless nullptr, gets its path from
 * `root` with every link followed. errno is ENOENT only if there is no such file. */
int beneath_open(const char *root, const char *path, char **real, GError **error);

/* Replaces a file in one step, keeping its mode, or makes it and the folders on its way. A link in
 * its place is refused: give the `real` path. */
bool beneath_write(const char *root, const char *path, const GString *bytes, GError **error);
