/* The files that a text points at: a request, a plan, a test's output, or a test. */
#pragma once

#include "base/json.h"

typedef struct Pointers Pointers;

/* `paths` are the project's files, and must outlive it. */
Pointers *pointers_new(char **paths);
void pointers_free(Pointers *pointers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pointers, pointers_free)

/* Adds the files that `text` names, by their paths or by names that only one file has. With
 * `modules`, "pkg.calc" and "test_calc" name calc.py too. */
void pointers_scan(Pointers *pointers, const char *text, bool modules);
void pointers_add(Pointers *pointers, const char *path, int line);

/* [{path, line}], in the order found and each file once; `line` is 0 if none was given. Borrowed.
 */
jv pointers_found(const Pointers *pointers);
/* The words that look like the names of files, and that no file has. Borrowed. */
jv pointers_missing(const Pointers *pointers);

/* The files, or as many levels of folders as fit in `limit` bytes. */
char *map_of(char **paths, size_t limit);
