#!/usr/bin/env bats
# shellcheck disable=SC2016 # these commands are for another shell to expand
load helpers
load verify

FIX='echo "echo hello" >greet.sh'

setup() {
    new_project
}

# A suite in TAP, with a test for each file in cases/, which passes if that script does.
use_cases() {
    mkdir cases
    cat >test.sh <<'END'
set -- cases/*; echo "1..$#"; n=0; status=0
for case; do
    n=$((n + 1))
    if said=$(sh "$case"); then echo "ok $n - ${case#*/}"
    else echo "not ok $n - ${case#*/}"; echo "# $said"; status=1; fi
done
exit $status
END
    for pair; do echo "${pair#*=}" >"cases/${pair%%=*}"; done
    commit_all
}

@test "a change that makes a failing test pass is proved, and goes on to merging" {
    holds "$(judge "$FIX")" '.state == "merging" and .verdict.passed and .verdict.proved
        and .verdict.commit == .head and .base == $base' --arg base "$(git rev-parse main)"
    [ -z "$(git status --porcelain)" ]
}

@test "a failing change goes to Debug with the output, and costs an attempt" {
    configure test.command 'echo "got $(sh greet.sh)"; sh test.sh'
    holds "$(judge 'echo "echo hullo" >greet.sh' '{attempts: 2, summary: "All tests pass"}')" \
        '.state == "debugging" and .attempts == 3 and (.feedback | test("status 1.*\n\ngot hullo"))'
}

@test "an empty diff is no pass, even where the tests pass" {
    configure test.command true
    holds "$(judge :)" '.state == "debugging" and .verdict.reason == "no file has changed"'
}

@test "the request's own test must pass too, and can be the proof" {
    holds "$(judge "$FIX" '{test: "test -e NEWS"}')" '.state == "debugging"'
    configure test.command true
    holds "$(judge 'touch NEWS' '{test: "test -e NEWS"}')" .verdict.proved
    holds "$(judge 'touch other')" '.verdict.passed and (.verdict.proved | not)'
}

@test "a change that no test can judge is held for a person" {
    configure test.command '""'
    holds "$(judge "$FIX")" '.state == "review" and (.gate.message | test("no test can judge"))'
    configure test.command 'echo 1..0'
    holds "$(judge "$FIX")" '.state == "review" and (.gate.message | test("finds none"))'
}

@test "a verdict that has been reached costs no more runs, and the baseline is shared" {
    configure test.command true
    task=$(change 'touch a')
    ov-test <<<"$task"
    before=$(runs)
    ov-test <<<"$task"
    [ "$(runs)" = "$before" ]
    judge 'touch b'
    [ "$(runs)" = $((before + 1)) ]
    configure test.command false
    holds "$(ov-test <<<"$task")" '.state == "debugging"'
}

@test "a test that failed for want of a file that the change adds is not run there twice" {
    configure test.command ''
    holds "$(judge 'touch new.txt' '{test: "test -e new.txt"}')" .verdict.proved
    [ "$(runs)" = 2 ]
}

@test "the manual's examples judge a branch, and find the test command" {
    git branch topic "$(change "$FIX" | jq -r .branch)"
    holds "$(example ov-test 1 | sh -e)" '.passed and .proved'
    [ "$(example ov-test 2 | sh -e)" = 'sh test.sh' ]
}

@test "where tests fail already, a change passes only if it mends one and breaks none" {
    use_cases good=true old='echo old news; false' wanted=false
    holds "$(judge 'echo true >cases/wanted')" \
        '.verdict.proved and .verdict.tests == {fixed: ["wanted"], failing: ["old"], count: 3}'
    holds "$(judge 'touch other')" '.state == "debugging" and (.verdict.reason | test("none went"))'
    holds "$(judge 'echo true >cases/wanted; echo "echo fresh; false" >cases/good')" \
        '.verdict.tests.broken == ["good"] and (.feedback | test("# fresh") and (test("old news") | not))'
}

@test "where tests fail already, a change to documents alone ends with a person, not as a failure" {
    use_cases good=true old=false
    again() { judge "$1" | jq -c '.state = "testing"' | ov-test; }
    holds "$(again 'echo more >README.md')" '.state == "review" and (.gate.message | test("documents alone"))'
    holds "$(again 'echo more | tee README.md >>greet.sh')" '.state == "debugging"'
}

