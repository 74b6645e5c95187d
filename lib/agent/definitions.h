/* Where a project defines the functions and types that a request names. */
#pragma once

#include "agent/pointers.h"

/* A name of code in prose: it is quoted or called, or spelt as no word is. */
#define CODE_NAME "(?<=`)\\w{3,}|\\w{3,}(?=\\()|\\w+_\\w+|\\b[A-Z]?[a-z]+[A-Z]\\w+"

/* Adds the definition of each name in `text` that just one of these files of `tree` defines.
 * Tests are not searched. */
void definitions_point(Pointers *pointers, const char *text, const char *tree, char **paths);
