/* Finding out how a project runs its tests. */
#include "verify/detect.h"

#include "base/file.h"
#include "base/process.h"
#include "verify/paths.h"
#include "verify/pattern.h"

#define MAKEFILE "{GNUmakefile,Makefile,makefile}"
#define PYTHON_TESTS "{.,test,tests,tests/*,*,*/tests}/{test*,*_test}.py"
#define PYTHON_NEEDS "^dependencies *= *\\[\\s*[\"']|install_requires|^\\[tool\\.poetry\\.dep"
#define TEST_REQUIREMENTS "{requirements{-,_,/}{test,tests,dev},{test,dev}{-,_}requirements}.txt"
#define VIRTUALENV "python3 -m venv .venv && "
#define USES_UNITTEST "^class \\w+\\(.*TestCase\\)"
/* The one that `npm init` writes only fails. */
#define NPM_TEST "\"test\"\\s*:\\s*\"(?!echo .*no test specified)"
#define NPM_AUDIT "\"posttest\"\\s*:.*\\baud(it)?\\b"

/* The first row that fits wins, so what a project says of itself comes before what we infer. */
static const struct {
    const char *files;   /* a glob, from the root */
    const char *holding; /* what one of them must hold; nullptr: anything */
    const char *command;
    const char *why; /* follows the name of the file */
} signs[] = {
    {MAKEFILE, "^([\\w-]+ +)*test( +[\\w-]+)* *:(?!=)", "make test", "has a target 'test'"},
    {MAKEFILE, "^([\\w-]+ +)*check( +[\\w-]+)* *:(?!=)", "make check", "has a target 'check'"},
    {MAKEFILE, "^tests *:(?!=)", "make tests", "has a target 'tests'"},
    {"Cargo.toml", nullptr, "cargo test --no-fail-fast", "makes this a Rust project"},
    {"go.mod", nullptr, "go test ./...", "makes this a Go module"},
    {"package.json", NPM_AUDIT, "npm run pretest --if-present && npm test --ignore-scripts",
     "has a script 'test', and an audit after it that needs the network"},
    {"package.json", NPM_TEST, "npm test", "has a script 'test'"},
    {"CMakeLists.txt", "(?i)enable_testing|include *\\( *CTest",
     "cmake -S . -B build && cmake --build build && cd build && ctest", "enables testing"},
    {"{pytest.ini,conftest.py,test/conftest.py,tests/conftest.py}", nullptr, "python3 -m pytest",
     "is for pytest"},
    {"{pyproject.toml,setup.cfg,tox.ini,*requirements*.txt}", "pytest", "python3 -m pytest",
     "names pytest"},
    {PYTHON_TESTS, "^(def test|(import|from) pytest)", "python3 -m pytest", "has tests for pytest"},
    {"test*.py", USES_UNITTEST, "python3 -m unittest -v", "has tests for unittest"},
    {"{test,tests}/__init__.py", nullptr, "python3 -m unittest -v", "makes a package of tests"},
    {"tests/test*.py", USES_UNITTEST, "python3 -m unittest discover -v -s tests",
     "has tests for unittest"},
    {"test/test*.py", USES_UNITTEST, "python3 -m unittest discover -v -s test",
     "has tests for unittest"},
    {"tests/*.bats", nullptr, "bats tests", "is a bats suite"},
    {"test/*.bats", nullptr, "bats test", "is a bats suite"},
    {"tests/*/*.bats", nullptr, "bats -r tests", "is a bats suite"},
    {"test/*/*.bats", nullptr, "bats -r test", "is a bats suite"},
    {"*.bats", nullptr, "bats .", "is a bats suite"},
    {"test.sh", "\\A#!.*bash", "bash test.sh", "looks like the tests"},
    {"test.sh", nullptr, "sh test.sh", "looks like the tests"},
};

/* The first file that fits, from the root; nullptr if none does. */
static char *find_file(const Project *project, const char *files, const char *holding)
{
    g_auto(GStrv) paths = path_glob(project->root, files);
    g_autofree char *pattern = g_strconcat("(?m)", holding, nullptr);
    for (char **path = paths; *path; path++) {
        if (!holding)
            return g_strdup(project_relative(project, *path));
        g_autoptr(GString) text = file_read(*path, 4 * MIB, nullptr);
        /* What CMake generated is not in the commits that we test. */
        if (text && !g_str_has_prefix(text->str, "# CMAKE generated") &&
            pattern_matches(text->str, pattern))
            return g_strdup(project_relative(project, *path));
    }
    return nullptr;
}