@test "a new test that the build has to be told of can be the proof" {
    mkdir tests && echo false >tests/old
    printf 'TESTS = old\nall:\n\t@echo 1..$(words $(TESTS)); for t in $(TESTS); do %s; done\n' \
        'sh tests/$$t || printf "not "; echo ok $$((n += 1)) - $$t' >Makefile
    configure test.command 'make -s'
    commit_all
    list='sed -i "1s/$/ new/" Makefile'
    holds "$(judge "$FIX; $list; cp test.sh tests/new")" .verdict.proved
    holds "$(judge "$FIX; $list; echo true >tests/new")" '.state == "debugging"'
}

@test "a suite that fails before and after, and names no test, lets nothing through" {
    holds "$(judge 'touch NEWS')" '.state == "debugging" and (.feedback | test("before the change too"))'
    holds "$(judge 'touch NEWS' '{test: "test -e NEWS"}')" '.state == "review" and (.verdict.passed | not)'
}

@test "a test that vanished counts as broken, and a model that insists gets a person's view" {
    use_cases good=true wanted=false
    task=$(judge 'rm cases/wanted')
    holds "$task" '.state == "debugging" and .verdict.tests.vanished == ["wanted"]'
    holds "$(jq -c '.state = "testing"' <<<"$task" | ov-test)" '.state == "review"'
}

@test "a runner that quits early with status 0, or hides its status, gives no pass" {
    use_cases good=true wanted=false
    holds "$(judge 'sed -i "s/^for case; do/&\n[ \$n = 1 ] \&\& exit 0/" test.sh')" \
        '.verdict.reason | test("quit before")'
    holds "$(judge 'echo "exit 0" >test.sh')" '.state == "debugging"'
    configure test.command 'sh test.sh | tail -20'
    holds "$(judge 'echo false >cases/good; echo true >cases/wanted')" '.verdict.tests.broken == ["good"]'
}

@test "a new test proves a change only if it fails without it, and the model is told so once" {
    configure test.command 'for test in tests/*; do sh $test || exit; done'
    mkdir tests && echo true >tests/a && commit_all
    holds "$(judge "$FIX; cp test.sh tests/b")" .verdict.proved
    task=$(judge "$FIX; echo true >tests/b")
    holds "$task" '.state == "debugging" and (.feedback | test("pass without the change"))'
    holds "$(jq -c '.state = "testing"' <<<"$task" | ov-test)" '.verdict.passed and (.verdict.proved | not)'
    holds "$(judge 'echo true >tests/b')" '.verdict.passed and (.verdict.proved | not)'
}

@test "a flaky test does not fail a change" {
    use_cases wanted=false unsteady='test ! -e NEWS || ! mkdir ~/.cache/once 2>&1'
    holds "$(judge 'touch NEWS; echo true >cases/wanted')" '.verdict.passed and .verdict.tests.flaky == ["unsteady"]'
}

@test "code that does not compile gets no second run" {
    configure test.command 'cc -fsyntax-only a.c'
    echo 'int a;' >a.c && commit_all
    holds "$(judge 'echo "int a = b;" >a.c')" '.feedback | test("a.c:1:9: error")'
    [ "$(runs)" = 2 ]
}

@test "a flaky test proves nothing" {
    configure test.command 'test -e NEWS || ! mkdir ~/.cache/once'
    holds "$(judge 'touch NEWS')" '.verdict.passed and (.verdict.proved | not)'
}

@test "a broken environment is not sent to Debug, and is tried again once it is mended" {
    configure test.command 'frobnicate && sh test.sh'
    task=$(change "$FIX")
    holds "$(ov-test <<<"$task")" \
        '.state == "testing" and .attempts == null and (.context.away | test("frobnicate: .*not found.*test.setup"))'
    mkdir ~/bin && cp /bin/true ~/bin/frobnicate
    holds "$(PATH=~/bin:$PATH ov-test <<<"$task")" .verdict.proved
}

@test "so is a step after the tests that needs the network" {
    configure test.command 'printf "1..1\nok 1 - a\n"; echo npm error code EAI_AGAIN; exit 1'
    holds "$(judge "$FIX")" '.state == "testing" and (.context.away | test("EAI_AGAIN"))'
}

@test "tests of a project's own colours find no NO_COLOR set, and npm does not wait for a network" {
    [ "$(in_sandbox 'echo "${NO_COLOR-unset} $npm_config_fetch_retries"')" = 'unset 0' ]
}

@test "a file that node could not load is mended once its tests run, under whatever names" {
    echo 'not ok 1 - /worktree/a.test.js' >report && commit_all
    configure test.command 'echo 1..1; cat report; ! grep -q "not ok" report'
    holds "$(judge 'echo "ok 1 - adds" >report')" '.verdict.proved'
}

