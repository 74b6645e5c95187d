/* What a file is for, going by its path in the repository. */
#include "verify/paths.h"

#include "verify/pattern.h"

#include <glob.h>
#include <string.h>

#define NAMED(names) "(^|/)(" names ")$"
#define BELOW(folders) "(^|/)(" folders ")/"

static const char *const patterns[] = {
    [PATH_TEST] = BELOW("tests?|specs?|__tests__|__snapshots__|testdata|testsuite|e2e") "|" NAMED(
        "(run[-_]?)?tests?([-_.][^/]*)?|[^/]*[-_.](tests?|spec|unittest)\\.\\w+|"
        "[^/]*[a-z]Tests?\\.\\w+|[^/]*\\.(bats|t|snap)"),
    [PATH_CHECKER] = NAMED("(check|verify|validate|run|runner|ci|suite|smoke|accept\\w*|selftest|"
                           "harness)([-_.][^/]*)?"),
    [PATH_RUNNER] = "^(pytest|unittest)(\\.py$|/)|^\\.?venv(/|$)|(^|/)node_modules(/|$)|" NAMED(
        "conftest\\.py|\\.?pytest\\.(ini|toml)|tox\\.ini|noxfile\\.py|"
        "(site|user)customize\\.py|[^/]*\\.pth|"
        "(jest|vitest|karma|ava|playwright)\\.(config|conf|setup)\\.\\w+|"
        "\\.mocharc[^/]*|\\.taprc|\\.rspec|\\.proverc|phpunit\\.xml[^/]*|"
        "CTest\\w*\\.cmake|nextest\\.toml|\\.cargo/config[^/]*|\\.npmrc|"
        "setup_suite\\.bash|GNUmakefile"),
    [PATH_BUILD] = NAMED("[Mm]akefile(\\.am|\\.in)?|[^/]*\\.mk|CMakeLists\\.txt|meson\\.build|"
                         "[Jj]ustfile|package\\.json|pyproject\\.toml|setup\\.cfg|Cargo\\.toml|"
                         "pom\\.xml|build\\.gradle(\\.kts)?|Rakefile"),
    [PATH_DEPENDENCIES] =
        NAMED("package\\.json|[^/]*[-.]lock(\\.json|\\.yaml|b)?|[^/]*requirements[^/]*\\.txt|"
              "requirements/[^/]*|pyproject\\.toml|setup\\.(py|cfg)|Pipfile|Cargo\\.toml|"
              "go\\.(mod|sum)|Gemfile|pom\\.xml|build\\.gradle(\\.kts)?|composer\\.json"),
    [PATH_CODE] =
        "\\.([ch](pp|xx)?|cc|cs|go|java|[cm]?[jt]sx?|kt|lua|php|p[lm]|py|rb|rs|(ba)?sh|swift|zig)$",
    [PATH_PROSE] = BELOW("docs?|man") "|\\.(md|rst|adoc)$|" NAMED("[A-Z]+(\\.txt)?"),
    [PATH_CI] = "^\\.(github/(workflows|actions)|gitea|forgejo|circleci|buildkite|ci|husky|"
                "githooks|woodpecker)/|" NAMED(
                    "\\.(gitlab-ci|travis|drone|cirrus|woodpecker|pre-commit-config)\\.ya?ml|"
                    "(azure-pipelines|bitbucket-pipelines|\\.?lefthook)\\.ya?ml|Jenkinsfile|"
                    "CODEOWNERS"),
    [PATH_SECRET] = NAMED("\\.env(\\.(?!example|sample|template|dist)[^/]*)?|\\.netrc|\\.pypirc|"
                          "id_(rsa|dsa|ecdsa|ed25519)|[^/]*\\.(p12|pfx|jks|keystore)"),
    [PATH_GENERATED] = BELOW("dist|__pycache__|CMakeFiles|htmlcov") "|" NAMED(
        "[^/]*\\.(min\\.(js|css)|(js|css)\\.map|log|a|so|dll|exe|jar|whl|zip|tgz|tar|gz|sqlite3?)"),
};

bool path_is(const char *path, PathKind kind)
{
    return pattern_matches(path, patterns[kind]);
}

bool path_matches(const char *path, const char *pattern)
{
    bool anywhere = !strchr(pattern, '/') && strpbrk(pattern, "*?");
    while (g_str_has_prefix(pattern, "./") || *pattern == '/')
        pattern++;
    if (!*pattern || g_str_equal(pattern, "."))
        return true;

    g_autoptr(GString) regex = g_string_new(anywhere ? "(?s)(^|/)" : "(?s)^");
    for (const char *p = pattern; *p; p++) {
        if (g_str_has_prefix(p, "**/")) {
            g_string_append(regex, "(.*/)?");
            p += 2;
        } else if (g_str_has_prefix(p, "**")) {
            g_string_append(regex, ".*");
            p++;
        } else if (*p == '*' || *p == '?') {
            g_string_append(regex, *p == '*' ? "[^/]*" : "[^/]");
        } else if (*p != '/' || p[1]) {
            g_string_append_printf(regex, "\\x%02x", (unsigned char)*p);
        }
    }
    g_string_append(regex, "(/|\\z)");
    return pattern_matches(path, regex->str);
}

GStrv path_glob(const char *folder, const char *pattern)
{
    g_autoptr(GString) escaped = g_string_new(nullptr);
    for (; *folder; folder++)
        g_string_append_printf(escaped, "%s%c", strchr("\\*?[{},", *folder) ? "\\" : "", *folder);
    g_autofree char *whole = g_build_filename(escaped->str, pattern, nullptr);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    glob_t found = {};
    glob(whole, GLOB_BRACE, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = g_canonicalize_filename(found.gl_pathv[i], nullptr);
        if (g_hash_table_add(seen, path))
            g_strv_builder_add(paths, path);
    }
    globfree(&found);
    return g_strv_builder_end(paths);
}