static bool has_file(const Project *project, const char *files, const char *holding)
{
    g_autofree char *file = find_file(project, files, holding);
    return file != nullptr;
}

/* Each installs the versions that the project has locked, and writes no lock file of its own. */
static const struct {
    const char *lock, *command;
} installers[] = {
    {"{package-lock,npm-shrinkwrap}.json", "npm ci"},
    {"pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
    {"yarn.lock", "yarn install --frozen-lockfile"},
};

static char *setup_for_node(const Project *project, const char *)
{
    if (!has_file(project, "package.json", "[dD]ependencies\"\\s*:\\s*\\{\\s*\""))
        return nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(installers); i++)
        if (has_file(project, installers[i].lock, nullptr))
            return g_strdup(installers[i].command);
    return g_strdup("npm install --no-package-lock");
}

static char *setup_for_rust(const Project *project, const char *)
{
    bool needed = has_file(project, "{.,*,*/*}/Cargo.toml", "^\\[.*dependencies(\\.|\\]\\s*\\w)");
    return needed ? g_strdup("cargo fetch") : nullptr;
}

static char *setup_for_go(const Project *project, const char *)
{
    return has_file(project, "go.mod", "^require\\b") ? g_strdup("go mod download") : nullptr;
}

/* The list in a table of pyproject.toml that the tests are most likely to need; nullptr if none. */
static const char *list_for_tests(const Project *project, const char *table)
{
    static const char *const names[] = {"test", "tests", "testing", "dev"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *key = g_strdup_printf(
            "^(\\[(project\\.)?%1$s\\].*\\R((?!\\[).*\\R)*?|%1$s\\.)%2$s *=", table, names[i]);
        if (has_file(project, "pyproject.toml", key))
            return names[i];
    }
    return nullptr;
}

/* A virtualenv, where the project has dependencies or cannot be imported from its root. */
static char *setup_for_python(const Project *project, const char *command)
{
    const char *extra = list_for_tests(project, "optional-dependencies");
    const char *group = list_for_tests(project, "dependency-groups");
    const char *runner = g_str_has_suffix(command, "pytest") ? " pytest" : "";
    g_autoptr(GString) wanted = g_string_new(nullptr);
    if (has_file(project, "uv.lock", nullptr))
        return g_strconcat(
            VIRTUALENV "pip install uv", runner, " && uv sync --frozen --inexact --python .venv",
            extra ? " --extra " : "", extra ?: "", group ? " --group " : "", group, nullptr);
    if (extra)
        g_string_append_printf(wanted, " -e '.[%s]'", extra);
    else if (has_file(project, "{pyproject.toml,setup.cfg,setup.py}", PYTHON_NEEDS) ||
             (has_file(project, "{pyproject.toml,setup.py}", nullptr) &&
              has_file(project, "src/*/__init__.py", nullptr)))
        g_string_append(wanted, " -e .");
    if (group)
        g_string_append_printf(wanted, " --group %s", group);
    for (const char *const *files = ARGV("requirements.txt", TEST_REQUIREMENTS); *files; files++) {
        g_autofree char *file = find_file(project, *files, "^[\\w-]");
        if (file)
            g_string_append_printf(wanted, " -r %s", file);
    }
    if (!wanted->len)
        return nullptr;
    /* Pip knows groups from version 25.1 on. */
    return g_strconcat(VIRTUALENV, group ? "pip install -U pip && " : "", "pip install",
                       wanted->str, runner, nullptr);
}

static const struct {
    const char *program;
    char *(*find)(const Project *project, const char *command);
} setups[] = {
    {"npm ", setup_for_node},
    {"cargo ", setup_for_rust},
    {"go ", setup_for_go},
    {"python3 ", setup_for_python},
};

static char *setup_for(const Project *project, const char *command)
{
    for (size_t i = 0; i < G_N_ELEMENTS(setups); i++)
        if (g_str_has_prefix(command, setups[i].program))
            return setups[i].find(project, command);
    return nullptr;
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
        g_autofree char *setup = setup_for(project, signs[i].command);
        if (setup)
            json_set_str(&found, "setup", setup);
        return found;
    }
    return jv_null();
}
