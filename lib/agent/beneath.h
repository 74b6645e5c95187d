/* Files beneath one folder, for paths that a model chose. No path leads out of the folder or into
 * a .git, by "..", by a link or otherwise, and only plain files and folders open. */
#pragma once

#include "base/file.h"

/* Opens a file or a folder for reading, or gives -1. `real`, unless NULL, gets its path from `root`
 * with every link followed. errno is ENOENT only if there is no such file. */
int beneath_open(const char *root, const char *path, char **real, GError **error);

/* Fills a file, which keeps its mode. A new one is made, with the folders on its way. */
bool beneath_write(const char *root, const char *path, const GString *bytes, GError **error);