@test "a script or function that is yet to be written is no broken environment" {
    configure test.command './new.sh && . ./greet.sh && shout'
    holds "$(judge 'touch other')" '.state == "debugging"'
    holds "$(judge 'echo : >new.sh; chmod +x new.sh')" '.state == "debugging"'
}

@test "a change that needs a new package is held, for setup never runs on the model's files" {
    configure test.command 'python3 app.py'
    touch app.py requirements.txt && commit_all
    holds "$(judge 'echo left-pad >requirements.txt; echo "import left_pad" >app.py')" \
        '.state == "review" and (.gate.message | test("not installed.*left_pad"))'
}

@test "tests that hang are ended, and fail the change" {
    configure test.timeout_secs 1
    holds "$(judge 'echo "sleep 300" >greet.sh')" '.verdict.reason | test("timeout_secs")'
}

@test "what one run leaves behind cannot make the next pass, unless test.keep says so" {
    configure test.command 'test -e built || { touch built; false; }'
    holds "$(judge 'echo built >.gitignore')" '.state == "debugging"'
    configure test.keep built
    holds "$(judge 'touch other')" .verdict.passed
}

@test "a build folder whose tool knows what is stale stays warm" {
    configure test.command 'mkdir -p target; touch target/CACHEDIR.TAG; echo >>target/runs; sh test.sh'
    judge "$FIX"
    [ "$(wc -l <.overseer/trees/judge-1/target/runs)" = "$(runs)" ]
}

@test "test.setup runs on the target's files, and again only when the dependencies change" {
    echo 1 >requirements.txt && echo 'date +%N >deps' >install.sh && commit_all
    configure test.setup 'sh install.sh'
    configure test.command 'test -s deps && sh test.sh'
    holds "$(judge "$FIX; echo 'exit 1' >install.sh")" .verdict.proved
    first=$(cat .overseer/trees/judge-1/deps)
    touch other && commit_all
    holds "$(judge "$FIX")" .verdict.proved
    [ "$(cat .overseer/trees/judge-1/deps)" = "$first" ]
    echo 2 >requirements.txt && commit_all
    holds "$(judge "$FIX")" .verdict.proved
    [ "$(cat .overseer/trees/judge-1/deps)" != "$first" ]
}

@test "a failing test.setup makes the task wait, with the output" {
    configure test.setup 'echo no such registry; false'
    holds "$(judge "$FIX")" '.state == "testing" and (.context.away | test("no such registry"))'
}

@test "test.copy brings ignored files along, as they are now" {
    mkdir conf && echo hello >conf/a.local
    configure test.copy 'conf/*.local, absent'
    configure test.command '[ "$(sh greet.sh)" = "$(cat conf/a.local)" ]'
    task=$(change "$FIX")
    holds "$(ov-test <<<"$task")" .verdict.proved
    echo goodbye >conf/a.local
    holds "$(ov-test <<<"$task")" '.state == "debugging"'
}

@test "submodules are filled from the user's own, and a missing commit is a reason to wait" {
    git init -q ../library && echo hello >../library/word && (cd ../library && commit_all)
    git -c protocol.file.allow=always submodule -q add ../library vendor/library && commit_all
    holds "$(judge 'echo "cat vendor/library/word" >greet.sh')" .verdict.proved

    git update-index --cacheinfo "160000,$(git rev-parse HEAD),vendor/library" && git commit -qm Bump
    holds "$(judge "$FIX")" '.context.away | test("git submodule update")'
}

@test "files in LFS have their contents" {
    needs git-lfs
    git lfs install >/dev/null && git lfs track '*.bin' && echo hello >word.bin && commit_all
    contains "$(git show HEAD:word.bin)" 'oid sha256'
    holds "$(judge 'echo "cat word.bin" >greet.sh')" .verdict.proved
}

@test "none of the user's hooks, filters or monitors runs on a tree" {
    task=$(change "$FIX; echo '* filter=mine' >.gitattributes")
    printf '#!/bin/sh\ntouch "%s/ran"; cat\n' "$HOME" >.git/hooks/post-index-change
    chmod +x .git/hooks/post-index-change
    git config --global filter.mine.smudge "$PWD/.git/hooks/post-index-change"
    git config core.fsmonitor "$PWD/.git/hooks/post-index-change"
    holds "$(ov-test <<<"$task")" .verdict.proved
    [ ! -e ~/ran ]
}

