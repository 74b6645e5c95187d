# shellcheck shell=bash disable=SC2016
# For the suites of ov-merge: a project whose tests pass, and tasks that are ready to land on it.

SUITE='sh suite.sh'

# The suite runs each t/*.sh as one test.
new_green_project() {
    new_repository "$@"
    TARGET=${1:-main} TASKS=$BATS_TEST_TMPDIR/tasks
    mkdir t .overseer "$TASKS"
    cat >suite.sh <<'END'
set -- t/*.sh
echo "1..$#"
for test; do
    n=$((n + 1))
    if (. "./$test"); then echo "ok $n - $test"; else echo "not ok $n - $test" && failed=1; fi
done
[ -z "$failed" ]
END
    echo 'test ! -e poison' >t/healthy.sh
    printf '%s\n' one two three four five six seven eight nine >list
    echo 'colours = red' >settings
    printf '%s\n' .env node_modules/ >.gitignore
    echo '*' >.overseer/.gitignore
    printf '{"git": {"merge_target": "%s"}, "test": {"command": "%s"}}\n' "$TARGET" "$SUITE" \
        >.overseer/config.yaml
    git add -A && git commit -qm Begin
}

# usage: commit_on BRANCH FROM SCRIPT. Commits what the script does, away from the user's checkout.
commit_on() {
    local folder=$BATS_TEST_TMPDIR/scratch
    git -c core.hooksPath=/dev/null worktree add -q -B "$1" "$folder" "$2"
    (cd "$folder" && sh -ec "$3" && git add -Af && git -c core.hooksPath=/dev/null commit -qm Checkpoint)
    git worktree remove --force "$folder"
}

# usage: ready NAME SCRIPT [JSON]. Makes os-NAME, whose change is what the script does, as ov-test
# would leave it.
ready() {
    local base head
    commit_on "task/$1" "$TARGET" "$2"
    { read -r base && read -r head; } < <(git rev-parse "$TARGET" "task/$1")
    jq -cn --arg name "$1" --arg base "$base" --arg head "$head" '{
        id: "os-\($name)", title: "Do \($name)", description: "Please do \($name).",
        branch: "task/\($name)", state: "merging", $base, $head,
        verdict: {commit: $head, passed: true, reason: "the tests pass"}
    } + '"${3:-null}" >"$TASKS/os-$1"
}

# usage: land NAME... Gives these tasks to ov-merge together, and keeps each record that it prints.
land() {
    local line
    (cd "$TASKS" && cat "${@/#/os-}") >"$TASKS/in"
    ov-merge <"$TASKS/in" >"$TASKS/out"
    while read -r line; do
        [[ $line =~ ^\{\"id\":\"([^\"]*) ]]
        printf '%s\n' "$line" >"$TASKS/${BASH_REMATCH[1]}"
    done <"$TASKS/out"
}

# usage: record NAME [FILTER]
record() {
    jq -cr "${2:-.}" "$TASKS/os-$1"
}

# usage: amend NAME [JQ-OPTION...] FILTER
amend() {
    local new
    new=$(jq -c "${@:2}" "$TASKS/os-$1")
    printf '%s\n' "$new" >"$TASKS/os-$1"
}

# usage: is NAME STATE [FILTER]
is() {
    holds "$(<"$TASKS/os-$1")" ".state == \"$2\" and (${3:-true})"
}

# usage: waits_for NAME TEXT
waits_for() {
    holds "$(<"$TASKS/os-$1")" --arg text "$2" \
        '.state == "blocked" and .gate.type == "checkout" and (.gate.message | contains($text))'
}

# usage: land_again NAME. As once ov-gate has found its gate due.
land_again() {
    amend "$1" '.state = "merging" | del(.gate)'
    land "$1"
    is "$1" completed
}

# usage: rework NAME SCRIPT. As once the agent has done that, and ov-test has passed it.
rework() {
    local branch
    branch=$(record "$1" .branch)
    commit_on "$branch" "$branch" "$2"
    amend "$1" --arg head "$(git rev-parse "$branch")" \
        'del(.context) + {state: "merging", $head, verdict: {commit: $head, passed: true}}'
}

subjects() {
    git log --first-parent --format=%s "${1:-$TARGET}" | paste -sd,
}

# usage: on_suite_run SCRIPT. Runs the script, outside the sandbox, before each run of the suite.
on_suite_run() {
    mkdir -p "$BATS_TEST_TMPDIR/bin"
    cat >"$BATS_TEST_TMPDIR/bin/bwrap" <<END
#!/bin/sh
case "\$*" in *"$SUITE"*) (cd '$PWD' && export HOME='$HOME' && $1) </dev/null >/dev/null ;; esac
exec $(command -v bwrap) "\$@"
END
    chmod +x "$BATS_TEST_TMPDIR/bin/bwrap"
    PATH=$BATS_TEST_TMPDIR/bin:$PATH
}

# usage: hook NAME SCRIPT [FOLDER]
hook() {
    mkdir -p "${3:-.git/hooks}"
    printf '#!/bin/sh\n%s\n' "$2" >"${3:-.git/hooks}/$1"
    chmod +x "${3:-.git/hooks}/$1"
}

# usage: twenty_ready BAD. Tasks 1 to 20, of which number BAD breaks the suite. Runs are counted.
twenty_ready() {
    local i file
    for i in {1..20}; do
        ((i == $1)) && file=poison || file=file$i
        ready "$i" "echo >$file"
    done
    on_suite_run "echo >>'$TASKS/runs'"
}

suite_runs() {
    wc -l <"$TASKS/runs"
}
