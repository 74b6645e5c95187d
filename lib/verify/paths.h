/* What a file is for, going by its path in the repository. */
#pragma once

#include "base/error.h"

typedef enum {
    PATH_TEST,         /* tests and their data */
    PATH_CHECKER,      /* a script that may be a test: check.sh, verify.py */
    PATH_RUNNER,       /* exists to say how tests run: pytest.ini, conftest.py, jest.config.js */
    PATH_BUILD,        /* says that among other things: Makefile, package.json */
    PATH_DEPENDENCIES, /* lists or locks what has to be installed */
    PATH_CODE,
    PATH_PROSE,
    PATH_CI,
    PATH_SECRET,
    PATH_GENERATED,
} PathKind;

bool path_is(const char *path, PathKind kind);
/* Whether `pattern` names the path or a folder above it. `*` stays within a folder and `**` does
 * not; a pattern with no slash may match at any depth, unless it is a plain name. */
bool path_matches(const char *path, const char *pattern);
/* The paths below `folder` that a shell pattern names, braces and all; each once. */
GStrv path_glob(const char *folder, const char *pattern);

/* Rust keeps tests in the file of the code that they test, from this line on. */
#define RUST_TESTS "#[cfg(test)]"
