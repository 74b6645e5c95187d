# shellcheck shell=bash
# For suites about the queue, in which jq stands in for the stages.

setup() {
    new_project
}

# usage: work FILTER [CLAIM OPTION...]. One pass of a pipeline whose only stage is that jq filter.
work() {
    ov-queue claim "${@:2}" | jq -c "$1" | ov-queue put
}

# usage: patch ID JSON
patch() {
    jq -cn --arg id "$1" "{\$id} + $2" | ov-queue put >/dev/null
}

# usage: drop NAME. Saves stdin in the drop folder.
drop() {
    mkdir -p .overseer/requests
    cat >".overseer/requests/$1"
}

titles() {
    ov-queue "$@" | jq -r .title | paste -sd' '
}

count() {
    ov-queue "$@" | wc -l
}

# usage: same GOT WANTED
same() {
    [ "$1" = "$2" ] || { printf 'expected: %s\ngot: %s\n' "$2" "$1" >&2 && return 1; }
}
