# shellcheck shell=bash
# What every suite shares: a clean environment, a scratch project, and the scripted model.

bats_require_minimum_version 1.7.0
REPO=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export BUILD=${BUILD:-$REPO/build}
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-120}
export ASAN_OPTIONS=log_exe_name=1:log_path=${REPORTS:-.}/${BATS_TEST_FILENAME##*/}-${BATS_TEST_NUMBER:-}
export UBSAN_OPTIONS=$ASAN_OPTIONS:print_stacktrace=1

# Enters an empty repository on branch $1 (main), with a home of its own and our programs in PATH.
new_repository() {
    export PATH=$BUILD/bin:$PATH HOME=$BATS_TEST_TMPDIR/home TZ=UTC
    export GIT_CONFIG_NOSYSTEM=1 G_DEBUG=fatal-warnings G_SLICE=always-malloc OVERSEER_MODEL_PORTS=
    unset "${!XDG_@}" NO_COLOR OVERSEER_RUN OVERSEER_MEMORY GITHUB_TOKEN "${!SLACK_@}"
    mkdir -p "$HOME" "$BATS_TEST_TMPDIR/project"
    git config --global user.name Tester
    git config --global user.email tester@example.invalid
    cd "$BATS_TEST_TMPDIR/project" || return
    git init -q -b "${1:-main}"
}

# The same with one commit and a config: `sh greet.sh` prints "helo", and so `sh test.sh` fails.
# The model server is one that nobody answers on, until start_model is called.
new_project() {
    new_repository "$@"
    echo 'echo helo' >greet.sh
    # shellcheck disable=SC2016
    echo '[ "$(sh greet.sh)" = hello ]' >test.sh
    configure git.merge_target "${1:-main}"
    configure test.command 'sh test.sh'
    configure llama.server_url "http://127.0.0.1:$(unused_port)"
    printf '/*\n' >.overseer/.gitignore
    git add -A && git commit -qm 'Begin'
}

# usage: configure KEY VALUE. The value is JSON if it reads as JSON, and else a string.
configure() {
    mkdir -p .overseer
    local old
    old=$(cat .overseer/config.yaml 2>/dev/null || echo '{}')
    jq --arg key "$1" --arg value "$2" 'setpath($key / "."; $value | fromjson? // $value)' \
        <<<"$old" >.overseer/config.yaml
}

# Below the range that the kernel hands out, so that no other test's server can get it.
unused_port() {
    local port
    while port=$((12000 + RANDOM % 8000)) && (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
    echo "$port"
}

# Starts tests/fakes/model.py on the script that is on stdin, and points the config at it.
# Arguments go to the server. Sets MODEL_URL, and MODEL_LOG, which gets a line for each request.
start_model() {
    local folder
    folder=$(mktemp -d "$BATS_TEST_TMPDIR/model.XXXXXX")
    MODEL_LOG=$folder/requests.jsonl
    cat >"$folder/script.jsonl"
    in_background python3 -S "$REPO/tests/fakes/model.py" --script "$folder/script.jsonl" \
        --log "$MODEL_LOG" --url-file "$folder/url" "$@"
    wait_until test -s "$folder/url"
    MODEL_URL=$(cat "$folder/url")
    configure llama.server_url "$MODEL_URL"
}

# Starts a command in a process group of its own, which teardown ends. Sets BACKGROUND_PID.
in_background() {
    setsid "$@" 3>&- &
    BACKGROUND_PID=$!
    echo "$BACKGROUND_PID" >>"$BATS_TEST_TMPDIR/background"
}

stop_background() {
    [ -e "$BATS_TEST_TMPDIR/background" ] || return 0
    local pid
    while read -r pid; do
        { kill -KILL -- "-$pid" && wait "$pid"; } 2>/dev/null || true
    done <"$BATS_TEST_TMPDIR/background"
}

teardown() {
    stop_background
}

# Repeats a command until it succeeds, and gives up after a minute.
wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2 && return 1; }
        sleep 0.05
    done
}

# usage: holds JSON FILTER. Whether the jq filter is true of it.
holds() {
    if [ -z "$1" ] || ! jq -e "${@:2}" <<<"$1" >/dev/null; then
        printf 'expected: %s\nof: %s\n' "${*:2}" "$1" >&2
        return 1
    fi
}

# usage: contains TEXT PART
contains() {
    [[ $1 == *"$2"* ]] || { printf 'expected: %s\nin: %s\n' "$2" "$1" >&2 && return 1; }
}

# usage: example PAGE N. The Nth piece of code under the page's EXAMPLES, as a reader sees it.
example() {
    sed -n '/^.SH EXAMPLES/,/^.SH/p' "$REPO/man/$1".[1-8] |
        awk -v wanted="$2" '/^.EE/ { inside = 0 } inside; /^.EX/ { inside = ++count == wanted }' |
        sed "s/\\\\-/-/g; s/\\\\(aq/'/g; s/\\\\&//g; s/\\\\e/\\\\/g" | grep -A9999 .
}

# usage: add_task TITLE [JSON]. Queues a task with these members too, and prints its id.
add_task() {
    jq -cn --arg title "$1" "{\$title} + ${2:-null}" | ov-queue add | jq -r .id
}

# usage: field ID PATH
field() {
    ov-queue show "$1" | jq -r "$2"
}

# usage: is_in_state ID STATE
is_in_state() {
    [ "$(field "$1" .state)" = "$2" ]
}
