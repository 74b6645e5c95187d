/* Finding out how a project runs its tests. */
#include "verify/detect.h"

#include "base/file.h"
#include "verify/paths.h"
#include "verify/pattern.h"

#define MAKEFILE "{GNUmakefile,Makefile,makefile}"
#define PYTHON_TESTS "{.,test,tests,tests/*,*,*/tests}/{test*,*_test}.py"
#define USES_UNITTEST "^class \\w+\\(.*TestCase\\)"
/* The one that `npm init` writes only fails. */
#define NPM_TEST "\"test\"\\s*:\\s*\"(?!echo .*no test specified)"
#define NPM_AUDIT "\"posttest\"\\s*:.*\\baud(it)?\\b"

/* The first row that fits wins, so what a project says of itself comes before what we infer. */
static const struct {
    const char *files;   /* a glob, from the root */
    const char *holding; /* what one of them must hold; NULL: anything */
    const char *command;
    const char *why; /* follows the name of the file */
} signs[] = {
    {MAKEFILE, "^([\\w-]+ +)*test( +[\\w-]+)* *:(?!=)", "make test", "has a target 'test'"},
    {MAKEFILE, "^([\\w-]+ +)*check( +[\\w-]+)* *:(?!=)", "make check", "has a target 'check'"},
    {MAKEFILE, "^tests *:(?!=)", "make tests", "has a target 'tests'"},
    {"Cargo.toml", NULL, "cargo test --no-fail-fast", "makes this a Rust project"},
    {"go.mod", NULL, "go test ./...", "makes this a Go module"},
    {"package.json", NPM_AUDIT, "npm run pretest --if-present && npm test --ignore-scripts",
     "has a script 'test', and an audit after it that needs the network"},
    {"package.json", NPM_TEST, "npm test", "has a script 'test'"},
    {"CMakeLists.txt", "(?i)enable_testing|include *\\( *CTest",
     "cmake -S . -B build && cmake --build build && cd build && ctest", "enables testing"},
    {"{pytest.ini,conftest.py,test/conftest.py,tests/conftest.py}", NULL, "python3 -m pytest",
     "is for pytest"},
    {"{pyproject.toml,setup.cfg,tox.ini,*requirements*.txt}", "pytest", "python3 -m pytest",
     "names pytest"},
    {PYTHON_TESTS, "^(def test|(import|from) pytest)", "python3 -m pytest", "has tests for pytest"},
    {"test*.py", USES_UNITTEST, "python3 -m unittest -v", "has tests for unittest"},
    {"{test,tests}/__init__.py", NULL, "python3 -m unittest -v", "makes a package of tests"},
    {"tests/test*.py", USES_UNITTEST, "python3 -m unittest discover -v -s tests",
     "has tests for unittest"},
    {"test/test*.py", USES_UNITTEST, "python3 -m unittest discover -v -s test",
     "has tests for unittest"},
    {"tests/*.bats", NULL, "bats tests", "is a bats suite"},
    {"test/*.bats", NULL, "bats test", "is a bats suite"},
    {"tests/*/*.bats", NULL, "bats -r tests", "is a bats suite"},
    {"test/*/*.bats", NULL, "bats -r test", "is a bats suite"},
    {"*.bats", NULL, "bats .", "is a bats suite"},
    {"test.sh", "\\A#!.*bash", "bash test.sh", "looks like the tests"},
    {"test.sh", NULL, "sh test.sh", "looks like the tests"},
};

/* The first file that fits, from the root; NULL if none does. */
static char *find_file(const Project *project, const char *files, const char *holding)
{
    g_auto(GStrv) paths = path_glob(project->root, files);
    g_autofree char *pattern = g_strconcat("(?m)", holding, NULL);
    for (char **path = paths; *path; path++) {
        if (!holding)
            return g_strdup(project_relative(project, *path));
        g_autoptr(GString) text = file_read(*path, 4 * MIB, NULL);
        /* What CMake generated is not in the commits that we test. */
        if (text && !g_str_has_prefix(text->str, "# CMAKE generated") &&
            pattern_matches(text->str, pattern))
            return g_strdup(project_relative(project, *path));
    }
    return NULL;
}

/* Each installs the versions that the project has locked, and writes no lock file of its own. */
static const struct {
    const char *lock, *command;
} installers[] = {
    {"{package-lock,npm-shrinkwrap}.json", "npm ci"},
    {"pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
    {"yarn.lock", "yarn install --frozen-lockfile"},
};

static const char *setup_for(const Project *project, const char *command)
{
    g_autofree char *needs =
        find_file(project, "package.json", "[dD]ependencies\"\\s*:\\s*\\{\\s*\"");
    if (!g_str_has_prefix(command, "npm ") || !needs)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(installers); i++) {
        g_autofree char *lock = find_file(project, installers[i].lock, NULL);
        if (lock)
            return installers[i].command;
    }
    return "npm install --no-package-lock";
}

jv detect_test_command(const Project *project)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        g_autofree char *file = find_file(project, signs[i].files, signs[i].holding);
        if (!file)
            continue;
        jv found = jv_object();
        json_set_str(&found, "command", signs[i].command);
        json_set_printf(&found, "why", "%s %s", file, signs[i].why);
        const char *setup = setup_for(project, signs[i].command);
        if (setup)
            json_set_str(&found, "setup", setup);
        return found;
    }
    return jv_null();
}
