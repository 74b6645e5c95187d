# shellcheck shell=bash disable=SC2016
# For the suites of ov-github: the fake, and the people who use it.

# Each test that passes leaves its exchanges here, for tests/live/github.bats to validate.
GITHUB_LOGS=$BUILD/github-exchanges

teardown() {
    stop_background
    [ -n "${GITHUB_LOG:-}" ] || return 0
    local kept
    kept=$GITHUB_LOGS/$(cksum <<<"$BATS_TEST_NAME" | cut -d" " -f1)
    mkdir -p "$GITHUB_LOGS"
    if [ -n "${BATS_TEST_COMPLETED:-}" ]; then cp "$GITHUB_LOG" "$kept"; else rm -f "$kept"; fi
}

# Gives the project a remote, and starts tests/fakes/github.py on that. Sets ORIGIN, GITHUB and
# GITHUB_LOG.
start_github() {
    ORIGIN=$BATS_TEST_TMPDIR/team/greeter.git
    GITHUB_LOG=$BATS_TEST_TMPDIR/github.jsonl
    in_background python3 -BS "$REPO/tests/fakes/github.py" "$ORIGIN" "$GITHUB_LOG" "$BATS_TEST_TMPDIR/url"
    git clone -q --bare . "$ORIGIN"
    git remote add origin "$ORIGIN"
    wait_until test -s "$BATS_TEST_TMPDIR/url"
    GITHUB=$(<"$BATS_TEST_TMPDIR/url")
    export GITHUB_TOKEN=token-of-overseer
    configure github "$(jq -cn "{api_url: \"$GITHUB\", write_secs: 0} + ${1:-null}")"
}

# usage: as LOGIN METHOD PATH [JSON]. Prints the answer.
as() {
    curl -sS --noproxy '*' --fail-with-body -H "Authorization: Bearer token-of-$1" -X "$2" \
        "$GITHUB/repos/team/greeter/$3" ${4:+--json "$4"}
}

# usage: many COUNT LOGIN PATH JSON. Posts the same again and again.
many() {
    curl -sS --noproxy '*' --fail -H "Authorization: Bearer token-of-$2" \
        "$GITHUB/repos/team/greeter/$3#[1-$1]" --json "$4" >/dev/null
}

# usage: fake CONTROL [JSON]
fake() {
    curl -sS --noproxy '*' --fail "$GITHUB/_/$1" --json "${2:-null}"
}

# usage: review LOGIN NUMBER EVENT [BODY]
review() {
    as "$1" POST "pulls/$2/reviews" "{\"event\": \"$3\", \"body\": \"${4:-}\"}" >/dev/null
}

# usage: github_has FILTER. Of the fake's state.
github_has() {
    holds "$(fake state)" "$@"
}

# usage: labelled NUMBER LABELS
labelled() {
    [ "$(fake state | jq -r ".issues[$1 - 1].labels | join(\",\")")" = "$2" ]
}

# usage: calls FILTER. How many of Overseer's requests it is true of.
calls() {
    jq -s "map(select(.user == \"overseer\" and ($1))) | length" "$GITHUB_LOG"
}

# usage: push_to BRANCH FROM SCRIPT. Someone else commits what the script does.
push_to() {
    local folder
    folder=$(mktemp -d "$BATS_TEST_TMPDIR/clone.XXXXXX")
    git clone -q -b "$2" "$ORIGIN" "$folder"
    (cd "$folder" && sh -ec "$3" && git add -A && git commit -qm "$3" && git push -q origin "HEAD:refs/heads/$1")
}
