# shellcheck shell=bash
# shellcheck disable=SC2016 # jq has variables too
# What the suites of the sandbox, ov-test and ov-review share.

commit_all() {
    git add -A && git commit -qm More
}

# usage: change COMMAND [JSON]. Commits what a shell command does to a branch that starts from the
# target, and prints a task in `testing` for it, with these members too.
change() {
    local branch=task-$RANDOM$RANDOM folder=$BATS_TEST_TMPDIR/change
    git worktree add -q -b "$branch" "$folder" HEAD
    (cd "$folder" && bash -ec "$1" && git add -Af && git commit -qm Change --allow-empty) >&2 || return
    git worktree remove --force "$folder"
    jq -cn --arg branch "$branch" \
        "{id: \"os-1\", title: \"Do it\", state: \"testing\", \$branch} + ${2:-null}"
}

# The same arguments; these print the task as ov-test, and then ov-review, leave it.
judge() {
    change "$@" | ov-test
}

review() {
    judge "$@" | ov-review
}

# usage: in_sandbox COMMAND. Runs it as a request's test would be run, and prints its output.
in_sandbox() {
    local test
    test=$(jq -n --arg command "$1" '{test: "(\($command)); exit 9"}')
    judge 'date +%N >stamp' "$test" | jq -r '.feedback // error("no run: \(.)")' | tail -n +3
}

# How often a test command has really been run.
runs() {
    jq -s 'map(select(.type == "test-run")) | length' .overseer/logs/events.jsonl
}

needs() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

# Lets the sandbox find the toolchains of the real home, which new_repository puts out of sight.
keep_toolchains() {
    [ ! -d ~/.rustup ] || export RUSTUP_HOME=${RUSTUP_HOME:-~/.rustup}
    [ ! -d ~/.pyenv ] || export PYENV_ROOT=${PYENV_ROOT:-~/.pyenv}
}

# usage: reads_runner GOOD OLD WANTED SKIP
# The project has three tests by these names. Each wants a file in have/, and else says "lacks" and
# that file's name. SKIP is a command that makes the runner skip the first.
reads_runner() {
    mkdir have && touch have/good && commit_all
    holds "$(judge 'touch have/wanted')" --arg old "$2" --arg wanted "$3" \
        '.verdict.proved and .verdict.tests == {fixed: [$wanted], failing: [$old], count: 3}'
    holds "$(judge 'git mv have/good have/wanted')" --arg good "$1" \
        '.verdict.tests.broken == [$good] and (.feedback | test("lacks good") and (test("lacks old") | not))'
    holds "$(judge "touch have/wanted; $4")" '.state == "debugging" and .verdict.tests.fewer == 1'
}