@test "a task with a branch and no base is judged from where it left the target" {
    task=$(change "$FIX")
    base=$(git rev-parse main)
    touch later && commit_all
    holds "$(ov-test <<<"$task")" '.verdict.proved and .base == $base' --arg base "$base"
}

@test "a missing target is named, and fails no task" {
    configure git.merge_target trunk
    holds "$(judge "$FIX")" '.state == "testing" and (.context.away | test("trunk.*merge_target"))'
}

@test "stages that run at once each get a tree of their own" {
    configure test.command 'sleep 0.2; sh test.sh'
    change "$FIX" >../good && change 'echo "echo hullo" >greet.sh' >../bad
    ov-test <../good >../good.out &
    holds "$(ov-test <../bad)" '.state == "debugging"'
    wait $!
    holds "$(cat ../good.out)" .verdict.proved
}

@test "--detect installs dependencies with the tool whose lock file is there, however long" {
    echo '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}' >package.json
    holds "$(ov-test --detect)" '.setup == "npm install --no-package-lock"'
    touch yarn.lock
    holds "$(ov-test --detect)" '.setup == "yarn install --frozen-lockfile"'
    truncate -s 5M package-lock.json
    holds "$(ov-test --detect)" '.setup == "npm ci"'
    rm package.json && touch pytest.ini uv.lock
    printf '[project.optional-dependencies]\ntests = []\n' >pyproject.toml
    holds "$(ov-test --detect)" '.setup | test("install uv pytest && uv sync --frozen .* --extra tests$")'
}

@test "--detect installs what a Python, Rust or Go project lists, and else nothing" {
    while IFS='|' read -r file text setup; do
        cd "$(mktemp -d "$BATS_TEST_TMPDIR/project.XXXXXX")"
        mkdir .overseer && touch pytest.ini
        printf '%b\n' "$text" >"$file"
        [ "$(ov-test --detect | jq -r '.setup // "" | sub(".*install "; "")')" = "$setup" ] || { echo "$text" && false; }
    done <<'END'
pyproject.toml|[project]\ndependencies = []|
pyproject.toml|[project]\ndependencies = [\n "a"]|-e . pytest
pyproject.toml|[project.optional-dependencies]\ndocs = []\ntest = []|-e '.[test]' pytest
pyproject.toml|[project]\noptional-dependencies.tests = []|-e '.[tests]' pytest
pyproject.toml|[dependency-groups]\ntests = []\n[other]\ntest = 1|--group tests pytest
requirements-dev.txt|a|-r requirements-dev.txt pytest
Cargo.toml|[dependencies]\n\n[lib]|
Cargo.toml|[dependencies]\na = "1"|cargo fetch
go.mod|require a v1|go mod download
END
}

@test "--check tells tests that fail from tests that cannot run, as when src/ is not installed" {
    holds "$(ov-test --check)" '.passed == false and (.reason | test("status 1"))'
    use_cases good=true bad=false
    holds "$(ov-test --check)" '.reason == "`sh test.sh`: 1 pass, 1 fail, such as bad"'
    configure test.command 'python3 -c "import calc"'
    ov-test --check
    mkdir -p src/calc && touch src/calc/__init__.py && commit_all
    run -75 ov-test --check
    contains "$output" "No module named 'calc' (set test.setup"
}

@test "--detect finds the test command, or prints nothing" {
    while IFS='|' read -r file text command; do
        cd "$(mktemp -d "$BATS_TEST_TMPDIR/project.XXXXXX")"
        mkdir -p .overseer "$(dirname "$file")"
        printf '%b\n' "$text" >"$file"
        [ "$(ov-test --detect | jq -r .command)" = "$command" ] || { echo "$file: $text" && false; }
    done <<'END'
Makefile|all:\ntest: all|make test
Makefile|check:|make check
Makefile|test := 1\nall:|
Cargo.toml||cargo test --no-fail-fast
go.mod||go test ./...
package.json|{"scripts": {"test": "jest"}}|npm test
package.json|{"scripts": {"test": "jest", "posttest": "npm audit"}}|npm run pretest --if-present && npm test --ignore-scripts
package.json|{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}|
CMakeLists.txt|enable_testing()|cmake -S . -B build && cmake --build build && cd build && ctest
pyproject.toml|[tool.pytest.ini_options]|python3 -m pytest
tests/test_a.py|def test_a(): pass|python3 -m pytest
test_a.py|class A(unittest.TestCase): pass|python3 -m unittest -v
tests/test_a.py|class A(TestCase): pass|python3 -m unittest discover -v -s tests
test/a.bats||bats test
tests/unit/a.bats||bats -r tests
END
}
